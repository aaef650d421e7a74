"""SQL Server Agent: msdb's sysjobhistory with the job's name, or what sp_help_jobhistory prints in its FULL mode."""

from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from dbml.sources.presets.cells import Cells, choose, has, is_any, matches
from dbml.sources.presets.preset import Preset


class SqlServerAgent(Preset):
    title = "SQL Server Agent"
    needs = ("job_name name job_id", "run_status", "run_date run_datetime", "run_duration")
    # A step in progress logs again and again, with the time of writing. That shows life, and no start.
    statuses: ClassVar = {"error": "0 2 retry", "complete": "1", "cancelled": "3", "skipped": "4 in_progress"}
    has_run_ids = False
    sql = """
-- tables: sysjobhistory, sysjobs
{% if "sysjobs" in columns %}
select j.name as job_name, h.step_id, h.step_name, h.run_status, h.run_date, h.run_time, h.run_duration,
    h.instance_id as row_order
from sysjobhistory h
join sysjobs j on j.job_id = h.job_id;
{% else %}
select h.*, h.instance_id as row_order from sysjobhistory h;
{% endif %}
"""

    def rows(self, cells: Cells) -> list[pa.Table]:
        step = pc.coalesce(cells["step_name"], cells.whole("step_id"))
        is_step = has(step) & ~is_any(cells.whole("step_id"), "0") & ~is_any(step, "(Job outcome)")
        started = (
            cells["run_datetime"]
            if "run_datetime" in cells
            else _moments(cells.whole("run_date"), cells.whole("run_time"))
        )
        status = self.meanings(cells.whole("run_status"), closes=~is_step)
        return [
            cells.rows(
                process=cells["job_name name job_id"],
                activity=choose(is_step, step),
                started_at=started,
                duration=choose(~is_any(status, "skipped"), _seconds(cells.whole("run_duration"))),
                status=status,
            )
        ]


def _moments(days: pa.Array, clocks: pa.Array) -> pa.Array:
    """Both are integers, so 500 is 00:05:00. A query may have spelled them out already."""
    padded = choose(matches(clocks, r"^\d+$"), pc.utf8_lpad(clocks, 6, "0"), clocks)
    moments = choose(has(clocks), pc.binary_join_element_wise(days, padded, " "), choose(matches(days, ":"), days))
    return pc.replace_substring_regex(moments, r"^(\d{4})(\d\d)(\d\d) (\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5:\6")


def _seconds(durations: pa.Array) -> pa.Array:
    """1033426 is 103 hours, 34 minutes and 26 seconds."""
    is_packed = matches(durations, r"^\d{1,12}$")
    packed = choose(is_packed, durations, "0").cast(pa.int64()).to_numpy()
    seconds = packed // 10_000 * 3600 + packed // 100 % 100 * 60 + packed % 100
    return choose(is_packed, pa.array(seconds).cast(pa.string()), durations)
