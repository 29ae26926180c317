-- about: Time that a job loses to a straggler or to communication, and workers that died or are missing.
-- reasoning: Workers meet in collective ops, so the straggler is the one that waits least there, and no clocks are
--   compared. Its lag is how much longer a typical worker waits in the same steps. It is named only if that is both
--   large and steady; workers that take turns at being last are uneven, and none is blamed. Its cause is the part of
--   its step that most exceeds that worker's.
-- scope: job
-- title: {_worker} holds the job back by {lag_ms:.3g} ms a step
-- query: FROM workers
-- chart: workers
--
-- [python]
-- why: It spends {cause_ms:.3g} ms a step longer than the others outside TensorFlow, and they wait for it. {_figures}
-- fix: Find why this code is slower there, and move it out of the loop or into a prefetching tf.data pipeline.
--
-- [input]
-- why: It waits {cause_ms:.3g} ms a step longer than the others for its input, and they wait for it. {_figures}
-- fix: Check that worker's storage and its share of the data, and prefetch.
--
-- [compute]
-- why: Its ops take {cause_ms:.3g} ms a step longer than the others', and they wait for it.{_detail} {_figures}
-- fix: Give every worker the same amount of work, the same settings, and cores and devices of its own.
--
-- [uneven]
-- title: Workers wait {waiting_ms:.3g} ms a step for whichever is last
-- why: No one worker is always last. {_figures}
-- fix: Make the batches of a step alike in cost, as by bucketing by length, and keep other programs off the machines.
--
-- [communication]
-- title: Communication takes {communication_ms:.3g} ms a step
-- why: Even the last worker to arrive spends that long in collective ops with nothing else to run. {_figures}
-- fix: Raise the batch size of each worker, or accumulate gradients over several batches. On GPUs, use NCCL.
--
-- [dead]
-- title: Not every worker finished: {endings}
-- why: Once one worker has gone, the others fail or hang in their next collective op.
-- fix: Read the logs of these workers, starting with any that was killed.
-- query: FROM runs
-- chart:
--
-- [missing]
-- title: {seen_workers} of {workers} workers were recorded. Missing: rank {missing_ranks}
-- why: They never started, were not traced, or their runs are damaged or elsewhere. One of them could be a straggler.
-- fix: Start every worker under tfprobe trace, and give analyze or join all of their runs.
-- query: FROM runs
-- chart:

-- Fewer shared steps than this cannot tell a straggler from chance.
SET VARIABLE min_steps = 5;
-- A lag must be this part of the step. Healthy workers on one machine differ by less.
SET VARIABLE min_lag_share = 0.2;
-- The profiler itself can make a worker this late.
SET VARIABLE min_lag_ms = 2;
-- And it must be this many standard errors.
SET VARIABLE min_standard_errors = 3;
-- Communication, or waiting with no straggler, is a note from this part of the step.
SET VARIABLE note_share = 0.4;
-- Communication is a warning if it also takes this long, which latency alone does not explain.
SET VARIABLE slow_communication_ms = 50;

