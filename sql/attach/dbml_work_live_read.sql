-- One row: the attached log whose rows are being stored, and when it was read before.
select source_key, name as row_shape, read_ms, read_ms as now_ms from dbml_attachments where 1 = 0
