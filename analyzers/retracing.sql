-- about: Functions that keep being traced, and Session graphs that keep growing.
-- reasoning: A few traces are normal: a short last batch, a validation shape, a few length buckets. So only
--   tracing that goes on through the later half of a function's calls, and takes real time there, counts.
-- why: {traces} of its {calls} calls built a graph, at {trace_ms:.3g} ms each. {_change}
-- query: FROM tracings
-- chart: tracings
--
-- [value]
-- title: {function} is retraced whenever the Python value {argument} changes
-- fix: Pass a tensor, as in tf.constant({argument}), or keep the value in a tf.Variable.
--
-- [shape]
-- title: {function} is retraced for each new shape of {argument}
-- fix: Give tf.function an input_signature with None for the sizes that vary, or pad to a few fixed sizes.
--
-- [keras_shape]
-- title: Keras retraces its step for each new shape of the data
-- fix: Pad the batches to a few fixed sizes, or pass a tf.data.Dataset whose varying sizes are None.
--
-- [object]
-- title: {function} is retraced for each new Python object passed to it
-- fix: Pass tensors, or tuples and dicts of them, in place of {argument}; or pass the same object each time.
--
-- [anew]
-- title: The tf.function {function} is made anew again and again
-- fix: Make it once, outside the loop or the method, and pass what changes as tensor arguments.
--
-- [recompiled]
-- title: The model's step is built anew again and again
-- fix: Call compile() once. To change the learning rate, assign to model.optimizer.learning_rate.
--
-- [new_models]
-- title: Each new model pays for tracing its step
-- fix: Where the architecture is the same, keep one model and reset it with set_weights().
--
-- [session]
-- title: The graph grows between calls of Session.run
-- fix: Make these ops once, before the loop, and feed what changes through a placeholder. graph.finalize() turns
--   any later addition into an error.

-- The least number of traces in all.
SET VARIABLE min_traces = 5;
-- The least number in the later half of the calls.
SET VARIABLE min_late_traces = 3;
-- Their least part of the time from the middle call to the end of the run's steps.
SET VARIABLE min_share = 0.1;

