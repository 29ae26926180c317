-- about: Ops by self time, summed over each process's windows. Counts are lower bounds: the profiler drops some cheap
--   ops.
-- [columns]
-- op_name: The op
-- op_type: Its type
-- device: CPU, or the GPU that ran its kernels
-- role: compute, input (tf.data), launch (host time spent queueing GPU work) or bookkeeping
-- executions: Times it ran on the CPU, or kernels that it ran on the GPU
-- total_ms: Its time
-- self_ms: Its time less that of the ops inside it
-- self_share: Its part of all self time on that device

WITH timed AS (
    SELECT run, host, rank, pid, op_name, op_type, 'CPU' AS device, role, events, total_ns, self_ns
    FROM (
        SELECT op_id, role, count(*) AS events, sum(end_ns - start_ns) AS total_ns, sum(self_ns) AS self_ns
        FROM _host_ops
        GROUP BY ALL
    )
    JOIN _op_names USING (op_id)
    UNION ALL
    SELECT run, host, rank, pid, coalesce(op_name, name), op_type, device, 'compute', 1, end_ns - start_ns,
           end_ns - start_ns
    FROM kernels
),
summed AS (
    SELECT run, host, rank, pid, op_name, op_type, device, role,
           sum(events)::BIGINT AS executions, sum(total_ns) / 1e6 AS total_ms, sum(self_ns) / 1e6 AS self_ms
    FROM timed
    GROUP BY ALL
)
SELECT *, self_ms / nullif(sum(self_ms) OVER (PARTITION BY run, host, pid, device), 0) AS self_share
FROM summed
ORDER BY self_ms DESC
