-- Lets one of several schedulers run a periodic job. A claim lapses by itself, so a dead holder blocks nobody.
-- No job rests longer than a day. A claim that reaches further was made with a clock that was ahead.
{% set holds = "claimed_until_ms > :now_ms and claimed_until_ms <= " ~ bigint(":until_ms") ~ " + " ~ day_ms %}

-- name: claim
{{ run("health/jobs#add") }}
update dbml_job_health set claimed_until_ms = :until_ms where job = :job and (claimed_until_ms is null or not ({{ holds }}));

-- name: extend
update dbml_job_health set claimed_until_ms = :until_ms where job = :job;

-- name: shorten
update dbml_job_health set claimed_until_ms = :until_ms where job = :job and claimed_until_ms > :until_ms;

-- name: is_failing
select is_failing from dbml_health where job = :job;

-- name: has_training_data
select count(*) from dbml_state
where exists (select 1 from dbml_case_facts where ended_ms is not null) or exists (select 1 from dbml_entity_rows);

-- name: is_claimed
select count(*) from dbml_job_health where job = :job and {{ holds }};

-- name: claim_tick
-- The claim commits with the tick, so if its holder dies, the scheduler that waits for the lock does the same tick.
-- A claim that reaches past this slot and the next was made with a clock that was ahead.
update dbml_job_health set claimed_until_ms = 0 where job = :job and claimed_until_ms > {{ bigint(":until_ms") }} + :every_ms;
{{ run("operations/claims#claim") }}

-- name: is_tick_claimed
select count(*) from dbml_job_health
where job = :job and claimed_until_ms > :now_ms and claimed_until_ms <= {{ bigint(":until_ms") }} + :every_ms;
