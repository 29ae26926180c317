-- about: More runnable threads than cores, a CPU quota that throttles, spinning OpenMP or BLAS pools, and two OpenMP
--   runtimes.
-- reasoning: Busy cores prove nothing, since an oversubscribed run keeps them all busy. The kernel's run-queue wait
--   does: over the steady steps, it gives the threads that were ready to run but had no core. The share is an
--   estimate, from context switches and from the time of pools that spin. A queue that costs little is a note.
-- why: {runnable_cores:.3g} threads are runnable on {usable_cores:g} cores, on average: {pools}.
-- query: FROM thread_pools
-- chart: cores
--
-- [pool]
-- title: Too many threads for {usable_cores:g} cores: {settings}
-- fix: Use at most {suggested_threads} threads a pool, or leave the sizes to TensorFlow.
--
-- [quota]
-- title: Thread pools sized for {affinity_cores} cores are throttled to a quota of {usable_cores:g}
-- why: The cgroup used its CPU quota up in {throttled_share:.0%} of its periods, and every thread then stops.
--   TensorFlow, OpenMP and BLAS size their pools by the visible cores and ignore the quota.
-- fix: Set TF_NUM_INTRAOP_THREADS, TF_NUM_INTEROP_THREADS and OMP_NUM_THREADS to {suggested_threads}, or raise the
--   quota.
--
-- [workers]
-- title: {processes} processes compete for {usable_cores:g} cores
-- fix: Run at most {usable_cores:g} workers, and split the cores between them: in each, before its first op, call
--   tf.config.threading.set_intra_op_parallelism_threads({suggested_threads}) and set_inter_op_parallelism_threads(1).
--
-- [native]
-- title: {_native} threads take cores from TensorFlow
-- why: They use {native_cores:.2g} of {usable_cores:g} cores, since they spin for a while after each call, waiting for
--   the next. On average {runnable_cores:.3g} threads are runnable: {pools}. {_sized}
-- fix: Set OPENBLAS_NUM_THREADS=1 and OMP_NUM_THREADS=1 before NumPy is imported, or do this work with TensorFlow ops.
--
-- [openmp]
-- title: OpenMP and TensorFlow's pools together overfill {usable_cores:g} cores
-- fix: Set OMP_NUM_THREADS={suggested_threads}, KMP_BLOCKTIME=0 and TF_NUM_INTEROP_THREADS=1. Each inter-op thread
--   starts an OpenMP team of its own.
--
-- [threads]
-- title: Too many threads compete for {usable_cores:g} cores
-- fix: Shrink the largest of these pools. For tf.data, use num_parallel_calls=tf.data.AUTOTUNE in place of a number.
--
-- [runtimes]
-- title: Two OpenMP runtimes are loaded
-- why: {runtimes} each keep a pool of threads for all cores, and neither knows of the other.
-- fix: Install the packages that bring them from one source, all from pip or all from conda-forge. Until then, set
--   OMP_NUM_THREADS=1 or OMP_WAIT_POLICY=PASSIVE.
-- query: FROM settings WHERE kind = 'library'

-- Runnable threads per usable core. TensorFlow's default pools reach about 1.3.
SET VARIABLE min_load = 2;
-- The same, where a pool is seen to spin.
SET VARIABLE min_load_when_spinning = 1.15;
-- The least part of the cores that a spinning pool takes.
SET VARIABLE min_spinning_share = 0.15;
-- The least part of the quota's periods that end throttled.
SET VARIABLE min_throttled_share = 0.3;
-- What a context switch costs, with the wake-up, the search for work and the cold cache.
SET VARIABLE switch_ns = 20_000;
-- A queue that costs less than this is only a note.
SET VARIABLE min_share = 0.1;
-- With less steady time than this, the rule is skipped.
SET VARIABLE min_steady_seconds = 1;

