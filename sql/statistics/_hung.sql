{#
One row per process: the net time past which a finished case counts as hung. `durations` has process_key and net_ms.
That is over a day, and over ten times what nine in ten cases take, so a process that really takes weeks keeps its cases.
#}
{% macro hung_limits(durations) -%}
select process_key, {{ greatest(day_ms, "10 * net_ms") }} as hung_after_ms
from (
    select
        process_key, net_ms,
        row_number() over (partition by process_key order by net_ms desc) as rank_from_longest,
        count(*) over (partition by process_key) as case_count
    from {{ durations }}
) ranked
where case_count >= 4 and rank_from_longest = {{ greatest(2, quotient("case_count", 10) ~ " + 1") }}
{%- endmacro %}
