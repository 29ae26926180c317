-- about: Where the traced steps went.

SELECT process_label(t.host, t.pid) AS process, part, part_ms, step_share
FROM step_time t
LEFT JOIN _busiest_loops b ON b.host = t.host AND b.pid IS NOT DISTINCT FROM t.pid
QUALIFY dense_rank() OVER (ORDER BY place, t.host, t.pid) <= 6
ORDER BY place, 1, step_share DESC
