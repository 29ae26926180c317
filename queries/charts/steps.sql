-- about: The main loop's step time, in at most some 600 points a process.

SELECT process,
       CASE WHEN is_steady THEN 'steady' WHEN is_disturbed AND NOT built_graph THEN 'traced' ELSE 'warm-up' END
           AS state,
       min(start_ns - zero_ns) / 1e9 AS seconds, min(step) AS step, sum(s.steps) AS steps,
       sum(s.step_ms * s.steps) / sum(s.steps) AS mean_ms, max(s.step_ms) AS slowest_ms
FROM steps s
JOIN _host_spans USING (run, host)
JOIN _busiest_loops b ON b.host = s.host AND b.pid IS NOT DISTINCT FROM s.pid
WHERE is_main
GROUP BY place, process, state, step // (b.steps // 600 + 1)
ORDER BY place, seconds