WITH suspects AS (
    -- All of a Session's calls share one graph.
    SELECT host, pid, loop_id, kind AS loop_kind, function, if(kind = 'session', -1, loop_id) AS key, file, line,
           max(ended_ns) OVER (PARTITION BY host, pid) AS last_ns
    FROM (SELECT host, pid, loop_id, count_if(built_graph) AS built, max(end_ns) AS ended_ns FROM calls GROUP BY ALL)
    JOIN loops USING (host, pid, loop_id)
    QUALIFY sum(built) OVER (PARTITION BY host, pid, key) >= getvariable('min_traces')
),
keyed AS (
    SELECT *, coalesce(merged, 1) AS row_calls, coalesce(busy_ns, end_ns - start_ns) / row_calls AS call_ns,
           median(call_ns) FILTER (NOT built_graph) OVER (PARTITION BY host, pid, loop_id) AS usual_ns,
           if(built_graph, call_ns - coalesce(usual_ns, 0), 0) AS cost_ns,
           (sum(row_calls) OVER (same_key ORDER BY start_ns) - row_calls)
               / greatest(sum(row_calls) OVER same_key - 1, 1) AS progress
    FROM calls
    JOIN suspects USING (host, pid, loop_id)
    WINDOW same_key AS (PARTITION BY host, pid, key)
),
repeated AS (
    SELECT host, pid, key, any_value(loop_kind) AS loop_kind, any_value(function) AS function,
           mode(file) AS call_file, mode(line) AS call_line, sum(row_calls)::BIGINT AS calls,
           count(*) FILTER (built_graph) AS traces,
           count(*) FILTER (built_graph AND progress >= 0.5) AS late_traces,
           min(start_ns) FILTER (progress >= 0.5) AS late_ns, avg(cost_ns) FILTER (built_graph) / 1e6 AS trace_ms,
           least(sum(cost_ns) FILTER (progress >= 0.5) / (any_value(last_ns) - late_ns), 1) AS step_share
    FROM keyed
    GROUP BY host, pid, key
    HAVING traces >= getvariable('min_traces') AND late_traces >= getvariable('min_late_traces')
       AND step_share >= getvariable('min_share')
),
late AS (
    SELECT host, pid, key, start_ns, owner_id, arguments, t.file, t.line
    FROM tracings t
    JOIN keyed USING (host, pid, loop_id, start_ns)
    WHERE progress >= 0.5
),
owners AS (
    SELECT host, pid, key, count(DISTINCT owner_id) AS owners, mode({'file': file, 'line': line}) AS made_at
    FROM late GROUP BY ALL
),
changing AS (
    SELECT host, pid, key, name AS argument, any_value(kind) AS argument_kind, count(DISTINCT value) AS variants,
           min(place) AS place,
           list(value ORDER BY start_ns)[-3:] AS last_values
    FROM (SELECT *, unnest(arguments, recursive := true), generate_subscripts(arguments, 1) AS place FROM late)
    GROUP BY host, pid, key, name
    HAVING variants > 1 OR argument_kind = 'object'
    QUALIFY row_number() OVER (PARTITION BY host, pid, key ORDER BY variants DESC, min(place)) = 1
),
judged AS (
    SELECT *, loop_kind IN ('fit', 'evaluate', 'predict') AS is_keras,
           owners > greatest(late_traces / 4, 1) AS is_remade,
           (SELECT {'file': file, 'line': line} FROM components c
            WHERE c.pid = r.pid AND c.kind = 'layer' AND time_ns > late_ns
            ORDER BY class IN ('Sequential', 'Functional') DESC, time_ns LIMIT 1) AS new_layer,
           (SELECT {'file': file, 'line': line} FROM _settings s
               WHERE s.pid = r.pid AND name = 'compiled_at') AS compiled_at
    FROM repeated r
    LEFT JOIN owners USING (host, pid, key)
    LEFT JOIN changing USING (host, pid, key)
),
named AS (
    SELECT *, CASE
        WHEN is_remade AND (loop_kind = 'session' OR (new_layer IS NOT NULL AND (is_keras OR calls > 3 * traces)))
            THEN 'new_models'
        WHEN loop_kind = 'session' THEN 'session'
        WHEN is_remade THEN if(is_keras, 'recompiled', 'anew')
        WHEN is_keras THEN 'keras_shape'
        WHEN variants > 1 AND argument_kind != 'object' THEN if(argument_kind = 'value', 'value', 'shape')
        ELSE 'object'
    END AS kind
    FROM judged
)
(
    SELECT kind, function AS subject, function, calls, traces, trace_ms, step_share,
           if(kind = 'new_models', 'note', 'warning') AS severity,
           if(kind IN ('value', 'shape', 'object'), coalesce(argument, 'that object'), NULL) AS argument,
           if(kind IN ('value', 'shape', 'keras_shape'), last_values, NULL) AS last_values,
           if(kind IN ('value', 'shape', 'keras_shape') AND last_values IS NOT NULL,
              'The last were for ' || array_to_string(last_values, '; ') || '.', '') AS _change,
           unnest(coalesce(CASE
               WHEN kind = 'new_models' THEN new_layer
               WHEN kind = 'recompiled' THEN compiled_at
               WHEN kind IN ('shape', 'anew', 'session') AND made_at.file IS NOT NULL THEN made_at
           END, {'file': call_file, 'line': call_line}))
    FROM named
    QUALIFY row_number() OVER (PARTITION BY function ORDER BY step_share DESC) = 1
)
UNION ALL BY NAME
SELECT CASE
    WHEN NOT was_traced() THEN 'op windows alone are too brief to show tracing that goes on'
    WHEN NOT EXISTS (FROM steps) THEN 'no TensorFlow step ran twice'
    ELSE gap_in(['steps', 'op placements'])
END AS skipped
WHERE skipped IS NOT NULL
