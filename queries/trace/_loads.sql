-- about: The time that each process's threads ran, and waited for a core, in each sampling interval.

SELECT run, host, rank, pid, track_of(run, host, pid) AS track, start_ns, end_ns, sum(cpu_ns)::BIGINT AS cpu_ns,
       sum(wait_ns)::BIGINT AS wait_ns
FROM thread_samples
GROUP BY run, host, rank, pid, start_ns, end_ns
