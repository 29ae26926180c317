-- about: LSTM and GRU layers that run, or would run, as a generic loop on a GPU.
-- reasoning: A layer's arguments say whether Keras may use cuDNN for it. On a GPU, the names of the kernels say what
--   ran; where CUPTI failed, the names on the allocations do. One layer on cuDNN clears no other.
-- query: FROM rnn_layers
-- chart: rnn
--
-- [blocked]
-- title: {cell} "{layer}" runs without cuDNN
-- why: {blockers} rules cuDNN out, so each time step launches its own small kernels.
-- fix: {_advice}
--
-- [predicted]
-- title: {cell} "{layer}" would run without cuDNN on a GPU
-- why: {blockers} rules cuDNN out, so each time step would launch its own small kernels, with or without XLA.
-- fix: {_advice}
--
-- [masked]
-- title: {cell} "{layer}" is eligible for cuDNN but ran the generic loop
-- why: It was given a mask, and cuDNN takes only right-padded batches with no empty sequence.
-- fix: Pad with padding="post" (pad_sequences pads on the left by default), and drop empty sequences.
--
-- [eligible]
-- title: {cell} "{layer}" is eligible for cuDNN but ran the generic loop
-- why: No argument rules cuDNN out, so Keras or TensorFlow chose the loop: a regression in this version, or a
--   wrapper that rewrites the graph, as vectorized per-example gradients do.
-- fix: Call the layer outside any tf.vectorized_map or wrapping optimizer, or try another version. In Keras 3,
--   use_cudnn=True turns the silent fallback into an error that gives the reason.
--
-- [unknown]
-- title: {cell} "{layer}" runs without cuDNN
-- why: It ran as a loop of small ops, with {iterations:.0f} iterations a step. The trace does not hold its arguments.
-- fix: Use the LSTM or GRU layer with the default activation, recurrent_activation, recurrent_dropout, unroll,
--   use_bias and reset_after, and pad on the right. Run it under tfprobe trace to learn which is at fault.
-- query: FROM gpu_loops

-- cuDNN gains by fusing time steps, so a loop shorter than this is only a note.
SET VARIABLE min_iterations = 3;

