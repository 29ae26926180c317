-- about: Cores in use over time.

SELECT slice, from_seconds, to_seconds, weighted_avg(busy_cores, end_ns - start_ns) AS busy_cores,
       weighted_avg(waiting_cores, end_ns - start_ns) AS waiting_cores, max(usable_cores) AS usable_cores,
       bool_or(is_steady) AS is_steady
FROM cores
JOIN _time_slices USING (run, host, end_ns)
GROUP BY ALL
ORDER BY slice
