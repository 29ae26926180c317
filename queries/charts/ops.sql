-- about: The most costly ops, with their lines.

WITH sites AS (
    SELECT DISTINCT ON (host, pid, op_name) host, pid, op_name AS node, elements, file, line
    FROM placements
    WHERE pid IS NOT NULL
    ORDER BY file NULLS LAST
)
SELECT process_label(o.host, o.pid) AS process, op_name, op_type, device, role, executions, self_ms, total_ms,
       self_share, elements, file, line, count(*) OVER () AS all_ops
FROM ops o
LEFT JOIN sites s ON s.host = o.host AND s.pid = o.pid AND node = graph_node(op_name)
ORDER BY self_ms DESC
LIMIT 1000
