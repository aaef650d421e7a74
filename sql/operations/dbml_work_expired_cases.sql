-- One row per case whose events retention is about to delete. The caller fills it.
select case_key from dbml_case_facts where 1 = 0
