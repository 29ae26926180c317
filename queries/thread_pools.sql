-- about: The program's threads by pool, over the steady steps.
-- [columns]
-- pool: TensorFlow, tf.data, XLA, Python, "OpenMP or BLAS", or other
-- processes: Processes that have it
-- threads: Its threads that ran
-- busy_cores: Its threads on a core, on average
-- waiting_cores: Its threads runnable but waiting for a core, on average
-- switches_per_second: Its context switches

WITH steady AS (SELECT run, host, end_ns, sum(end_ns - start_ns) OVER (PARTITION BY run, host) AS total_ns FROM cores WHERE is_steady),
owners AS (SELECT DISTINCT ON (run, host, pid, tid) run, host, pid, tid, owner FROM thread_owners),
main_names AS (SELECT run, host, pid, list(DISTINCT name) AS main_names FROM thread_samples WHERE tid = pid GROUP BY ALL)
SELECT run, host,
       CASE
           WHEN name LIKE 'tf_data%' THEN 'tf.data'
           WHEN name LIKE 'tf_XLA%' THEN 'XLA'
           WHEN owner = 'tensorflow' OR name LIKE 'tf\_%' ESCAPE '\' THEN 'TensorFlow'
           WHEN owner = 'python' OR tid = pid THEN 'Python'
           WHEN list_contains(main_names, name) AND pid IN (SELECT pid FROM owners WHERE owner = 'tensorflow') THEN 'OpenMP or BLAS'
           ELSE 'other'
       END AS pool,
       count(DISTINCT pid) AS processes, count(DISTINCT tid) AS threads,
       sum(cpu_ns) / any_value(total_ns) AS busy_cores,
       sum(wait_ns) / any_value(total_ns) AS waiting_cores,
       1e9 * sum(voluntary_switches + involuntary_switches) / any_value(total_ns) AS switches_per_second
FROM thread_samples
JOIN steady USING (run, host, end_ns)
LEFT JOIN owners USING (run, host, pid, tid)
LEFT JOIN main_names USING (run, host, pid)
WHERE name != 'tfprobe'
GROUP BY ALL
ORDER BY busy_cores + waiting_cores DESC
