-- One row per moment of a caseload's case: the time since it last met each of its process's commonest activities.
-- key: moment_key
{% from "features/_rules.sql" import activity_slots %}
with visits as {{ materialized }} (
    select m.moment_key, common.code as slot, m.at_ms - t.occurred_ms as since_ms
    from dbml_work_recent_activities t
    {{ lookup }} dbml_work_encodings common
        on common.process_key = t.process_key and common.kind = 'landmark' and common.subject = t.activity_key
    {{ lookup }} dbml_work_moments m
        on m.case_key = t.case_key and m.event_number >= t.event_number
        and m.event_number < coalesce(t.next_number, 2000000000)
)
select
    {{ bigint("moment_key") }} as moment_key
    {% for slot in range(activity_slots) %}
    , max(case when slot = {{ slot }} then since_ms end) as since_{{ slot }}_ms
    {% endfor %}
from visits
group by moment_key
