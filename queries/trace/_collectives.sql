-- about: Time inside collective ops. A window with NCCL kernels has them per GPU, and its host only launches them.

WITH on_gpus AS (
    SELECT run, window_id, device, start_ns, end_ns FROM kernels WHERE is_collective_kernel(name)
)
FROM on_gpus
UNION ALL
SELECT run, window_id, NULL, start_ns, end_ns
FROM _host_ops
SEMI JOIN (
    FROM _op_names
    ANTI JOIN on_gpus USING (run, window_id)
    WHERE regexp_matches(op_type, '^Collective(Reduce|Gather|Bcast|AllToAll|Permute)')
) USING (op_id)
