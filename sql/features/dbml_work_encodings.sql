-- The lookup rows of one model: the active one, unless the caller fills the table itself. By kind:
--   covered: the model answers for this process
--   caseload: the process is a caseload, and code is the unit of its predictions, in milliseconds
--   activity: code stands for activity `subject` in an event of type `label`
--   landmark: activity `subject` has slot number `code`
--   number, text: the attribute whose JSON starts with `label` has slot `subject`
--   value: code stands for the text `label` in slot `subject`
--   hindsight: training left out the attribute named `label`
-- key: process_key, kind, subject, label
select e.process_key, e.kind, e.subject, e.label, e.code
from dbml_active_models active
{{ lookup }} dbml_model_encodings e on e.model_key = active.model_key
where active.task = 'remaining_time'
