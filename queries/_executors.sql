-- about: Spans in which a host thread ran ops for a graph, and whether that graph was tf.data's.

WITH with_ids AS (
    SELECT run, window_id, line_id, line_name, events.name, start_ns, end_ns,
           -- The same id is signed in one event and unsigned in another.
           coalesce(int_value::HUGEINT + if(int_value < 0, 1::HUGEINT << 64, 0), uint_value) AS executor_id
    FROM events
    JOIN event_stats s USING (run, window_id, event_id)
    WHERE s.name = 'id'
      AND (events.name IN ('ExecutorState::Process', 'FunctionRun', 'SessionRun')
           OR events.name LIKE 'InstantiatedCapturedFunction::%')
),
starters AS (
    SELECT run, window_id, executor_id,
           bool_or(name LIKE 'InstantiatedCapturedFunction::%' OR line_name LIKE 'tf_data%') AS is_input,
           bool_or(line_name NOT LIKE 'tf\_%' ESCAPE '\') AS is_called_from_python
    FROM with_ids
    WHERE name != 'ExecutorState::Process'
    GROUP BY ALL
)
SELECT run, window_id, line_id, start_ns, end_ns, executor_id, is_input, is_called_from_python
FROM with_ids
LEFT JOIN starters USING (run, window_id, executor_id)
WHERE name = 'ExecutorState::Process'
