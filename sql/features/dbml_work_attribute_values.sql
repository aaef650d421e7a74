-- One row per event and encoded attribute that it carries: the number itself, or the code of the text.
-- The loader writes each attribute as "name":"text", so a search finds it in every dialect, whatever its name.
-- key: case_key, slot, event_number
{% from "features/_rules.sql" import is_logged_as %}
with carried as {{ materialized }} (
    select
        e.case_key, wanted.process_key, e.event_number, attribute.kind, attribute.subject as slot,
        {% set start = position_of("attribute.label", "logged.attributes") %}
        {{ text("substr(logged.attributes, " ~ start ~ " + length(attribute.label), 101)") }} as onward
    from (
        select case_key, process_key, max(event_number) as event_number
        from dbml_work_moments
        where process_key in (select process_key from dbml_work_encodings where kind in ('number', 'text'))
        group by case_key, process_key
    ) wanted
    {{ lookup }} dbml_clean_events e on e.case_key = wanted.case_key and e.event_number <= wanted.event_number
    {{ lookup }} dbml_events logged on {{ is_logged_as("e", "logged") }}
    {{ lookup }} dbml_work_encodings attribute
        on attribute.process_key = wanted.process_key and attribute.kind in ('number', 'text')
    where {{ start }} > 0
),
texts as {{ materialized }} (
    select
        case_key, process_key, event_number, kind, slot,
        substr(onward, 1, {{ position_of("'\"'", "onward || '\"'") }} - 1) as label
    from carried
)
select
    {{ bigint("t.case_key") }} as case_key, {{ bigint("t.slot") }} as slot, {{ bigint("t.event_number") }} as event_number,
    -- More digits could overflow a model's single precision.
    case when t.kind = 'number' and length(t.label) <= 30 then {{ number_or_null("t.label") }} else known.code end as code
from texts t
left join dbml_work_encodings known
    on known.process_key = t.process_key and known.kind = 'value' and known.subject = t.slot and known.label = t.label
