-- about: Each process's peak of resident memory, by what was running when each part of it came. A rise between two samples
--   is shared by time. Memory that was given back before the peak is taken to be the last that came. Of a line and its
--   callers, the innermost in a loop keeps it.

WITH samples AS (
    SELECT track_of(run, host, pid) AS track, time_ns, rss_bytes,
           max(greatest(rss_bytes, peak_bytes)) OVER whole AS top_bytes,
           -- A later peak that is hardly higher is the same one again.
           greatest(rss_bytes, peak_bytes) >= 0.98 * top_bytes AS is_at_top
    FROM process_samples
    WINDOW whole AS (PARTITION BY run, host, pid)
),
kept AS (
    SELECT track, time_ns, peak_ns, top_bytes, lag(time_ns) OVER (PARTITION BY track ORDER BY time_ns) AS since_ns,
           min(if(time_ns = peak_ns, top_bytes, rss_bytes)) OVER (PARTITION BY track ORDER BY time_ns DESC) AS kept_bytes
    FROM (SELECT *, min(time_ns) FILTER (is_at_top) OVER (PARTITION BY track) AS peak_ns FROM samples)
    WHERE time_ns <= peak_ns
),
rises AS (
    SELECT *, to_mb(kept_bytes - lag(kept_bytes, 1, 0) OVER (PARTITION BY track ORDER BY time_ns)) AS mb,
           coalesce(since_ns, time_ns - 1) AS from_ns
    FROM kept
    QUALIFY mb > 0
),
running AS (
    SELECT track, start_ns, span, activity, loop_id, path_id, file, line,
           -- A line that mostly sleeps allocates little, even in the stretch where its neighbour's work ended.
           seconds * awake / sum(seconds) OVER (PARTITION BY track, start_ns)
               * sum(seconds * awake) OVER own_line / sum(seconds) OVER own_line AS share
    FROM (SELECT *, if(phase = 'idle', 0.001, 1) AS awake FROM phases)
    WHERE phase != 'tfprobe' OR span = 'tfprobe'
    WINDOW own_line AS (PARTITION BY track, span, file, line)
),
stretches AS (SELECT DISTINCT track, start_ns FROM running),
-- The time between two samples, cut wherever the program went on to something else.
pieces AS (
    SELECT r.*, start_ns, coalesce(lead(cut_ns) OVER (PARTITION BY r.track, time_ns ORDER BY cut_ns), time_ns) - cut_ns AS piece_ns
    FROM (SELECT track, from_ns AS cut_ns FROM rises UNION FROM stretches) c
    ASOF JOIN rises r ON r.track = c.track AND cut_ns >= from_ns
    ASOF LEFT JOIN stretches s ON s.track = c.track AND cut_ns >= start_ns
    WHERE cut_ns < time_ns
),
summed AS (
    SELECT run, host, pid, track, peak_ns, to_mb(top_bytes) AS peak_mb, activity, loop_id, path_id, file, line,
           if(since_ns IS NULL, 'startup', span) AS span, sum(own_mb) AS mb, max(time_ns) AS last_ns
    FROM (
        SELECT *, piece_ns * coalesce(share, 1) AS weight, mb * weight / sum(weight) OVER (PARTITION BY track, time_ns) AS own_mb
        FROM pieces LEFT JOIN running USING (track, start_ns)
    )
    JOIN (SELECT run, host, pid, track FROM tracks) USING (track)
    GROUP BY ALL
)
SELECT s.* EXCLUDE (path_id, file, line), {'file': file, 'line': line} AS running_at, unnest(coalesce([
           {'file': site.file, 'line': site.line}
           FOR site IN [{'function': NULL, 'file': file, 'line': line}] || list_reverse(coalesce(callers, []))
           IF len([1 FOR one IN source_loops IF one.file = site.file AND site.line BETWEEN one.line AND one.last_line]) > 0
               AND span = 'python' AND loop_id IS NULL
       ][1], running_at))
FROM summed s
LEFT JOIN call_paths USING (run, host, pid, path_id),
     (SELECT list({'file': file, 'line': line, 'last_line': last_line}) AS source_loops FROM source_loops)
