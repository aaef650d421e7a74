-- One row per log row that could not be read.
select s.name as source, r.position, r.reason, r.raw_text
from dbml_rejections r
join dbml_sources s on s.source_key = r.source_key
