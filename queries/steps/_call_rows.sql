-- about: The table calls, with a long run's plain calls merged into at most 10,000 stretches of each loop. Those that built
--   a graph, took far longer than usual or ran near an overhead keep their rows.

WITH grains AS (SELECT run, host, pid, grain_ns, work_ns / rows AS row_ns FROM _extents WHERE calls AND grain_ns IS NOT NULL),
kept AS (
    SELECT DISTINCT run, host, pid, unnest(range(start_ns // grain_ns - 1, end_ns // grain_ns + 2)) AS grain
    FROM (
        SELECT run, host, pid, start_ns, end_ns, grain_ns FROM overheads JOIN grains USING (run, host, pid)
        UNION ALL
        SELECT run, host, pid, start_ns, end_ns, grain_ns FROM calls JOIN grains USING (run, host, pid)
        WHERE built_graph OR end_ns - start_ns > greatest(10 * row_ns, grain_ns / 10)
    )
)
SELECT run, host, rank, pid, loop_id, sum(coalesce(merged, 1))::BIGINT AS steps, min(start_ns) AS start_ns, max(end_ns) AS end_ns,
       sum(coalesce(busy_ns, end_ns - start_ns))::BIGINT AS busy_ns, built_graph, graph_id
FROM (SELECT *, start_ns // grain_ns AS grain FROM calls LEFT JOIN grains USING (run, host, pid))
LEFT JOIN (SELECT *, true AS is_kept FROM kept) USING (run, host, pid, grain)
GROUP BY run, host, rank, pid, loop_id, built_graph, graph_id, if(grain IS NULL OR is_kept, start_ns, -grain)
