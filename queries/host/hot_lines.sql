-- about: The user's lines by the share of running Python samples spent in or under them. A thread that waits for
--   TensorFlow's pools is not running, so op time is in ops, not here.
-- [columns]
-- file: The user's file
-- line: The line in that file
-- samples: Samples in which it was the innermost line of the user's
-- sample_share: Its part of all the process's sampled time
-- own_share: The part of its samples spent outside TensorFlow, Keras and imports
-- hottest_function: The function in which most of them ended

WITH by_function AS (
    SELECT run, host, rank, pid, file, line, last_function,
           sum(samples) AS samples, sum(sampled_ms) AS ms, sum(sampled_ms * (NOT is_in_framework)::INT) AS own_ms
    FROM _stacks
    WHERE NOT is_by_wall_clock
    GROUP BY ALL
)
SELECT run, host, rank, pid, file, line, sum(samples)::BIGINT AS samples,
       sum(ms) / sum(sum(ms)) OVER (PARTITION BY run, host, pid) AS sample_share,
       sum(own_ms) / sum(ms) AS own_share,
       arg_max(last_function, (ms, last_function)) AS hottest_function
FROM by_function
GROUP BY run, host, rank, pid, file, line
QUALIFY file IS NOT NULL
ORDER BY sample_share DESC
