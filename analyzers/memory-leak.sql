-- about: Memory that goes on growing, in a process, in a pool of workers or on a device.
-- reasoning: The run, and each large stretch of loops in it, is cut into eighths. A series' floor must rise in each of
--   the last four, or in clear stairs. Floors ignore a sawtooth, and the late rises rule out a cache that has filled.
--   Once memory grows, the agent sizes what the program's variables hold. A holder with a maxlen or maxsize that will
--   fit is no leak, and one whose source shows a bound is only a note. Only growth that was seen not to slow is
--   an error, and graphs that a function traces ever more seldom are its warm-up.
-- title: Memory grows by {_rate} in {_process}
-- why: What grows: {@what}{@holder}. {@part} Its lowest level rose by {_growth} MB{@together} in {growth_seconds:,.0f} s
--   ({source}){@trend}. {@outlook}
-- what: {what}
-- outlook: At this rate the {room_mb:,.0f} MB left last {_time_left}.
-- fix: {@advice} {@more}
-- advice: No variable of the program was seen to hold it, so it is kept inside a library. If something is built anew in
--   each round, build it once. Otherwise try another version of the library that this line calls.
-- query: SELECT pid, device, source, growth_mb, growth_seconds FROM memory_trends WHERE is_rising ORDER BY growth_mb DESC
-- chart: memory
--
-- [workers]
-- more: Or, if the workers need keep nothing between tasks, restart them from time to time, as Pool(maxtasksperchild=...)
--   does.
--
-- [pile]
-- title: Processes pile up, and memory grows by {_rate}
-- fix: Close and join each pool or process when its work is done, or make one pool and reuse it.
-- query: SELECT pid, seconds, started_at.line AS line FROM tracks ORDER BY start_ns DESC
--
-- [device]
-- title: Memory on {device} grows by {_rate} in {_process}
--
-- [tensors]
-- advice: Keep no tensor from one step to the next: store a number, as in float(tf.reduce_mean(value)), or keep only the
--   last few in a deque(maxlen=N).
--
-- [held]
-- advice: Drop what is no longer needed, or bound the container, which then forgets its oldest: deque(maxlen=N) for a
--   list, functools.lru_cache(maxsize=N) for a cache.
--
-- [growing]
-- advice: This line makes its array anew, a little larger each time. If all of it is needed, it must fit in memory. {@@collect}
--
-- [bounded]
-- advice: It is still growing, but line {_bound_line} bounds it, so it should stop. Check that the bound fits in memory.
--
-- [held models]
-- advice: Keep weights, not models: build one model, and give it each one's weights with set_weights(). After
--   optimizer.build(), copy the values of optimizer.variables and assign them back too, or one's moments carry over to
--   the next.
--
-- [models]
-- edits: clear-session
-- advice: Call {@@keras}backend.clear_session() before building each model. del and gc.collect() do not free its graphs.
--   Set any dtype policy again after it, since Keras 3 resets that.
--
-- [graphs]
-- what: graphs and functions
-- advice: Build each graph once: every trace and every added op stays in memory.
--
-- [gradient tape]
-- what: the tensors on a gradient tape that stays open, or is persistent and is kept
-- advice: Open the tape inside the loop, around one step's forward pass, so that each step's tensors go with its tape. No
--   gradient then flows from one step to another.
--
-- [endless cache]
-- what: a dataset's cache that comes after repeat(), so that it never completes
-- advice: Put .cache() before .repeat(), and before any .shuffle() or random op too, or every epoch is like the first.
--   {@@room}
--
-- [dataset cache]
-- what: most likely the dataset's cache, which was filling in the last op window
-- advice: It stops after one pass over the data. {@@room} If it goes on in later epochs, trace the program without the
--   cache.
--
-- [freed memory]
-- what: freed memory that malloc keeps
-- advice: Start Python with MALLOC_ARENA_MAX=2 in its environment, or preload another allocator such as tcmalloc.
--
-- [oneDNN kernels]
-- what: native heap, most likely the kernels that oneDNN caches for each input shape
-- advice: The cache is bounded. To keep it small, pad the inputs to a few fixed sizes. {@@padding}
--
-- [unknown]
-- what: not known, since the process was seen only from outside
-- advice: Look for a list, a dict or a cache that the loop keeps adding to. tfprobe trace names the variable and the line
--   in a process that runs TensorFlow.
--
-- [arrays]
-- what: NumPy arrays
--
-- [objects]
-- what: Python objects
--
-- [holder]
-- holder: , kept alive by {holder}
-- query: FROM holders
--
-- [part]
-- part: That holds {_share:.0%} of the growth.
--
-- [several]
-- together: , summed over the processes,
--
-- [slowing]
-- trend: . The growth slows but has not levelled off
--
-- [no limit]
-- outlook: The memory limit is not known.

