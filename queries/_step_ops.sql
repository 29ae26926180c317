-- about: The compute ops on the CPU that began in one of the windows' steps, cut off at its end.

SELECT op.* REPLACE (least(op.end_ns, step.end_ns) AS end_ns), steps, total_ns
FROM _host_ops op
ASOF JOIN _window_steps step USING (run, window_id, start_ns)
JOIN _window_totals w ON w.run = op.run AND w.host = op.host AND w.pid IS NOT DISTINCT FROM op.pid
WHERE role = 'compute' AND op.start_ns < step.end_ns
