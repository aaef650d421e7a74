"""Azure Data Factory and Synapse: pipeline runs, from the REST API, `az`, PowerShell or the monitor's export."""

from collections.abc import Iterable
from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from dbml.sources.files.json_lines import Document
from dbml.sources.presets.cells import Cells, has, is_any
from dbml.sources.presets.preset import Preset


class DataFactory(Preset):
    title = "Azure Data Factory"
    needs = ("pipelineName", "runId", "runStart", "status", "runGroupId isLatest durationInMs invokedBy triggeredBy")
    inside = ("value",)
    statuses: ClassVar = {"start": "inprogress", "error": "timedout"}
    duration_unit = "ms"

    def records(self, document: Document) -> Iterable[Document]:
        """Parameters may hold secrets, and are never read."""
        if document.get("continuationToken"):
            self.notes.append("This reply has more pages of runs. Fetch them with --continuation-token, and load all.")
        return ({k: v for k, v in run.items() if not isinstance(v, dict | list)} for run in super().records(document))

    def rows(self, cells: Cells) -> list[pa.Table]:
        status = self.meanings(cells["status"], closes=True)
        # Windows PowerShell writes a time in JSON as /Date(1786327200611)/.
        started, ended = (
            pc.replace_substring_regex(cells[name], r"^/Date\((\d+).*", r"\1") for name in ("runStart", "runEnd")
        )
        return [
            cells.rows(
                ~is_any(status, "skipped") & (has(started) | is_any(status, "case_end")),
                process=cells["pipelineName"],
                # A rerun has a new runId.
                case_id=pc.coalesce(cells["runGroupId"], cells["runId"]),
                started_at=started,
                ended_at=ended,
                duration=cells["durationInMs"],
                status=status,
            )
        ]
