-- about: The host events that stand for ops. Those of one op share an op_id, whose names are in _op_names.

WITH flagged AS (
    SELECT run, window_id, event_id, bool_or(name = 'is_eager') AS is_eager,
           -- The launch of a kernel names its instruction too.
           bool_or(name = 'hlo_op') AND NOT bool_or(name = 'correlation_id') AS is_xla,
           module_key(any_value(text_value) FILTER (name = 'hlo_module'),
                      any_value(coalesce(int_value, uint_value)) FILTER (name = 'program_id')) AS module_key
    FROM _stats
    WHERE name IN ('hlo_op', 'hlo_module', 'program_id', 'correlation_id')
       OR (name = 'is_eager' AND coalesce(int_value, uint_value) = 1)
    GROUP BY ALL
)
SELECT run, window_id, event_id, line_id, type_id, start_ns, end_ns,
       coalesce(is_eager, is_eager_type) AS is_eager, coalesce(is_xla, false) AS is_xla, module_key,
       hash(run, window_id, type_id, flagged.is_xla, module_key) AS op_id
FROM _events
JOIN (
    SELECT run, window_id, type_id, eager_type IS NOT NULL AS is_eager_type, coalesce(graph_type, eager_type) IS NOT NULL AS is_op
    FROM _host_types
) USING (run, window_id, type_id)
LEFT JOIN flagged USING (run, window_id, event_id)
WHERE is_op OR flagged.is_xla
