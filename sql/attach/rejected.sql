-- Says in dbml_health that an attached table's rows are being rejected: for a day after each, and for as long as
-- an option or a run of Python would bring them in. Rows that a preset screens out have no rejected_ms.
{% set job = "(select 'attach/' || name || '/rejected' from dbml_attachments where source_key = :source_key)" %}
delete from dbml_job_health where job = {{ job }};

insert into dbml_job_health (job, error_ms, last_error, rows_behind)
select
    {{ job }}, {{ bigint(":now_ms") }},
    'Rows are being rejected (' || {{ text("row_total") }} || ' so far, one for ' || substr(one_reason, 1, 200)
        || '), so runs may be missing or wrong. See dbml_rejected_events.'
        || case when has_unknown_status = 1 then ' Attach again with --status TEXT=MEANING.' else '' end
        || case when needs_python = 1 then ' The in-database job cannot read some. Run `dbml refresh` or `dbml run`.' else '' end,
    row_total
from (
    select
        count(*) as row_total, max(reason) as one_reason,
        max(case when reason = 'unknown status' then 1 else 0 end) as has_unknown_status,
        max(case when reason = 'left to Python' then 1 else 0 end) as needs_python
    from dbml_rejections
    where source_key = :source_key and (rejected_ms > {{ bigint(":now_ms") }} - {{ day_ms }} or reason in ('unknown status', 'left to Python'))
) rejected
where row_total > 0;
