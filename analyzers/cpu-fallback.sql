-- about: Ops that compute on the CPU in a GPU run, a GPU that the run never used, and ops with no GPU kernel.
-- reasoning: A host op counts if it belongs to the step's own graph and is not tf.data's, a shape op or the launch of a
--   kernel. With no GPU, each op of the step is looked up in TensorFlow's kernel registry with its dtypes.
-- query: FROM ops WHERE device = 'CPU' AND role = 'compute'
-- chart: op-types
--
-- [no_kernel]
-- title: {op_type} has no GPU kernel and runs on the CPU
-- why: {cpu_ms_per_step:.3g} ms a step in {op_types}. {_copies}
-- fix: {_advice}
--
-- [placed]
-- title: {op_type} runs on the CPU in a GPU run
-- why: {cpu_ms_per_step:.3g} ms a step in {op_types}, most of it in {op_name}. {_copies}
-- fix: Remove any tf.device("/CPU:0") around these ops or their variable. Otherwise one op on that variable has no
--   GPU kernel for its dtypes, often an optimizer's sparse update: replace it, or try a newer TensorFlow.
--
-- [predicted]
-- title: {op_type} has no GPU kernel and would run on the CPU
-- why: This build of TensorFlow has none{_for_dtypes}. Its inputs would be copied to the host every step, and any
--   variable that it uses would stay there. This is about a step without XLA: with jit_compile=True, which is
--   Keras 3's default on a GPU, the op is either compiled or fails.
-- fix: {_advice}
-- query: FROM placements WHERE NOT has_gpu_kernel
--
-- [cpu_build]
-- title: The GPU was never used: this build of TensorFlow is CPU-only
-- why: NVML sees {gpu}, but TensorFlow was built without CUDA.
-- fix: Install a GPU build: pip install "tensorflow[and-cuda]".
-- query: FROM settings WHERE kind = 'build'
--
-- [hidden]
-- title: The GPU was never used: {setting} hides it
-- why: NVML sees {gpu}, and TensorFlow sees no GPU.
-- fix: Remove that setting, or make it name a GPU, unless the program is meant to run on the CPU.
-- query: FROM settings WHERE kind IN ('variable', 'device')
--
-- [library]
-- title: The GPU was never used: TensorFlow did not load {missing_libraries}
-- why: NVML sees {gpu}, and TensorFlow uses no GPU unless all its CUDA libraries load.
-- fix: Run pip install "tensorflow[and-cuda]", or put the versions that this build needs on LD_LIBRARY_PATH.
-- query: FROM settings WHERE kind IN ('library', 'build')
--
-- [unused]
-- title: The GPU was never used
-- why: This machine has {gpu}, but nothing was allocated or run on it.
-- fix: Check that tf.config.list_physical_devices("GPU") lists it. If not, TensorFlow's start-up log names the
--   driver or library at fault; if so, remove any tf.device("/CPU:0") around the model.

-- Less than this is not worth a change to the model.
SET VARIABLE min_share = 0.05;
-- Shape arithmetic stays on the host by design, and takes microseconds.
SET VARIABLE min_op_ns = 50_000;
-- With no kernels traced, a launch that allocates nothing looks like compute. It is shorter than this.
SET VARIABLE min_op_ns_without_kernels = 500_000;
-- Smaller tensors are seeds, shapes and counters.
SET VARIABLE min_elements = 64;

CREATE OR REPLACE TEMP MACRO fallback_advice(op_type) AS CASE
    WHEN op_type LIKE '%SparseApply%' THEN 'Use an optimizer whose sparse update has a GPU kernel, such as the SGD '
        || 'of tf_keras.optimizers.legacy (ResourceSparseApplyKerasMomentum), or one from keras.optimizers.'
    WHEN op_type LIKE '%PyFunc%' THEN 'Write this function with TensorFlow ops, or move it into the input pipeline.'
    WHEN regexp_matches(op_type, 'String|Lookup|Regex|Decode|Parse|Hash')
        THEN 'Do this preprocessing in the tf.data pipeline, where it overlaps with the GPU''s work.'
    ELSE 'Use a dtype or an op that has a GPU kernel, or move this work out of the step.'
END;

