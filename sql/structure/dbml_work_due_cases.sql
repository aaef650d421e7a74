-- One row per case that the next-step stage looks at next. Its statement is in follow.sql.
select case_key from dbml_case_queue
