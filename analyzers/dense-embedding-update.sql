-- about: An optimizer that touches every row of an embedding table, though a batch uses few.
-- reasoning: The graph gives the tables that are gathered from and the ops that have a table's whole shape, and op
--   windows give those ops' time. A table that is also multiplied, as tied output weights are, needs its dense update.
--   An imported trace has no shapes: there it is an optimizer's scope that holds a Unique and much dense work.
--   XLA hides the ops, so under it the cost is estimated from the bytes that they move.
-- fix: Use an update that touches only the batch's rows. {_how} This changes the maths: rows outside the batch get
--   no momentum or weight decay, so tune the learning rate again. Or shrink the table by hashing its ids.
-- chart: ops
--
-- [table]
-- title: Every step updates all of {_table}
-- why: It has {rows:,} rows of {width} ({table_mb:.3g} MB){_used}. Ops on the whole table take {update_ms:.3g} ms a
--   step.
-- query: FROM ops WHERE role = 'compute'
--
-- [penalty]
-- title: A penalty on all of {_table} makes its update dense
-- why: It has {rows:,} rows of {width} ({table_mb:.3g} MB){_used}. A loss term over the whole table gives every row a
--   gradient, and ops on the whole table take {update_ms:.3g} ms a step.
-- fix: Penalise only the rows that were looked up, as activity_regularizer does. This changes the maths: rare rows
--   decay less. The update must also touch only those rows. {_how}
-- query: FROM ops WHERE role = 'compute'
--
-- [compiled]
-- title: Every step updates all of {_table}
-- why: It has {rows:,} rows of {width} ({table_mb:.3g} MB){_used}. XLA hides its ops; by the bytes that they move,
--   they take about {update_ms:.2g} ms a step.
-- query: FROM graph_ops WHERE elements > 1e6
--
-- [scope]
-- title: {scope} updates a whole embedding table every step
-- why: Its gradient is sparse, yet reading and rewriting whole tensors takes {update_ms:.3g} ms a step. The trace holds
--   neither the table's name nor its size; tfprobe trace gives both.
-- query: FROM ops WHERE role = 'compute'

-- Every table has such an update under Adam, so only its cost makes it a fault.
SET VARIABLE min_share = 0.15;
-- A smaller table stays in the cache, and its ops cost little more than any op does.
SET VARIABLE min_table_mb = 2;
-- A batch that can use more than this part of the rows gains little from a sparse update.
SET VARIABLE max_used_share = 0.25;
-- Where the batch's size is unknown: the dense work over the work on the batch's rows.
SET VARIABLE min_dense_ratio = 4;
-- The host's memory speed, for the estimate under XLA. It is high, so that the estimate is low.
SET VARIABLE cpu_mb_per_ms = 20;
-- The same for a GPU.
SET VARIABLE gpu_mb_per_ms = 1500;

CREATE OR REPLACE TEMP MACRO is_by_row(op_type) AS regexp_matches(op_type, 'Gather|Scatter|SparseApply|Unique');
CREATE OR REPLACE TEMP MACRO element_count(shape) AS
    if(shape LIKE '%?%', NULL,
        list_product(list_transform(string_split(shape, 'x'), lambda size: try_cast(size AS DOUBLE))));

