-- about: The events other than graph ops on a host and the executor's spans around them, which are most of a trace.

SELECT run, host, rank, pid, window_id, event_id, plane, line_id, line_name, type_id, name, start_ns, end_ns
FROM _events
ANTI JOIN (
    FROM event_types
    WHERE plane LIKE '/host:%' AND regexp_matches(name, '^ExecutorState::Process$|^[^:\s#$]+:[A-Z_]\w*$')
) USING (run, window_id, type_id)
JOIN (SELECT run, host, rank, pid, window_id, plane, line_id, name AS line_name FROM lines) USING (run, window_id, line_id)
LEFT JOIN (SELECT run, window_id, type_id, name FROM event_types) USING (run, window_id, type_id)
