"""What a report shows beside the findings."""

from dataclasses import dataclass

from tfprobe.analysis.database import Rows

QUERIES = {
    "step_time": """
        SELECT part, step_share, median_ms, (SELECT min(rank) FROM processes WHERE pid = t.pid) AS rank,
               t.pid IN (SELECT pid FROM _outgrown_windows) AS is_outgrown
        FROM step_time t
        JOIN _pace p ON p.host = t.host AND p.pid IS NOT DISTINCT FROM t.pid
        QUALIFY dense_rank() OVER (ORDER BY p.steps * median_ms DESC, p.host, p.pid) = 1 ORDER BY step_share DESC""",
    "exhaustions": """
        SELECT e.*, regexp_extract(request, '[GT]PU:\\d+').nullif('').coalesce('CPU') AS device,
               (SELECT to_mb(max(current_bytes)) FROM allocator_samples a
                WHERE a.pid = e.pid AND starts_with(a.device, device) AND a.time_ns > e.time_ns - 2e9) AS in_use_mb
        FROM exhaustions e ORDER BY time_ns LIMIT 1""",
    "holders": "FROM holders SEMI JOIN exhaustions USING (host, pid) WHERE held_mb >= 0.5 ORDER BY held_mb DESC",
    "scalene_lines": "FROM scalene_lines",
    "memory_kills": """
        SELECT pid, to_mb(rss_bytes) AS used_mb, to_mb(limit_bytes) AS limit_mb, count(*) OVER () AS kills,
               pid IN (SELECT arg_min(pid, start_ns) FROM processes) AS is_program
        FROM memory_kills ORDER BY time_ns LIMIT 1""",
    "steps": "SELECT DISTINCT rank FROM steps",
    "cost": "FROM tracing_cost",
    "trends": """
        WITH slices AS (
            SELECT what, (time_ns - start_ns) * 32 // (end_ns - start_ns + 1) AS slice, max(usable) AS usable,
                   if(what = 'cores', avg(value), max(value)) AS value
            FROM (
                SELECT 'memory' AS what, time_ns, used_mb AS value, NULL AS usable FROM _memory_totals
                UNION ALL SELECT device, time_ns, used_mb, NULL FROM memory WHERE device != 'CPU' AND source != 'nvml'
                UNION ALL SELECT 'cores', end_ns, busy_cores, usable_cores FROM cores
            ), runs
            GROUP BY what, slice
        )
        SELECT what, list(value ORDER BY slice) AS values, max(usable) AS usable FROM slices
        GROUP BY what HAVING count(*) >= 4 AND max(value) > 0 ORDER BY what != 'memory', what = 'cores', what""",
}

# Of a whole job, where those above are of each part.
WORKERS = "FROM workers"


@dataclass(frozen=True)
class Overview:
    step_time: Rows
    exhaustions: Rows
    holders: Rows
    scalene_lines: Rows
    memory_kills: Rows
    steps: Rows
    cost: Rows
    trends: Rows
