-- about: What was seen of each signal that a rule can name under `needs`. A rule is skipped where one has a reason.
-- [columns]
-- loop_id: The loop, for a signal that each loop that matters needs
-- signal: agent, spans, steps, graphs, tracing times, line samples, thread samples, run-queue waits, thread settings,
--   RNN layers, op windows, input waits or GPU kernels
-- seen_seconds: The time that it covers
-- reason: Why it is missing; null if it is there

WITH sampled AS (SELECT DISTINCT run, host, pid FROM line_samples),
spanned AS (SELECT run, host, pid FROM _extents WHERE NOT calls),
mains AS (
    SELECT *,
           pid IS NOT NULL AND run NOT IN (SELECT run FROM runs WHERE made_by = 'attach') AS has_agent,
           run IN (SELECT run FROM loop_time WHERE steps IS NOT NULL) AS has_steps,
           run IN (SELECT DISTINCT run FROM _loads) AS has_threads, run IN (SELECT run FROM sampled) AS has_lines,
           run IN (
               SELECT run FROM _loops ANTI JOIN (FROM phases WHERE phase = 'tracing') USING (track, loop_id)
               WHERE graphs >= 5 AND usual_ns IS NULL
           ) AS has_untimed_tracing
    FROM tracks
    WHERE is_main
),
failures AS (SELECT run, map(list(signal), list(signal || ' could not be recorded')) AS failed
             FROM (SELECT DISTINCT run, signal FROM notices) GROUP BY run),
of_runs AS (
    SELECT run, host, pid, track, seconds AS seen_seconds,
           if(has_agent, failed['steps'], 'only tfprobe trace sees inside a program') AS no_agent,
           if(has_steps, failed['steps'], 'no TensorFlow step ran twice') AS no_steps,
           CASE
               WHEN pid IS NULL THEN 'an imported trace has no thread samples'
               WHEN NOT has_threads THEN 'no thread was seen to run'
           END AS no_threads,
           unnest([
               {'signal': 'agent', 'reason': no_agent},
               {'signal': 'spans', 'reason': coalesce(no_agent, CASE
                   WHEN run NOT IN (SELECT run FROM spanned) THEN 'this run timed no phases'
                   WHEN run NOT IN (SELECT run FROM settings WHERE name = 'tensorflow') THEN 'TensorFlow was not imported'
               END)},
               {'signal': 'steps', 'reason': no_steps},
               {'signal': 'graphs', 'reason': coalesce(no_agent, no_steps, failed['op placements'])},
               {'signal': 'tracing times', 'reason': coalesce(no_agent, no_steps, failed['op placements'],
                   if(has_untimed_tracing, 'every call of a loop built a graph, and that was not timed', NULL))},
               {'signal': 'thread settings', 'reason': coalesce(no_agent, failed['thread settings'])},
               {'signal': 'RNN layers', 'reason': coalesce(failed['RNN layers'], failed['Keras'], failed['steps'])},
               {'signal': 'line samples', 'reason': coalesce(no_agent, if(has_lines, NULL, 'TensorFlow ran too briefly to sample'))},
               {'signal': 'GPU kernels', 'reason': CASE
                   WHEN run IN (SELECT DISTINCT run FROM _device_events) THEN NULL
                   WHEN run IN (SELECT run FROM _gpu_use WHERE has_plugin)
                       THEN 'the GPU is a plugin''s, such as Metal, and the profiler does not show its work'
                   WHEN run NOT IN (SELECT run FROM _gpu_use WHERE uses_gpu) THEN 'no work was seen on a GPU'
                   WHEN run IN (SELECT run FROM windows) THEN 'CUPTI recorded no kernels'
                   ELSE 'no op window was taken'
               END},
               {'signal': 'thread samples', 'reason': no_threads},
               {'signal': 'run-queue waits', 'reason': coalesce(no_threads, failed['run-queue waits'])}
           ], recursive := true)
    FROM mains
    LEFT JOIN failures USING (run)
),
-- A loop that is a small part of the run keeps no rule from passing.
of_loops AS (
    SELECT l.run, l.host, l.pid, track, loop_id, traced_seconds, l.seconds,
           CASE
               WHEN traced_seconds > 0 THEN NULL
               WHEN graphs >= 5 AND graphs > 0.9 * steps
                   THEN 'nearly every step of a loop built a graph, so fix retracing first'
               ELSE 'no op window shows the loop' || coalesce(' at ' || parse_filename(l.file) || ':' || l.line, '')
           END AS no_window,
           fetches_batches IS NOT true AND track IN (
               SELECT track_of(run, host, pid) FROM spanned UNION SELECT track_of(run, host, pid) FROM sampled
           ) AS sees_waits
    FROM loop_time l
    LEFT JOIN _loops USING (track, loop_id)
    WHERE matters
    QUALIFY l.seconds >= least(greatest(0.2 * max(l.seconds) OVER (PARTITION BY l.run), 1), max(l.seconds) OVER (PARTITION BY l.run))
)
SELECT run, host, pid, track, NULL::BIGINT AS loop_id, signal, if(reason IS NULL, seen_seconds, 0) AS seen_seconds, reason
FROM of_runs
UNION ALL
SELECT run, host, pid, track, loop_id, unnest(['op windows', 'input waits']),
       unnest([traced_seconds, if(sees_waits, seconds, traced_seconds)]), unnest([no_window, if(sees_waits, NULL, no_window)])
FROM of_loops
UNION ALL
SELECT run, host, pid, track, NULL, unnest(['op windows', 'input waits']), 0, 'no TensorFlow step ran twice'
FROM mains
WHERE run NOT IN (SELECT run FROM of_loops)
