-- about: Per process, its main loop and the time of a steady step. That is taken from the later half of the steps,
--   when caches have filled, and is a mean without the slowest twentieth, which hold validation and checkpoints.

WITH main AS (
    SELECT *, is_steady AND step >= max(step) OVER (PARTITION BY run, host, pid) // 2 AS is_late
    FROM steps
    WHERE is_main
),
capped AS (
    SELECT *, quantile_disc(step_ms, 0.95) FILTER (is_late) OVER (PARTITION BY run, host, pid) AS cap_ms FROM main
)
SELECT run, host, pid, any_value(loop_id) AS loop_id, any_value(kind) AS kind,
       any_value(file) AS file, any_value(line) AS line, count(*) AS steps,
       median(step_ms) AS median_ms,
       coalesce(avg(step_ms) FILTER (is_late AND step_ms <= cap_ms), median(step_ms)) AS step_ms
FROM capped
GROUP BY ALL
