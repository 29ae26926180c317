-- about: Each op event on a host thread, with its self time and its role: launch (of GPU work), input, bookkeeping or
--   compute.

-- Few ops overlap another, and only those need the dearer search for a parent.
WITH overlapping AS (
    SELECT run, window_id, hash(run, window_id, line_id) AS key, event_id AS id, start_ns, end_ns
    FROM _host_op_events
    WINDOW before AS (
        PARTITION BY run, window_id, line_id ORDER BY start_ns, end_ns DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
    QUALIFY start_ns < max(greatest(end_ns, start_ns + 1)) OVER before
         OR lead(start_ns) OVER before < greatest(end_ns, start_ns + 1)
),
enclosed AS (
    SELECT run, window_id, event_id, op.start_ns < input_until_ns AS is_in_input,
           op.start_ns < gpu_step_until_ns AS is_in_gpu_graph
    FROM (FROM _host_op_events SEMI JOIN _op_contexts USING (run, window_id, line_id)) op
    ASOF JOIN _op_contexts USING (run, window_id, line_id, start_ns)
    WHERE is_in_input OR is_in_gpu_graph
),
nested AS (FROM interval_depths('overlapping') WHERE change = 1),
in_children AS (
    SELECT parent.run, parent.window_id, parent.id AS event_id, sum(child.end_ns - child.start_ns)::BIGINT AS children_ns
    FROM (FROM nested WHERE depth > 1) child
    ASOF JOIN nested parent ON parent.key = child.key AND parent.depth = child.depth - 1 AND child.at_ns >= parent.at_ns
    GROUP BY ALL
),
gpu_op_names AS (
    SELECT run, window_id, op_name FROM kernels
    UNION
    SELECT run, window_id, op_name FROM allocations WHERE device != 'CPU'
    UNION
    SELECT run, window_id, op_name FROM _host_types SEMI JOIN _gpu_work USING (run, window_id, type_id)
),
types AS (
    SELECT op_id, is_input, is_bookkeeping, gpu_op_names.run IS NOT NULL AS is_on_gpu
    FROM _host_types
    JOIN (SELECT run, window_id, type_id, op_id FROM _op_names) USING (run, window_id, type_id)
    LEFT JOIN gpu_op_names USING (run, window_id, op_name)
),
host_threads AS (
    SELECT run, window_id, line_id, name LIKE 'tf_data%' AS makes_input,
           name LIKE 'tf_gpu_private%' AS only_launches,
           name NOT LIKE 'tf\_%' ESCAPE '\' AND launching.run IS NOT NULL AS launches_from_python
    FROM lines
    LEFT JOIN (SELECT DISTINCT run, window_id, line_id FROM _gpu_work) launching USING (run, window_id, line_id)
)
SELECT run, window_id, op_id, start_ns, end_ns, is_eager,
       greatest(end_ns - start_ns - coalesce(children_ns, 0), 0) AS self_ns,
       CASE
           WHEN makes_input OR is_input OR is_in_input THEN 'input'
           WHEN is_bookkeeping THEN 'bookkeeping'
           WHEN only_launches OR is_on_gpu THEN 'launch'
           ELSE 'compute'
       END AS role,
       -- A window can miss the start of a tf.data call, so not looking like input does not make an op the model's.
       coalesce(is_in_gpu_graph, false) OR (is_eager AND launches_from_python) AS is_in_gpu_step
FROM _host_op_events
JOIN types USING (op_id)
JOIN host_threads USING (run, window_id, line_id)
LEFT JOIN in_children USING (run, window_id, event_id)
LEFT JOIN enclosed USING (run, window_id, event_id)
