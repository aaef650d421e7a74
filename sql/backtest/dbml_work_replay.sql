-- One row per replayed moment: its estimate and, if the case went on to finish, the time that was really left.
-- key: case_key
{% from "events/_rules.sql" import net_time_left %}
select
    s.*,
    {{ bigint("c.ended_ms") }} as ended_ms,
    case when c.state = 'finished' then {{ net_time_left("s.case_key", "s.scored_ms", "c.ended_ms") }} end as actual_ms
from dbml_work_estimates s
{{ lookup }} dbml_case_facts c on c.case_key = s.case_key
