-- about: Tracing and compiling that take much of the run, for a cause that the graph shows.
-- reasoning: The cost is the phases `tracing` and `compiling` of one function, and an unrolled layer's slices. Building
--   a large model's graph once is honest work, and a function that is traced again and again is `retracing`.
-- needs: spans, tracing times
-- query: SELECT repeated_at.line AS line, ops, repeated_share, seconds, compiling_seconds FROM graph_builds ORDER BY seconds DESC
-- chart: phases
--
-- [unrolled]
-- title: A Python loop is unrolled into the graph of {function}
-- why: Each round adds its ops again. The graph has {ops:,}, and takes {building_seconds:.3g} s to trace and compile.
-- fix: If each round does the same to tensors of the same shapes, loop over tf.range() in place of range(), so that the
--   body is traced once. The counter is then a tensor, which indexes no Python list; collect results in a tf.TensorArray.
--   Steps can be slower, and random draws change. If the rounds are independent, use ops on the whole batch.
--
-- [rnn]
-- title: unroll=True puts every time step into the graph
-- why: The graph has {ops:,} ops, and takes {building_seconds:.3g} s to trace and compile.
-- fix: Remove unroll=True. It is meant for short sequences.
--
-- [layer]
-- title: Keras unrolls the layer {unrolling_layer} into the graph
-- why: It adds ops for each time step. The graph has {ops:,}, and takes {building_seconds:.3g} s to trace and compile.
--   {@slices} {@others}
-- fix: {@unrolling}
-- unrolling: Look for an argument or another layer that works on the whole tensor at once.
--
-- [slices]
-- slices: Its slices take {slicing_seconds:.3g} s of the steps.
--
-- [others]
-- others: That is for the layers on lines {_lines} together.
--
-- [TimeDistributed]
-- edits: no-wrapper
-- unrolling: Remove TimeDistributed from around a Dense layer, which already works on the last axis. For any other, merge the
--   batch and time axes with a reshape, call the layer once, and reshape back. Dropout's draws and BatchNormalization's
--   statistics then change, and so does the layout of a checkpoint.
--
-- [constant]
-- title: An array of {constant_mb:,.0f} MB is a constant in the graph of {function}
-- why: It is copied each time that the graph is built, optimised or saved, which takes {building_seconds:.3g} s.
-- fix: Pass it as an argument, or keep it in a tf.Variable with trainable=False, which a checkpoint may then hold. In a
--   Session, feed it to a placeholder.
-- query: SELECT line, shapes, elements FROM graph_ops WHERE op_type = 'Const' ORDER BY elements DESC
--
-- [shapes]
-- title: XLA compiles {function} anew for each shape
-- why: It met {compilations} more shapes after its first, at {_each:.2g} s each. The last were {_shapes}.
-- fix: Pad the batches to one fixed size, with padded_batch(padded_shapes=...), or to a few, with
--   bucket_by_sequence_length(pad_to_bucket_boundary=True), which changes the batches. The largest size must exceed every
--   sequence. {@@padding} Or use jit_compile=False.
-- query: SELECT loop_id, shapes FROM compilations ORDER BY start_ns DESC

-- The least part of the time after imports.
SET VARIABLE min_share = 0.2;
-- Less is not worth a person's time.
SET VARIABLE min_seconds = 2;
-- A smaller graph is quick to build, however it was made.
SET VARIABLE min_ops = 1000;
-- The least part of its ops that lines repeat.
SET VARIABLE min_repeated_share = 0.5;
-- A smaller constant costs little.
SET VARIABLE min_constant_mb = 20;
-- A few shapes are normal: a short last batch, or some length buckets.
SET VARIABLE min_compilations = 5;

WITH named AS (
    SELECT *, CASE
        WHEN compilations >= getvariable('min_compilations') THEN 'shapes'
        WHEN traces >= getvariable('min_compilations') THEN NULL
        WHEN constant_mb >= getvariable('min_constant_mb') THEN 'constant'
        WHEN ops >= getvariable('min_ops') AND repeated_share >= getvariable('min_repeated_share')
            THEN CASE WHEN rnn_at IS NOT NULL THEN 'rnn' WHEN unrolling_layer IS NOT NULL THEN 'layer' ELSE 'unrolled' END
    END AS kind
    FROM graph_builds
)
SELECT DISTINCT ON (subject, _site) b.kind, b.kind AS subject,
       if(is_keras, 'the model''s step', function) AS function, ops, b.seconds AS building_seconds,
       nullif(compilations, 0) AS compilations, if(b.kind = 'constant', constant_mb, NULL) AS constant_mb,
       compiling_seconds / (b.compilations + 1) AS _each,
       if(b.kind = 'layer', unrolling_layer, NULL) AS unrolling_layer,
       if(b.kind = 'layer', slicing_seconds, NULL) AS slicing_seconds, array_to_string(unrolling_lines, ', ') AS _lines,
       if(b.kind = 'layer', [b.unrolling_layer, if(slicing_seconds >= 0.1, 'slices', NULL), if(len(unrolling_lines) > 1, 'others', NULL)], []) AS _topics,
       if(b.kind = 'shapes', b.compilations * _each, b.seconds) + if(b.kind = 'layer', b.slicing_seconds, 0) AS cost_seconds,
       cost_seconds + if(b.kind = 'layer', b.slicing_seconds * (coalesce(job_scale, 1) - 1), 0) AS projected_seconds,
       coalesce(CASE b.kind WHEN 'constant' THEN constant_at WHEN 'rnn' THEN rnn_at WHEN 'shapes' THEN NULL ELSE repeated_at END,
                {'file': file, 'line': line}) AS _site,
       unnest(_site), array_to_string(last_shapes, '; ') AS _shapes
FROM named b
JOIN call_sites USING (track, loop_id)
JOIN tracks USING (track)
LEFT JOIN (SELECT track, loop_id, job_scale FROM loop_time) USING (track, loop_id)
WHERE b.kind IS NOT NULL
  AND cost_seconds >= greatest(getvariable('min_seconds'), getvariable('min_share') * working_seconds)
ORDER BY cost_seconds DESC
