-- about: Memory that goes on growing, in a process, in a pool of workers or on a device.
-- why: Its lowest level rose by {_growth} MB in {growth_seconds:,.0f} s ({source}){_trend}. {_outlook}
-- query: FROM memory WHERE NOT is_disturbed
--
-- [process]
-- title: Memory grows by {_rate}
-- fix: Find what each step keeps: tensors or arrays added to a list, or a new model, tf.function or graph op. Keep
--   plain numbers, build such things once, and call keras.backend.clear_session() between models.
--
-- [workers]
-- title: Memory grows by {_rate} in {_workers}
-- fix: Keep no model or data per task in a worker: reuse one model and load weights into it. Or restart the workers
--   from time to time, as Pool(maxtasksperchild=...) does.
--
-- [pile]
-- title: Processes pile up, and memory grows by {_rate}
-- fix: Close and join each pool or process when its work is done, or make one pool and reuse it.
-- query: FROM processes
--
-- [device]
-- title: Memory on {device} grows by {_rate}
-- fix: Keep no tensor from one step to the next: store float(value) or value.numpy(). Build models and variables once.

-- Shorter runs are all warm-up. Without steps to mark where work starts, it takes longer to be sure.
SET VARIABLE min_seconds = 3;
SET VARIABLE min_seconds_without_steps = 8;
SET VARIABLE min_steps = 8;
-- An imported window is brief, but its allocator's count is exact.
SET VARIABLE min_window_steps = 16;
-- The least rise per eighth of the run. Counts of live bytes are exact; RSS creeps as the heap fragments.
SET VARIABLE min_exact_rise_mb = 0.25;
SET VARIABLE min_resident_rise_mb = 3;
-- The last quarter's growth over that of the one before. A logarithm gives 0.66; a cache that fills gives less.
SET VARIABLE min_persistence = 0.45;
-- A leak once an epoch is a staircase, which needs clear stairs to be told from chance.
SET VARIABLE min_stair_mb = 8;
SET VARIABLE min_stairs = 4;
-- The part of resident growth that must also show as new allocations or address space.
SET VARIABLE min_new_share = 0.25;
SET VARIABLE error_within_minutes = 60;
SET VARIABLE warning_within_minutes = 24 * 60;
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
growing AS (
    SELECT *, eighths * eighth_seconds AS growth_seconds,
           growth_mb / nullif(list_sum(steps_latest_first[1:eighths]), 0) AS mb_per_step,
           CASE
               WHEN device != 'CPU' THEN 'device'
               WHEN source = 'total' THEN 'pile'
               WHEN pid = coalesce((SELECT arg_min(pid, time_ns) FROM settings s WHERE s.host = shapes.host),
                                   (SELECT arg_min(pid, start_ns) FROM processes p WHERE p.host = shapes.host)) THEN 'process'
               ELSE 'workers'
           END AS kind
    FROM shapes
    -- A sawtooth caught on its way up is still below an earlier tooth.
    WHERE (is_slope OR is_staircase) AND ends_highest AND CASE source
        WHEN 'total' THEN new_processes >= 3
        WHEN 'reserved' THEN false
        -- A buffer allocated up front becomes resident as it fills, but nothing new is handed out.
        WHEN 'private' THEN coalesce((
            SELECT max(list_sum(other.latest_first[1:shapes.eighths])) FROM shapes other
            WHERE other.host = shapes.host AND other.pid = shapes.pid AND other.device = 'CPU' AND other.source != 'private'
        ) >= getvariable('min_new_share') * growth_mb, true)
        ELSE true
    END
    -- RSS is what the kernel kills for. The heap is last, since TensorFlow's pool grows in it by doubling.
    QUALIFY row_number() OVER (
        PARTITION BY host, pid, window_id, device ORDER BY list_position(['private', 'allocator', 'heap'], source)
    ) = 1
),
per_host AS (
    SELECT host, kind, device, count(DISTINCT pid) AS processes, list(DISTINCT pid) AS pids,
           arg_max(source, growth_mb) AS source, sum(growth_mb) AS growth_mb, max(growth_seconds) AS growth_seconds,
           avg(mb_per_step) AS mb_per_step,
           -- Workers that ran one after another, or windows of one process, do not add up.
           60 * sum(growth_mb / growth_seconds * (tail_to_ns - tail_from_ns)) / covered_ns(tail_from_ns, tail_to_ns)
               AS mb_per_minute,
           bool_and(is_slope AND persistence < 0.85) AS is_slowing, max(last_mb) AS used_mb,
           min(tail_from_ns) AS tail_from_ns, max(tail_to_ns) AS tail_to_ns
    FROM growing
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
            GROUP BY file, line HAVING sum(growth_bytes) > 0 ORDER BY sum(growth_bytes) DESC LIMIT 1) AS site
    FROM per_host leak
)
(
    SELECT kind, if(kind = 'device', device, kind) AS subject, device, mb_per_step, mb_per_minute,
           room_mb, room_mb / mb_per_minute AS minutes_left, growth_mb, growth_seconds, is_slowing, unnest(site),
           CASE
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
                    'The memory limit is not known.') AS _outlook
    FROM with_room
    QUALIFY row_number() OVER (PARTITION BY subject ORDER BY mb_per_minute DESC) = 1
)
UNION ALL BY NAME
SELECT CASE
    WHEN EXISTS (FROM runs) THEN 'the run is too short to tell: it needs several seconds and 8 steps after warm-up'
    WHEN EXISTS (FROM allocations WHERE device != 'CPU') THEN 'the trace is too short to tell: it needs 16 steps'
    ELSE 'the trace has no memory samples'
END AS skipped
WHERE NOT EXISTS (FROM long_enough WHERE has_own_steps OR NOT EXISTS (FROM steps))
