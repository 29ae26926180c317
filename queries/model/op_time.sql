-- about: Each loop's time by op, layer and line. The op windows give the shares, and a loop's ops add up to its CPU ops
--   and GPU kernels in step_time. So ops that ran side by side share the time that they covered.
-- [columns]
-- loop_id: Its row of loop_time
-- op_name: The op, as the windows name it, or under XLA the one that answers for the instruction; for
--   a kernel of no known op, the kernel
-- device: CPU, or the GPU that ran its kernels
-- op_type: Its type as it ran, which a fusion changes
-- hlo_op: The XLA instruction, if XLA compiled it
-- layer: Its Keras layer or optimizer, such as block/dense_1. In imported and older runs it is read from the name
-- is_backward: Whether it computes a gradient. Its layer and line are then those of the forward op
-- seconds: Its time in the whole loop; null on a GPU where CUPTI failed, and only its allocations show the op
-- mean_ms: One execution or kernel, as traced
-- file: The user's file that made the op, or else its layer or optimizer
-- line: The line in that file

WITH timed AS (
    SELECT track, loop_id, op_name, 'CPU' AS device, op_type, hlo_op, file AS hlo_file, line AS hlo_line,
           sum(self_ns) AS self_ns, sum(total_ns) / sum(events) / 1e6 AS mean_ms
    FROM (
        SELECT track, loop_id, op_id, count(*) AS events, sum(end_ns - start_ns) AS total_ns, sum(self_ns) AS self_ns
        FROM _step_ops
        WHERE is_own
        GROUP BY ALL
    )
    JOIN _op_names USING (op_id)
    GROUP BY ALL
    UNION ALL
    SELECT track, loop_id, coalesce(op_name, name), device, op_type, hlo_op, file, line, sum(end_ns - start_ns),
           avg(end_ns - start_ns) / 1e6
    FROM _step_kernels
    WHERE NOT is_collective_kernel(name)
    GROUP BY ALL
    UNION ALL
    SELECT DISTINCT track, loop_id, op_name, device, NULL, NULL, NULL, NULL, NULL, NULL
    FROM (FROM allocations ANTI JOIN kernels USING (run, window_id) WHERE device != 'CPU' AND names_an_op(op_name)) a
    JOIN _traced_stretches s USING (run, window_id)
    WHERE time_ns BETWEEN from_ns AND to_ns
),
-- Functions can each have an op of one name, and the windows do not tell them apart.
origins AS (
    SELECT track, loop_id, op_name AS node,
           unnest(if(count(DISTINCT layer) > 1, NULL, arg_max(
               {'layer': layer, 'is_backward': is_backward, 'file': file, 'line': line}, (traced_calls, graph_id)
           )))
    FROM _op_origins
    JOIN _graph_calls USING (track, graph_id)
    GROUP BY track, loop_id, op_name
),
-- The gradient of a function's loop keeps no trace of its layer, but a model with one such loop leaves no doubt.
only_loops AS (
    SELECT track, loop_id, unnest(any_value({'layer': layer, 'file': file, 'line': line}))
    FROM _op_origins JOIN _graph_calls USING (track, graph_id)
    WHERE op_type LIKE '%While' AND layer IS NOT NULL AND is_backward IS NOT true
    GROUP BY track, loop_id
    HAVING count(DISTINCT layer) = 1
),
-- The graph optimizer names the ops that it adds after their neighbours.
neighbours AS (
    SELECT track, loop_id, regexp_extract(node, '.*/') AS folder, unnest(mode(struct_pack(layer, is_backward, file, line)))
    FROM origins
    WHERE folder != ''
    GROUP BY track, loop_id, folder
)
SELECT l.run, l.host, l.pid, t.track, t.loop_id, t.op_name, device, op_type, hlo_op,
       coalesce(guess.layer, if(node IS NULL, n.layer, o.layer), w.layer) AS layer,
       coalesce(guess.is_backward, o.is_backward, n.is_backward, false) AS is_backward,
       l.seconds * coalesce(step_share, 0) * self_ns
           / nullif(sum(self_ns) OVER (PARTITION BY t.track, t.loop_id, device = 'CPU'), 0) AS seconds,
       mean_ms, coalesce(w.file, if(node IS NULL, n.file, o.file), hlo_file) AS file,
       coalesce(w.line, if(node IS NULL, n.line, o.line), hlo_line) AS line
FROM timed t
JOIN loop_time l USING (track, loop_id)
LEFT JOIN step_time s
    ON s.track = t.track AND s.loop_id = t.loop_id AND part = if(device = 'CPU', 'CPU ops', 'GPU kernels')
LEFT JOIN _guessed_origins guess ON guess.track = t.track AND guess.op_name = t.op_name
LEFT JOIN origins o ON o.track = t.track AND o.loop_id = t.loop_id AND node = graph_node(t.op_name)
LEFT JOIN neighbours n ON n.track = t.track AND n.loop_id = t.loop_id
    AND folder = regexp_replace(graph_node(t.op_name), '(\w+Optimizer/|ConstantFolding/).*|[^/]*$', '')
LEFT JOIN only_loops w ON w.track = t.track AND w.loop_id = t.loop_id
    AND contains(t.op_name, 'while_grad') AND coalesce(guess.layer, o.layer, n.layer) IS NULL
ORDER BY seconds DESC NULLS LAST
