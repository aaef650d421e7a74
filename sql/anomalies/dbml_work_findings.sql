-- One row per flag that this tick raises, brings up to date or withdraws. The caller fills it.
select case_key, activity_key, kind, flagged_ms, occurred_ms, measured, score, reason, activity_key as is_withdrawn
from dbml_flags
where 1 = 0
