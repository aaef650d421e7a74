-- One row: the ranges that the in-database job takes from an attached log. The `plan` macro in _reading.sql fills it.
select
    job_from as recent_from, job_from as recent_until, job_from as newest_from,
    job_from as near_from, job_from as near_until, job_from as far_from, job_from as far_until, job_from as changed_from
from dbml_attachments
where 1 = 0
