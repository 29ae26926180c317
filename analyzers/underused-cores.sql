-- about: Cores left idle in the steady part of a CPU run, and why.
-- reasoning: Idle cores alone are no fault, since a small model cannot use more. There must also be a cause: a
--   limit whose threads are busy under large ops, an OpenMP build or binding, or the program's own Python.
--   Start-up, tracing, tfprobe's windows and runs on a GPU are not judged. Where TensorFlow was not seen from inside,
--   the busiest process stands for the one that trains.
-- query: FROM cores WHERE is_steady
-- chart: cores
--
-- [pool]
-- title: {setting} holds the run to {busy_cores:.1f} of {usable_cores:g} cores
-- why: Large ops that TensorFlow can split across cores take {large_op_share:.0%} of the step, and their threads
--   are busy.
-- fix: Remove that limit, or raise it to {suggested_threads:g}.
--
-- [crowded]
-- title: {setting} holds the run to {busy_cores:.1f} of {usable_cores:g} cores
-- why: Its large ops could use more, but other programs kept the remaining cores busy.
-- fix: When the machine is free, remove that limit or raise it to {suggested_threads:g}.
--
-- [binding]
-- title: {setting} pins the run to {usable_cores:g} of {launch_cores:g} cores
-- why: OpenMP bound the threads that ran to fewer cores than the program was started with.
-- fix: Unset that variable.
--
-- [build]
-- title: This OpenMP build of TensorFlow uses {busy_cores:.1f} of {usable_cores:g} cores
-- why: Large ops take {large_op_share:.0%} of the step and no setting limits them. {openmp} is loaded, as in conda's
--   MKL builds, where OpenMP's threads and not TensorFlow's pool run those ops.
-- fix: Set OMP_NUM_THREADS={suggested_threads:g} and KMP_BLOCKTIME=0, or install the standard wheel from pip.
--
-- [unseen]
-- title: Large ops use {busy_cores:.1f} of {usable_cores:g} cores
-- why: Ops that TensorFlow can split across cores take {large_op_share:.0%} of the step, and ran on about one.
-- fix: Look for set_intra_op_parallelism_threads() or a thread variable that the program sets. tfprobe trace names
--   the line.
--
-- [python]
-- title: One Python thread holds the run to {busy_cores:.1f} of {usable_cores:g} cores
-- why: The program's own Python code, not TensorFlow, takes most of the time, and Python runs on one core at a time.
-- fix: Vectorise this code, compute it once before training, or move it to tf.data ops or to worker processes.
-- query: FROM hot_lines
--
-- [serial_op]
-- title: {op_type} holds the run to {busy_cores:.1f} of {usable_cores:g} cores
-- why: It takes most of the step, and ran on about one core.
-- fix: Give it less work, or run independent parts of that work as separate ops.
-- query: FROM ops
--
-- [waiting]
-- title: The run mostly waits, using {busy_cores:.1f} of {usable_cores:g} cores
-- why: Its threads sleep for most of the time, as when they wait for a disk, a network or a lock.
-- fix: Find what the loop waits for, and overlap it with the step: prefetch the input, or load it with more workers.

-- Healthy runs leave some of each core idle between ops and between steps.
SET VARIABLE min_idle_share = 0.25;
-- With less steady time than this, the rule is skipped.
SET VARIABLE min_steady_seconds = 1;
-- Splitting a shorter op across cores costs about as much as it saves.
SET VARIABLE large_op_ns = 250_000;
-- A stock build spreads an op of this length over many cores.
SET VARIABLE huge_op_ns = 2_000_000;
-- More cores help only if large ops take this much of the step.
SET VARIABLE min_large_op_share = 0.4;
-- A pool is the limit only if it is about this busy.
SET VARIABLE min_pool_use = 0.6;
-- The program's own Python is the cause if it takes this much of the time.
SET VARIABLE min_python_share = 0.5;
-- Fewer stack samples than this say little.
SET VARIABLE min_python_samples = 20;
-- A run that uses fewer cores than this is mostly waiting.
SET VARIABLE max_waiting_busy_cores = 0.4;