-- Shorter runs are all warm-up.
SET VARIABLE min_seconds = 3;
-- Without steps to mark where work starts, it takes longer to be sure.
SET VARIABLE min_seconds_without_steps = 8;
-- Fewer steps are all warm-up too.
SET VARIABLE min_steps = 8;
-- An imported window is brief, but its allocator's count is exact.
SET VARIABLE min_window_steps = 16;
-- The least rise per eighth of the run in a count of live bytes.
SET VARIABLE min_exact_rise_mb = 0.25;
-- The same in RSS, which creeps as the heap fragments.
SET VARIABLE min_resident_rise_mb = 3;
-- The last quarter's growth over that of the one before. A logarithm gives 0.66; a cache that fills gives less.
SET VARIABLE min_persistence = 0.45;
-- A leak once an epoch is a staircase, which needs clear stairs to be told from chance.
SET VARIABLE min_stair_mb = 8;
-- And it needs this many of them.
SET VARIABLE min_stairs = 4;
-- The part of resident growth that must also show as new allocations or address space.
SET VARIABLE min_new_share = 0.25;
-- Freed memory that malloc keeps must grow by this much, and not slow down.
SET VARIABLE min_freed_mb = 32;
-- Less of it than this is a note: malloc's arenas take a while to settle.
SET VARIABLE min_freed_warning_mb = 128;
-- The least part of the growth that a variable must hold to be named.
SET VARIABLE min_holder_share = 0.2;
-- Smaller growth with no known cause is a note: garbage can pile up this far between Python's full collections.
SET VARIABLE min_unexplained_mb = 30;
-- The most that a second of tfprobe's own reading of graphs adds. New memory with no known cause must be twice that.
SET VARIABLE reading_mb_per_second = 40;
-- A note needs this much growth, unless models or graphs were seen to pile up.
SET VARIABLE min_note_mb = 15;
-- Many different loops each add their graphs once, so over those, growth with no holder must be this large.
SET VARIABLE min_patchwork_mb = 200;
-- With less time left than this, a steady leak is an error.
SET VARIABLE error_within_minutes = 60;
-- With less time left than this, it is a warning.
SET VARIABLE warning_within_minutes = 1440;
-- So is one this fast. Any other is a note.
SET VARIABLE warning_mb_per_minute = 50;
-- Growth that keeps this part of its pace is steady. A heap that many threads use, or a cache of kernels, settles.
SET VARIABLE steady_persistence = 0.85;
-- A holder of less than this part of the growth is said to be only a part of it.
SET VARIABLE whole_share = 0.7;

