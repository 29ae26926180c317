-- about: Each loop's steady pace.

SELECT process_label(host, pid) AS process, kind, function, file, line, sum(steps) AS steps,
       sum(step_ms * steps) FILTER (is_steady) / sum(steps) FILTER (is_steady) AS step_ms,
       sum(step_ms * steps) / 1e3 AS seconds
FROM steps
GROUP BY ALL
ORDER BY seconds DESC
LIMIT 100
