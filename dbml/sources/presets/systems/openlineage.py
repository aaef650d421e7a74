"""OpenLineage run events. A job with no parent is a process, and the runs below it, at any depth, are its steps."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

import pyarrow as pa
from pydantic import ValidationError

from dbml.database.session import Session
from dbml.sources.files.json_lines import Document
from dbml.sources.lineage.datasets import dataset_links
from dbml.sources.lineage.run_events import LineageEvent, Record
from dbml.sources.presets.cells import Cells, has, is_any
from dbml.sources.presets.changed_links import changed_step_links
from dbml.sources.presets.preset import Preset
from dbml.sources.times import NO_TIME


class OpenLineage(Preset):
    title = "OpenLineage"
    # As Marquez's API lists them.
    inside = ("events",)
    statuses: ClassVar = {"progress": "running other"}
    has_parents = True

    @classmethod
    def fits_document(cls, document: Document) -> bool:
        return any(
            "eventTime" in event and any(isinstance(event.get(key), dict) for key in ("run", "job", "dataset"))
            for event in cls._inside(document)[:1]
        )

    def records(self, document: Document) -> Iterator[Record]:
        for given in self._inside(document):
            try:
                event = LineageEvent.model_validate(given)
            except ValidationError:
                # Rejected for its lack of an id, with none of its text kept.
                yield {"type": "START"}
            else:
                yield {"type": "OTHER"} if event.is_ignored else event.record()

    def rows(self, cells: Cells) -> list[pa.Table]:
        self._see_datasets(cells)
        # OTHER only adds facets. It may come long before a start, or with none, and must not open a run.
        says_something = ~is_any(cells["type"], "OTHER") | has(cells["parent_id"])
        events = cells.rows(
            says_something,
            process=cells["job"],
            case_id=cells["run_id"],
            parent_id=cells["parent_id"],
            parent_process=cells["parent_job"],
            occurred_at=cells["time"],
            event_type=self.meanings(cells["type"], closes=True),
            row_count=cells["row_count"],
        )
        of_parents = cells.rows(
            has(cells["parent_type"]),
            process=cells["parent_job"],
            case_id=cells["parent_id"],
            occurred_at=cells["time"],
            event_type=self.meanings(cells["parent_type"], closes=True),
        )
        return [events, of_parents]

    def finish(self, session: Session) -> None:
        session.run("lineage/closings")
        uses = [
            {"job": job, "dataset": dataset, "is_output": is_output, "seen_ms": seen_ms}
            for (job, dataset, is_output), seen_ms in self._last_uses.items()
        ]
        session.run_each("lineage/datasets#see", uses)
        self.process_parents, step_parents = dataset_links(session)
        self.step_parents = changed_step_links(session, step_parents, self.options)

    @cached_property
    def _last_uses(self) -> dict[tuple[str, str, int], int]:
        return {}

    def _see_datasets(self, cells: Cells) -> None:
        for is_output, side in enumerate(("inputs", "outputs")):
            if side in cells:
                ms = self.ms(cells["time"])
                uses = pa.table({"job": cells["job"], "datasets": cells[side], "ms": ms}).filter(ms != NO_TIME)
                for use in uses.drop_null().group_by(["job", "datasets"]).aggregate([("ms", "max")]).to_pylist():
                    for key in ((use["job"], dataset, is_output) for dataset in use["datasets"].split()):
                        self._last_uses[key] = max(use["ms_max"], self._last_uses.get(key, 0))
