-- about: Each traced step in parts that do not overlap. A moment goes to the first part that claims it. Tracing slows
--   these steps; step_time has the parts of the whole loop.
-- [columns]
-- loop_id: Its row of loop_time
-- step: As in steps
-- part: gpu (kernels), cpu (ops), copy, collective, input, runtime (TensorFlow's) or python
-- is_in_call: Whether this was inside the step's call, or between it and the next
-- is_starved: Whether this is input only because Python that makes input held the GIL
-- seconds: Its time

WITH claims AS (
    SELECT hash(run, window_id) AS key, * EXCLUDE (run, window_id)
    FROM (
        SELECT run, window_id, unnest([0, 8]) AS place, start_ns, unnest([end_ns, return_ns]) AS end_ns FROM _traced_steps
        UNION ALL
        SELECT run, window_id, 1, start_ns, end_ns FROM kernels WHERE NOT is_collective_kernel(name)
        UNION ALL
        SELECT run, window_id, 3, start_ns, end_ns FROM copies
        UNION ALL
        SELECT run, window_id, 4, start_ns, end_ns FROM _collectives
        UNION ALL
        SELECT run, window_id, if(is_input_wait(name), 5, 6), start_ns, end_ns FROM _other_events
        WHERE is_input_wait(name) OR name IN ('EagerKernelExecute', 'SessionRun', 'FunctionRun')
        UNION ALL
        -- In older versions those events end as soon as the graph is queued.
        SELECT run, window_id, 6, start_ns, greatest(end_ns, device_end_ns) FROM _trace_calls WHERE kind != 'marker'
        UNION ALL
        SELECT run, window_id, 7, start_ns, end_ns FROM _host_ops
        SEMI JOIN (FROM _op_names WHERE op_type LIKE '%PyFunc%') USING (op_id)
        WHERE role = 'input'
    )
),
cuts AS MATERIALIZED (FROM flatten_intervals('claims')),
-- CPU ops far outnumber the other claims, so they cut nothing: one pass in the order of their starts measures how
-- much of each cut they cover.
covered AS (
    SELECT key, cut_ns AS end_ns, sum(greatest(least(next_ns, busy_ns, cut_ns) - start_ns, 0)) AS cpu_ns
    FROM (
        SELECT key, start_ns, lead(start_ns) OVER so_far AS next_ns, max(op_end_ns) OVER so_far AS busy_ns,
               max(cut_end_ns) OVER so_far AS cut_ns
        FROM (
            SELECT hash(run, window_id) AS key, start_ns, end_ns AS op_end_ns, NULL AS cut_end_ns FROM _step_ops WHERE is_own
            UNION ALL
            SELECT key, start_ns, start_ns, end_ns FROM cuts
        )
        WINDOW so_far AS (PARTITION BY key ORDER BY start_ns ROWS UNBOUNDED PRECEDING)
    )
    GROUP BY ALL
),
pieces AS (
    SELECT key, frame_ns, depth_at(depths, 7) AS producers, depth_at(depths, 8) > 0 AS is_in_call,
           CASE
               WHEN depth_at(depths, 1) > 0 THEN 'gpu'
               WHEN is_computing THEN 'cpu'
               WHEN depth_at(depths, 3) > 0 THEN 'copy'
               WHEN depth_at(depths, 4) > 0 THEN 'collective'
               WHEN depth_at(depths, 5) > 0 THEN 'input'
               WHEN depth_at(depths, 6) > 0 THEN 'runtime'
               ELSE 'python'
           END AS claim, seconds
    FROM (
        SELECT key, frame_ns, depths, unnest([true, false]) AS is_computing,
               unnest([sum(cpu_ns), sum(end_ns - start_ns - cpu_ns)]) / 1e9 AS seconds
        FROM cuts JOIN covered USING (key, end_ns)
        GROUP BY key, frame_ns, depths
    )
    WHERE seconds > 0
),
own_python AS (
    SELECT track, loop_id, sum(time_share) FILTER (is_stepping) AS own_share
    FROM (FROM _activities WHERE activity IN ('python', 'eager') UNION ALL BY NAME FROM _own_python)
    JOIN _loops USING (track, section)
    GROUP BY ALL
),
-- Input code in Python also holds the GIL, so a step that it starves loses time outside the wait as well, and
-- sometimes only there. Then the sign is a lone producer that never rests, beside a loop with little Python of its own.
judged AS (
    SELECT *, coalesce(producers > 0 AND claim IN ('runtime', 'python') AND (
               sum(if(claim = 'input', seconds, 0)) OVER own >= 0.05 * sum(seconds) OVER own
               OR sum(if(producers = 1, seconds, 0)) OVER own >= 0.75 * sum(seconds) OVER own
                   AND pid IS NOT NULL AND coalesce(own_share, 0) < 0.25
           ), false) AS is_starved
    FROM pieces
    JOIN _traced_steps ON key = hash(run, window_id) AND frame_ns = start_ns
    LEFT JOIN own_python USING (track, loop_id)
    WINDOW own AS (PARTITION BY key, loop_id)
)
SELECT run, host, pid, track, loop_id, window_id, step, if(is_starved, 'input', claim) AS part, is_in_call, is_starved,
       sum(seconds) AS seconds
FROM judged
GROUP BY ALL
