-- about: Op types by where they were placed, with the line of the most costly op of each.

SELECT op_type, device, has_gpu_kernel, count(DISTINCT op_name) AS ops, sum(self_ms) AS self_ms,
       unnest(arg_max({'file': file, 'line': line}, (file IS NOT NULL, coalesce(self_ms, 0))))
FROM placements
GROUP BY op_type, device, has_gpu_kernel
ORDER BY 5 DESC NULLS LAST, op_type
LIMIT 500
