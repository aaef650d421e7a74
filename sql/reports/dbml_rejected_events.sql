-- One row per log row that could not be read.
{# Not r.raw_text: it holds columns that a reader of reports may have no right to. #}
select s.name as source, r.position, r.reason, r.mapped_text as raw_text, r.process, r.case_id
from dbml_rejections r
join dbml_sources s on s.source_key = r.source_key
