-- about: The columns of thread_pools for each section, and with no section, for the whole run.

WITH owners AS (SELECT DISTINCT ON (run, host, pid, tid) run, host, pid, tid, owner FROM thread_owners),
lengths AS (
    SELECT track, section AS own_section, unnest([section, NULL]) AS section, unnest([steady_ns, run_ns]) AS steady_ns
    FROM (
        SELECT track, section, steady_ns, sum(sum(end_ns - start_ns)) OVER (PARTITION BY track) AS run_ns
        FROM _steady GROUP BY track, section, steady_ns
    )
),
used AS (
    SELECT run, host, t.rank, pid, tid, name, track, section AS own_section, sum(cpu_ns) AS cpu_ns, sum(wait_ns) AS wait_ns,
           sum(voluntary_switches + involuntary_switches) AS switches
    FROM thread_samples t
    JOIN _steady USING (run, host, end_ns)
    GROUP BY ALL
    HAVING name != 'tfprobe'
)
SELECT run, host, rank, section,
       CASE
           WHEN tid = pid THEN 'Python'
           WHEN starts_with(name, 'tf_') THEN 'TensorFlow'
           ELSE coalesce(owner, 'other')
       END AS pool,
       count(DISTINCT pid) AS processes, count(DISTINCT tid) AS threads,
       sum(cpu_ns) / any_value(steady_ns) AS busy_cores,
       sum(wait_ns) / any_value(steady_ns) AS waiting_cores,
       1e9 * sum(switches) / any_value(steady_ns) AS switches_per_second
FROM used
JOIN lengths USING (track, own_section)
LEFT JOIN owners USING (run, host, pid, tid)
GROUP BY ALL
