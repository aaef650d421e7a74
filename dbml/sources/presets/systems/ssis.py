"""SQL Server Integration Services: catalog.executions in SSISDB."""

from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from dbml.sources.presets.cells import Cells, has, is_any, joined
from dbml.sources.presets.preset import Preset


class Ssis(Preset):
    title = "SSIS"
    needs = ("execution_id", "project_name folder_name", "package_name", "status", "start_time")
    statuses: ClassVar = {
        "skipped": "1 5 created",
        # 9, "completed", says nothing of how it went. Only 7 is a success.
        "start": "2 8 9 stopping completed",
        "cancelled": "3",
        "error": "4 6 ended_unexpectedly",
        "complete": "7",
    }
    sql = """
-- tables: catalog.executions
select execution_id, folder_name, project_name, package_name, status, start_time, end_time, execution_id as row_order
from catalog.executions;
"""

    def rows(self, cells: Cells) -> list[pa.Table]:
        # Without the space before its offset, a datetimeoffset is ISO 8601.
        started, ended = (
            pc.replace_substring_regex(cells[name], r" ([+-]\d\d:\d\d)$", r"\1") for name in ("start_time", "end_time")
        )
        status = self.meanings(cells.whole("status"), closes=True)
        return [
            cells.rows(
                ~is_any(status, "skipped") & (has(started) | is_any(status, "case_end")),
                process=joined(cells["folder_name"], cells["project_name"], cells["package_name"], by="/"),
                case_id=cells.whole("execution_id"),
                started_at=started,
                ended_at=ended,
                status=status,
            )
        ]
