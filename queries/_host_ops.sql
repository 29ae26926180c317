-- about: Each op event on a host thread, with its role: launch (of GPU work), input, bookkeeping or compute.

WITH gpu_activity AS (
    SELECT run, window_id, line_id, start_ns FROM _launches WHERE NOT is_copy
    UNION ALL
    SELECT run, window_id, line_id, time_ns FROM allocations WHERE device != 'CPU' AND NOT is_release
),
gpu_op_names AS (
    SELECT run, window_id, op_name FROM kernels
    UNION
    SELECT run, window_id, op_name FROM allocations WHERE device != 'CPU'
    UNION
    SELECT run, window_id, op_name
    FROM gpu_activity
    ASOF JOIN _host_op_events USING (run, window_id, line_id, start_ns)
    WHERE gpu_activity.start_ns <= end_ns
),
gpu_executors AS (
    SELECT DISTINCT run, window_id, executor_id
    FROM (
        FROM gpu_activity
        UNION ALL
        SELECT run, window_id, line_id, start_ns FROM _host_op_events WHERE op_type IN ('_Send', '_HostSend')
    ) activity
    ASOF JOIN _executors USING (run, window_id, line_id, start_ns)
    WHERE activity.start_ns <= end_ns
),
-- tf.data also runs its functions inline, on whichever thread asks for an element.
iterators AS (
    SELECT run, window_id, line_id, start_ns,
           max(end_ns) OVER (PARTITION BY run, window_id, line_id ORDER BY start_ns) AS iterating_until_ns
    FROM events
    WHERE name LIKE 'Iterator::%' OR name LIKE 'InstantiatedCapturedFunction::%'
),
in_context AS (
    SELECT op.*,
           if(op.start_ns <= executor.end_ns, executor_id, NULL) AS own_executor_id,
           own_executor_id IS NOT NULL AND is_called_from_python AS is_called_from_python,
           line_name LIKE 'tf_data%' OR is_input_op(op_type) OR op.start_ns < iterating_until_ns
               OR (own_executor_id IS NOT NULL AND is_input) AS is_input
    FROM _host_op_events op
    ASOF LEFT JOIN _executors executor USING (run, window_id, line_id, start_ns)
    ASOF LEFT JOIN iterators USING (run, window_id, line_id, start_ns)
)
SELECT op.* EXCLUDE (own_executor_id, is_called_from_python, is_input),
       CASE
           WHEN is_input THEN 'input'
           WHEN is_bookkeeping_op(op_type) THEN 'bookkeeping'
           WHEN line_name LIKE 'tf_gpu_private%' OR gpu_op_names.op_name IS NOT NULL THEN 'launch'
           ELSE 'compute'
       END AS role,
       -- A window can miss the start of a tf.data call, so not looking like input does not make an op the model's.
       coalesce(
           gpu_executors.executor_id IS NOT NULL OR is_called_from_python OR (
               is_eager AND line_name NOT LIKE 'tf\_%' ESCAPE '\'
               AND (op.run, op.window_id, line_id) IN (SELECT (run, window_id, line_id) FROM gpu_activity)
           ),
           false
       ) AS is_in_gpu_step
FROM in_context op
LEFT JOIN gpu_op_names USING (run, window_id, op_name)
LEFT JOIN gpu_executors
    ON gpu_executors.run = op.run AND gpu_executors.window_id = op.window_id AND executor_id = own_executor_id
