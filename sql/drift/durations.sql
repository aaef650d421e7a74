-- One row per process and yardstick: how its last three days with runs differ from the reference.
-- One yardstick is the runs of the same weekday. The other, where rows are counted, is what so many rows usually take.
-- Runs of a and of b have times left that are 1 - a / b apart in total variation, so that is the distance.
{% from "drift/_noise.sql" import root, student_t %}
{% from "history/_profile.sql" import counts_by, from_log, log_time %}
{% set recent_days = 3 %}
{% set level_days = 28 %}
{% set least_degrees = 10 %}
{% set least_ratio = 1.5 %}
{{ clear("dbml_work_drift_runs") }}
insert into dbml_work_drift_runs
select
    process_key,
    case when past_ended_ms > :start_ms then 1 else 0 end,
    {{ quotient(":end_ms - past_ended_ms", day_ms) }},
    {{ weekday("local_day") }},
    {{ log_time("past_net_ms") }},
    (
        select case when sum(s.past_row_count) > 0 then ln({{ real("sum(s.past_row_count)") }}) end
        from dbml_step_facts s where s.case_key = dbml_case_facts.case_key
    )
from dbml_case_facts
where process_key in (select process_key from dbml_processes) and past_ended_ms > :reference_start_ms
    and (past_ended_ms <= :reference_end_ms or past_ended_ms > :start_ms) and {{ counts_by(":end_ms") }};
{{ analyze("dbml_work_drift_runs") }}

{% macro usual(value, group) %}avg(case when is_recent = 0 then {{ value }} end) over (partition by {{ group }}){% endmacro %}
with centred as (
    select
        process_key, is_recent, days_back, log_net,
        log_net - {{ usual("log_net", "process_key, weekday") }} as off_weekday,
        log_net - {{ usual("case when log_rows is not null then log_net end", "process_key") }} as off_net,
        log_rows - {{ usual("log_rows", "process_key") }} as off_rows
    from dbml_work_drift_runs
),
-- A line through the reference's durations and row counts. Nothing slows down faster than its rows grow.
{% set slope %}{{ usual("off_net * off_rows", "process_key") }} / ({{ usual("off_rows * off_rows", "process_key") }} + 0.0001){% endset %}
sloped as (
    select c.*, {{ slope }} as slope from centred c
),
-- A day is one observation, however many runs share its weather.
days as (
    {% for is_by_rows, surprise in [(0, "off_weekday"), (1, "off_net - off_rows * " ~ greatest(least("slope", "1"), "0"))] %}
    select
        process_key, {{ is_by_rows }} as is_by_rows, is_recent, count(*) as run_count,
        avg(log_net) as log_net, avg({{ surprise }}) as surprise,
        row_number() over (partition by process_key, is_recent order by days_back) as recency
    from sloped
    where {{ "off_rows" if is_by_rows else "off_weekday" }} is not null
    group by process_key, is_recent, days_back
    {{ "union all" if not loop.last }}
    {% endfor %}
),
-- The level is that of the reference's latest days, so that a slow wave does not add up to a change.
levelled as (
    select
        d.*,
        surprise - {{ usual("case when recency <= " ~ level_days ~ " then surprise end", "process_key, is_by_rows") }} as shift
    from days d
),
{% macro recent(value) %}case when is_recent = 1 then {{ value }} end{% endmacro %}
processes as (
    select
        process_key, is_by_rows,
        sum({{ recent("run_count") }}) as sample_count,
        avg({{ recent("log_net") }}) as log_net,
        avg({{ recent("shift") }}) as shift,
        {{ greatest(greatest("min(" ~ recent("shift") ~ ")", "-max(" ~ recent("shift") ~ ")"), "0") }} as least_shift,
        sum((1 - is_recent) * surprise * surprise) as squares,
        {{ real("sum(1 - is_recent) - case is_by_rows when 1 then 2 else 7 end") }} as degrees,
        {{ real("count(*) over ()") }} as test_count
    from levelled
    where is_recent = 0 or recency <= {{ recent_days }}
    group by process_key, is_by_rows
    having sum(is_recent) = {{ recent_days }}
)
{% set standard_error = root("s.squares / s.degrees * (1.0 / " ~ recent_days ~ " + 1 / " ~ least("s.degrees", level_days) ~ ")") %}
{# The more processes there are, the further one of them strays by chance. #}
{% set margin = student_t("9 + 2 * ln(s.test_count)", "s.degrees") ~ " * " ~ standard_error %}
select
    p.process, s.is_by_rows, s.sample_count,
    -- All three days must agree: one bad night, or a month's end, is no lasting change.
    1 - exp(-{{ least("abs(s.shift)", "1.6 * s.least_shift") }}) as distance,
    case when s.degrees >= {{ least_degrees }} then 1 - exp(-0.8 * {{ standard_error }}) end as noise,
    case when s.degrees >= {{ least_degrees }}
        then 1 - exp(-{{ greatest(margin, "ln(" ~ real(least_ratio) ~ ")") }})
    end as noise_limit,
    {{ seconds(from_log("s.log_net")) }} as recent_value,
    {{ seconds(from_log("s.log_net - s.shift")) }} as reference_value
from processes s
join dbml_processes p on p.process_key = s.process_key
order by p.process, s.is_by_rows;