WITH steady AS (
    -- Medians, since a fit can idle for seconds between epochs or after its last batch.
    SELECT host, any_value(steady_seconds) AS steady_seconds,
           median(busy_cores) AS busy_cores, median(busy_cores + waiting_cores) AS runnable_cores,
           median(usable_cores) AS usable_cores, median(idle_cores) AS idle_cores
    FROM _steady_cores
    SEMI JOIN (FROM _gpu_use WHERE NOT uses_gpu AND NOT has_tpu AND NOT may_use_gpu) USING (run, host)
    WHERE steady_seconds >= getvariable('min_steady_seconds') AND EXISTS (FROM thread_samples)
    GROUP BY host
),
trainers AS (
    SELECT host, arg_max(pid, stepping_ns) AS pid,
           greatest(round(sum(stepping_ns) / (max(last_ns) - min(first_ns))), 1) AS workers
    FROM (
        SELECT host, pid, min(start_ns) AS first_ns, max(end_ns) AS last_ns, last_ns - first_ns AS stepping_ns
        FROM steps WHERE is_main AND pid IS NOT NULL GROUP BY host, pid
    )
    GROUP BY host
    UNION ALL
    SELECT host, arg_max(pid, used_cores), greatest(count(*) FILTER (used_cores >= 0.25), 1)
    FROM (SELECT host, pid, sum(cpu_ns) / any_value(steady_ns) AS used_cores FROM _steady_threads GROUP BY ALL)
    WHERE NOT EXISTS (FROM calls)
    GROUP BY host
),
large_ops AS (
    SELECT *, is_xla OR (
        regexp_matches(op_type, 'MatMul|Conv|Einsum|Norm|Pool|Softmax|Relu|Elu|Selu|Gelu|Tanh|Sigmoid|Bias|Resize|Apply'
            || '|^_?(Mkl)?(Add|Sub|Mul|RealDiv|Square|Sqrt|Rsqrt|Exp|Log|Pow|Erf|Sum|Mean|Max|Min|Select'
            || '|Transpose|Concat|Cast)')
        AND op_type NOT LIKE '%Sparse%Apply%'
    ) AS can_split
    FROM _step_ops
    WHERE self_ns >= getvariable('large_op_ns') AND (pid IS NULL OR pid IN (SELECT pid FROM trainers))
),
op_shares AS (
    SELECT host, covered_ns(start_ns, end_ns) / any_value(total_ns) AS large_op_share,
           coalesce(sum(self_ns) FILTER (self_ns >= getvariable('huge_op_ns')), 0) / sum(self_ns) > 0.5 AS ops_are_huge
    FROM large_ops WHERE can_split GROUP BY host
),
serial_ops AS (
    SELECT host, op_type, covered_ns(start_ns, end_ns) / any_value(total_ns) AS serial_share
    FROM large_ops WHERE NOT can_split GROUP BY host, op_type
    QUALIFY row_number() OVER (PARTITION BY host ORDER BY serial_share DESC) = 1
),
own_settings AS (FROM _settings SEMI JOIN trainers USING (host, pid)),
openmp AS (
    -- libgomp comes with scikit-learn and others, and says nothing about TensorFlow's build.
    SELECT host, min(value) AS openmp FROM own_settings WHERE name IN ('libiomp5', 'libomp') GROUP BY host
),
limits AS (
    SELECT host, name, try_cast(split_part(value, ',', 1) AS INT) AS threads,
           name || '=' || value AS setting, file, line
    FROM own_settings
    WHERE threads > 0 AND (name = 'intra_op_parallelism_threads'
        -- The function overrides the variable.
        OR (name = 'TF_NUM_INTRAOP_THREADS' AND host NOT IN (
            SELECT host FROM own_settings WHERE name = 'intra_op_parallelism_threads' AND value != '0'
        ))
        OR (name IN ('OMP_NUM_THREADS', 'MKL_NUM_THREADS') AND EXISTS (
            -- Only a build that runs its ops in OpenMP obeys these, and then the cores in use show it.
            FROM openmp JOIN steady USING (host) WHERE host = own_settings.host AND busy_cores <= 1.25 * threads + 0.25
        )))
    QUALIFY row_number() OVER (PARTITION BY host ORDER BY threads, name DESC) = 1
),
bindings AS (
    SELECT DISTINCT ON (host) host, name || '=' || value AS setting, file, line
    FROM own_settings
    WHERE name IN ('KMP_AFFINITY', 'GOMP_CPU_AFFINITY', 'OMP_PROC_BIND', 'OMP_PLACES')
      AND lower(value) NOT IN ('', 'false', 'none', 'disabled')
    ORDER BY host, name
),
python AS (
    SELECT host, least(sum(time_share), 1) AS python_share,
           arg_max({'file': file, 'line': line}, (time_share, -line)) AS site
    FROM _own_python
    GROUP BY host, pid
    HAVING sum(samples) >= getvariable('min_python_samples')
    QUALIFY row_number() OVER (PARTITION BY host ORDER BY python_share DESC) = 1
),
judged AS (
    SELECT steady.*, runs.usable_cores AS launch_cores, large_op_share, serial_share, op_type, openmp, python_share,
           1 - runnable_cores / steady.usable_cores AS idle_share,
           large_op_share >= getvariable('min_large_op_share') AS has_large_ops,
           threads * workers <= steady.usable_cores / 2
               -- One thread per physical core is a common and sound choice.
               AND threads * workers < greatest(physical_cores, 4)
               AND runnable_cores >= getvariable('min_pool_use') * threads * workers AS is_limited,
           CASE
               WHEN bindings.setting IS NOT NULL AND steady.usable_cores * workers <= launch_cores / 2 AND has_large_ops
                   THEN 'binding'
               WHEN idle_share < getvariable('min_idle_share') THEN NULL
               WHEN is_limited AND has_large_ops
                   THEN if(idle_cores < 0.25 * (steady.usable_cores - busy_cores), 'crowded', 'pool')
               WHEN python_share >= getvariable('min_python_share') AND busy_cores <= 1.5 THEN 'python'
               WHEN openmp IS NOT NULL AND has_large_ops AND ops_are_huge AND threads IS NULL
                   AND runnable_cores <= least(steady.usable_cores / 2, 2.5) THEN 'build'
               WHEN NOT sees_inside AND has_large_ops AND ops_are_huge AND runnable_cores BETWEEN 0.8 AND 1.25
                   AND idle_cores >= 0.5 THEN 'unseen'
               WHEN serial_share >= 0.5 AND busy_cores <= 1.5 THEN 'serial_op'
               WHEN runnable_cores < getvariable('max_waiting_busy_cores') THEN 'waiting'
               WHEN is_limited AND windowed.host IS NULL THEN 'no_window'
               WHEN NOT sees_causes THEN 'no_cause'
           END AS kind,
           CASE
               WHEN kind = 'binding' THEN bindings.setting
               WHEN kind IN ('pool', 'crowded') THEN limits.setting
           END AS cause,
           CASE
               WHEN kind = 'binding' THEN {'file': bindings.file, 'line': bindings.line}
               WHEN kind IN ('pool', 'crowded') THEN {'file': limits.file, 'line': limits.line}
               WHEN kind = 'python' THEN site
           END AS blamed,
           floor(steady.usable_cores / workers) AS threads_per_worker
    FROM steady
    JOIN runs USING (host)
    CROSS JOIN (
        SELECT was_traced() AS sees_inside, EXISTS (FROM calls) AND gap_in(['thread settings']) IS NULL AS sees_causes
    )
    LEFT JOIN trainers USING (host)
    LEFT JOIN (SELECT DISTINCT host FROM _step_ops) windowed USING (host)
    LEFT JOIN op_shares USING (host)
    LEFT JOIN serial_ops USING (host)
    LEFT JOIN openmp USING (host)
    LEFT JOIN limits USING (host)
    LEFT JOIN bindings USING (host)
    LEFT JOIN python USING (host)
)
(
    SELECT kind, replace(kind, 'crowded', 'pool') AS subject,
           if(kind IN ('crowded', 'serial_op', 'waiting'), 'note', 'warning') AS severity,
           if(kind IN ('python', 'serial_op', 'waiting'),
              ['input-bound', 'retracing', 'eager-overhead', 'scaling-loss'], NULL) AS caused_by,
           cause AS setting, busy_cores, usable_cores, steady_seconds, large_op_share, unnest(blamed),
           if(kind = 'binding', launch_cores, NULL) AS launch_cores,
           if(kind = 'build', openmp, NULL) AS openmp,
           if(kind = 'serial_op', op_type, NULL) AS op_type,
           if(kind IN ('pool', 'crowded', 'build'), threads_per_worker, NULL) AS suggested_threads,
           -- The part of the step that the idle cores could take away.
           CASE kind
               WHEN 'binding' THEN large_op_share * (1 - usable_cores / launch_cores)
               WHEN 'python' THEN python_share * idle_share
               WHEN 'serial_op' THEN serial_share * idle_share
               WHEN 'waiting' THEN 1 - runnable_cores
               ELSE large_op_share * idle_share
           END AS step_share
    FROM judged
    WHERE kind NOT IN ('no_window', 'no_cause')
    QUALIFY row_number() OVER (PARTITION BY subject ORDER BY step_share DESC) = 1
)
UNION ALL BY NAME
FROM (
    SELECT CASE
        WHEN NOT EXISTS (FROM runs) THEN 'an imported trace has no thread samples'
        WHEN uses_gpu OR has_tpu THEN NULL
        WHEN NOT EXISTS (FROM thread_samples) THEN 'no thread was seen to run'
        WHEN may_use_gpu THEN 'the machine has a GPU, and whether the program used it was not seen'
        WHEN host NOT IN (SELECT host FROM steady) THEN (SELECT of_cores FROM _unsteady_reason)
        WHEN host IN (SELECT host FROM judged WHERE kind = 'no_cause')
            THEN 'cores were idle, and no cause could be seen'
        WHEN host IN (SELECT host FROM judged WHERE kind = 'no_window') THEN 'no op window shows how large the ops are'
    END AS skipped
    FROM _gpu_use
)
WHERE skipped IS NOT NULL
