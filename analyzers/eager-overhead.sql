-- about: Time spent dispatching small ops one by one from Python.
-- reasoning: Wall-clock samples give the time that the stepping thread spends in eager TensorFlow code. An op window
--   gives how much of that is the ops' own work. The rest is overhead, which a graph does not pay. A few large eager
--   ops, NumPy code, model building and Keras' own loop do not count. Eager code that runs apart from the steps, as
--   decoding after fit() does, has a window of its own, and is weighed against the whole run.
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
-- [apart]
-- title: {function} runs its ops one by one from Python, outside the steps
-- why: It takes {eager_seconds:,.0f} s, or {run_share:.0%} of the run. {_count}, and their own work is
--   {work_share:.0%} of that time.
-- fix: Put what is repeated in a function, and decorate that with @tf.function. If its shapes change, give it an
--   input_signature with None for those sizes.
-- query: FROM line_samples WHERE activity = 'eager'
-- chart: flame
--
-- [calls]
-- title: {_call}() is called again and again on little data
-- why: Each call sets up a pipeline and callbacks, which takes longer than the model does.{_other_lines}
-- fix: Call {_quick_call}(), or gather the data and call {_call}() once.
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
-- Eager code outside the steps must take this long, since every program has some.
SET VARIABLE min_apart_seconds = 5;
-- A line must be seen to start predict(), fit() or evaluate() anew this many times.
SET VARIABLE min_calls = 10;

WITH sampled AS (
    SELECT host, pid,
           least(coalesce(sum(time_share) FILTER (activity = 'eager'), 0), 1 - any_value(own_share)) AS eager_share,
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
    SELECT host, op.pid, apart_window, role, self_ns,
           least(2 * quantile_disc(self_ns, 0.25) OVER (PARTITION BY host, op.pid, apart_window),
                 getvariable('max_dispatch_ns')) AS dispatch_ns
    FROM _host_ops op
    JOIN (
        SELECT host, window_id, from_ns, to_ns, NULL AS apart_window FROM _window_spans
        UNION ALL SELECT host, window_id, from_ns, to_ns, window_id FROM _eager_stretches
    ) USING (host, window_id)
    WHERE is_eager AND role != 'input' AND start_ns BETWEEN from_ns AND to_ns
),
work AS (
    SELECT host, pid, apart_window, count(*) AS ops,
           sum(greatest(self_ns - dispatch_ns, 0)) FILTER (role = 'compute') AS cpu_ns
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
    JOIN (FROM work WHERE apart_window IS NULL) USING (host, pid)
    JOIN _window_totals w USING (host, pid)
    JOIN (
        SELECT host, pid, bool_and(is_whole) AS has_steps, sum(spent_ns) FILTER (part = 'gpu') AS gpu_ns
        FROM _window_time GROUP BY ALL
    ) USING (host, pid)
    LEFT JOIN _pace p USING (host, pid)
),
apart AS (
    SELECT hottest, eager_seconds, run_share, round(1e9 * ops / (to_ns - from_ns)) AS ops_per_second,
           least((coalesce(cpu_ns, 0) + coalesce(gpu_ns, 0)) / (to_ns - from_ns), 1) AS work_share,
           least(1 - work_share, ops * getvariable('max_overhead_ns') / (to_ns - from_ns)) AS overhead_share
    FROM _eager_stretches
    JOIN work ON apart_window = window_id
    WHERE NOT EXISTS (FROM measured WHERE step_share >= getvariable('min_share'))
),
restarts AS (
    SELECT *, sum(setup_share) OVER (PARTITION BY host, pid) AS all_setup_share
    FROM _keras_restarts
    WHERE restarts >= getvariable('min_calls') AND setup_share >= line_share / 2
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
    SELECT 'apart' AS kind, hottest.function AS subject, hottest.file AS file, hottest.line AS line,
           if(hottest.function = '<module>', 'This line', hottest.function) AS function,
           if(run_share * overhead_share >= getvariable('min_share'), 'warning', 'note') AS severity,
           eager_seconds, run_share, ops_per_second, work_share,
           figure(ops_per_second) || ' eager ops run each second' AS _count
    FROM apart
    WHERE run_share >= getvariable('min_share') AND overhead_share >= 0.5
      AND eager_seconds >= getvariable('min_apart_seconds')
    QUALIFY row_number() OVER (PARTITION BY subject ORDER BY run_share DESC) = 1
)
UNION ALL BY NAME
(
    SELECT 'calls' AS kind, call AS subject, 'note' AS severity, sum(setup_share) AS step_share,
           unnest(arg_max({'file': file, 'line': line}, setup_share)), call AS _call,
           CASE call WHEN 'fit' THEN 'train' WHEN 'evaluate' THEN 'test' ELSE call END || '_on_batch' AS _quick_call,
           if(count(*) = 1, '', ' It is called at ' || string_agg(parse_filename(file) || ':' || line, ', '
               ORDER BY file, line) || '.') AS _other_lines
    FROM restarts
    WHERE all_setup_share >= getvariable('min_share')
    GROUP BY host, pid, call
    HAVING sum(setup_share) >= getvariable('min_share') / 3
    QUALIFY row_number() OVER (PARTITION BY call ORDER BY sum(setup_share) DESC) = 1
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
