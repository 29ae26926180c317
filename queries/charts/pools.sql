-- about: Threads by pool.

SELECT pool, threads, busy_cores, waiting_cores, switches_per_second FROM thread_pools ORDER BY busy_cores DESC
