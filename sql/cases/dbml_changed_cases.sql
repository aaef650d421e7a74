-- One row per case that the next refresh rebuilds.
select case_key from dbml_case_queue where consumer = 'refresh'
