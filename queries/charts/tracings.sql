-- about: How the graphs built by the most traced functions add up over the run.

WITH counted AS (
    SELECT function, (end_ns - zero_ns) / 1e9 AS seconds, row_number() OVER in_order AS traces,
           sum(end_ns - start_ns) OVER in_order / 1e9 AS spent_seconds,
           count(*) OVER (PARTITION BY function) AS all_traces
    FROM calls
    JOIN loops USING (run, host, pid, loop_id)
    JOIN _host_spans USING (run, host)
    WHERE built_graph
    WINDOW in_order AS (PARTITION BY function ORDER BY end_ns)
)
FROM counted
WHERE (all_traces - traces) % (all_traces // 300 + 1) = 0
QUALIFY dense_rank() OVER (ORDER BY all_traces DESC, function) <= 6
ORDER BY all_traces DESC, function, traces
