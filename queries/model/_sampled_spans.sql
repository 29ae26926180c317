-- about: The spans, with what samples say of those that have no line of their own: the agent's nearest sample of that
--   kind of span, or else one of py-spy's stacks from that time, and how much of a core the process was using.

-- A long run has many samples to sort, so they go without their text, which is looked up afterwards.
WITH doings AS (
    SELECT hash(*COLUMNS(*)) AS doing_key, struct_pack(*COLUMNS(*)) AS doing
    FROM (SELECT DISTINCT activity, file, line, function, is_in_model, callback, callee, path_id FROM line_samples)
),
samples AS (
    SELECT *, coalesce(time_ns - (time_ns - lag(time_ns) OVER (PARTITION BY series ORDER BY time_ns)) // 2, 0) AS nearest_from_ns
    FROM (
        SELECT hash(track_of(run, host, pid), kind) AS series, time_ns, interval_ms,
               hash(activity, file, line, function, is_in_model, callback, callee, path_id) AS doing_key
        FROM (SELECT *, if(is_stepping, coalesce(span, if(activity = 'graph', 'step', 'python')), 'input') AS kind FROM line_samples)
        -- The line that makes the input says more than the one that waits for it.
        WHERE kind IN ('python', 'callbacks', 'checkpoints') OR kind = 'input' AND (NOT is_stepping OR producer IS NOT NULL)
    )
),
followed AS (
    FROM _stacks
    QUALIFY is_by_wall_clock = bool_or(is_by_wall_clock) OVER (PARTITION BY track)
),
-- The stacks of the thread that does most in TensorFlow, laid end to end for each chunk of time. Those in a span that
-- was timed say nothing of the time outside it.
stacks AS (
    SELECT track, start_ns, end_ns, span, file, line, producer, is_in_framework, is_by_wall_clock,
           (sum(sampled_ms) OVER (chunk ORDER BY span, file, line ROWS UNBOUNDED PRECEDING) - sampled_ms)
               / sum(sampled_ms) OVER chunk AS place
    FROM followed
    SEMI JOIN (
        SELECT DISTINCT ON (track) track, tid AS followed_tid FROM followed GROUP BY track, pid, tid
        ORDER BY sum(sampled_ms) FILTER (span NOT IN ('python', 'import')) DESC NULLS LAST, tid = pid DESC, tid
    ) t ON t.track = followed.track AND tid IS NOT DISTINCT FROM followed_tid
    WHERE sampled_ms > 0 AND (span = 'python' OR track NOT IN (SELECT track FROM _spans WHERE is_timed))
      AND (span != 'step' OR track NOT IN (SELECT track FROM _loops))
    WINDOW chunk AS (PARTITION BY track, start_ns)
),
-- An older run's samples call both importing and saving set-up.
set_ups AS (
    SELECT track, file, line, mode(span) AS span FROM _stacks WHERE span IN ('import', 'checkpoints') GROUP BY ALL
),
loads AS (
    SELECT track, start_ns, end_ns, cpu_ns / (end_ns - start_ns) AS cores, coalesce(wait_ns, 0) / (end_ns - start_ns) AS waiting_cores
    FROM _loads
),
-- A process that did not run has no row in a sample of its host.
watched AS (
    SELECT track, from_ns, to_ns
    FROM tracks JOIN (SELECT run, host, min(start_ns) AS from_ns, max(end_ns) AS to_ns FROM host_samples GROUP BY ALL) USING (run, host)
),
placed AS (
    SELECT s.*, s.start_ns + (s.end_ns - s.start_ns) // 2 AS middle_ns,
           -- Timed stretches end at a sample. The agent takes none in an op window, which can last seconds.
           if(abs(time_ns - s.end_ns) <= 3e9 AND (s.kind = 'python' AND NOT is_timed AND time_ns < s.end_ns
                  OR abs(time_ns - s.end_ns) <= 10e6 * interval_ms),
              doing, NULL) AS sample
    FROM _spans s
    ASOF LEFT JOIN samples n ON series = hash(s.track, s.kind) AND s.end_ns >= nearest_from_ns
    LEFT JOIN doings USING (doing_key)
),
chunked AS (
    SELECT s.*, if(kind = 'python' AND middle_ns < 2 * c.end_ns - c.start_ns, c.start_ns, NULL) AS chunk_ns,
           -- Steps of the golden ratio spread any number of draws evenly over a chunk's stacks.
           row_number() OVER (PARTITION BY s.track, kind ORDER BY s.start_ns) * 0.6180339887::DOUBLE % 1 AS draw
    FROM placed s
    ASOF LEFT JOIN (SELECT DISTINCT track, start_ns, end_ns FROM stacks) c ON c.track = s.track AND middle_ns >= c.start_ns
)
SELECT s.track, s.start_ns, s.end_ns, middle_ns, seconds, entries, loop_id, is_timed,
       coalesce(if(sample IS NULL, k.span, u.span), kind) AS kind,
       coalesce(sample.activity, CASE
           WHEN k.is_in_framework THEN 'eager'
           WHEN k.producer IS NOT NULL THEN 'input'
           WHEN k.span IS NOT NULL OR is_timed AND kind = 'python' THEN 'python'
       END) AS activity,
       sample.function, sample.is_in_model, sample.callback, sample.callee, sample.path_id,
       unnest(CASE
           WHEN sample.file IS NOT NULL AND kind != 'checkpoints' THEN {'file': sample.file, 'line': sample.line}
           WHEN k.span IS NOT NULL THEN {'file': k.file, 'line': k.line}
           ELSE {'file': s.file, 'line': s.line}
       END),
       sample IS NOT NULL OR k.is_by_wall_clock AS saw_waits,
       CASE
           WHEN s.cores IS NOT NULL THEN s.cores + if(middle_ns < l.end_ns, waiting_cores, 0)
           WHEN middle_ns < l.end_ns THEN l.cores + waiting_cores
           WHEN middle_ns BETWEEN from_ns AND to_ns THEN 0
           ELSE mean_cores
       END AS runnable_cores
FROM chunked s
ASOF LEFT JOIN stacks k ON k.track = s.track AND k.start_ns = chunk_ns AND draw >= place
ASOF LEFT JOIN loads l ON l.track = s.track AND middle_ns >= l.start_ns
LEFT JOIN set_ups u
    ON u.track = s.track AND u.file = sample.file AND u.line = if(sample.activity = 'setup' AND NOT is_timed, sample.line, NULL)
LEFT JOIN watched w ON w.track = s.track
