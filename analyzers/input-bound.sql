-- about: Steps that wait for their data, and the stage, generator or PyDataset that is slowest.
-- reasoning: The wait is the time in which the step asks tf.data for a batch while no op or kernel of the model
--   runs, in the op window most like the run's later steps. So a first epoch that fills a cache does not count.
--   A generator that the loop reads directly is measured by wall-clock samples.
-- why: Each step waits {wait_ms:.3g} ms for its batch. {_detail}
-- query: FROM input_stages
-- chart: step-parts
--
-- [generator]
-- title: The step waits for the generator {producer}()
-- fix: {_speed_up} If it waits for a disk or a network, run several with Dataset.interleave(...,
--   num_parallel_calls=N). Threads do not speed up Python that computes.
-- query: FROM activities WHERE producer IS NOT NULL
--
-- [inline]
-- title: The loop waits for {producer}()
-- fix: {_speed_up} Or let it run during the step: wrap it in tf.data.Dataset.from_generator(...).prefetch(2).
-- query: FROM activities WHERE producer IS NOT NULL
-- chart: lines
--
-- [batches]
-- title: The step waits for {producer}()
-- fix: {_workers} Add use_multiprocessing=True if it computes in Python rather than waits.
-- query: FROM activities WHERE producer IS NOT NULL
-- chart: lines
--
-- [py_function]
-- title: The step waits for the Python function {producer}()
-- fix: Write it with TensorFlow ops, or call it on whole batches. If it waits for a disk or a network, give the map
--   num_parallel_calls=16 or more. If its result never changes, add .cache() after it.
-- query: FROM activities WHERE NOT is_stepping
--
-- [stage]
-- title: The step waits for the tf.data stage {stage}
-- fix: {_stage_advice}
--
-- [unknown]
-- title: The step waits for its input
-- fix: Parallelise the pipeline's map and interleave calls, cache what never changes, and read from a local disk.
--   tfprobe trace, or a profile of more steps, names the slowest stage.
-- query: FROM step_time

-- A well-fed step still spends a little on taking its batch.
SET VARIABLE min_share = 0.2;
-- Taking a ready batch costs up to this much.
SET VARIABLE min_wait_ms = 1;
-- Fewer wall-clock samples than this say little.
SET VARIABLE min_samples = 30;

