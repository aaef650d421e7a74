-- One row per prediction whose case has since finished. The caller fills it.
select
    s.model_key, c.process_key, s.case_key, s.scored_ms, c.ended_ms,
    s.remaining_ms, s.below_ms, s.above_ms, s.remaining_ms as actual_ms
from dbml_scores s
join dbml_case_facts c on c.case_key = s.case_key
where 1 = 0
