-- about: In processes that have steps, each op window that holds none, and the time over the whole run of the lines
--   that ran eagerly between the calls before and after it.

WITH stepless AS (
    SELECT w.run, w.host, w.pid, window_id, w.start_ns AS from_ns, w.end_ns AS to_ns,
           max(c.end_ns) FILTER (c.end_ns <= w.start_ns) AS since_ns,
           min(c.start_ns) FILTER (c.start_ns >= w.end_ns) AS until_ns
    FROM windows w
    SEMI JOIN _loop_totals USING (run, host, pid)
    JOIN calls c USING (run, host, pid)
    WHERE w.end_ns > w.start_ns
    GROUP BY 1, 2, 3, 4, 5, 6
    HAVING NOT bool_or(c.start_ns < w.end_ns AND c.end_ns > w.start_ns)
),
samples AS (
    SELECT *, (time_ns - lag(time_ns) OVER (PARTITION BY run, window_id ORDER BY time_ns)) / 1e9 AS seconds
    FROM line_samples
    JOIN stepless USING (run, host, pid)
    WHERE is_stepping
),
lines AS (
    SELECT run, window_id, file, line, function, sum(seconds) FILTER (activity = 'eager') AS eager_seconds,
           sum(sum(seconds)) OVER (PARTITION BY run, window_id) AS run_seconds
    FROM samples
    GROUP BY 1, 2, 3, 4, 5
    QUALIFY file IS NOT NULL
        AND bool_or(activity = 'eager' AND time_ns BETWEEN coalesce(since_ns, 0) AND coalesce(until_ns, time_ns))
)
SELECT run, host, pid, window_id, from_ns, to_ns, sum(eager_seconds) AS eager_seconds,
       sum(eager_seconds / run_seconds) AS run_share,
       arg_max({'file': file, 'line': line, 'function': function}, eager_seconds) AS hottest,
       (SELECT covered_ns(start_ns, end_ns) FROM kernels k WHERE k.run = s.run AND k.window_id = s.window_id) AS gpu_ns
FROM stepless s
JOIN lines USING (run, window_id)
GROUP BY s.run, host, pid, s.window_id, from_ns, to_ns
