-- about: The load of the busiest threads in each slice of time. The others share a row.

WITH owners AS (SELECT DISTINCT ON (pid, tid) pid, tid, owner FROM thread_owners),
placed AS (
    SELECT pid, tid, least(row_number() OVER (ORDER BY cpu_seconds DESC, tid), 33) AS place,
           CASE
               WHEN place = 33 THEN 'the other threads'
               WHEN is_main THEN name || ' ' || tid || ' (main)'
               ELSE concat_ws(' ', name, tid, if(starts_with(name, 'tf_'), NULL, '(' || owner || ')'))
           END AS thread
    FROM threads
    LEFT JOIN owners USING (pid, tid)
),
loads AS (
    SELECT place, thread, slice, round(sum(cpu_ns) / any_value(slice_ns), 3) AS cores
    FROM thread_samples
    JOIN placed USING (pid, tid)
    JOIN _time_slices USING (run, host, end_ns)
    GROUP BY ALL
)
SELECT thread, list(slice ORDER BY slice) AS slices, list(cores ORDER BY slice) AS cores
FROM loads
GROUP BY place, thread
HAVING max(cores) >= 0.01
ORDER BY place