WITH on_cpu AS (
    SELECT *, avg(end_ns - start_ns) OVER (PARTITION BY run, host, pid, op_name) AS mean_ns
    FROM _step_ops
    SEMI JOIN (FROM _gpu_use WHERE uses_gpu) USING (run, host)
    WHERE is_in_gpu_step AND NOT is_xla
    QUALIFY mean_ns >= getvariable('min_op_ns_without_kernels')
         OR (mean_ns >= getvariable('min_op_ns') AND window_id IN (SELECT window_id FROM kernels))
),
worst_process AS (
    SELECT host, pid, steps,
           covered_ns(start_ns, end_ns) / steps / 1e6 AS cpu_ms_per_step,
           covered_ns(start_ns, end_ns) / total_ns AS step_share
    FROM on_cpu
    GROUP BY host, pid, steps, total_ns
    HAVING step_share >= getvariable('min_share')
    ORDER BY step_share DESC, host
    LIMIT 1
),
fallen AS (
    SELECT o.host, o.pid, op_name, o.op_type, sum(self_ns) AS self_ns,
           any_value(coalesce(NOT g.has_gpu_kernel, o.op_type NOT IN (SELECT op_type FROM gpu_op_types)
               AND EXISTS (FROM gpu_op_types))) AS lacks_kernel,
           any_value(g.file) AS file, any_value(g.line) AS line
    FROM on_cpu o
    JOIN worst_process w ON w.host = o.host AND w.pid IS NOT DISTINCT FROM o.pid
    LEFT JOIN (SELECT DISTINCT ON (pid, name, op_type) * FROM _op_sites ORDER BY graph_id DESC) g
        ON g.pid = o.pid AND g.name = graph_node(op_name) AND g.op_type = o.op_type
    GROUP BY ALL
),
-- The copies that feed or drain those ops. Where the trace names no ends, those not from the input count.
caused_copies AS (
    SELECT sum(size_bytes) AS size_bytes, sum(copy_ms) AS copy_ms
    FROM copies c
    JOIN worst_process w ON w.host = c.host AND w.pid IS NOT DISTINCT FROM c.pid
    ASOF JOIN _window_steps step ON step.window_id = c.window_id AND c.start_ns >= step.start_ns
    WHERE c.start_ns < step.end_ns
      AND ((direction = 'H2D' AND from_op IN (SELECT op_name FROM fallen))
           OR (direction = 'D2H' AND (to_op IS NULL OR to_op IN (SELECT op_name FROM fallen))))
),
measured AS (
    SELECT if(lacks_kernel, 'no_kernel', 'placed') AS kind, 'ops' AS subject, op_type, op_name, file, line,
           (SELECT list(op_type ORDER BY self_ns DESC)[:5]
            FROM (SELECT op_type, sum(self_ns) AS self_ns FROM fallen GROUP BY ALL)) AS op_types,
           cpu_ms_per_step, step_share,
           to_mb(size_bytes) / steps AS copied_mb_per_step, copy_ms / steps AS copy_ms_per_step,
           coalesce(format('They cause {:.3g} MB of copies a step, which take {:.3g} ms.',
                           copied_mb_per_step, copy_ms_per_step), 'The trace shows no copies for them.') AS _copies,
           if(lacks_kernel, fallback_advice(op_type), NULL) AS _advice
    FROM worst_process, caused_copies, (FROM fallen ORDER BY lacks_kernel DESC, self_ns DESC LIMIT 1)
),

idle_gpu_hosts AS (
    SELECT *,
           EXISTS (FROM _step_ops o WHERE o.host = g.host)
               OR EXISTS (FROM allocator_samples a WHERE a.host = g.host AND device LIKE 'GPU:%')
               OR (NOT tensorflow_sees_gpu AND EXISTS (FROM _settings s WHERE s.host = g.host AND name = 'GPU'))
               AS is_proven
    FROM _gpu_use g
    WHERE has_gpu AND NOT uses_gpu AND NOT has_tpu
      AND (EXISTS (FROM steps s WHERE s.host = g.host) OR EXISTS (FROM _step_ops o WHERE o.host = g.host))
),
facts AS (FROM _settings WHERE pid IN (SELECT pid FROM calls)),
reasons AS (
    SELECT host, 1 AS priority, 'cpu_build' AS kind FROM facts
    WHERE kind = 'build' AND name = 'is_cuda_build' AND value = 'False'
    UNION ALL BY NAME
    SELECT host, 2 AS priority, 'hidden' AS kind, file, line,
           if(kind = 'variable', name || '="' || value || '"', value) AS setting
    FROM facts
    WHERE name = 'gpus_hidden_by'
       -- CUDA reads the list up to its first entry that names no GPU.
       OR (name = 'CUDA_VISIBLE_DEVICES' AND NOT regexp_matches(value, '^\s*(GPU|MIG)-') AND coalesce(
           try_cast(split_part(value, ',', 1) AS INT) NOT BETWEEN 0 AND (SELECT max(gpu) FROM gpu_samples), true
       ))
    UNION ALL BY NAME
    SELECT host, 3 AS priority, 'library' AS kind,
           list_filter(['libcuda', 'libcudart', 'libcublas', 'libcufft', 'libcusolver', 'libcusparse', 'libcudnn'],
                       lambda needed: NOT list_contains(loaded, needed)) AS not_loaded,
           -- Without the driver's library or the runtime, TensorFlow tries none of the others.
           if(not_loaded[1] IN ('libcuda', 'libcudart'), not_loaded[:1], not_loaded) AS missing_libraries
    FROM (SELECT host, list(name) AS loaded FROM facts GROUP BY host)
    WHERE len(not_loaded) > 0
),
unused AS (
    SELECT coalesce(kind, 'unused') AS kind, 'unused-gpu' AS subject, setting, missing_libraries, file, line,
           coalesce((SELECT any_value(name) FROM gpu_samples s WHERE s.host = g.host), 'a GPU') AS gpu,
           (SELECT covered_ns(start_ns, end_ns) / any_value(total_ns) FROM _step_ops o WHERE o.host = g.host
            GROUP BY pid ORDER BY 1 DESC LIMIT 1) AS step_share
    FROM idle_gpu_hosts g
    LEFT JOIN (FROM reasons ANTI JOIN (FROM _gpu_use WHERE tensorflow_sees_gpu) USING (host)) USING (host)
    WHERE is_proven
    ORDER BY priority, g.host
    LIMIT 1
),