WITH steady AS (
    SELECT host, median(busy_cores) AS busy_cores, median(busy_cores + waiting_cores) AS runnable_cores,
           median(c.usable_cores) AS usable_cores, coalesce(avg(throttled_share), 0) AS throttled_share
    FROM _steady_cores c
    JOIN host_samples USING (host, end_ns)
    WHERE steady_seconds >= getvariable('min_steady_seconds') AND EXISTS (FROM thread_samples)
    GROUP BY host
),
libraries AS (
    SELECT host, bool_or(name = 'libiomp5') AS has_intel_openmp,
           flatten(list(string_split(value, ', ') ORDER BY name)) AS runtimes
    FROM _settings
    WHERE kind = 'library' AND name LIKE '%omp%'
    GROUP BY host, pid
    QUALIFY row_number() OVER (PARTITION BY host ORDER BY len(runtimes) DESC) = 1
),
pools AS (
    SELECT host, sum(switches_per_second) AS switches_per_second,
           list(format('{} of the {} in {}', figure(busy_cores + waiting_cores), threads, pool)
               ORDER BY busy_cores + waiting_cores DESC)
               FILTER (busy_cores + waiting_cores >= 0.2) AS pools,
           coalesce(sum(busy_cores) FILTER (is_native), 0) AS native_cores,
           sum(busy_cores + waiting_cores) FILTER (is_native) AS native_runnable,
           sum(threads) FILTER (is_native AND busy_cores > 0.05) AS native_threads,
           arg_max(replace(pool, 'other', 'OpenMP'), busy_cores) FILTER (is_native) AS native
    FROM (
        -- Intel's OpenMP threads spin for so long that they may never be seen asleep.
        SELECT *, pool IN ('OpenMP', 'OpenBLAS') OR (pool = 'other' AND has_intel_openmp) AS is_native
        FROM thread_pools LEFT JOIN libraries USING (host)
    )
    GROUP BY host
),
working AS (
    SELECT host, pid FROM _steady_threads
    GROUP BY ALL
    HAVING sum(cpu_ns + wait_ns) >= 0.25 * (max(end_ns) - min(start_ns))
),
workers AS (
    SELECT host, count(*) AS processes, mode(started_at) AS started_at
    FROM _process_sites
    SEMI JOIN working USING (host, pid)
    GROUP BY ALL
),
sizes AS (
    SELECT host, name, try_cast(split_part(value, ',', 1) AS INT) AS threads,
           name || '=' || value AS setting, file, line,
           name LIKE '%op_parallelism%' OR name LIKE 'TF_NUM%' AS is_tensorflows
    FROM _settings
    WHERE (pid IN (SELECT pid FROM _pace) OR NOT EXISTS (FROM calls))
        AND regexp_matches(name, '_op_parallelism_threads$|_THREADS$') AND threads > 0
),
too_large AS (
    SELECT host, list(DISTINCT setting ORDER BY setting DESC) AS settings,
           arg_max({'file': file, 'line': line}, (file IS NOT NULL, threads, name)) AS set_at
    FROM sizes JOIN steady USING (host) JOIN pools USING (host)
    WHERE threads > 1.5 * usable_cores AND (is_tensorflows OR native_runnable > usable_cores)
    GROUP BY host
),
-- OpenMP and BLAS threads have real work only while Python is inside a call to them.
in_python AS (
    SELECT host, sum(time_share) / count(DISTINCT pid) AS python_share,
           arg_max({'file': file, 'line': line}, time_share) AS called_at
    FROM activities
    WHERE activity IN ('python', 'input') AND file IS NOT NULL
        AND (is_stepping = (activity = 'python') OR producer IS NOT NULL)
    GROUP BY host
),
judged AS (
    SELECT *, runnable_cores / usable_cores AS load,
           least(switches_per_second * getvariable('switch_ns') / 1e9 / busy_cores, 0.9) AS switching_share,
           coalesce(python_share, 0) * least(native_threads, usable_cores) AS needed_cores,
           greatest(native_cores - needed_cores, 0) / usable_cores AS spinning_share,
           CASE
               WHEN load >= getvariable('min_load') AND settings IS NOT NULL THEN 'pool'
               WHEN throttled_share >= getvariable('min_throttled_share') AND affinity_cores >= 2 * usable_cores
                   AND NOT EXISTS (FROM sizes WHERE name ILIKE '%intra%' AND threads <= ceil(usable_cores)) THEN 'quota'
               WHEN load >= getvariable('min_load') AND processes > 1 THEN 'workers'
               -- In such a build OpenMP's threads run TensorFlow's own ops.
               WHEN has_intel_openmp AND native_cores >= 0.5 * busy_cores
                   THEN if(load >= getvariable('min_load'), 'openmp', NULL)
               -- Only the agent's samples tell spinning from real work.
               WHEN load >= getvariable('min_load_when_spinning') AND EXISTS (FROM line_samples)
                   AND spinning_share >= getvariable('min_spinning_share') THEN 'native'
               WHEN load >= getvariable('min_load') THEN 'threads'
           END AS kind
    FROM steady
    JOIN (SELECT host, affinity_cores FROM runs) USING (host)
    JOIN pools USING (host)
    LEFT JOIN workers USING (host)
    LEFT JOIN too_large USING (host)
    LEFT JOIN libraries USING (host)
    LEFT JOIN in_python USING (host)
)
(
    SELECT kind, kind AS subject, runnable_cores, usable_cores, pools, settings,
           least(greatest(switching_share, CASE kind
               WHEN 'native' THEN spinning_share
               WHEN 'quota' THEN 0.5 * throttled_share * (1 - usable_cores / affinity_cores)
               -- A team waits, spinning, for its member that has no core.
               ELSE native_cores / busy_cores * (1 - 1 / load)
           END), 0.95) AS step_share,
           if(step_share < getvariable('min_share'), 'note', 'warning') AS severity,
           greatest(floor(usable_cores / if(kind = 'workers', processes, 1)), 1)::INT AS suggested_threads,
           if(kind = 'workers', processes, NULL) AS processes,
           if(kind = 'native', native_cores, NULL) AS native_cores,
           if(kind = 'quota', throttled_share, NULL) AS throttled_share,
           if(kind = 'quota', affinity_cores, NULL) AS affinity_cores,
           unnest(CASE kind WHEN 'pool' THEN set_at WHEN 'workers' THEN started_at WHEN 'native' THEN called_at END),
           native AS _native,
           coalesce((SELECT string_agg(DISTINCT setting, ' and ') FROM sizes WHERE NOT is_tensorflows)
               || ' sizes the pool.',
                    'With no variable set, the pool has a thread for each core.') AS _sized
    FROM judged
    WHERE kind IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY kind ORDER BY step_share DESC) = 1
)
UNION ALL BY NAME
(
    SELECT 'runtimes' AS kind, 'runtimes' AS subject, runtimes,
           if(EXISTS (FROM judged WHERE kind IN ('native', 'openmp')), 'warning', 'note') AS severity
    FROM libraries
    WHERE len(runtimes) > 1
    LIMIT 1
)
UNION ALL BY NAME
FROM (
    SELECT CASE
        WHEN NOT EXISTS (FROM runs) THEN 'an imported trace has no thread samples'
        WHEN NOT EXISTS (FROM thread_samples) THEN 'no thread was seen to run'
        WHEN NOT EXISTS (FROM steady) THEN (SELECT of_cores FROM _unsteady_reason)
        ELSE gap_in(['run-queue waits'])
    END AS skipped
)
WHERE skipped IS NOT NULL
