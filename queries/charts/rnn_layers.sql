-- about: RNN layers, and the path that their arguments allow.

SELECT DISTINCT layer, class, cell, units, blockers, file, line,
       CASE
           WHEN blockers IS NULL THEN 'generic loop: cuDNN has no such cell'
           WHEN len(blockers) > 0 THEN 'generic loop'
           ELSE 'eligible for cuDNN'
       END AS path
FROM rnn_layers
ORDER BY file, line, layer
LIMIT 200