repeated_graphs AS (
    SELECT DISTINCT run, host, pid, graph_id FROM calls SEMI JOIN steps USING (run, host, pid, loop_id)
),
costly_types AS (
    SELECT op_type FROM ops WHERE role = 'compute' GROUP BY host, pid, op_type
    HAVING sum(self_share) >= getvariable('min_share')
),
without_kernel AS (
    SELECT op_type, dtypes, file, line, elements
    FROM _op_sites
    SEMI JOIN repeated_graphs USING (run, host, pid, graph_id)
    WHERE NOT has_gpu_kernel AND NOT xla AND NOT is_input_op(op_type) AND NOT is_bookkeeping_op(op_type)
      AND (op_type IN (FROM costly_types) OR op_type LIKE '%Apply%' OR (
          regexp_matches(dtypes::VARCHAR, 'float|complex') AND coalesce(elements > getvariable('min_elements'), true)
      ))
    UNION ALL BY NAME
    -- An eager op has no graph, but its Python wrapper is named after it.
    SELECT op_type, coalesce(stack.file, step.file) AS file, coalesce(stack.line, step.line) AS line
    FROM (SELECT DISTINCT pid, op_type FROM _step_ops WHERE is_eager) op
    JOIN (SELECT DISTINCT pid, file, line FROM steps WHERE is_main) step USING (pid)
    LEFT JOIN python_stacks stack ON replace(frames[-1].function, '_', '') = lower(op_type)
    WHERE EXISTS (FROM gpu_op_types) AND op_type NOT IN (SELECT op_type FROM gpu_op_types)
      AND (op_type IN (FROM costly_types) OR op_type LIKE '%Apply%')
),
predicted AS (
    SELECT DISTINCT ON (op_type)
           'predicted' AS kind, op_type AS subject, 'predicted' AS basis, predicted_severity() AS severity,
           op_type, dtypes, coalesce(' for ' || array_to_string(dtypes, ', '), '') AS _for_dtypes,
           fallback_advice(op_type) AS _advice, file, line
    FROM without_kernel
    WHERE NOT EXISTS (FROM _gpu_use WHERE has_gpu OR has_tpu)
    ORDER BY op_type, elements DESC NULLS FIRST, line
),

gaps AS (
    SELECT CASE
        WHEN has_tpu THEN 'the run used a TPU'
        WHEN uses_gpu THEN if(EXISTS (FROM _window_steps), NULL, (SELECT of_windows FROM _unsteady_reason))
        WHEN has_gpu THEN 'no ops were seen on the CPU or the GPU'
        WHEN NOT was_traced() THEN 'the trace has no GPU, and a prediction needs tfprobe trace'
        WHEN NOT EXISTS (FROM steps) THEN 'no TensorFlow step ran twice'
        WHEN EXISTS (FROM graph_ops SEMI JOIN repeated_graphs USING (run, host, pid, graph_id) WHERE xla)
            THEN 'XLA compiles the step, so the kernel registry predicts nothing'
        WHEN EXISTS (FROM gpu_op_types) THEN if(EXISTS (FROM _step_ops), NULL, 'no op window saw the eager loop')
        WHEN NOT EXISTS (FROM graph_ops) THEN 'no graph could be read'
        WHEN NOT EXISTS (FROM graph_ops WHERE has_gpu_kernel) THEN 'this build of TensorFlow lists no GPU kernels'
        ELSE gap_in(['steps', 'op placements'])
    END AS skipped
    FROM _gpu_use
)
FROM measured
UNION ALL BY NAME FROM unused
UNION ALL BY NAME FROM predicted
UNION ALL BY NAME FROM gaps WHERE skipped IS NOT NULL
