-- One row per run whose outcome is known, over a span of each process, and numbered within it. risk/_runs.sql fills it.
-- key: process_key, run_number
{% set columns = ["process_key", "run_number", "case_key", "known_ms", "is_failed", "error_count", "gross_ms", "local_day", "gap_ms", "error_change"] %}
select
    {% for column in columns %}{{ bigint("0") }} as {{ column }}, {% endfor %}
    {{ real("0") }} as usual_errors
{{ from_nothing }}
