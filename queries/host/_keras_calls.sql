-- about: The user's lines that call fit(), evaluate() or predict(): how often, and the time that goes into setting the
--   calls up. An older run has only samples to count them by.

WITH sites AS (
    -- Validation is part of the fit() on its line.
    SELECT run, host, pid, track, file, line, if(bool_or(kind = 'fit'), 'fit', min(kind)) AS call,
           arg_max(passes, kind = 'fit') AS passes, any_value(section) AS section,
           sum(steps) AS steps, sum(seconds) AS seconds
    FROM loop_time
    WHERE passes IS NOT NULL
    GROUP BY ALL
),
samples AS (SELECT run, host, pid, time_ns, file, line FROM line_samples WHERE is_stepping AND activity = 'setup' AND span IS NULL),
-- In a second with no such sample, only the first call can be the next after one.
starts AS (
    SELECT run, host, pid, min(start_ns) AS start_ns
    FROM (SELECT *, start_ns // 1_000_000_000 AS second FROM calls WHERE NOT built_graph AND pid IN (SELECT DISTINCT pid FROM samples))
    GROUP BY run, host, pid, if(second IN (SELECT time_ns // 1_000_000_000 FROM samples), start_ns, -second)
),
-- A line is set up anew when the next call after a sample of its setup is another one.
setups AS (
    SELECT s.run, s.host, s.pid, file, line, count(DISTINCT c.start_ns) AS seen
    FROM samples s
    ASOF JOIN starts c ON c.run = s.run AND c.host = s.host AND c.pid = s.pid AND s.time_ns <= c.start_ns
    GROUP BY ALL
),
fits AS (SELECT run, host, pid, count(*) AS fits FROM batches WHERE source = 'fit' GROUP BY ALL),
spent AS (
    SELECT track, file, line, sum(seconds) AS setup_seconds
    FROM phases
    WHERE span NOT IN ('step', 'first_call') AND phase IN ('training', 'validation', 'prediction', 'input', 'callbacks')
    GROUP BY ALL
)
SELECT track, file, line, call, steps, setup_seconds, seconds,
       -- One fit() sets up each of its epochs too.
       greatest(passes, if(call = 'fit', least(seen, coalesce(fits, 0)), seen)) AS calls,
       (SELECT sum(seconds) FROM loop_time l WHERE l.track = sites.track AND l.section = sites.section) AS section_seconds,
       working_seconds
FROM sites
JOIN spent USING (track, file, line)
JOIN _working USING (track)
LEFT JOIN setups USING (run, host, pid, file, line)
LEFT JOIN fits USING (run, host, pid)
-- With many steps to a call, the time between them is no setting up.
WHERE steps <= 20 * calls
  -- predict_on_batch() and its like set nothing up.
  AND ((run, host, pid, file, line) IN (SELECT (run, host, pid, file, line) FROM components WHERE kind = 'call')
       OR track NOT IN (SELECT track_of(run, host, pid) FROM _extents e WHERE NOT e.calls))
