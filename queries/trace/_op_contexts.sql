-- about: From each start_ns of a host thread to its next: until when its ops are tf.data's, and until when they are
--   those of a step's graph beside a GPU.

WITH gpu_executors AS (
    SELECT DISTINCT run, window_id, executor_id
    FROM (
        SELECT run, window_id, line_id, start_ns FROM _gpu_work
        UNION ALL
        SELECT run, window_id, line_id, start_ns FROM _host_op_events
        SEMI JOIN (FROM _host_types WHERE op_type IN ('_Send', '_HostSend')) USING (run, window_id, type_id)
    ) activity
    ASOF JOIN _executors USING (run, window_id, line_id, start_ns)
    WHERE activity.start_ns <= end_ns
),
spans AS (
    SELECT run, window_id, line_id, start_ns, if(is_input, end_ns + 1, NULL) AS input_until_ns,
           if(is_called_from_python OR gpu_executors.run IS NOT NULL, end_ns + 1, NULL) AS gpu_step_until_ns
    FROM _executors
    LEFT JOIN gpu_executors USING (run, window_id, executor_id)
    UNION ALL BY NAME
    -- tf.data also runs its functions inline, on whichever thread asks for an element.
    SELECT run, window_id, line_id, start_ns, end_ns AS input_until_ns
    FROM _other_events
    WHERE name LIKE 'Iterator::%' OR name LIKE 'InstantiatedCapturedFunction::%'
)
SELECT run, window_id, line_id, start_ns, max(input_until_ns) OVER so_far AS input_until_ns,
       max(gpu_step_until_ns) OVER so_far AS gpu_step_until_ns
FROM spans
WINDOW so_far AS (PARTITION BY run, window_id, line_id ORDER BY start_ns)
