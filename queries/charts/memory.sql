-- about: The largest memory series, each with its trend if memory-leak can judge that.

-- These get the values of that rule's thresholds.
SET VARIABLE min_seconds = 0;
SET VARIABLE min_seconds_without_steps = 0;
SET VARIABLE min_steps = 0;
SET VARIABLE min_window_steps = 0;

WITH samples AS (
    SELECT host, pid, time_ns, 'CPU' AS device, 'rss' AS source, to_mb(rss_bytes) AS used_mb FROM process_samples
    UNION ALL SELECT host, pid, time_ns, 'CPU', 'heap', to_mb(live_bytes) FROM heap_samples
    UNION ALL SELECT host, pid, time_ns, if(device = 'CPU:0', 'CPU', device), 'allocator', to_mb(current_bytes) FROM allocator_samples
    UNION ALL SELECT host, pid, time_ns, device, 'nvml', to_mb(coalesce(program_bytes, used_bytes))
    FROM gpu_samples JOIN used_gpus USING (run, host, gpu)
    UNION ALL BY NAME
    SELECT host, time_ns, 'CPU' AS device, 'total' AS source, resident_mb AS used_mb FROM memory_totals
    WHERE (SELECT max(processes) FROM memory_totals) > 1
    UNION ALL BY NAME
    SELECT host, window_id, time_ns, device, 'allocator' AS source, to_mb(in_use_bytes) AS used_mb
    FROM allocations
    WHERE pid IS NULL AND device != 'CPU'
),
points AS (
    SELECT host, pid, window_id, device, source, min(time_ns - zero_ns) / 1e9 AS seconds,
           min(used_mb) AS least_mb, max(used_mb) AS most_mb, arg_max(used_mb, time_ns) AS last_mb
    FROM samples
    JOIN _host_spans USING (host)
    WHERE used_mb IS NOT NULL
    GROUP BY host, pid, window_id, device, source, (time_ns - zero_ns) // (length_ns // 400 + 1)
),
series AS (
    SELECT host, pid, window_id, device, source, max(most_mb) AS peak_mb,
           list(seconds ORDER BY seconds) AS seconds, list(round(least_mb, 2) ORDER BY seconds) AS least_mb,
           list(round(most_mb, 2) ORDER BY seconds) AS most_mb,
           -- A window has every allocation, so each level holds until the next.
           window_id IS NOT NULL AS is_exact,
           list(round(last_mb, 2) ORDER BY seconds) FILTER (window_id IS NOT NULL) AS last_mb
    FROM points
    GROUP BY ALL
),
-- Trends are fitted without mapped files, and drawn beside resident memory, which has them.
mapped AS (
    SELECT host, pid, 'private' AS source, to_mb(median(shared_bytes)) AS mapped_mb FROM process_samples GROUP BY ALL
    UNION ALL
    SELECT host, NULL, 'total', median(resident_mb - private_mb) FROM memory_totals GROUP BY ALL
),
trends AS (
    SELECT DISTINCT ON (t.host, t.pid, window_id, device, t.source) t.host, t.pid, window_id, device,
           replace(t.source, 'private', 'rss') AS source, mb_per_minute,
           (from_ns - zero_ns) / 1e9 AS trend_from_seconds, (to_ns - zero_ns) / 1e9 AS trend_to_seconds,
           last_mb + coalesce(mapped_mb, 0) - mb_per_minute * trend_to_seconds / 60 AS trend_zero_mb,
           -- The line covers only the rises that give its slope. Growth can begin before them, and goes on through the last eighth.
           trend_to_seconds - t.seconds / 8 * list_max([age FOR age IN range(1, len(rises_mb) + 1) IF rises_mb[age] >= 0.02 * list_max(rises_mb)])
               AS growth_from_seconds,
           trend_to_seconds + t.seconds / 8 AS growth_to_seconds
    FROM (SELECT * REPLACE (if(source = 'total', NULL, pid) AS pid) FROM memory_trends) t
    JOIN _host_spans USING (run, host)
    LEFT JOIN mapped m ON (m.host, m.pid, m.source) IS NOT DISTINCT FROM (t.host, t.pid, t.source)
    WHERE is_long_enough(window_id, steps, has_own_steps, t.seconds)
    -- As memory-leak does, it passes over a stretch with a single jump.
    ORDER BY is_rising AND len(list_filter(rises_mb, lambda mb: mb >= 0.02 * list_max(rises_mb))) >= 4 DESC, mb_per_minute DESC
)
SELECT CASE
           WHEN s.pid IS NOT NULL THEN coalesce(process, 'pid ' || s.pid)
           WHEN s.window_id IS NOT NULL THEN s.window_id::VARCHAR
           ELSE 'all processes'
       END AS process,
       s.* EXCLUDE (host, pid, window_id), t.* EXCLUDE (host, pid, window_id, device, source)
FROM series s
LEFT JOIN _named_tracks n ON n.host = s.host AND n.pid = s.pid
LEFT JOIN trends t
    ON (t.host, t.pid, t.window_id, t.device, t.source)
        IS NOT DISTINCT FROM (s.host, s.pid, s.window_id, s.device, s.source)
-- A small process that grows matters more than a large one that does not.
QUALIFY row_number() OVER (
    PARTITION BY s.device, s.source ORDER BY s.peak_mb + 10 * greatest(mb_per_minute, 0) DESC
) <= 6
ORDER BY s.device, peak_mb DESC
