-- about: The stats that the views read. Most of a trace's are others, and this is the one pass over them all.

SELECT run, window_id, event_id, name, text_value, int_value, uint_value
FROM event_stats
-- A join is twice as fast as a search of the list. The levels are those of nested annotations.
SEMI JOIN (
    SELECT unnest([
        'id', 'is_eager', 'hlo_op', 'tf_function_call', 'step_num', 'correlation_id', 'memcpy_details', 'from', 'to', 'tf_op',
        'name', 'annotation', 'allocator_name', 'allocation_bytes', 'bytes_allocated', 'shape', 'hlo_module', 'program_id', 'device'
    ] || ['level ' || level FOR level IN range(1000)]) AS name
) USING (name)
