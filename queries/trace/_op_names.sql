-- about: Each op that ran on a host in a window. Views of single events carry only its op_id, and join the text last.

SELECT run, host, rank, pid, window_id, op_id, type_id, coalesce(made_from, op_name) AS op_name,
       coalesce(made_from_type, op_type) AS op_type, if(is_xla, op_name, NULL) AS hlo_op, file, line
FROM (SELECT DISTINCT run, window_id, op_id, type_id, is_xla, module_key FROM _host_op_events)
JOIN _host_types USING (run, window_id, type_id)
JOIN (SELECT run, host, rank, pid, window_id, type_id FROM event_types) USING (run, window_id, type_id)
LEFT JOIN (
    SELECT run, window_id, module_key(module, program_id) AS module_key, hlo_op AS op_name, op_name AS made_from,
           op_type AS made_from_type, file, line
    FROM hlo_instructions
) USING (run, window_id, module_key, op_name)
