-- about: The one pass over all events, which reads only their numbers. It leaves out the bookkeeping of a host's thread
--   pools, and tfprobe's own step markers, which are for TensorBoard.

SELECT run, window_id, event_id, line_id, type_id, start_ns, end_ns
FROM events
-- DuckDB takes an Arrow scan for one row, and would turn an anti join round to hash all the events.
WHERE hash(run, window_id, type_id) NOT IN (
    SELECT hash(run, window_id, type_id)
    FROM event_types
    WHERE plane LIKE '/host:%' AND regexp_matches(name, '^ThreadpoolListener::|^TraceContext \(tfprobe\)')
)
