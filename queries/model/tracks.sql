-- about: Each process, from its start to its end. A host's imported windows stand for one.
-- [columns]
-- track: Its key in the other views
-- start_ns: Its start
-- end_ns: Its end, or when it was last seen
-- seconds: Its life; for imported windows, their time
-- uses_gpu: Whether the program used a GPU on its host
-- is_main: Whether it is the one whose account a report shows for its run, or its worker of a job

WITH seen AS (
    SELECT run, host, pid, max(rank) AS rank, min(start_ns) AS first_ns, max(end_ns) AS last_ns,
           sum(work_ns) AS work_ns, bool_or(calls) AS calls, max(parent_pid) AS parent_pid
    FROM (
        SELECT run, host, rank, pid, start_ns, start_ns AS end_ns, parent_pid FROM processes
        UNION ALL BY NAME SELECT run, host, rank, pid, start_ns, end_ns, work_ns, calls FROM _extents
        UNION ALL BY NAME SELECT run, host, rank, pid, time_ns AS start_ns, time_ns AS end_ns FROM settings
        UNION ALL BY NAME SELECT run, host, rank, pid, time_ns AS end_ns FROM process_samples
        UNION ALL BY NAME SELECT run, host, rank, pid, start_ns, end_ns, cpu_ns AS work_ns FROM _loads
    )
    WHERE pid IS NOT NULL
    GROUP BY ALL
    HAVING first_ns IS NOT NULL
),
lives AS (
    SELECT s.* EXCLUDE (first_ns, last_ns, parent_pid), runs.rank AS worker, runs.end_ns - runs.start_ns AS run_ns,
           -- The one that tfprobe started, or attached to, is known to live as long as the run.
           row_number() OVER (PARTITION BY s.run, s.host, runs.rank ORDER BY (
               SELECT count(*) FROM seen p WHERE (p.run, p.host, p.pid) = (s.run, s.host, s.parent_pid) AND p.pid != s.pid
           ), parent_pid IS NULL, first_ns, s.pid) = 1 AS is_root,
           if(is_root, runs.start_ns, least(greatest(first_ns, runs.start_ns), runs.end_ns)) AS start_ns,
           if(is_root, runs.end_ns, least(greatest(last_ns, runs.start_ns), runs.end_ns)) AS end_ns
    FROM seen s
    JOIN runs ON runs.run = s.run AND runs.host = s.host AND is_within(s.rank, runs.rank)
),
listed AS (
    SELECT *, (end_ns - start_ns) / 1e9 AS seconds FROM lives
    UNION ALL BY NAME
    SELECT run, host, min(rank) AS rank, min(rank) AS worker, min(start_ns) AS start_ns, max(end_ns) AS end_ns,
           sum(end_ns - start_ns) / 1e9 AS seconds
    FROM windows
    WHERE pid IS NULL
    GROUP BY run, host
)
SELECT track_of(run, host, pid) AS track, run, host, rank, pid, start_ns, end_ns, seconds, uses_gpu,
       -- One of many brief workers would say nothing of the run.
       row_number() OVER (
           PARTITION BY run, worker
           ORDER BY (is_root OR end_ns - start_ns >= run_ns / 2) DESC NULLS LAST, calls IS true DESC,
                    work_ns DESC NULLS LAST, seconds DESC, host
       ) = 1 AS is_main
FROM listed
LEFT JOIN _gpu_use USING (run, host)
ORDER BY run, host, start_ns
