-- about: The program's own Python or NumPy, where it takes much of the run: before, between or after the steps.
-- reasoning: Wall-clock samples give each line its part of the phases `preparation`, `python` and `idle`. The lines of one
--   function, or of one loop, count together. Work that runs once must take longer than work that repeats. A line that
--   sleeps while the program's other threads or processes work does not count, and any other wait is only a note unless it
--   holds up training.
-- needs: agent
-- title: {@what} takes {run_share:.0%} of the time{@when}
-- what: This line
-- why: It is the program's own Python or NumPy, and TensorFlow waits for it. {@hottest} {@calls} {@path}
-- fix: {@advice} {@tuner}
-- advice: Work on whole NumPy arrays in place of a Python loop, touch only the part of the data that is needed, and move
--   what does not change out of the loop. {@more}
-- query: SELECT line, function, phase, callee, seconds FROM own_lines ORDER BY seconds DESC
-- chart: lines
-- waiting: Remove the wait if nothing needs it, or do this in a thread, so that it overlaps with the steps.
--
-- [between]
-- when: , between the steps
--
-- [before]
-- when: , before the first step
-- more: If it gives the same in every run, do it once, and load the result from a file.
--
-- [once]
-- advice: It runs once. Use a quicker way to make this data. If it is the same in every run, store it in a binary file,
--   as with np.save, and load that.
--
-- [waits]
-- title: This line waits for {run_share:.0%} of the time after imports
-- why: No thread runs meanwhile, as in a sleep or a wait for a disk, a network or a lock. {@calls} {@path}
-- fix: {@waiting}
--
-- [setup]
-- title: This line builds or loads Keras objects again and again
-- why: That takes {run_share:.0%} of the time after imports. {@calls} {@path}
-- fix: Build or load the model once, before the loop, and reuse it. If the loop trains it, restore its weights and its
--   optimizer's state for each round.
--
-- [converting]
-- edits: stack-first
-- title: Making tensors of Python's data takes {run_share:.0%} of the time after imports
-- why: No op runs meanwhile. {@path}
-- fix: Give it one NumPy array of the tensor's dtype, as from np.stack(): TensorFlow converts a list, even one of arrays,
--   number by number. Convert what does not change once, before the loop.
--
-- [growing]
-- edits: collect-first
-- title: {_joining}() copies all that has been collected so far, each time that it adds more
-- why: That takes {run_share:.0%} of the time after imports, and ever longer. {@path}
-- fix: {@@collect}
--
-- [collecting]
-- title: Collecting garbage takes {run_share:.0%} of the time after imports
-- why: Each full collection walks all of TensorFlow's Python objects.
-- fix: Call gc.collect() less often, or call gc.freeze() after the imports, so that it skips their objects.
--
-- [reading]
-- title: Reading a dataset here takes {run_share:.0%} of the time after imports
-- why: No step runs meanwhile.
-- fix: Read only what is needed: its size from cardinality(), which is negative where that is not known, and its labels
--   before the costly map. Or give that map num_parallel_calls. {@@parallel_draws} A cache helps only if it is read
--   again. {@@cache}
--
-- [function]
-- what: {function}()
-- hottest: This line takes {line_seconds:.3g} s of it.
--
-- [loop]
-- what: The loop at line {loop_line}
-- hottest: This line takes {line_seconds:.3g} s of it.
--
-- [spread]
-- what: The program's own code
-- hottest: No one place takes most of it, and this line takes {line_seconds:.3g} s.
--
-- [calls]
-- calls: The line is mostly in {callee}().
--
-- [path]
-- path: It is reached from {_path}.
--
-- [takes batches]
-- waiting: {@tuner}
-- tuner: This line reads a dataset. {@@tuner}

-- The least part of the time after imports. Code that is spread out, or runs once, needs twice this.
SET VARIABLE min_share = 0.2;
-- Less is not worth a person's time.
SET VARIABLE min_seconds = 2;
-- Every program prepares some data, so before the first step it takes this long.
SET VARIABLE min_preparation_seconds = 3;

