-- about: What op windows and the agent's pauses cost each process that ran steps, from traced against untraced steps.
--   Sampling slows every step alike, so it does not show here.
-- [columns]
-- traced_steps: Steps of the main loop that ran during an op window or its export
-- traced_ms: Their mean time
-- untraced_ms: The time of a steady step; null if there was none
-- window_seconds: What the traced steps took beyond that
-- pause_seconds: Time in which the loop waited for a graph to be read, or for a census
-- cost_share: Both together, as a part of the run

WITH traced AS (
    SELECT s.run, s.host, s.pid, any_value(steps) AS steps, any_value(step_ms) AS step_ms,
           -- A step can also be slow for reasons of its own, such as a validation, so no more than this is lost.
           sum(least(s.end_ns, o.end_ns) - greatest(s.start_ns, o.start_ns)) / 1e6 AS overlap_ms
    FROM (FROM steps WHERE is_main AND is_disturbed AND NOT built_graph) s
    JOIN overheads o ON o.run = s.run AND o.host = s.host AND o.pid = s.pid
    WHERE o.kind = 'window' AND o.start_ns < s.end_ns AND o.end_ns > s.start_ns
    GROUP BY s.run, s.host, s.pid, step
),
untraced AS (
    SELECT run, host, rank, pid, if(bool_or(is_steady), any_value(_pace.step_ms), NULL) AS untraced_ms
    FROM steps JOIN _pace USING (run, host, pid, loop_id)
    GROUP BY ALL
),
windows_cost AS (
    SELECT run, host, rank, pid, coalesce(sum(steps), 0)::BIGINT AS traced_steps,
           sum(steps * step_ms) / sum(steps) AS traced_ms, untraced_ms,
           if(untraced_ms IS NULL, NULL, greatest(sum(least(steps * (step_ms - untraced_ms), overlap_ms)), 0)) / 1e3
               AS window_seconds
    FROM untraced LEFT JOIN traced USING (run, host, pid)
    GROUP BY run, host, rank, pid, untraced_ms
),
pauses AS (
    SELECT run, host, pid, sum(end_ns - start_ns) / 1e9 AS paused FROM overheads WHERE kind != 'window' GROUP BY ALL
)
SELECT c.*, coalesce(paused, 0) AS pause_seconds,
       (window_seconds + coalesce(paused, 0)) * 1e9 / (runs.end_ns - runs.start_ns) AS cost_share
FROM windows_cost c
LEFT JOIN pauses USING (run, host, pid)
JOIN runs ON runs.run = c.run AND runs.host = c.host AND runs.rank IS NOT DISTINCT FROM c.rank
ORDER BY c.run, c.host, c.pid
