-- about: Each op event on a host thread, with what surrounds it there. Sorting a thread's events is the main cost of
--   reading a trace, so one pass in their order answers every such question.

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
    SELECT run, window_id, event_id, line_id, op_id, start_ns, end_ns, is_eager,
           greatest(end_ns, start_ns + 1) AS op_until_ns
    FROM _host_op_events
    UNION ALL BY NAME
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
SELECT run, window_id, event_id, line_id, op_id, start_ns, end_ns, is_eager,
       start_ns < max(input_until_ns) OVER before AS is_in_input,
       start_ns < max(gpu_step_until_ns) OVER before AS is_in_gpu_graph,
       start_ns < max(op_until_ns) OVER before
           OR lead(if(event_id IS NULL, NULL, start_ns) IGNORE NULLS) OVER in_order < op_until_ns AS overlaps_an_op
FROM spans
WINDOW in_order AS (PARTITION BY run, window_id, line_id ORDER BY start_ns, end_ns DESC NULLS FIRST),
       before AS (in_order ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
QUALIFY event_id IS NOT NULL
