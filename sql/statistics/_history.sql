{#
Whether a row of dbml_case_facts may be compared with. One that a user excluded may not, nor a manual run among
scheduled ones. A process that is only ever started by hand has no other history, so it keeps its runs.
Written as `<> 0`, PostgreSQL expects nearly every row to pass, and walks an index instead of sorting the whole history.
#}
{% set is_comparable %}
case when not exists (
    select 1 from dbml_case_marks mark
    where mark.case_key = dbml_case_facts.case_key and (mark.reason = 'by_user' or (
        mark.reason = 'manual'
        and not exists (select 1 from dbml_case_marks kept where kept.case_key = mark.case_key and kept.reason = 'kept')
        and not exists (
            select 1 from dbml_schedule_rules rules
            where rules.process_key = dbml_case_facts.process_key and rules.calendar = 'manual'
        )
    ))
) then 1 else 0 end <> 0
{%- endset %}
