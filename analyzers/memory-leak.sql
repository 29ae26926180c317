-- about: Memory that goes on growing, in a process, in a pool of workers or on a device.
-- reasoning: The run is cut into eighths, and a series' floor must rise in each of the last four, or in clear
--   stairs. Floors ignore a sawtooth, and the late rises rule out a cache that has filled. Once memory grows, the
--   agent sizes what the program's variables hold; a holder with a maxlen or maxsize that will fit is no leak.
-- why: {_cause} Its lowest level rose by {_growth} MB in {growth_seconds:,.0f} s ({source}){_trend}. {_outlook}
-- fix: {_advice}
-- query: {_query}
-- chart: memory
--
-- [process]
-- title: Memory grows by {_rate}
--
-- [workers]
-- title: Memory grows by {_rate} in {_workers}
-- fix: {_advice} Or restart the workers from time to time, as Pool(maxtasksperchild=...) does.
--
-- [pile]
-- title: Processes pile up, and memory grows by {_rate}
-- fix: Close and join each pool or process when its work is done, or make one pool and reuse it.
-- query: FROM processes
--
-- [device]
-- title: Memory on {device} grows by {_rate}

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
-- The least part of the growth that a variable must hold to be named.
SET VARIABLE min_holder_share = 0.2;
-- Smaller growth with no known cause is a note: garbage can pile up this far between Python's full collections.
SET VARIABLE min_unexplained_mb = 30;
-- With less time left than this, a leak is an error.
SET VARIABLE error_within_minutes = 60;
-- With less time left than this, it is a warning.
SET VARIABLE warning_within_minutes = 1440;
-- So is one this fast. Any other is a note.
SET VARIABLE warning_mb_per_minute = 50;

