-- One row per case whose log rows a sequence model reads, with the first and last of them. The caller fills it.
select case_key, {{ bigint("0") }} as first_number, {{ bigint("0") }} as last_number
from dbml_case_facts
where 1 = 0