WITH judged AS (
    SELECT *, format('Load balance is {:.2f}, and communication efficiency {:.2f}.', load_balance,
                     communication_efficiency) AS _figures
    FROM workers
    WHERE steps >= getvariable('min_steps')
),
-- High in the order, since all the replicas of a slow host wait little.
typical AS (
    FROM judged
    QUALIFY row_number() OVER (PARTITION BY job ORDER BY waiting_ms) = ceil(0.75 * count(*) OVER (PARTITION BY job))
),
lags AS (
    SELECT own.job, own.rank, own.pid, own.device, avg(theirs.waiting_ms - own.waiting_ms) AS lag_ms,
           stddev_samp(theirs.waiting_ms - own.waiting_ms) / sqrt(count(*)) AS error_ms
    FROM worker_steps own
    JOIN worker_steps theirs USING (job, take, step)
    SEMI JOIN typical t
        ON (t.job, t.rank, t.pid, t.device) IS NOT DISTINCT FROM (theirs.job, theirs.rank, theirs.pid, theirs.device)
    GROUP BY ALL
    HAVING count(*) >= getvariable('min_steps')
),
stragglers AS (
    SELECT w.*, lag_ms, t.host AS typical_host, t.pid AS typical_pid,
           unnest(list_max([
               {'cause_ms': w.python_ms - t.python_ms, 'cause': 'python'},
               {'cause_ms': w.input_ms - t.input_ms, 'cause': 'input'},
               {'cause_ms': w.compute_ms - w.python_ms - t.compute_ms + t.python_ms, 'cause': 'compute'}
           ])),
           count(*) OVER (PARTITION BY w.job, w.rank, w.pid) AS slow_replicas
    FROM judged w
    JOIN lags l ON (l.job, l.rank, l.pid, l.device) IS NOT DISTINCT FROM (w.job, w.rank, w.pid, w.device)
    JOIN typical t ON t.job = w.job
    WHERE lag_ms >= greatest(getvariable('min_lag_share') * w.step_ms, getvariable('min_lag_ms'),
                             getvariable('min_standard_errors') * error_ms)
    QUALIFY row_number() OVER (PARTITION BY w.job, w.rank, w.pid ORDER BY lag_ms DESC) = 1
),
line_shares AS (
    SELECT host, pid, if(activity = 'input' OR NOT is_stepping, 'input', 'python') AS cause, is_stepping, file, line,
           sum(time_share) AS time_share
    FROM activities
    WHERE file IS NOT NULL AND activity IN ('python', 'eager', 'input', 'keras')
    GROUP BY ALL
),
-- The line where the straggler most outstays the typical worker. A producer's line says more than the one that waits.
sites AS (
    SELECT DISTINCT ON (s.host, s.pid) s.host, s.pid, own.file, own.line
    FROM stragglers s
    JOIN line_shares own USING (host, pid, cause)
    LEFT JOIN line_shares t
        ON (t.host, t.pid, t.cause, t.file, t.line) = (typical_host, typical_pid, s.cause, own.file, own.line)
    WHERE own.time_share - coalesce(t.time_share, 0) >= 0.3 * lag_ms / step_ms
    ORDER BY s.host, s.pid, own.is_stepping, own.time_share - coalesce(t.time_share, 0) DESC
),
circumstances AS (
    SELECT host, pid, name, value FROM _settings
    WHERE kind = 'threads' OR (kind = 'variable' AND name LIKE '%THREADS') OR (kind, name) = ('device', 'GPU')
    UNION ALL
    SELECT p.host, p.pid, 'usable cores', figure(usable_cores)
    FROM processes p JOIN runs r ON r.host = p.host AND is_within(p.rank, r.rank)
),
differences AS (
    SELECT host, pid, string_agg(name || ' is ' || coalesce(own, 'unset') || ' there and ' || coalesce(theirs, 'unset')
                                 || ' elsewhere', '; ' ORDER BY name) AS differs
    FROM (
        SELECT s.host, s.pid, name, any_value(value) FILTER ((c.host, c.pid) = (s.host, s.pid)) AS own,
               any_value(value) FILTER ((c.host, c.pid) = (typical_host, typical_pid)) AS theirs
        FROM stragglers s, circumstances c
        GROUP BY ALL
    )
    WHERE own IS DISTINCT FROM theirs
    GROUP BY ALL
),
seen_ranks AS (SELECT DISTINCT rank FROM processes WHERE rank IS NOT NULL UNION SELECT rank FROM runs WHERE rank >= 0),
missing AS (
    SELECT workers, (SELECT count(*) FROM seen_ranks) AS seen_workers, list(rank ORDER BY rank)[:20] AS missing_ranks
    FROM (SELECT max(job_size) AS workers FROM runs), range(least(coalesce(workers, 0), 100_000)) ranks(rank)
    WHERE rank NOT IN (FROM seen_ranks)
    GROUP BY ALL
),
outcomes AS (
    SELECT rank, CASE
        WHEN ending = 'lost' THEN 'was killed along with its tfprobe'
        WHEN ending != 'exited' OR exit_status = 0 THEN NULL
        WHEN exit_status > 128 THEN 'was killed by signal ' || (exit_status - 128)
        ELSE 'failed with status ' || exit_status
    END AS outcome
    FROM runs
    WHERE rank IS NOT NULL
    UNION ALL
    -- Nobody sees the status of a worker that the program started. But those that outlive it try one more step.
    SELECT rank, if(steps < max(steps) OVER (), 'was last seen at step ' || steps, NULL)
    FROM _pace
    JOIN (SELECT DISTINCT host, pid, rank FROM _worker_windows) USING (host, pid)
    WHERE EXISTS (FROM runs WHERE rank IS NULL AND ending = 'exited' AND exit_status <= 128)
      AND (SELECT count(DISTINCT job) FROM _worker_windows) = 1
),
untraced AS (FROM seen_ranks WHERE rank NOT IN (SELECT rank FROM judged)),
jobs AS (
    SELECT any_value(load_balance) AS load_balance, any_value(communication_efficiency) AS communication_efficiency,
           any_value(_figures) AS _figures, avg(COLUMNS('^(step|compute|input|communication|waiting)_ms$'))
    FROM judged
    WHERE job NOT IN (SELECT job FROM stragglers)
    GROUP BY job
),
findings AS (
    (
        SELECT cause AS kind, 'rank-' || rank AS subject, rank, s.host, if(slow_replicas = 1, device, NULL) AS device,
               concat_ws(' ', 'Rank ' || rank, if(slow_replicas = 1, '(' || device || ')', NULL), 'on ' || s.host)
                   AS _worker,
               lag_ms, cause, cause_ms, differs,
               coalesce(' ' || upper(differs[1]) || differs[2:] || '.', '') AS _detail,
               steps, step_ms, compute_ms, input_ms, communication_ms, waiting_ms, load_balance,
               communication_efficiency, _figures, file, line, least(lag_ms / step_ms, 1) AS step_share
        FROM stragglers s
        LEFT JOIN sites USING (host, pid)
        LEFT JOIN differences USING (host, pid)
        QUALIFY row_number() OVER (PARTITION BY rank ORDER BY lag_ms DESC) = 1
        ORDER BY lag_ms DESC
        LIMIT 5
    )
    UNION ALL BY NAME
    (
        SELECT *, kind AS subject,
               if(kind = 'communication' AND communication_ms >= getvariable('slow_communication_ms'),
                  'warning', 'note') AS severity
        FROM (
            SELECT *, unnest(['communication', 'uneven']) AS kind,
                   unnest([communication_ms / step_ms, waiting_ms / step_ms]) AS step_share
            FROM jobs
        )
        -- The wait for a worker that is missing would pass for communication.
        WHERE step_share >= getvariable('note_share') AND NOT EXISTS (FROM missing) AND NOT EXISTS (FROM untraced)
        QUALIFY row_number() OVER (PARTITION BY kind ORDER BY step_share DESC) = 1
    )
    UNION ALL BY NAME
    SELECT *, 'missing' AS kind, 'missing' AS subject, 'note' AS severity FROM missing WHERE seen_workers > 1
    UNION ALL BY NAME
    SELECT 'dead' AS kind, 'dead' AS subject, list(rank ORDER BY rank) AS dead_ranks,
           list('rank ' || rank || ' ' || outcome ORDER BY outcome DESC, rank)[:5] AS endings
    FROM outcomes
    -- Workers that all end alike were stopped together, or share a bug.
    WHERE outcome IS NOT NULL AND (SELECT count(DISTINCT coalesce(outcome, '')) FROM outcomes) > 1
    HAVING count(*) > 0
)
FROM findings
UNION ALL BY NAME
SELECT CASE
    WHEN EXISTS (FROM judged) THEN 'rank ' || (SELECT min(rank) FROM untraced) || ' shares no traced step with the rest'
    WHEN EXISTS (FROM workers) THEN 'the workers share too few traced steps'
    WHEN EXISTS (FROM missing WHERE seen_workers = 1) THEN (
        SELECT 'give tfprobe analyze the whole job, with rank ' || array_to_string(missing_ranks, ', ') FROM missing
    )
    WHEN EXISTS (FROM _collectives) THEN 'no whole step was traced on two workers'
    WHEN EXISTS (FROM seen_ranks) THEN 'no collective op was traced'
    ELSE 'only one worker was seen'
END AS skipped
WHERE NOT EXISTS (FROM judged) OR EXISTS (FROM untraced)
