-- One row per process and ISO weekday. mean_low and mean_high bound the mean; usual_low and usual_high bound one run.
{% macro above_zero(ms) %}{{ seconds("case when " ~ ms ~ " < 0 then 0 else " ~ ms ~ " end") }}{% endmacro %}
select
    p.process,
    w.weekday,
    w.case_count,
    {{ seconds("w.mean_ms") }} as mean_seconds,
    {{ seconds("w.stddev_ms") }} as stddev_seconds,
    {{ above_zero("w.mean_ms - w.mean_margin_ms") }} as mean_low_seconds,
    {{ seconds("w.mean_ms + w.mean_margin_ms") }} as mean_high_seconds,
    {{ above_zero("w.mean_ms - w.usual_margin_ms") }} as usual_low_seconds,
    {{ seconds("w.mean_ms + w.usual_margin_ms") }} as usual_high_seconds
from dbml_weekday_facts w
join dbml_processes p on p.process_key = w.process_key