WITH lines AS (
    SELECT *, CASE
               WHEN callee = 'gc.collect' THEN 'collecting'
               WHEN regexp_matches(callee, '^(convert_to_tensor|constant$)|\.from_tensor') THEN 'converting'
               WHEN (file, line) IN (SELECT (file, line) FROM growing_lines) THEN 'growing'
               WHEN activity = 'setup' THEN 'setup'
               WHEN phase = 'idle' THEN 'waits'
               WHEN NOT is_repeated AND NOT coalesce(regexp_matches(callee, '(?i)apply|map$'), false) THEN 'once'
               WHEN is_between_steps THEN 'between'
               ELSE if(phase = 'preparation', 'before', 'after')
           END AS kind,
           if(coalesce(function, '<module>') LIKE '%<%' AND loop_line IS NOT NULL, loop_line::VARCHAR,
              coalesce(nullif(function, '<module>'), line::VARCHAR)) AS part
    FROM own_lines
    WHERE phase IN ('preparation', 'python', 'idle') AND (activity IN ('python', 'input', 'setup') OR kind = 'converting')
      AND (NOT waits_for_workers OR kind IN ('setup', 'converting'))
      AND (kind != 'setup' OR is_repeated AND regexp_matches(callee, '__init__|load|clone|compile|build')
           AND track NOT IN (SELECT track FROM retraces WHERE late_traces > 1))
    UNION ALL BY NAME
    -- Quicker elements are for small-batches.
    SELECT *, 'reading' AS kind, line::VARCHAR AS part FROM dataset_reads WHERE seconds > elements / 1e3
),
parts AS (
    SELECT track, kind, sum(seconds) AS cost_seconds, cost_seconds / any_value(working_seconds) AS run_share,
           any_value(job_seconds) AS job_seconds, max(seconds) AS line_seconds, grouping(part) = 1 AS is_spread,
           unnest(arg_max(struct_pack(file, line, function, loop_line, callee, call_path, loop_id), seconds))
    FROM lines
    JOIN (SELECT track, working_seconds, job_seconds FROM tracks) USING (track)
    GROUP BY GROUPING SETS ((track, kind, file, part), (track, kind))
),
found AS (
    SELECT *, cost_seconds * if(kind IN ('once', 'before', 'after', 'reading'), 1, coalesce(job_scale, 1)) AS projected_seconds
    FROM parts
    LEFT JOIN (SELECT track, loop_id, role, seconds AS loop_seconds, job_scale FROM loop_time) USING (track, loop_id)
    WHERE greatest(run_share, projected_seconds / job_seconds) >= getvariable('min_share') * if(is_spread OR kind IN ('once', 'reading'), 2, 1)
      AND projected_seconds >= if(kind IN ('once', 'before', 'reading'), getvariable('min_preparation_seconds'), getvariable('min_seconds'))
    -- The sum of all places counts only where no one place does.
    QUALIFY is_spread = bool_and(is_spread) OVER (PARTITION BY track, kind)
)
SELECT 'much of the run was not sampled' AS skipped
FROM phases JOIN (SELECT track, working_seconds FROM tracks WHERE is_main) USING (track)
HAVING sum(seconds) FILTER (phase = 'unseen') > getvariable('min_share') * max(working_seconds)
UNION ALL BY NAME
(
    SELECT DISTINCT ON (subject, file, line) kind, concat_ws(':', kind, nullif(function, '<module>')) AS subject, function,
           file, line, loop_line, callee, call_path, line_seconds, cost_seconds, projected_seconds, run_share, _joining,
           if(kind IN ('between', 'converting', 'growing'), least(cost_seconds / loop_seconds, 1), NULL) AS step_share,
           if(kind = 'collecting' OR kind = 'waits' AND role IS DISTINCT FROM 'training', 'note', 'warning') AS severity,
           ['scaling-loss'] || if(kind = 'converting', ['eager-overhead'], []) AS caused_by,
           array_to_string(call_path, ', then ') AS _path,
           [CASE WHEN is_spread THEN 'spread' WHEN line_seconds > 0.85 * cost_seconds THEN NULL
                 WHEN function NOT LIKE '%<%' THEN 'function' WHEN loop_line IS NOT NULL THEN 'loop' END,
            if(callee IS NULL, NULL, 'calls'), if(call_path IS NULL, NULL, 'path'),
            if((track, line) IN (SELECT (track_of(run, host, pid), reader_line) FROM dataset_stages WHERE reader_kind IS NULL)
               AND line = loop_line, 'takes batches', NULL)] AS _topics
    FROM found
    LEFT JOIN (SELECT DISTINCT ON (file, line) file, line, call AS _joining FROM growing_lines) USING (file, line)
    ORDER BY cost_seconds DESC
)
