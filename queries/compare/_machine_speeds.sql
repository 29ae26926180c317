-- about: How long fixed work took beside each side's steps, or in the whole run where they were brief. Both figures are
--   logarithms, and the margin is that of a 95% interval. A shared core switches between two speeds, so a median would
--   jump from one to the other, where the steps' time follows the mean.

WITH samples AS (
    SELECT run, ln(work_ns) AS log_ns, coalesce(time_ns >= start_ns, false) AS is_beside_steps,
           -- They thin out as a loop ages.
           time_ns - lag(time_ns) OVER (PARTITION BY run, s.host ORDER BY time_ns) AS weight
    FROM speed_samples s
    JOIN (SELECT DISTINCT run, start_ns FROM _sides) USING (run)
    WHERE work_ns > 0
),
chosen AS (FROM samples QUALIFY is_beside_steps OR count(*) FILTER (is_beside_steps) OVER (PARTITION BY run) < 10)
SELECT run, weighted_avg(log_ns, weight) AS machine_level, 2 * stddev_samp(log_ns) / sqrt(count(*)) AS machine_margin
FROM chosen
GROUP BY run
HAVING count(*) >= 10
