-- about: Busy ops whose work is not needed, was done before, is on zeros, or is in a costly form.
-- reasoning: The graph's dataflow says what each op depends on and what depends on it, and op windows give its time. A few
--   steps' inputs are counted and compared there. A layer that works on examples which may differ in each epoch is not
--   blamed, and nor is float64 beside linear algebra or second derivatives.
-- needs: graphs, dataflow
-- ops: Its ops ({_op_types}) take {ops_share:.0%} of the step{@layer}{@elsewhere}.
-- query: SELECT line, seconds, op_types, layer, costliest_at.line AS costliest_line FROM needless_work
--   WHERE kind = '{kind}' ORDER BY seconds DESC
-- chart: ops
--
-- [unneeded]
-- title: Each training step computes something that feeds no weight
-- why: No gradient or update depends on it, as with a metric or an extra output. {@ops}
-- fix: If nothing uses the result, remove it. If it is only reported, compute it in validation, or once in a while outside the
--   training step. The weights stay the same unless it draws random numbers, but what is reported changes.
--
-- [constant]
-- title: Each step builds the same constant again
-- why: It depends on no input's values, no variable and nothing random. {@ops}
-- fix: Compute it once, outside the step, as in the layer's __init__(), and reuse it. Where its size follows the batch's,
--   precompute it for the largest and take a slice.
--
-- [repeated]
-- title: Each call computes again what the call before it did
-- why: Its inputs were the same in {same_share:.0%} of the calls seen, and no variable that it reads was written. {@ops}
-- fix: {@hoist}
--
-- [invariant]
-- title: Each round of a loop in the graph computes the same again
-- why: Nothing that it depends on changes in the loop. {@ops}
-- fix: {@hoist}
--
-- [in a loop]
-- hoist: Compute it once, before the loop, and pass the result in, so that each round reuses it. An encoder, say, runs once
--   for each input, and only the decoder in the loop. That needs the two as separate functions or models.
--
-- [frozen]
-- title: Frozen layers are run on the same examples in every epoch
-- why: They are not trainable, nothing random reaches them, and each example is read {passes:.3g} times. {@ops}
-- fix: Precompute their outputs once, with predict(), and train the rest of the model on those features. They must fit in
--   memory, and the examples can then no longer be augmented.
--
-- [zeros]
-- title: A dense product works on an operand that is {_zeros} zeros
-- why: {@ops}
-- fix: Keep that operand sparse: make a tf.SparseTensor of it once, with tf.sparse.from_dense(), and multiply with
--   tf.sparse.sparse_dense_matmul(). For a bag of words or categories, pass the ids, and sum an Embedding of them. Results
--   change by rounding, and an Embedding starts from other weights.
--
-- [one_hot]
-- edits: gather
-- title: One-hot rows are multiplied where a lookup would do
-- why: {_zeros} of the operand is zeros. {@ops}
-- fix: Pass the integer ids, and look their rows up with tf.gather(), or with an Embedding in place of the Dense layer. An
--   Embedding has no bias, and starts from other weights. The table's gradient becomes sparse, which changes Adam's
--   updates; tf.convert_to_tensor() on that gradient keeps them as they were.
--
-- [masked]
-- title: The loss is computed for every position, and a mask then zeroes {_zeros} of them
-- why: Nothing else reads the last layer's results. {@ops}
-- fix: Select the masked positions before the last layer, with tf.boolean_mask(), and compute it and the loss on those alone.
--   Under XLA, pass a fixed number of positions, and use tf.gather(batch_dims=1). Weigh and divide the loss as before, and
--   only the rounding changes.
--
-- [pairwise]
-- title: Each row is compared with each through one large broadcast tensor
-- why: It has {width:,} values for each pair, which are then summed. {@ops}
-- fix: Use a matmul, which needs no such tensor. Dot products are tf.matmul(a, b, transpose_b=True). Squared distances are
--   each row's own sum of squares, added, less twice that product. The rounding changes, most where two rows are nearly
--   equal, so keep the result above 0 with tf.maximum() before any square root.
--
-- [high_rank]
-- title: Tensors with more than 8 axes are transposed
-- why: TensorFlow moves those element by element. {@ops}
-- fix: Merge the axes that stay neighbours with tf.reshape(), transpose the few that are left, and reshape again. The results
--   stay the same.
--
-- [float64]
-- edits: float32
-- title: The step computes in float64
-- why: It has no linear algebra or second derivative that would need the digits. {@ops}
-- fix: Use float32: drop any set_floatx("float64"), and convert NumPy's arrays with astype("float32"). That changes the
--   rounding, and any random draws.
--
-- [filter]
-- title: A convolution has a filter of {filter_shape}
-- why: The large kernel works on each input value {taps:,} times. {@ops}
-- fix: If the filter is fixed and separable, as a Gaussian or a box is, convolve along each axis in turn; if it is fixed and
--   is not, multiply FFTs, as from tf.signal.rfft(). Those change only the rounding. If it is learnt, stack smaller filters,
--   with strides or a dilation_rate, which changes the model.
--
-- [layer]
-- layer: , most in the layer "{layer}"
--
-- [elsewhere]
-- elsewhere: , at {_costliest}

