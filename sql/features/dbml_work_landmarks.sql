-- One row per moment of a caseload's case: the time since it last met each of its process's commonest activities.
-- key: moment_key
{% from "features/_rules.sql" import landmark_slots %}
with visits as {{ materialized }} (
    select m.moment_key, landmark.code as slot, m.at_ms - t.occurred_ms as since_ms
    from dbml_work_trails t
    {{ lookup }} dbml_work_encodings landmark
        on landmark.process_key = t.process_key and landmark.kind = 'landmark' and landmark.subject = t.activity_key
    {{ lookup }} dbml_work_moments m
        on m.case_key = t.case_key and m.event_number >= t.event_number
        and m.event_number < coalesce(t.next_number, 2000000000)
)
select
    {{ bigint("moment_key") }} as moment_key
    {% for slot in range(landmark_slots) %}
    , max(case when slot = {{ slot }} then since_ms end) as since_{{ slot }}_ms
    {% endfor %}
from visits
group by moment_key
