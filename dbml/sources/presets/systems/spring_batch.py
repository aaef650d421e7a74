"""Spring Batch: job executions joined to their instances, and perhaps to their steps.

A job instance is a run, and its executions are attempts.
"""

from typing import ClassVar

import pyarrow as pa

from dbml.sources.presets.cells import Cells, choose, has, is_any, is_first, joined
from dbml.sources.presets.preset import Preset

# Jobs and steps have these under the same names.
SHARED = ("start_time", "end_time", "status", "exit_code")
# The job_key of an instance with no identifying parameters: the MD5 of nothing.
NO_PARAMETERS = "d41d8cd98f00b204e9800998ecf8427e"


class SpringBatch(Preset):
    title = "Spring Batch"
    needs = (
        "job_name",
        "job_instance_id job_execution_id",
        "start_time job_start_time step_start_time",
        "status job_status step_status",
    )
    statuses: ClassVar = {"start": "stopping", "error": "abandoned unknown"}
    sql = """
-- tables: batch_job_execution, batch_job_instance, batch_step_execution
{% if "batch_job_instance" in columns %}
select
    i.job_name, i.job_key, i.job_instance_id, e.job_execution_id,
    e.start_time as job_start_time, e.end_time as job_end_time, e.status as job_status, e.exit_code as job_exit_code,
    s.step_name, s.start_time as step_start_time, s.end_time as step_end_time, s.status as step_status, s.write_count,
    e.job_execution_id as row_order
from batch_job_execution e
join batch_job_instance i on i.job_instance_id = e.job_instance_id
left join batch_step_execution s on s.job_execution_id = e.job_execution_id;
{% else %}
select e.*, e.job_execution_id as row_order from batch_job_execution e;
{% endif %}
"""

    def rows(self, cells: Cells) -> list[pa.Table]:
        job, step = self._job_and_step(cells)
        instances = cells.whole("job_instance_id job_execution_id")
        # Before Spring Batch 6, a job with no parameters runs again and again as one instance.
        is_reused = is_any(cells["job_key"], NO_PARAMETERS) & has(executions := cells.whole("job_execution_id"))
        case_ids = choose(is_reused, joined(instances, executions, by="."), instances)
        run = {"process": cells["job_name"], "case_id": case_ids}
        job_status, step_status = self.meanings(job[2], closes=True), self.meanings(step[2])
        # A listener or a flow may fail a job by its exit code alone.
        job_status = choose(is_any(job_status, "case_end") & is_any(job[3], "FAILED"), "case_failed", job_status)
        # The join repeats an execution for each of its steps.
        is_job = is_first(joined(run["case_id"], *job[:2], job[2].fill_null(""), by=" ")) & has(job[0])
        if "step_name" in cells and not has(job[2]).any():
            self.notes.append("It has no job's own status. Join BATCH_JOB_EXECUTION too, or load it with --closed.")
        # A killed step may be given its end long after its job.
        step_end = choose(has(job[1]) & (self.ms(step[1]) > self.ms(job[1])), job[1], step[1])
        return [
            cells.rows(is_job, **run, activity=None, started_at=job[0], ended_at=job[1], status=job_status),
            cells.rows(
                has(cells["step_name"]) & (has(step[0]) | is_any(step_status, "complete")),
                **run,
                activity=cells["step_name"],
                started_at=step[0],
                ended_at=step_end,
                status=step_status,
                row_count=cells["write_count"],
            ),
        ]

    def _job_and_step(self, cells: Cells) -> tuple[list[pa.Array], list[pa.Array]]:
        job, step = [], []
        for name in SHARED:
            is_repeated, is_of_step = f"{name}2" in cells, "step_name" in cells and f"step_{name}" not in cells
            job.append(cells[f"job_{name} {name}" if is_repeated or not is_of_step else f"job_{name}"])
            step.append(cells[f"step_{name} {name}2 {name}" if is_of_step else f"step_{name}"])
        # A job starts before its steps, whichever the join put first.
        lead = (self.ms(step[0]) - self.ms(job[0]))[has(job[0]) & has(step[0])]
        is_swapped = "start_time2" in cells and (lead < 0).sum() > (lead > 0).sum()
        return (step, job) if is_swapped else (job, step)
