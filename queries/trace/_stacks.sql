-- about: Python stacks from py-spy, each with the kind of span that it was in, and whether the user's line was inside
--   TensorFlow, or importing, at the time.

-- A long run has the same stacks again and again, so each is read once.
WITH marked AS (
    SELECT *, list_transform(frames, lambda f: CASE
               WHEN f.file LIKE '<frozen importlib%' THEN '|import'
               -- An environment or a project can be called tensorflow too.
               WHEN regexp_matches(f.file, '(-packages.(tensorflow|keras|tf_keras)|tensorflow.python|keras.src)[/\\]')
                   THEN '|' || parse_filename(f.file, true) || ':' || f.function || ';'
               ELSE ''
           END) AS marks,
           len(frames) + 1 - list_position(list_reverse(list_transform(frames, lambda f: f.file)), file) AS last_own
    FROM (SELECT DISTINCT ON (stack) hash(frames, file) AS stack, frames, file FROM (FROM python_stacks UNION ALL FROM wall_stacks))
),
trails AS (
    SELECT *, array_to_string(marks, '') AS trail,
           regexp_extract(trail, '.*:(fit|evaluate|predict|\w+_on_batch|on_\w+_(?:begin|end));', 1) AS keras_call
    FROM marked
),
described AS (
    SELECT stack, if(file IS NULL, NULL, frames[last_own].function) AS function, frames[-1].function AS last_function,
           coalesce(list_max(marks[last_own + 1:]) != '', false) AS is_in_framework,
           list_bool_or([f.file LIKE '%script_ops.py%' FOR f IN frames]) IS true AS is_called_by_tensorflow,
           CASE
               WHEN contains(trail, '|import') THEN 'import'
               WHEN contains(trail, ':func_graph_from_py_func;') THEN 'tracing'
               WHEN regexp_matches(trail, ':(save|save_weights|load_weights|load_model|restore);') THEN 'checkpoints'
               WHEN regexp_matches(trail, '(iterator_ops|input_lib):(__next__|get_next)') THEN 'input'
               WHEN starts_with(keras_call, 'on_') THEN 'callbacks'
               WHEN keras_call IN ('fit', 'train_on_batch') THEN 'fit'
               WHEN keras_call IN ('evaluate', 'test_on_batch') THEN 'evaluate'
               WHEN keras_call != '' THEN 'predict'
               WHEN regexp_matches(trail, 'function:|backprop:|session:') THEN 'step'
               ELSE 'python'
           END AS span
    FROM trails
)
SELECT * EXCLUDE (frames, stack), track_of(run, host, pid) AS track, samples * interval_ms AS sampled_ms
FROM (SELECT *, false AS is_by_wall_clock FROM python_stacks UNION ALL SELECT *, true FROM wall_stacks)
JOIN described ON stack = hash(frames, file)
