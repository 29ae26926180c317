-- about: The compute time of each op type on each device.

SELECT coalesce(op_type, 'other kernels') AS op_type, device, sum(self_ms) AS self_ms, sum(executions) AS executions
FROM ops
WHERE role = 'compute'
GROUP BY ALL
ORDER BY 3 DESC
LIMIT 300
