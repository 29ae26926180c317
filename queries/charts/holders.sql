-- about: The variables that keep most memory alive.

SELECT process_label(host, pid) AS process, path, type, device, objects, held_mb, growth_mb, file, line
FROM holders
ORDER BY held_mb DESC
LIMIT 50