-- The least part of the time after imports.
SET VARIABLE min_share = 0.2;
-- Less is not worth a person's time.
SET VARIABLE min_seconds = 2;
-- With fewer zeros, a sparse product is no quicker.
SET VARIABLE min_zero_share = 0.97;
-- With fewer, selecting the positions takes much of what it saves.
SET VARIABLE min_masked_share = 0.7;
-- A filter of 9 x 9 is large but still usual.
SET VARIABLE min_taps = 100;
-- What float32 saves of the time of float64 ops on a CPU. Most GPUs save more.
SET VARIABLE float64_saving_share = 0.5;
-- What another form saves of a very large filter's time.
SET VARIABLE filter_saving_share = 0.75;

SELECT DISTINCT ON (subject, w.file, w.line) w.kind, w.kind AS subject, w.file, w.line, layer, same_share, w.passes, zero_share,
       filter_shape, taps, width, least(w.seconds / l.seconds, 1) AS ops_share,
       w.seconds * job_scale * CASE w.kind
           WHEN 'repeated' THEN same_share WHEN 'frozen' THEN 1 - 1 / w.passes WHEN 'masked' THEN zero_share
           WHEN 'float64' THEN getvariable('float64_saving_share') WHEN 'filter' THEN getvariable('filter_saving_share') ELSE 1
       END AS projected_seconds,
       if(w.kind = 'frozen', w.seconds * greatest(1 - job_scale / w.passes, 0), projected_seconds / job_scale) AS cost_seconds,
       least(projected_seconds / job_scale / l.seconds, 1) AS step_share,
       op_types AS _op_types, parse_filename(costliest_at.file) || ':' || costliest_at.line AS _costliest,
       format('{:.' || least(greatest(ceil(-log10(greatest(1 - zero_share, 1e-5)))::INT - 1, 0), 3) || 'f}%', 100 * zero_share) AS _zeros,
       [if(layer IS NULL, NULL, 'layer'), if(costliest_at != {'file': w.file, 'line': w.line}, 'elsewhere', NULL),
        if(w.kind IN ('repeated', 'invariant'), 'in a loop', NULL)] AS _topics
FROM needless_work w
JOIN loop_time l USING (track, loop_id)
JOIN tracks USING (track)
WHERE is_costly(cost_seconds, projected_seconds, working_seconds, job_seconds) AND CASE w.kind
    WHEN 'frozen' THEN w.passes > 1
    WHEN 'float64' THEN NOT is_sensitive
    WHEN 'masked' THEN zero_share >= getvariable('min_masked_share')
    WHEN 'filter' THEN taps >= getvariable('min_taps')
    WHEN 'high_rank' THEN NOT EXISTS (FROM op_time o WHERE (o.track, o.loop_id) = (w.track, w.loop_id) AND (device != 'CPU' OR hlo_op IS NOT NULL))
    ELSE coalesce(zero_share >= getvariable('min_zero_share'), true)
END
ORDER BY projected_seconds DESC
