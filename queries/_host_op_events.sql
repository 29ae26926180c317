-- about: The host events that stand for ops, with their self time.

WITH flagged AS (
    SELECT run, window_id, event_id,
           bool_or(name = 'is_eager' AND coalesce(int_value, uint_value) = 1) AS is_eager,
           bool_or(name = 'hlo_op') AS is_xla
    FROM event_stats
    WHERE name IN ('is_eager', 'hlo_op')
    GROUP BY ALL
),
types AS (
    SELECT run, window_id, type_id,
           regexp_extract(name, '^([^:\s#$]+):[A-Z_]\w*$', 1) AS graph_op_name,
           regexp_extract(name, '^[^:\s#$]+:([A-Z_]\w*)$', 1) AS graph_op_type,
           regexp_extract(name, '^EagerLocalExecute: ([A-Z]\w*)$', 1) AS eager_type
    FROM event_types
    -- An eager op has an event of its own in older versions, and only this one in newer.
    WHERE graph_op_type != '' OR (eager_type != '' AND (run, window_id) NOT IN (
        SELECT (run, window_id) FROM flagged WHERE is_eager
    ))
),
op_events AS (
    SELECT run, host, rank, pid, window_id, event_id, line_id, line_name, start_ns, end_ns,
           coalesce(nullif(graph_op_name, ''), eager_type, name) AS op_name,
           coalesce(nullif(graph_op_type, ''), eager_type, regexp_replace(name, '\.\d+$', '')) AS op_type,
           coalesce(is_eager, eager_type != '', false) AS is_eager,
           coalesce(is_xla, false) AS is_xla
    FROM events
    LEFT JOIN types USING (run, window_id, type_id)
    LEFT JOIN flagged USING (run, window_id, event_id)
    WHERE plane LIKE '/host:%' AND (graph_op_type IS NOT NULL OR flagged.is_xla)
),
edges AS (
    SELECT run, window_id, line_id, event_id, start_ns AS at_ns, 1 AS change, -end_ns AS tie FROM op_events
    UNION ALL
    SELECT run, window_id, line_id, event_id, greatest(end_ns, start_ns + 1), -1, 0 FROM op_events
),
nested AS (
    SELECT run, window_id, line_id, event_id, at_ns,
           sum(change) OVER (
               PARTITION BY run, window_id, line_id ORDER BY at_ns, change, tie, event_id ROWS UNBOUNDED PRECEDING
           ) AS depth
    FROM edges
    QUALIFY change = 1
),
in_children AS (
    SELECT parent.run, parent.window_id, parent.event_id, sum(end_ns - start_ns) AS children_ns
    FROM (FROM nested JOIN op_events USING (run, window_id, line_id, event_id) WHERE depth > 1) child
    ASOF JOIN nested parent
        ON parent.run = child.run AND parent.window_id = child.window_id AND parent.line_id = child.line_id
       AND parent.depth = child.depth - 1 AND child.at_ns >= parent.at_ns
    GROUP BY ALL
)
SELECT op_events.*, greatest(end_ns - start_ns - coalesce(children_ns, 0), 0)::BIGINT AS self_ns
FROM op_events
LEFT JOIN in_children USING (run, window_id, event_id)
