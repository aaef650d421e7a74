"""Databricks: job_run_timeline and job_task_run_timeline in system.lakeflow. Each has a row for each hour of a run."""

from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from dbml.sources.files.text import flags
from dbml.sources.presets.cells import Cells, choose, has, is_any, joined
from dbml.sources.presets.preset import Preset


class Databricks(Preset):
    title = "Databricks"
    needs = ("job_id job_name name run_name", "run_id", "period_start_time", "period_end_time", "result_state")
    statuses: ClassVar = {
        "error": "timedout internal_error",
        "warning": "success_with_failures succeeded_with_failures",
        "skipped": "blocked excluded disabled upstream_canceled upstream_cancelled maximum_concurrent_runs_reached",
    }
    sql = """
-- tables: lakeflow.job_run_timeline
select t.*, t.period_end_time as row_order from lakeflow.job_run_timeline t;
"""

    def rows(self, cells: Cells) -> list[pa.Table]:
        started, ended, runs = cells["period_start_time"], cells["period_end_time"], cells.whole("run_id")
        is_job = "task_key" not in cells
        status = self.meanings(cells["result_state"], closes=is_job)
        has_result = has(status)
        unfinished = choose(~has_result, joined(runs, ended, by=" "))
        goes_on = flags(pc.is_in(joined(runs, started, by=" "), unfinished, skip_nulls=True))
        never_started = is_any(status, "skipped") | (has_result & flags(pc.equal(started, ended)))
        # Its earlier hours opened the run, which would otherwise never end.
        status = choose(goes_on & is_any(status, "skipped"), "case_failed" if is_job else "error", status)
        job = pc.coalesce(cells["job_name name"], cells.whole("job_id"), cells["run_name"])
        return [
            cells.rows(
                goes_on | ~never_started,
                process=joined(cells.whole("workspace_id"), job, by="/"),
                case_id=cells.whole("job_run_id run_id"),
                activity=cells["task_key"],
                started_at=choose(~goes_on, started),
                ended_at=ended,
                # An hour in the middle only shows that the run is alive.
                status=choose(has_result, status, choose(goes_on, "skipped", "start")),
                trigger_type=cells["trigger_type"],
            )
        ]
