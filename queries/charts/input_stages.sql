-- about: The slowest tf.data stages.

SELECT process_label(host, pid) AS process, stage, path, own_share, busy_share, file, line
FROM input_stages
ORDER BY own_share DESC
LIMIT 30
