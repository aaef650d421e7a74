-- One row per history and each of its ten latest finished runs. Recency 1 is the latest.
-- key: history_key
select
    {{ bigint("latest.case_key") }} as history_key,
    past.case_key,
    row_number() over (partition by latest.case_key order by past.past_ended_ms desc, past.case_key desc) as recency,
    past.past_net_ms as net_ms
from (select distinct history_key from dbml_work_moments) wanted
{{ lookup }} dbml_case_facts latest on latest.case_key = wanted.history_key
{% call join_first_rows(10, "dbml_case_facts", "past", "case_key") %}
    where process_key = latest.process_key and past_ended_ms <= latest.past_ended_ms
    order by past_ended_ms desc, case_key desc
{% endcall %}
