-- about: The one loop that stands for each run: of the function in which its processes spent most time, the busiest.

WITH spent AS (
    SELECT run, host, pid, loop_id, kind, function, file, line, min(return_ns) AS begun_ns,
           sum(step_ms * steps) AS spent_ms
    FROM steps
    WHERE is_main
    GROUP BY ALL
)
SELECT DISTINCT ON (run) * EXCLUDE (spent_ms)
FROM spent
ORDER BY run, sum(spent_ms) OVER (PARTITION BY run, kind, function) DESC, function, spent_ms DESC, host, pid
