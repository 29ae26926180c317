-- about: Copies, by the ops at their two ends.

SELECT device, direction, from_op, to_op, count(*) AS copies, to_mb(sum(size_bytes)) AS size_mb, sum(copy_ms) AS copy_ms
FROM copies
GROUP BY ALL
ORDER BY 7 DESC
LIMIT 200
