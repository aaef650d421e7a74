"""Oracle Scheduler: an export or a copy of ALL_SCHEDULER_JOB_RUN_DETAILS.

On Oracle itself, `attach` takes sql/presets/oracle_scheduler.sql, which also sees schedules and running jobs, and which
the in-database job can run.
"""

from typing import ClassVar

import pyarrow as pa

from dbml.sources.presets.cells import Cells, has, is_any, joined
from dbml.sources.presets.preset import Preset


class OracleScheduler(Preset):
    title = "Oracle Scheduler"
    needs = ("job_name", "status", "actual_start_date", "run_duration")
    statuses: ClassVar = {"start": "chain_stalled stalled paused", "skipped": "not_started"}
    has_run_ids = False
    sql = """
-- tables: all_scheduler_job_run_details
select d.*, d.log_id as row_order from all_scheduler_job_run_details d;
"""

    def rows(self, cells: Cells) -> list[pa.Table]:
        step, started = cells["job_subname"], cells["actual_start_date"]
        status = self.meanings(cells["status"], closes=~has(step))
        return [
            cells.rows(
                has(started) & ~is_any(status, "skipped"),
                process=joined(cells["owner"], cells["job_name"], by="."),
                activity=step,
                started_at=started,
                duration=cells["run_duration"],
                status=status,
            )
        ]
