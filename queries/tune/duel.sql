-- about: What interleaved pairs of trials prove. It takes the parameter pairs: each has the baseline's step time, and
--   then the challenger's.

WITH summed AS (
    SELECT geomean(pair[1]) AS baseline_ms, geomean(pair[2]) AS own_ms, baseline_ms / own_ms AS speed_up,
           -- Student's t for 3 to 8 pairs. It is for 98%, since looking again after each pair gives chance more tries.
           exp([NULL, NULL, 6.965, 4.541, 3.747, 3.365, 3.143, 2.998][count(*)]
               * stddev_samp(ln(pair[1] / pair[2])) / sqrt(count(*))) AS reach
    FROM (SELECT unnest($pairs::DOUBLE[][]) AS pair)
)
SELECT baseline_ms, own_ms, speed_up, speed_up / reach AS low, speed_up * reach AS high,
       CASE
           WHEN reach IS NULL THEN 'unconfirmed'
           -- The whole interval must be beyond 2%.
           WHEN low > 1.02 THEN 'faster'
           WHEN high < 1 / 1.02 THEN 'slower'
           ELSE 'same'
       END AS verdict
FROM summed
