-- about: Time spent dispatching small ops one by one from Python.
-- reasoning: Wall-clock samples give the time that the stepping thread spends in eager TensorFlow code. An op window
--   gives how much of that is the ops' own work. The rest is overhead, which a graph does not pay. A few large eager
--   ops, NumPy code, model building and Keras' own loop do not count.
-- why: {_count}, and their own work is {work_share:.0%} of the time.
-- query: FROM activities WHERE activity = 'eager'
-- chart: step-parts
--
-- [switch]
-- title: {setting}=True runs every op from Python
-- fix: Remove {setting}=True; it is for debugging. Python code in the model then runs only while the step is traced.
--
-- [loop]
-- title: {function} runs its ops one by one from Python
-- fix: Put the work of one step in a function, and decorate that with @tf.function. Pass what changes as tensors, and
--   keep .numpy() and print() outside it.
--
-- [predict]
-- title: predict() is called again and again on little data
-- why: Each call sets up a pipeline and callbacks, which takes longer than the model does.
-- fix: Call predict_on_batch(), or gather the inputs and call predict() once.
-- query: FROM activities
-- chart: lines

-- Less than this is seldom worth making the code traceable.
SET VARIABLE min_share = 0.3;
-- Fewer wall-clock samples than this say little.
SET VARIABLE min_samples = 30;
-- An eager op's event includes its dispatch, which takes up to this long.
SET VARIABLE max_dispatch_ns = 40_000;
-- Keras' Python costs up to this much an op. More is time spent waiting, as .numpy() does for a GPU.
SET VARIABLE max_overhead_ns = 400_000;

WITH sampled AS (
    SELECT host, pid,
           least(coalesce(sum(time_share) FILTER (activity = 'eager'), 0), 1 - any_value(own_share)) AS eager_share,
           coalesce(sum(time_share) FILTER (activity IN ('setup', 'keras')), 0) AS setup_share,
           arg_max({'file': file, 'line': line, 'function': function}, time_share)
               FILTER (activity = 'eager' AND file IS NOT NULL) AS hottest
    FROM activities
    LEFT JOIN (SELECT host, pid, sum(time_share) AS own_share FROM _own_python WHERE is_stepping GROUP BY ALL)
        USING (host, pid)
    WHERE is_stepping
    GROUP BY ALL
    HAVING sum(samples) >= getvariable('min_samples')
),
eager_ops AS (
    SELECT host, op.pid, window_id, role, self_ns,
           least(2 * quantile_disc(self_ns, 0.25) OVER (PARTITION BY host, op.pid), getvariable('max_dispatch_ns'))
               AS dispatch_ns
    FROM _host_ops op
    JOIN _window_spans USING (host, window_id)
    WHERE is_eager AND role != 'input' AND start_ns BETWEEN from_ns AND to_ns
),
work AS (
    SELECT host, pid, count(*) AS ops, sum(greatest(self_ns - dispatch_ns, 0)) FILTER (role = 'compute') AS cpu_ns
    FROM eager_ops
    GROUP BY ALL
),
measured AS (
    SELECT host, pid, eager_share, hottest, p.kind AS loop_kind, {'file': p.file, 'line': p.line} AS loop_site,
           -- The time that the traced steps would have taken untraced.
           if(has_steps, least(w.steps * step_ms * 1e6, total_ns), total_ns) AS plain_ns,
           least((coalesce(cpu_ns, 0) + coalesce(gpu_ns, 0)) / plain_ns, eager_share) AS work_share,
           least(eager_share - work_share, ops * getvariable('max_overhead_ns') / plain_ns) AS step_share,
           if(has_steps, round(ops / w.steps), NULL) AS ops_per_step, round(1e9 * ops / plain_ns) AS ops_per_second
    FROM sampled
    JOIN work USING (host, pid)
    JOIN _window_totals w USING (host, pid)
    JOIN (
        SELECT host, pid, bool_and(is_whole) AS has_steps, sum(spent_ns) FILTER (part = 'gpu') AS gpu_ns
        FROM _window_time GROUP BY ALL
    ) USING (host, pid)
    LEFT JOIN _pace p USING (host, pid)
),
switches AS (
    SELECT DISTINCT ON (host, pid) host, pid, name AS setting, {'file': file, 'line': line} AS site
    FROM _settings
    WHERE kind = 'eager' AND value = 'True'
    ORDER BY name DESC
)
(
    SELECT if(setting IS NULL, 'loop', 'switch') AS kind, coalesce(setting, hottest.function) AS subject, setting,
           if(setting IS NULL, if(hottest.function = '<module>', 'The loop', hottest.function), NULL) AS function,
           ops_per_step, ops_per_second, work_share, step_share,
           unnest(coalesce(site, if(loop_kind = 'eager', loop_site, {'file': hottest.file, 'line': hottest.line}))),
           coalesce(figure(ops_per_step) || ' eager ops run in each step',
               figure(ops_per_second) || ' eager ops run each second') AS _count
    FROM measured
    LEFT JOIN switches USING (host, pid)
    WHERE step_share >= getvariable('min_share')
    QUALIFY row_number() OVER (PARTITION BY subject ORDER BY step_share DESC) = 1
)
UNION ALL BY NAME
(
    SELECT 'predict' AS kind, 'predict' AS subject, 'note' AS severity, file, line, step_ms, setup_share AS step_share
    FROM sampled JOIN _pace p USING (host, pid)
    WHERE kind = 'predict' AND setup_share >= 0.6 AND step_ms >= 10
    LIMIT 1
)
UNION ALL BY NAME
FROM (
    SELECT CASE
        WHEN NOT was_traced() THEN 'only tfprobe trace takes wall-clock samples'
        WHEN NOT EXISTS (FROM sampled) THEN 'TensorFlow ran too briefly to sample'
        WHEN EXISTS (FROM sampled ANTI JOIN _window_totals USING (host, pid)
            WHERE eager_share >= getvariable('min_share'))
            THEN 'no op window shows how large the eager ops are'
        ELSE gap_in(['steps'])
    END AS skipped
)
WHERE skipped IS NOT NULL