WITH per_window AS (
    SELECT host, pid, window_id, steps, is_whole, total_ns / steps / 1e6 AS traced_ms,
           coalesce(sum(spent_ns) FILTER (part = 'input'), 0) / total_ns AS waiting_share,
           coalesce(sum(spent_ns) FILTER (part = 'gpu'), 0) / total_ns AS gpu_share
    FROM _window_time
    GROUP BY host, pid, window_id, steps, is_whole, total_ns
),
typical AS (
    SELECT w.*, step_ms,
           CASE
               WHEN w.pid IS NULL OR NOT is_whole THEN waiting_share
               ELSE least(waiting_share + 0.1, 1 - traced_ms * (1 - waiting_share) / step_ms)
           END AS step_share
    FROM per_window w
    JOIN _pace p ON p.host = w.host AND p.pid IS NOT DISTINCT FROM w.pid
    -- A window of one or two steps can live on what was prefetched.
    QUALIFY row_number() OVER (PARTITION BY w.host, w.pid ORDER BY abs(ln(traced_ms / step_ms)) + 1 / w.steps) = 1
),
makers AS (
    SELECT host, pid, is_stepping, coalesce(producer, function) AS producer, bool_or(producer IS NULL) AS is_plain,
           sum(time_share) AS time_share, sum(samples) AS samples, arg_max(file, time_share) AS file,
           arg_max(line, time_share) AS line
    FROM (
        SELECT *, 'wall clock' AS sampler FROM activities
        WHERE activity = 'input' AND (producer IS NOT NULL OR NOT is_stepping)
        UNION ALL BY NAME
        SELECT *, 'py-spy' AS sampler FROM _own_python
        WHERE producer IS NOT NULL OR (is_called_by_tensorflow AND NOT is_stepping)
    )
    GROUP BY host, pid, is_stepping, sampler, coalesce(producer, function)
    QUALIFY row_number() OVER (PARTITION BY host, pid, is_stepping ORDER BY sum(time_share) DESC) = 1
),
slowest AS (
    FROM input_stages
    -- These only hand elements on.
    WHERE NOT regexp_full_match(stage, 'Root|Model|Prefetch|MaxIntraOpParallelism|PrivateThreadPool|Options')
    QUALIFY row_number() OVER (PARTITION BY host, pid ORDER BY own_share DESC) = 1
),
input_ops AS (
    SELECT host, pid, string_agg(op_type, ', ' ORDER BY self_ns DESC) AS slow_ops
    FROM (
        SELECT host, pid, op_type, sum(self_ns) AS self_ns FROM _host_ops
        WHERE role = 'input' AND NOT is_input_op(op_type)
        GROUP BY host, pid, op_type
        QUALIFY sum(self_ns) >= 0.2 * sum(sum(self_ns)) OVER (PARTITION BY host, pid)
    )
    GROUP BY ALL
),
in_pipeline AS (
    SELECT t.host, t.pid, step_share, step_share * coalesce(step_ms, traced_ms) AS wait_ms, stage, path,
           CASE
               WHEN m.producer LIKE '%\_\_getitem\_\_' ESCAPE '\' THEN 'batches'
               WHEN m.producer IS NOT NULL THEN if(is_plain, 'py_function', 'generator')
               -- Its workers are other processes.
               WHEN stage = 'Generator' AND dataset.name IS NOT NULL THEN 'batches'
               WHEN stage IS NOT NULL THEN 'stage'
               ELSE 'unknown'
           END AS kind,
           coalesce(m.producer, if(kind = 'batches', dataset.name || '.__getitem__', NULL)) AS producer,
           CASE
               WHEN m.file IS NOT NULL THEN {'file': m.file, 'line': m.line}
               WHEN kind = 'batches' THEN {'file': dataset.file, 'line': dataset.line}
               ELSE {'file': s.file, 'line': s.line}
           END AS site,
           CASE
               WHEN m.file IS NOT NULL THEN format('{}() runs {:.0f}% of the time, mostly at this line.', m.producer,
                   100 * least(time_share, 1))
               WHEN stage IS NOT NULL THEN format('{} takes {:.0f}% of the time.', path, 100 * own_share)
                   || coalesce(' The input''s slowest ops: ' || slow_ops || '.', '')
               ELSE 'The slow stage began before the trace did, so the trace does not name it.'
           END AS _detail
    FROM typical t
    LEFT JOIN slowest s ON s.host = t.host AND s.pid IS NOT DISTINCT FROM t.pid AND own_share >= 0.2 * waiting_share
    LEFT JOIN makers m ON m.host = t.host AND m.pid = t.pid AND NOT is_stepping AND time_share >= 0.4 * step_share
    LEFT JOIN (SELECT DISTINCT ON (pid) pid, name, file, line FROM components
        WHERE kind = 'dataset' ORDER BY time_ns) dataset ON dataset.pid = t.pid
    LEFT JOIN input_ops o ON o.host = t.host AND o.pid IS NOT DISTINCT FROM t.pid
    WHERE waiting_share >= getvariable('min_share') / 2
),
in_loop AS (
    -- A GPU may still be at the last step's work while the host makes the next batch.
    SELECT m.host, m.pid, 'inline' AS kind, producer, {'file': m.file, 'line': m.line} AS site,
           least(time_share, 1 - coalesce(gpu_share, 0)) AS step_share, time_share * p.step_ms AS wait_ms,
           'Most of that is spent at this line.' AS _detail
    FROM makers m
    JOIN _pace p USING (host, pid)
    LEFT JOIN typical USING (host, pid)
    WHERE is_stepping AND samples / time_share >= getvariable('min_samples')
)
(
    SELECT kind, coalesce(producer, stage, 'input') AS subject, producer, stage, path, wait_ms, step_share,
           unnest(site), _detail,
           'Make this line cheaper: vectorise it, or compute it once before training.' AS _speed_up,
           if(EXISTS (FROM components WHERE kind = 'dataset'),
              'Make it cheaper, or give the PyDataset more workers, as in super().__init__(workers=8).',
              'Make it cheaper, or give fit() more workers, as in fit(..., workers=8).') AS _workers,
           CASE
               WHEN stage = 'Map' THEN 'Give this map num_parallel_calls=tf.data.AUTOTUNE, and end the pipeline with '
                   || '.prefetch(tf.data.AUTOTUNE). If its result never changes, add .cache() after it.'
               WHEN stage_family(stage) = 'Map'
                   THEN 'It already runs in parallel, which tf.data can arrange even without num_parallel_calls. So '
                   || 'give it less to do: add .cache() after the part that never changes, or batch first and map '
                   || 'over whole batches.'
               WHEN regexp_matches(stage, 'Record|TextLine|CSV|Interleave|FlatMap')
                   THEN 'Read several files at once, with interleave(..., num_parallel_calls=tf.data.AUTOTUNE), or '
                   || 'add .cache().'
               WHEN stage = 'Generator' THEN 'Make the generator cheaper, or replace it with tf.data ops.'
               WHEN stage = 'Filter' THEN 'Filter once, before training, or add .cache() after the filter.'
               ELSE 'Add .cache() after it if its result never changes, and end the pipeline with '
                   || '.prefetch(tf.data.AUTOTUNE).'
           END AS _stage_advice
    FROM (FROM in_pipeline UNION ALL BY NAME FROM in_loop)
    WHERE step_share >= getvariable('min_share') AND wait_ms >= getvariable('min_wait_ms')
    QUALIFY row_number() OVER (PARTITION BY subject ORDER BY step_share DESC) = 1
)
UNION ALL BY NAME
FROM (
    SELECT CASE
        WHEN EXISTS (FROM typical) THEN gap_in(['steps'])
        WHEN EXISTS (FROM steps) THEN (SELECT of_windows FROM _unsteady_reason)
        ELSE 'no TensorFlow step ran twice'
    END AS skipped
)
WHERE skipped IS NOT NULL
