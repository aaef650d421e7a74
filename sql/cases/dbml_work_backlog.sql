-- One row per changed case, in batches small enough to sort in memory.
-- key: batch_number
{% set batch_events = 100000 %}
with sizes as (
    select changed.case_key, (select count(*) from dbml_events e where e.case_key = changed.case_key) as event_count
    from dbml_changed_cases changed
)
select case_key, {{ bigint(quotient("sum(event_count) over (order by case_key)", batch_events)) }} as batch_number
from sizes
