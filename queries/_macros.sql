-- about: Functions that the views and rules share. `tfprobe schema` lists each with its comment, unless its name starts with _.

-- Bytes as MB.
CREATE MACRO to_mb(bytes) AS bytes / 1e6;

-- An aggregate: the length of the union of intervals. With starts and ends sorted apart,
-- each pair adds only what lies past the end before it.
CREATE MACRO _covered_ns(start_ns, end_ns) AS list_sum(list_transform(
    list_zip(list_sort(list(start_ns)), list_sort(list(end_ns)), list_prepend(NULL, list_sort(list(end_ns))), true),
    lambda span: span[2] - greatest(span[1], span[3])
));

-- The edges of the source's intervals, which have key, id, start_ns and end_ns. `change` is 1 at a start and -1 at an
-- end, and `depth` counts those of the key that are open after it.
CREATE MACRO _interval_depths(source) AS TABLE
SELECT *, (sum(change) OVER (
    PARTITION BY key ORDER BY at_ns, change, if(change = 1, -end_ns, -start_ns), change * id::BIGINT
    ROWS UNBOUNDED PRECEDING
))::BIGINT AS depth
FROM (
    SELECT *, unnest([start_ns, greatest(end_ns, start_ns + 1)]) AS at_ns, unnest([1, -1]) AS change
    FROM query_table(source)
);

-- The track of a raw table's row, by which to join it with the views.
CREATE MACRO track_of(run, host, pid) AS hash(run::VARCHAR, host::VARCHAR, pid::BIGINT);

-- Why a signal of coverage is missing, or null. For a rule that needs it in only some cases, and so cannot name it under `needs`.
CREATE MACRO lack_of(wanted) AS (SELECT min(reason) FROM coverage WHERE signal = wanted);

-- The topics of advice_topics: what the run shows that decides which advice is safe, for a rule's `_topics`.
CREATE MACRO circumstances() AS (SELECT coalesce(arg_max(topics, len(topics)), []) FROM advice_topics);

-- The steps_per_execution to advise, which adds no steps.
CREATE MACRO fitting_steps_per_execution() AS (SELECT coalesce(arg_max(steps_per_execution, len(topics)), 32) FROM advice_topics);

-- Whether a cost reaches the rule's own min_seconds and min_share, in the run or in the job as it was planned. The last two
-- arguments are the columns of tracks.
CREATE MACRO is_costly(cost_seconds, projected_seconds, working_seconds, job_seconds) AS
    cost_seconds >= greatest(getvariable('min_seconds'), getvariable('min_share') * working_seconds)
    OR projected_seconds >= greatest(getvariable('min_seconds'), getvariable('min_share') * coalesce(job_seconds, working_seconds));

-- That of a prediction about a GPU: a warning under --target gpu, and else a note.
CREATE MACRO predicted_severity() AS if(getvariable('target') = 'gpu', 'warning', 'note');

-- A number to three figures, for a sentence.
CREATE MACRO figure(number) AS
    if(number >= 100, format('{:,}', round(number)::BIGINT), format('{:.3g}', number::DOUBLE));

-- Minutes as a rounded time with its unit, for a sentence.
CREATE MACRO duration(minutes) AS CASE
    WHEN minutes < 2 THEN round(minutes * 60)::BIGINT || ' seconds'
    WHEN minutes < 120 THEN round(minutes)::BIGINT || ' minutes'
    WHEN minutes < 48 * 60 THEN round(minutes / 60)::BIGINT || ' hours'
    ELSE round(minutes / 60 / 24)::BIGINT || ' days'
END;

-- What an export calls a process. An imported window has no process, and stands for one.
CREATE MACRO _track_group(host, rank, pid, window_id) AS
    concat_ws(' ', 'rank ' || rank, coalesce(host || ' process ' || pid, window_id, host));

-- Whether a row of memory_trends can be judged, by the rule's min_steps, min_window_steps, min_seconds and min_seconds_without_steps.
CREATE MACRO is_long_enough(window_id, steps, has_own_steps, seconds) AS CASE
    WHEN window_id IS NOT NULL THEN steps >= getvariable('min_window_steps')
    WHEN steps >= getvariable('min_steps') THEN seconds >= getvariable('min_seconds')
    ELSE NOT has_own_steps AND seconds >= getvariable('min_seconds_without_steps')
END;
