-- about: One row per step of every loop that ran TensorFlow more than once. Filter on is_main for the training loop.
-- [columns]
-- loop_id: Its row of loops; null in an imported trace
-- kind: fit, evaluate, predict, function, eager, session, or marker (a step_num event in an imported trace)
-- function: The function called
-- file: The user's file that called it
-- line: The line in that file
-- is_main: Whether this is the loop in which its process spent most time
-- step: Counted from 0 in its loop
-- start_ns: Start of the call
-- return_ns: End of the call
-- end_ns: Start of the main loop's next step; for other loops, of the next call of any loop
-- step_ms: From start_ns to end_ns, so with the Python and input time between calls
-- call_ms: From start_ns to return_ns
-- built_graph: Whether the step paid for tracing a new graph
-- is_disturbed: Whether tfprobe slowed it, with an op window, a census or by reading a graph
-- is_steady: Neither the first step, nor one that built a graph, nor disturbed

WITH loop_totals AS (
    SELECT run, host, pid, loop_id, count(*) AS calls,
           -- Time spent tracing counts only in a loop that keeps tracing.
           sum(end_ns - start_ns) - max(end_ns - start_ns) AS busy_ns
    FROM calls
    GROUP BY ALL
    HAVING calls > 1
),
clocked AS (
    SELECT run, host, calls.rank, pid, NULL::VARCHAR AS window_id, loop_id, kind, function, file, line,
           loop_id = arg_max(loop_id, (busy_ns, loop_id)) OVER (PARTITION BY run, host, pid) AS is_main,
           start_ns, end_ns AS return_ns, built_graph
    FROM calls
    JOIN loop_totals USING (run, host, pid, loop_id)
    JOIN loops USING (run, host, pid, loop_id)
    UNION ALL BY NAME
    SELECT * RENAME (end_ns AS return_ns), true AS is_main, false AS built_graph
    FROM _trace_calls
),
bounded AS (
    SELECT *,
           row_number() OVER own_loop - 1 AS step,
           greatest(return_ns, device_end_ns, if(is_main, lead(start_ns) OVER own_loop, lead(start_ns) OVER any_loop))
               AS end_ns
    FROM clocked
    WINDOW own_loop AS (PARTITION BY run, host, pid, window_id, loop_id ORDER BY start_ns),
           any_loop AS (PARTITION BY run, host, pid, window_id ORDER BY start_ns)
)
SELECT s.run, s.host, rank, s.pid, window_id, loop_id, kind, function, file, line, is_main, step,
       start_ns, return_ns, end_ns,
       (end_ns - start_ns) / 1e6 AS step_ms,
       (return_ns - start_ns) / 1e6 AS call_ms,
       built_graph,
       coalesce(disturbed_until_ns > start_ns, false) AS is_disturbed,
       NOT (built_graph OR is_disturbed OR (step = 0 AND window_id IS NULL)) AS is_steady
FROM bounded s
ASOF LEFT JOIN _disturbances d ON s.run = d.run AND s.host = d.host AND s.pid = d.pid AND s.end_ns > d.since_ns
ORDER BY s.run, s.host, s.pid, window_id, start_ns
