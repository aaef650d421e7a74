-- One row per log row that could not be read.
{# A reader of reports may have no right to the other columns in r.raw_text, and a malformed row's names may be any of them. #}
select
    s.name as source, r.position, r.reason, r.mapped_text as raw_text,
    case when r.mapped_text is not null then r.process end as process,
    case when r.mapped_text is not null then r.case_id end as case_id
from dbml_rejections r
join dbml_sources s on s.source_key = r.source_key
