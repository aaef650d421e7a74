-- What is usual, as of any moment. It rests on the runs that had finished by then, so a replay finds what a tick found.
{% from "anomalies/_rules.sql" import newly_closed_cases %}
{% from "history/_profile.sql" import request_profiles %}
{% set is_requested = "process_key in (select process_key from dbml_work_profile_requests)" %}

-- name: fit
-- From dbml_work_profile_requests to dbml_work_profiles.
{{ analyze("dbml_work_profile_requests") }}
{% for table in ["profile_runs", "weekday_effects", "profile_times", "profiles"] %}
{{ fill("dbml_work_" ~ table) }}
{% endfor %}

-- name: find_outdated
-- A run that ended before its process's profile, and arrives only now, is missing from it.
update dbml_processes set profiled_ms = null
where process_key in (
    select c.process_key
    from {{ newly_closed_cases() }}
    {{ lookup }} dbml_processes p on p.process_key = c.process_key and p.profiled_ms >= c.past_ended_ms
);

{% call request_profiles() %}
    select c.process_key, {{ bigint(":now_ms") }} as at_ms, {{ bigint("null") }} as activity_key from {{ newly_closed_cases() }}
    union
    select process_key, {{ bigint(":now_ms") }}, {{ bigint("null") }} from dbml_processes where profiled_ms is null or profiled_ms > :now_ms
{% endcall %}
-- Where no run is left to count, the profile goes.
delete from dbml_profiles where process_key in (select process_key from dbml_work_profile_requests where as_of_ms is null);
delete from dbml_work_profile_requests
where as_of_ms is null
    or as_of_ms = (select p.profiled_ms from dbml_processes p where p.process_key = dbml_work_profile_requests.process_key);
{{ clear("dbml_work_expected_runs") }}

-- name: is_outdated
select 1 from dbml_work_profile_requests {{ first_rows(1) }};

-- name: store
{{ run("history/profile#fit") }}
{{ run("anomalies/limits") }}
{% set columns %}process_key, activity_key, weekday, run_count, run_share, usual_ms, low_ms, high_ms,
    weekday_effect, weekday_share, usual_before_ms, usual_rows, is_repeated{% endset %}
delete from dbml_profiles where {{ is_requested }};
insert into dbml_profiles ({{ columns }}, follows_pace, slow_limit, fast_limit)
select {{ columns }}, follows_pace, slow_limit, fast_limit
from dbml_work_profiles left join dbml_work_limits using (process_key, activity_key, weekday);
{{ analyze_if_grown("dbml_profiles") }}

update dbml_processes
set profiled_ms = (select r.as_of_ms from dbml_work_profile_requests r where r.process_key = dbml_processes.process_key)
where {{ is_requested }};