WITH rises AS (
    SELECT *, floor_mb - lag(floor_mb) OVER earlier AS rise_mb, lag(steps) OVER earlier AS rise_steps,
           lag(late_floor_mb - floor_mb) OVER earlier AS inner_rise_mb,
           lag(eighth) OVER earlier = eighth - 1 AND NOT has_window AND NOT lag(has_window) OVER earlier AS is_clean,
           sum(steps) OVER series AS all_steps,
           max(floor_mb) FILTER (eighth > 0 AND NOT has_window) OVER series AS highest_mb,
           processes - first(processes) OVER earlier AS new_processes
    FROM _memory_floors
    WINDOW series AS (PARTITION BY host, pid, window_id, device, source), earlier AS (series ORDER BY eighth)
),
series AS (
    SELECT host, pid, window_id, device, source, any_value(eighth_ns) / 1e9 AS eighth_seconds,
           any_value(has_own_steps) AS has_own_steps, any_value(all_steps) AS all_steps,
           any_value(span_to_ns - 5 * eighth_ns) AS tail_from_ns, any_value(span_to_ns) AS tail_to_ns,
           list(rise_mb ORDER BY eighth DESC) FILTER (is_clean) AS latest_first,
           list(rise_steps ORDER BY eighth DESC) FILTER (is_clean) AS steps_latest_first,
           list(inner_rise_mb > 0.2 * rise_mb ORDER BY eighth DESC) FILTER (is_clean) AS is_smooth,
           max(eighth) = 7 AS reaches_end,
           arg_max(floor_mb, eighth) AS last_mb,
           arg_max(late_floor_mb - floor_mb, eighth) AS last_inner_rise_mb,
           arg_max(floor_mb >= highest_mb - 1 OR has_window, eighth) AS ends_highest,
           arg_max(new_processes, eighth) AS new_processes
    FROM rises
    GROUP BY host, pid, window_id, device, source
),
long_enough AS (
    FROM series
    WHERE reaches_end AND len(latest_first) >= 4 AND CASE
        WHEN window_id IS NOT NULL THEN all_steps >= getvariable('min_window_steps')
        WHEN all_steps >= getvariable('min_steps') THEN 8 * eighth_seconds >= getvariable('min_seconds')
        ELSE NOT has_own_steps AND 8 * eighth_seconds >= getvariable('min_seconds_without_steps')
    END
),
shapes AS (
    SELECT *,
           list_sum(latest_first[1:2]) / list_sum(latest_first[3:4]) AS persistence,
           list_min(latest_first[1:4]) >= if(
               source IN ('heap', 'allocator'), getvariable('min_exact_rise_mb'), getvariable('min_resident_rise_mb')
           ) AND persistence >= getvariable('min_persistence')
               -- A cache that filled just before the end rose smoothly, and then not at all.
               AND NOT (list_bool_and(is_smooth[1:4]) AND last_inner_rise_mb < 0.02 * latest_first[1]) AS is_slope,
           list_filter(generate_series(1, len(latest_first)), lambda age:
               latest_first[age] >= greatest(getvariable('min_stair_mb'), 0.4 * list_max(latest_first))) AS stairs,
           -- Level stretches come between the stairs, and the last is no longer than those.
           len(stairs) >= getvariable('min_stairs') AND stairs[-1] - stairs[1] >= len(stairs) AND stairs[1] <= 2
               AND list_min(latest_first) > -0.2 * list_max(latest_first) AS is_staircase,
           if(is_slope, 4, len(latest_first)) AS eighths,
           list_sum(latest_first[1:eighths]) AS growth_mb
    FROM long_enough
),
compared AS (
    SELECT *, (
        SELECT map(list(source), list(list_sum(other.latest_first[1:shapes.eighths]))) FROM shapes other
        WHERE other.host = shapes.host AND other.pid = shapes.pid AND other.device = shapes.device
    ) AS also
    FROM shapes
),
growing AS (
    SELECT *, eighths * eighth_seconds AS growth_seconds,
           growth_mb / nullif(list_sum(steps_latest_first[1:eighths]), 0) AS mb_per_step,
           CASE
               WHEN device != 'CPU' THEN 'device'
               WHEN source = 'total' THEN 'pile'
               WHEN pid = coalesce(
                   (SELECT arg_min(pid, time_ns) FROM settings s WHERE s.host = shapes.host),
                   (SELECT arg_min(pid, start_ns) FROM processes p WHERE p.host = shapes.host)
               ) THEN 'process'
               WHEN [pid] = (SELECT list(pid) FROM _pace p WHERE p.host = shapes.host) THEN 'process'
               ELSE 'workers'
           END AS kind
    FROM compared shapes
    -- A sawtooth caught on its way up is still below an earlier tooth.
    WHERE (is_slope OR is_staircase) AND ends_highest AND CASE source
        WHEN 'total' THEN new_processes >= 3
        -- A buffer allocated up front becomes resident as it fills, but nothing new is handed out.
        WHEN 'private' THEN coalesce(
            greatest(also['reserved'], also['heap'], also['allocator']) >= getvariable('min_new_share') * growth_mb,
            true
        )
        ELSE source IN ('heap', 'allocator')
    END
    -- RSS is what the kernel kills for. The heap is last, since TensorFlow's pool grows in it by doubling.
    QUALIFY row_number() OVER (
        PARTITION BY host, pid, window_id, device ORDER BY list_position(['private', 'allocator', 'heap'], source)
    ) = 1
),
held AS (
    SELECT g.host, g.pid, g.device, h.kind, path, type, h.file, h.line, fill_share, held_mb, new_objects,
           -- A census at exit can come long after the last step.
           greatest(h.growth_seconds - greatest(h.time_ns - tail_to_ns, 0) / 1e9, 0.1) AS stepping_seconds,
           h.growth_mb / stepping_seconds / (g.growth_mb / g.growth_seconds) AS explained_share
    FROM growing g
    JOIN holders h ON h.host = g.host AND h.pid = g.pid AND h.time_ns >= tail_from_ns
    WHERE (h.device = g.device AND explained_share >= getvariable('min_holder_share'))
       OR (h.kind IN ('models', 'graphs') AND new_objects > 0 AND path LIKE '%...%')
),
rebuilt AS (
    SELECT g.host, g.pid, mode({'file': coalesce(t.file, l.file), 'line': coalesce(t.line, l.line)}) AS traced_at,
           (SELECT {'file': file, 'line': line} FROM components c
            WHERE c.pid = g.pid AND c.kind = 'layer' AND time_ns > tail_from_ns
            ORDER BY class IN ('Sequential', 'Functional') DESC, time_ns LIMIT 1) AS built_at
    FROM growing g
    JOIN tracings t ON t.host = g.host AND t.pid = g.pid AND t.start_ns BETWEEN tail_from_ns AND tail_to_ns
    JOIN loops l ON l.host = t.host AND l.pid = t.pid AND l.loop_id = t.loop_id
    WHERE device = 'CPU'
    GROUP BY g.host, g.pid, tail_from_ns
    HAVING count(*) >= 3
),
varying AS (
    SELECT DISTINCT host, pid
    FROM graph_ops
    SEMI JOIN (FROM _settings WHERE name = 'onednn' AND value = 'True') USING (host, pid)
    WHERE regexp_matches(op_type, 'Conv|MatMul') AND shapes::VARCHAR LIKE '%x?%'
),
filling AS (
    SELECT host, pid, any_value({'file': file, 'line': line}) AS cached_at
    FROM dataset_stages
    SEMI JOIN (
        FROM _filling_windows
        SEMI JOIN (SELECT arg_max(window_id, start_ns) AS window_id FROM windows GROUP BY host, pid) USING (window_id)
    ) USING (host, pid)
    WHERE stage = 'Cache'
    GROUP BY ALL
),
explained AS (
    SELECT g.*, path || ' → ' || type AS holder, explained_share,
           CASE
               WHEN g.kind = 'pile' THEN 'processes'
               WHEN explained_share >= 2 * getvariable('min_holder_share') OR (h.kind IS NOT NULL AND traced_at IS NULL)
                   OR h.kind = 'models' THEN h.kind
               WHEN traced_at IS NOT NULL THEN if(built_at IS NULL, 'graphs', 'models')
               WHEN g.device = 'CPU' AND cached_at IS NOT NULL THEN 'dataset cache'
               WHEN g.device != 'CPU' OR also['allocator'] >= 0.5 * growth_mb THEN 'tensors'
               WHEN also['freed'] >= 0.5 * growth_mb THEN 'freed memory'
               WHEN also['heap'] >= getvariable('min_new_share') * growth_mb
                   THEN if(persistence < 0.85 AND varying.pid IS NOT NULL, 'oneDNN kernels', 'native heap')
               WHEN also['heap'] IS NULL THEN 'unknown'
               ELSE 'objects'
           END AS what,
           CASE
               WHEN g.kind = 'pile' THEN (SELECT mode(started_at) FROM _process_sites WHERE start_ns > tail_from_ns)
               WHEN h.file IS NOT NULL AND what = h.kind THEN {'file': h.file, 'line': h.line}
               WHEN what = 'dataset cache' THEN cached_at
               WHEN what IN ('graphs', 'models') THEN coalesce(built_at, traced_at)
           END AS known_site,
           (SELECT if(sum(explained_share) >= 0.6, sum(held_mb / fill_share - held_mb), NULL) FROM held b
            WHERE b.pid = g.pid AND b.device = g.device AND fill_share > 0) AS bounded_mb
    FROM growing g
    LEFT JOIN (SELECT DISTINCT ON (host, pid, device) * FROM held ORDER BY explained_share DESC) h
        USING (host, pid, device)
    LEFT JOIN rebuilt USING (host, pid)
    LEFT JOIN varying USING (host, pid)
    LEFT JOIN filling USING (host, pid)
    -- Free memory piles up for a while in any heap that many threads use, and then settles.
    WHERE what != 'freed memory' OR (persistence >= 0.85 AND growth_mb >= getvariable('min_freed_mb'))
),
per_host AS (
    SELECT host, kind, device, count(DISTINCT pid) AS processes, list(DISTINCT pid) AS pids,
           arg_max(source, growth_mb) AS source, sum(growth_mb) AS growth_mb, max(growth_seconds) AS growth_seconds,
           avg(mb_per_step) AS mb_per_step,
           -- Workers that ran one after another, or windows of one process, do not add up.
           60 * sum(growth_mb / growth_seconds * (tail_to_ns - tail_from_ns)) / covered_ns(tail_from_ns, tail_to_ns)
               AS mb_per_minute,
           bool_and(is_slope AND persistence < 0.75) AS is_slowing, max(last_mb) AS used_mb,
           min(tail_from_ns) AS tail_from_ns, max(tail_to_ns) AS tail_to_ns,
           arg_max(what, growth_mb) AS what, arg_max(holder, growth_mb) AS holder,
           arg_max(known_site, growth_mb) AS known_site,
           -- A census does not size models and graphs.
           arg_max(if(what IN ('models', 'graphs'), NULL, explained_share), growth_mb) AS explained_share,
           if(count(bounded_mb) = count(*), sum(bounded_mb), NULL) AS bounded_mb
    FROM explained
    GROUP BY host, kind, device
),
with_room AS (
    SELECT *,
           if(device = 'CPU',
              (SELECT to_mb(arg_max(available_bytes, end_ns)) FROM host_samples s
               WHERE s.host = leak.host AND end_ns <= tail_to_ns),
              -- TensorFlow's and NVML's numbers for a GPU can differ, so the smallest stands for all.
              coalesce((SELECT to_mb(min(total_bytes)) FROM gpu_samples s WHERE s.host = leak.host),
                       (SELECT to_mb(min(coalesce(int_value, uint_value))) FROM plane_stats s
                        WHERE s.host = leak.host AND name = 'memory_size')) - used_mb
           ) AS room_mb,
           (SELECT {'file': file, 'line': line} FROM heap_lines s
            WHERE device = 'CPU' AND s.host = leak.host AND list_contains(pids, s.pid)
              AND time_ns BETWEEN tail_from_ns AND tail_to_ns
            GROUP BY file, line HAVING sum(growth_bytes) > 0 ORDER BY sum(growth_bytes) DESC LIMIT 1) AS growing_at
    FROM per_host leak
)
(
    SELECT kind, if(kind = 'device', device, kind) AS subject, device, mb_per_step, mb_per_minute,
           room_mb, room_mb / mb_per_minute AS minutes_left, growth_mb, growth_seconds, is_slowing, what, holder,
           unnest(coalesce(known_site, growing_at)), growing_at.file || ':' || growing_at.line AS allocated_at,
           if(what = 'graphs', ['retracing'], NULL) AS caused_by,
           CASE
               WHEN what IN ('oneDNN kernels', 'dataset cache') THEN 'note'
               WHEN growth_mb < getvariable('min_unexplained_mb') AND device = 'CPU' AND known_site IS NULL
                   AND holder IS NULL
                   THEN 'note'
               WHEN minutes_left < getvariable('error_within_minutes') THEN 'error'
               WHEN minutes_left < getvariable('warning_within_minutes')
                   OR mb_per_minute >= getvariable('warning_mb_per_minute') THEN 'warning'
               ELSE 'note'
           END AS severity,
           CASE source WHEN 'heap' THEN 'live heap' WHEN 'allocator' THEN 'TensorFlow''s allocator' ELSE 'resident' END
               AS source,
           if(kind = 'workers', processes || ' worker process' || if(processes = 1, '', 'es'), NULL) AS _workers,
           concat_ws(', ', figure(mb_per_step) || ' MB a step', figure(mb_per_minute) || ' MB a minute') AS _rate,
           figure(growth_mb) AS _growth,
           if(is_slowing, '. The growth slows but has not levelled off', '') AS _trend,
           coalesce('At this rate the ' || figure(room_mb) || ' MB left last ' || duration(minutes_left) || '.',
                    'The memory limit is not known.') AS _outlook,
           'What grows: ' || CASE what
               WHEN 'arrays' THEN 'NumPy arrays'
               WHEN 'graphs' THEN 'graphs and functions'
               WHEN 'objects' THEN 'Python objects'
               WHEN 'unknown' THEN 'not known, since the process was seen only from outside'
               WHEN 'dataset cache' THEN 'most likely the dataset''s cache, which was filling in the last op window'
               WHEN 'freed memory' THEN 'freed memory that malloc keeps'
               WHEN 'oneDNN kernels' THEN 'native heap, most likely the kernels that oneDNN caches for each input shape'
               ELSE what
           END || coalesce(', kept alive by ' || holder, '') || '.'
               || if(explained_share < 0.7, format(' That holds {:.0f}% of the growth.', 100 * explained_share), '')
               AS _cause,
           CASE
               WHEN what = 'tensors' THEN 'Keep no tensor from one step to the next: store a number, as in '
                   || 'float(tf.reduce_mean(value)), or keep only the last few in a deque(maxlen=N).'
               WHEN what = 'models' AND holder IS NOT NULL
                   THEN 'Keep weights, not models: build one model and call set_weights().'
               WHEN what = 'models' THEN 'Call keras.backend.clear_session() before building each model, or reuse one '
                   || 'model. del and gc.collect() do not free its graphs.'
               WHEN what = 'graphs' THEN 'Build each graph once: every trace and every added op stays in memory.'
               WHEN what = 'dataset cache' THEN 'It stops after one pass over the data. If that will not fit, use '
                   || '.cache(filename). If it goes on in later epochs, trace the program without the cache.'
               WHEN what = 'freed memory' THEN 'Set MALLOC_ARENA_MAX=2, or preload another allocator such as tcmalloc.'
               WHEN what = 'oneDNN kernels'
                   THEN 'The cache is bounded. To keep it small, pad the inputs to a few fixed sizes.'
               WHEN what = 'unknown' THEN 'Look for a list, a dict or a cache that the loop keeps adding to. tfprobe '
                   || 'trace names the variable and the line in a process that runs TensorFlow.'
               WHEN holder IS NOT NULL THEN 'Drop what is no longer needed, or bound the container: '
                   || 'deque(maxlen=N) for a list, functools.lru_cache(maxsize=N) for a cache.'
               ELSE 'No variable of the program was seen to hold it. Make what this line makes once, '
                   || 'outside the loop, or try another version of that library.'
           END AS _advice,
           if(holder IS NULL, 'FROM memory WHERE NOT is_disturbed', 'FROM holders') AS _query
    FROM with_room
    WHERE NOT coalesce(bounded_mb < room_mb, false)
    QUALIFY row_number() OVER (PARTITION BY subject ORDER BY mb_per_minute DESC) = 1
)
UNION ALL BY NAME
SELECT CASE
    WHEN EXISTS (FROM steps WHERE pid IS NOT NULL)
        THEN 'the run is too short to tell: it needs several seconds and 8 steps after warm-up'
    WHEN EXISTS (FROM runs) THEN 'the run is too short to tell: with no steps, it needs 8 seconds after warm-up'
    WHEN EXISTS (FROM allocations WHERE device != 'CPU') THEN 'the trace is too short to tell: it needs 16 steps'
    ELSE 'the trace has no memory samples'
END AS skipped
WHERE NOT EXISTS (FROM long_enough WHERE has_own_steps OR NOT EXISTS (FROM steps WHERE pid IS NOT NULL))