WITH timed AS (
    SELECT host, pid, window_id, op_name, op_type, start_ns, end_ns, steps, total_ns FROM _step_ops
    UNION ALL
    SELECT k.host, k.pid, window_id, op_name, op_type, k.start_ns, k.end_ns, steps, total_ns
    FROM kernels k
    ASOF JOIN _window_steps step USING (window_id, start_ns)
    JOIN _window_totals w ON w.host = k.host AND w.pid IS NOT DISTINCT FROM k.pid
    WHERE k.start_ns < step.end_ns
),
step_graphs AS (
    FROM _op_sites
    SEMI JOIN (SELECT host, pid, mode(graph_id) AS graph_id FROM calls SEMI JOIN _pace USING (host, pid, loop_id)
        GROUP BY ALL)
        USING (host, pid, graph_id)
),
lookups AS (
    SELECT host, pid, shapes[1] AS shape, split_part(shape, 'x', 1)::BIGINT AS rows,
           (element_count(shape) / rows)::BIGINT AS width,
           if(bool_and(element_count(shapes[2]) IS NOT NULL), sum(element_count(shapes[2])),
               NULL)::BIGINT AS ids_per_step,
           bool_or(xla) AS xla, arg_min({'file': file, 'line': line}, line) AS site
    FROM step_graphs
    WHERE op_type IN ('GatherV2', 'ResourceGather') AND regexp_full_match(shapes[1], '[1-9]\d*x\d+')
      AND NOT regexp_matches(name, '(?i)gradient|update')
    GROUP BY host, pid, shapes[1]
),
on_table AS (
    SELECT l.host, l.pid, shape, name, op_type, file, line
    FROM lookups l
    JOIN step_graphs g ON g.host = l.host AND g.pid = l.pid AND list_contains(shapes, shape)
),
tables AS (
    FROM lookups
    SEMI JOIN (
        SELECT host, pid, shape FROM on_table GROUP BY ALL
        HAVING bool_or(regexp_matches(op_type, '^Assign|Apply|Scatter'))
            AND NOT bool_or(regexp_matches(op_type, 'MatMul|Einsum'))
    ) USING (host, pid, shape)
    WHERE coalesce(ids_per_step <= getvariable('max_used_share') * rows, true)
      AND to_mb(4 * rows * width) >= getvariable('min_table_mb')
),
table_ops AS (
    SELECT shape, t.*
    FROM timed t
    JOIN (SELECT DISTINCT host, pid, shape, name FROM on_table) o ON o.host = t.host AND o.pid = t.pid
        AND name = graph_node(op_name)
),
measured AS (
    SELECT 'table' AS kind, host, pid, shape, covered_ns(start_ns, end_ns) / any_value(total_ns) AS step_share,
           covered_ns(start_ns, end_ns) / any_value(steps) / 1e6 AS update_ms, sum(end_ns - start_ns) AS dense_ns
    FROM table_ops d
    SEMI JOIN (FROM tables WHERE NOT xla) USING (host, pid, shape)
    WHERE NOT is_by_row(op_type)
    GROUP BY host, pid, shape
    HAVING dense_ns >= getvariable('min_dense_ratio') * (
        SELECT coalesce(sum(end_ns - start_ns), 0) FROM table_ops r
        WHERE r.pid = d.pid AND r.shape = d.shape AND is_by_row(op_type)
    )
),
estimated AS (
    -- However XLA fuses them, each variable that is assigned is read once and written once.
    SELECT 'compiled' AS kind, 'predicted' AS basis, host, pid, shape,
           2 * count(*) * to_mb(4 * rows * width) / if(uses_gpu, getvariable('gpu_mb_per_ms'),
               getvariable('cpu_mb_per_ms')) AS update_ms
    FROM tables
    JOIN on_table USING (host, pid, shape)
    JOIN _pace USING (host, pid)
    JOIN _gpu_use USING (host)
    WHERE xla AND regexp_matches(op_type, '^Assign|^ResourceApply')
    GROUP BY host, pid, shape, rows, width, uses_gpu, step_ms
    HAVING update_ms >= getvariable('min_share') * step_ms
),
penalties AS (
    -- A loss that the step does not return is pruned, all but its read of the table.
    SELECT host, pid, shape, true AS is_penalised,
           arg_min({'file': file, 'line': line}, line)
               FILTER (regexp_matches(name, '^(.*/)?(L2Loss|Square|Abs|Pow|pow)[^/]*/Read') OR op_type = 'L2Loss')
               AS penalised_at
    FROM on_table
    GROUP BY ALL
    -- A lookup's gradient has no arithmetic on the whole table.
    HAVING bool_or(name LIKE '%gradient%' AND op_type IN ('Mul', 'Sign', 'Tile'))
),
traced AS (
    SELECT if(is_penalised, 'penalty', found.kind) AS kind, basis,
           coalesce(layer.name, shape) AS subject, layer.name AS "table", rows, width, ids_per_step,
           to_mb(4 * rows * width) AS table_mb, update_ms, step_share,
           if(layer.file IS NULL, coalesce(penalised_at, site), {'file': layer.file, 'line': layer.line}) AS blamed,
           coalesce('the embedding "' || layer.name || '"', 'the ' || replace(shape, 'x', ' x ') || ' table') AS _table,
           coalesce(', and a batch uses at most ' || figure(ids_per_step), '') AS _used
    FROM (FROM measured WHERE step_share >= getvariable('min_share') UNION ALL BY NAME FROM estimated) found
    JOIN tables USING (host, pid, shape)
    LEFT JOIN penalties USING (host, pid, shape)
    LEFT JOIN (SELECT DISTINCT ON (pid, shape) * FROM components WHERE kind = 'embedding' ORDER BY time_ns DESC) layer
        USING (pid, shape)
),
scoped AS (
    SELECT *, regexp_extract(op_name, '^(.*/update[^/]*)/', 1) AS scope,
           is_by_row(op_type) OR op_type LIKE '%Segment%' AS is_sparse
    FROM timed
    WHERE pid IS NULL AND op_name LIKE '%/update%/%'
),
imported AS (
    SELECT 'scope' AS kind, scope AS subject, scope, covered_ns(start_ns, end_ns) / any_value(total_ns) AS step_share,
           covered_ns(start_ns, end_ns) / any_value(steps) / 1e6 AS update_ms
    FROM scoped d
    SEMI JOIN (FROM scoped WHERE op_type = 'Unique') USING (host, scope)
    WHERE NOT is_sparse
    GROUP BY host, scope
    HAVING step_share >= getvariable('min_share') AND sum(end_ns - start_ns) >= getvariable('min_dense_ratio') * (
        SELECT sum(end_ns - start_ns) FROM scoped r WHERE r.host = d.host AND r.scope = d.scope AND is_sparse
    )
)
(
    SELECT * EXCLUDE (blamed), unnest(blamed),
           if(EXISTS (FROM _settings WHERE name = 'keras' AND value LIKE '3.%')
               AND NOT EXISTS (FROM _settings WHERE name = 'tf_keras'),
              'In Keras 3 that takes both plain SGD (no momentum) and a lookup on the tf.Variable itself' || if(
                  "table" IS NULL, '.', ': subclass Embedding and return '
                      || 'tf.nn.embedding_lookup(self.embeddings.value, ids) from call().'
              ),
              'The SGD and Adagrad of keras.optimizers.legacy (keras.optimizers before 2.11) have one.') AS _how
    FROM (FROM traced UNION ALL BY NAME FROM imported)
    QUALIFY row_number() OVER (PARTITION BY subject ORDER BY update_ms DESC) = 1
)
UNION ALL BY NAME
FROM (
    SELECT CASE
        WHEN NOT was_traced()
            THEN if(EXISTS (FROM timed WHERE op_name LIKE '%/%'), NULL, 'the trace times no TensorFlow ops')
        WHEN NOT EXISTS (FROM steps) THEN 'no TensorFlow step ran twice'
        WHEN EXISTS (FROM components WHERE kind = 'embedding') AND NOT EXISTS (FROM step_graphs)
            THEN 'an eager step has no graph to read'
        WHEN EXISTS (FROM tables ANTI JOIN _window_totals USING (host, pid) WHERE NOT xla)
            THEN (SELECT of_windows FROM _unsteady_reason)
        ELSE gap_in(['steps', 'op placements'])
    END AS skipped
)
WHERE skipped IS NOT NULL
