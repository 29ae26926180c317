-- about: How many calls and spans each process wrote, and over what time. A long run's are merged by grain.

SELECT *, if(rows > 50_000, (end_ns - start_ns) // 10_000 + 1, NULL) AS grain_ns
FROM (
    SELECT run, host, pid, max(rank) AS rank, true AS calls, count(*) AS rows, min(start_ns) AS start_ns, max(end_ns) AS end_ns,
           sum(end_ns - start_ns) AS work_ns
    FROM calls GROUP BY run, host, pid
    UNION ALL
    SELECT run, host, pid, max(rank), false, count(*), min(start_ns), max(end_ns), NULL FROM spans GROUP BY run, host, pid
)