WITH cudnn_seen AS (
    SELECT DISTINCT host, pid
    FROM (SELECT host, pid, op_name FROM kernels UNION ALL SELECT host, pid, op_name FROM allocations)
    WHERE op_name LIKE '%CudnnRNN%'
),
layers AS (
    SELECT rnn_layers.*, uses_gpu, has_tpu, cudnn_seen.pid IS NOT NULL AS process_used_cudnn,
           [layer] || list_transform(coalesce(scopes, []), lambda scope: regexp_extract(scope, '([^/]*)/?$', 1))
               AS owners
    FROM rnn_layers
    JOIN _gpu_use USING (run, host)
    LEFT JOIN cudnn_seen USING (host, pid)
),
matched AS (
    SELECT coalesce(l.host, loop.host) AS host, coalesce(l.pid, loop.pid) AS pid,
           -- Bidirectional runs two copies of the layer that the user wrote.
           regexp_replace(coalesce(layer, nullif(owner, ''), 'unnamed'), '^(for|back)ward_', '') AS name,
           coalesce(replace(l.cell, 'Cell', ''), loop.cell) AS cell_name,
           blockers, masked, file, line, owner, iterations, kernels_per_step, step_share,
           CASE
               WHEN layer IS NULL THEN if(loop.cell IS NULL, NULL, 'unknown')
               WHEN blockers IS NULL OR has_tpu THEN NULL
               WHEN len(blockers) > 0 THEN if(uses_gpu, 'blocked', 'predicted')
               WHEN owner IS NOT NULL OR (uses_gpu AND generic_loop AND NOT process_used_cudnn)
                   THEN if(masked, 'masked', 'eligible')
           END AS kind
    FROM layers l
    FULL JOIN gpu_loops loop ON loop.host = l.host AND loop.pid = l.pid AND (
        list_contains(owners, owner)
        -- Which layers own a loop with no scope is known only if they are masked, or if none used cuDNN.
        OR (owner = '' AND loop.cell IS NOT NULL AND library = 'tf_keras' AND len(blockers) = 0
            AND (masked OR NOT process_used_cudnn))
    )
),
-- A search or a pool makes many layers at one line, and one change cures them all.
per_process AS (
    SELECT kind, blockers, coalesce(if(owner = '', '', file || ':' || line), name) AS place, host, pid,
           arg_min(name, (length(name), name)) AS layer, any_value(cell_name) AS cell, bool_or(masked) AS masked,
           arg_min(file, line) AS first_file, min(line) AS first_line, max(iterations) AS iterations,
           list_distinct(list({'owner': owner, 'kernels': kernels_per_step, 'share': step_share})) AS loops
    FROM matched
    WHERE kind IS NOT NULL
    GROUP BY ALL
),
found AS (
    SELECT * EXCLUDE (place, host, pid, loops) RENAME (first_file AS file, first_line AS line),
           round(list_sum(list_transform(loops, lambda loop: loop.kernels))) AS kernels_per_step,
           list_sum(list_transform(loops, lambda loop: loop.share)) AS step_share
    FROM per_process
    QUALIFY row_number() OVER (PARTITION BY kind, blockers, place ORDER BY step_share DESC, layer) = 1
)
SELECT * REPLACE (nullif(blockers, []) AS blockers),
       layer || if(count(*) OVER (PARTITION BY layer) > 1, ':' || row_number() OVER same_name, '') AS subject,
       if(kind = 'predicted', 'predicted', 'measured') AS basis,
       CASE
           WHEN kind = 'predicted' THEN predicted_severity()
           WHEN iterations < getvariable('min_iterations') THEN 'note'
           ELSE 'warning'
       END AS severity,
       nullif(array_to_string(list_transform(blockers, lambda blocker: CASE regexp_extract(blocker, '^\w+')
           WHEN 'RNN' THEN 'Use the ' || cell || ' layer instead of a loop over its cell.'
           WHEN 'activation' THEN 'Use activation="tanh", the default. This changes the model, so retrain it.'
           WHEN 'recurrent_activation'
               THEN 'Use recurrent_activation="sigmoid", the default. This changes the model, so retrain it.'
           WHEN 'recurrent_dropout'
               THEN 'Use ' || replace(blocker, 'recurrent_', '') || ' instead. This changes the regularisation.'
           WHEN 'use_bias' THEN 'Use use_bias=True, the default. This adds weights, so retrain the model.'
           WHEN 'reset_after' THEN 'Use reset_after=True, the default. This changes the weights, so retrain the model.'
           ELSE 'Remove ' || blocker || '.'
       END), ' '), '') || if(masked, ' The layer is masked, so also pad with padding="post".', '') AS _advice
FROM found
WINDOW same_name AS (PARTITION BY layer ORDER BY file, line, blockers)
UNION ALL BY NAME
FROM (
    SELECT CASE
        WHEN has_tpu THEN 'the run used a TPU'
        WHEN gap_in(['RNN layers', 'Keras']) IS NOT NULL THEN 'the RNN layers could not be read'
        WHEN EXISTS (FROM runs WHERE made_by = 'block') AND NOT EXISTS (FROM rnn_calls) AND NOT uses_gpu
            AND EXISTS (FROM graph_ops WHERE op_type LIKE '%While')
            THEN 'the step has a loop, which could be an RNN that was traced before the block began'
        WHEN uses_gpu AND (
            EXISTS (FROM kernels WHERE op_name != '') OR EXISTS (FROM allocations
                WHERE device != 'CPU' AND op_name != '')
        ) THEN NULL
        WHEN NOT was_traced() THEN if(
            uses_gpu, 'the trace does not name the ops that ran on the GPU',
            'nothing ran on a GPU, and a prediction needs tfprobe trace'
        )
        WHEN NOT EXISTS (FROM _settings WHERE kind = 'package' AND name = 'tensorflow')
            THEN 'TensorFlow was not imported'
        WHEN uses_gpu AND EXISTS (FROM rnn_layers WHERE library = 'tf_keras' AND len(blockers) = 0)
            THEN 'no op window shows which path the tf_keras layers took'
        WHEN NOT EXISTS (FROM calls) AND NOT EXISTS (FROM rnn_calls) THEN 'no TensorFlow step ran'
        ELSE gap_in(['steps'])
    END AS skipped
    FROM _gpu_use
)
WHERE skipped IS NOT NULL