WITH judged AS (
    FROM memory_trends
    WHERE is_long_enough(window_id, steps, has_own_steps, seconds)
),
shaped AS (
    SELECT *, if(source IN ('heap', 'allocator'), getvariable('min_exact_rise_mb'), getvariable('min_resident_rise_mb')) AS least_mb,
           -- Growth that began halfway must have lasted as long as a run that is judged.
           window_id IS NULL AND seconds / 2 < getvariable('min_seconds') AND list_max(rises_mb[5:]) < least_mb AS has_just_begun,
           list_min(rises_mb[1:4]) >= least_mb AND persistence >= getvariable('min_persistence') AND NOT has_levelled AS is_slope,
           [age FOR age IN range(1, len(rises_mb) + 1)
               IF rises_mb[age] >= greatest(getvariable('min_stair_mb'), 2 * list_max(rises_mb) / 5)] AS stairs,
           -- Level stretches come between the stairs, and the last is no longer than those.
           len(stairs) >= getvariable('min_stairs') AND stairs[-1] - stairs[1] >= len(stairs) AND stairs[1] <= 2
               AND 5 * list_min(rises_mb) > -list_max(rises_mb) AS is_staircase,
           -- A slope must keep its pace both lately, and since its start.
           if(is_staircase, list_avg(list_select(rises_mb, stairs[1:2])) / list_avg(list_select(rises_mb, stairs[3:])),
              least(persistence, list_avg(rises_mb[1:4]) / greatest(list_median(rises_mb[5:]), 1e-9))) AS pace
    FROM judged
),
-- The signs that count, with the surest first.
signs AS (
    SELECT track, trend_id, what, file, line, share, holder, bound_line, tracing_persistence,
           CASE WHEN holder IS NULL OR what = 'graphs' THEN what
                WHEN what = 'models' OR share >= 2 * getvariable('min_holder_share') THEN 'large holder' ELSE 'holder' END AS sign,
           list_position(['processes', 'large holder', 'gradient tape', 'models', 'graphs', 'holder', 'endless cache', 'dataset cache',
                          'tensors', 'freed memory', 'oneDNN kernels', 'native heap', 'objects', 'unknown'], sign) AS place
    FROM growth_signs JOIN shaped USING (track, trend_id)
    WHERE CASE
        WHEN share IS NULL THEN true
        WHEN holder IS NOT NULL THEN share >= getvariable('min_holder_share')
        WHEN what IN ('tensors', 'freed memory') THEN share >= 0.5
        ELSE share >= getvariable('min_new_share') AND (what = 'native heap' OR pace < getvariable('steady_persistence'))
    END
),
causes AS (
    SELECT track, trend_id, arg_min(signs, (place, holder IS NULL, -share)) AS cause, bool_or(holder IS NOT NULL AND share > 0) AS is_held,
           min(tracing_persistence) FILTER (what = 'graphs') AS tracing_persistence
    FROM signs
    GROUP BY ALL
),
-- What holders with a bound will still take, where they have most of the growth.
bounds AS (
    SELECT track, trend_id, sum(bounded_mb) AS bounded_mb, sum(share) FILTER (has_maximum) >= 0.6 AS has_maximum
    FROM growth_signs
    WHERE bounded_mb IS NOT NULL
    GROUP BY ALL
    HAVING sum(share) >= 0.6
),
growing AS (
    SELECT DISTINCT ON (track, window_id, kind, device) *,
           CASE WHEN device != 'CPU' THEN 'device' WHEN source = 'total' THEN 'pile' WHEN is_program THEN 'process' ELSE 'workers' END AS kind,
           if(cause.what = 'graphs', tracing_persistence, NULL) AS tracing_pace,
           device = 'CPU' AND cause.what IN ('objects', 'native heap', 'freed memory', 'oneDNN kernels', 'unknown')
               AND cause.holder IS NULL AND reading_seconds > 0
               AND 2 * getvariable('reading_mb_per_second') * reading_seconds > least(growth_mb, new_mb) AS may_be_ours
    FROM shaped
    JOIN causes USING (track, trend_id)
    LEFT JOIN bounds USING (track, trend_id)
    JOIN (SELECT track, process, is_program FROM tracks) USING (track)
    WHERE (is_slope OR is_staircase) AND has_just_begun IS NOT true AND (source != 'total' OR new_processes >= 3)
      AND (source != 'private' OR coalesce(new_mb >= getvariable('min_new_share') * growth_mb, true))
      AND (NOT is_patchwork OR is_held OR growth_mb >= getvariable('min_patchwork_mb'))
    -- RSS is what the kernel kills for. The heap is last, since TensorFlow's pool grows in it by doubling.
    ORDER BY list_position(['private', 'allocator', 'heap'], source), mb_per_minute DESC
),
leaking AS (
    FROM growing
    WHERE NOT may_be_ours AND coalesce(tracing_pace >= getvariable('min_persistence'), true)
      AND (cause.what != 'freed memory' OR persistence >= getvariable('steady_persistence') AND growth_mb >= getvariable('min_freed_mb'))
),
summed AS (
    SELECT host, kind, device, unnest(arg_max(struct_pack(source, cause, allocated_at, process, room_mb), growth_mb)),
           count(DISTINCT pid) AS processes, sum(growth_mb) AS growth_mb, max(growth_seconds) AS growth_seconds,
           -- Workers that ran one after another, or windows of one process, do not add up.
           greatest(max(mb_per_minute), 60e9 * sum(growth_mb) / (max(to_ns) - min(from_ns))) AS mb_per_minute,
           avg(mb_per_step) AS mb_per_step, bool_and(is_slope AND (least(persistence, tracing_pace) < 0.75 OR pace < 0.5)) AS is_slowing,
           arg_max(least(pace, tracing_pace), growth_mb) >= getvariable('steady_persistence') AS is_steady,
           if(count(bounded_mb) = count(*), sum(bounded_mb), NULL) AS bounded_mb, bool_and(has_maximum IS true) AS has_maximum
    FROM leaking
    GROUP BY host, kind, device
),
-- Each other line that fills a variable is a leak too.
sites AS (
    SELECT DISTINCT ON (host, kind, device, file, line) *
    FROM (
        SELECT host, kind, device, true AS is_first, unnest(cause) FROM summed
        UNION ALL BY NAME
        SELECT host, kind, device, false AS is_first, signs.* FROM leaking JOIN signs USING (track, trend_id)
        WHERE holder IS NOT NULL AND share > 0 AND file IS NOT NULL AND bound_line IS NULL
    )
    ORDER BY is_first DESC, share DESC
),
findings AS (
    SELECT kind, if(kind = 'device', device, kind) AS subject, device, mb_per_step, mb_per_minute, room_mb, growth_mb,
           room_mb / mb_per_minute AS minutes_left, growth_seconds, is_slowing, what, holder,
           unnest(if(file IS NULL, allocated_at, {'file': file, 'line': line})), allocated_at.file || ':' || allocated_at.line AS allocated_at,
           if(what = 'graphs' OR what = 'models' AND holder IS NULL, ['retracing'], NULL) AS caused_by,
           if(bounded_mb >= room_mb, NULL, bound_line) AS _bound_line,
           CASE
               WHEN what IN ('oneDNN kernels', 'dataset cache') OR _bound_line IS NOT NULL THEN 'note'
               WHEN what = 'freed memory' AND growth_mb < getvariable('min_freed_warning_mb') THEN 'note'
               WHEN growth_mb < getvariable('min_unexplained_mb') AND device = 'CPU' AND file IS NULL AND holder IS NULL THEN 'note'
               WHEN minutes_left < getvariable('error_within_minutes') AND is_steady THEN 'error'
               WHEN minutes_left < getvariable('warning_within_minutes') OR mb_per_minute >= getvariable('warning_mb_per_minute')
                   THEN 'warning'
               ELSE 'note'
           END AS severity,
           CASE source WHEN 'heap' THEN 'live heap' WHEN 'allocator' THEN 'TensorFlow''s allocator' ELSE 'resident' END AS source,
           if(processes > 1, processes || ' worker processes, most in ' || process, coalesce(process, 'the trace')) AS _process,
           concat_ws(', ', figure(mb_per_step) || ' MB a step', figure(mb_per_minute) || ' MB a minute') AS _rate,
           figure(growth_mb) AS _growth, duration(minutes_left) AS _time_left, share AS _share,
           [CASE WHEN _bound_line IS NOT NULL THEN 'bounded' WHEN what = 'models' AND holder IS NOT NULL THEN 'held models' ELSE what END,
            if(holder IS NOT NULL AND what IN ('arrays', 'objects') AND _bound_line IS NULL, 'held', NULL), if(holder IS NULL, NULL, 'holder'),
            if(holder IS NOT NULL AND share < getvariable('whole_share'), 'part', NULL), if(processes > 1, 'several', NULL),
            if(is_slowing, 'slowing', NULL), if(room_mb IS NULL, 'no limit', NULL)] || circumstances() AS _topics
    FROM summed JOIN sites USING (host, kind, device)
    WHERE NOT (has_maximum AND coalesce(bounded_mb < room_mb, false))
    ORDER BY is_first DESC, share DESC
)
SELECT * REPLACE (
    if(_is_growing, ['slow-python'], caused_by) AS caused_by,
    if(_is_growing, list_filter(_topics, lambda topic: topic NOT IN ('held', 'tensors')) || ['growing'], _topics) AS _topics
)
FROM (SELECT *, (file, line) IN (SELECT (file, line) FROM growing_lines) AS _is_growing FROM findings)
WHERE severity != 'note' OR growth_mb >= getvariable('min_note_mb') OR what IN ('models', 'graphs')
UNION ALL BY NAME
SELECT DISTINCT 'the run is too short to tell: memory grew only in its last seconds' AS skipped
FROM shaped
WHERE is_slope AND has_just_begun AND growth_mb >= getvariable('min_note_mb')
UNION ALL BY NAME
SELECT DISTINCT 'the run is too short to tell: memory grew only while tfprobe read a large graph' AS skipped
FROM growing
WHERE may_be_ours AND growth_mb >= getvariable('min_note_mb')
UNION ALL BY NAME
SELECT CASE
    WHEN EXISTS (FROM sections WHERE pid IS NOT NULL)
        THEN 'the run is too short to tell: it needs several seconds and 8 steps after warm-up'
    WHEN EXISTS (FROM runs) THEN 'the run is too short to tell: with no steps, it needs 8 seconds after warm-up'
    WHEN EXISTS (FROM allocations WHERE device != 'CPU') THEN 'the trace is too short to tell: it needs 16 steps'
    ELSE 'the trace has no memory samples'
END AS skipped
WHERE NOT EXISTS (FROM judged WHERE has_own_steps OR section < 0 OR NOT EXISTS (FROM sections WHERE pid IS NOT NULL))
