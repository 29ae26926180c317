-- about: Each process's whole life as spans. Where the agent wrote none, as in older runs and under attach, the calls
--   and tfprobe's pauses stand in, and the rest is of kind python. Long rows of that kind are cut, for samples to name.

-- A long run's stretches are merged into at most 10,000.
WITH written AS (
    SELECT track_of(run, host, pid) AS track, kind, loop_id, file, line,
           min(min(s.start_ns)) OVER own AS start_ns, max(max(s.end_ns)) OVER own AS end_ns,
           sum(busy_ns)::BIGINT AS busy_ns, sum(cpu_ns)::BIGINT AS cpu_ns, sum(entries)::BIGINT AS entries, true AS is_timed
    FROM (
        SELECT *, if(kind = 'exit', -start_ns, start_ns // coalesce(grain_ns, 1)) AS grain
        FROM spans LEFT JOIN (SELECT run, host, pid, grain_ns FROM _extents WHERE NOT calls) USING (run, host, pid)
    ) s
    GROUP BY run, host, pid, grain, kind, loop_id, file, line
    WINDOW own AS (PARTITION BY run, host, pid, grain)
),
clocked AS (
    SELECT *, sum(is_apart::INT) OVER (PARTITION BY track ORDER BY start_ns) AS stretch
    FROM (
        SELECT *, coalesce(start_ns >= max(end_ns) OVER earlier, true) AS is_apart
        FROM (
            SELECT track, start_ns, return_ns AS end_ns, if(built_graph, 'first_call', 'step') AS kind, loop_id, busy_ns,
                   steps AS entries
            FROM _calls WHERE pid IS NOT NULL
            UNION ALL
            SELECT track_of(run, host, pid), start_ns, end_ns, 'tfprobe', NULL, end_ns - start_ns, 1
            FROM overheads WHERE kind != 'window'
        )
        ANTI JOIN written USING (track)
        WINDOW earlier AS (PARTITION BY track ORDER BY start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    )
),
known AS (
    FROM written
    UNION ALL BY NAME
    -- Merged calls and those of several threads overlap, so they share their stretch.
    SELECT track, kind, loop_id, entries, false AS is_timed, min(c.start_ns) OVER own AS start_ns,
           max(c.end_ns) OVER own AS end_ns,
           c.busy_ns * least((max(c.end_ns) OVER own - min(c.start_ns) OVER own) / sum(c.busy_ns) OVER own, 1) AS busy_ns
    FROM clocked c
    WINDOW own AS (PARTITION BY track, stretch)
),
stretches AS (
    SELECT *, lag(end_ns) OVER in_order AS since_ns, lag(has_exited) OVER in_order AS follows_exit
    FROM (
        SELECT track, start_ns, end_ns, sum(busy_ns) AS busy_ns, bool_or(is_timed) AS is_timed,
               bool_or(kind = 'exit') AS has_exited
        FROM known GROUP BY ALL
        UNION ALL BY NAME
        SELECT track, unnest([start_ns, end_ns]) AS start_ns, unnest([start_ns, end_ns]) AS end_ns
        FROM tracks WHERE pid IS NOT NULL
    )
    WINDOW in_order AS (PARTITION BY track ORDER BY start_ns, end_ns)
),
filled AS (
    FROM known
    UNION ALL BY NAME
    SELECT track, start_ns, end_ns, 'python' AS kind, end_ns - start_ns - busy_ns AS busy_ns, false AS is_timed
    FROM stretches WHERE NOT is_timed
    UNION ALL BY NAME
    -- The agent starts with the interpreter, also after an exec, and ends as that begins to shut down.
    SELECT track, since_ns AS start_ns, s.start_ns AS end_ns, s.start_ns - since_ns AS busy_ns,
           coalesce(s.is_timed OR follows_exit, false) AS is_timed,
           if(s.is_timed OR follows_exit, 'startup', 'python') AS kind
    FROM stretches s
),
-- A run that was killed or is still going can end before its last spans do.
living AS (
    SELECT f.* EXCLUDE (start_ns, end_ns, busy_ns), greatest(f.start_ns, t.start_ns) AS from_ns,
           least(f.end_ns, t.end_ns) - from_ns AS length_ns, busy_ns / (f.end_ns - f.start_ns) AS density,
           cpu_ns / busy_ns AS cores, if(kind = 'python', least(greatest(length_ns // piece_ns, 1), 4000), 1) AS pieces
    FROM filled f
    JOIN (SELECT *, greatest((end_ns - start_ns) // 20_000, 100_000_000) AS piece_ns FROM tracks) t USING (track)
    WHERE busy_ns > 0 AND length_ns > 0
)
SELECT track, kind, loop_id, file, line, is_timed, if(piece = 0, entries, 0) AS entries,
       if(pieces = 1, cores, NULL) AS cores, cores AS mean_cores,
       from_ns + (length_ns::HUGEINT * piece // pieces)::BIGINT AS start_ns,
       from_ns + (length_ns::HUGEINT * (piece + 1) // pieces)::BIGINT AS end_ns,
       density * length_ns / pieces / 1e9 AS seconds
FROM (SELECT *, unnest(range(pieces)) AS piece FROM living)
