"""Nextflow: the trace file of one launch. It lists tasks as they end, and never says that the launch has."""

import re
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.default_process import EXPORT_MARK
from dbml.sources.durations import read_durations
from dbml.sources.files.text import Flags, Integers
from dbml.sources.presets.cells import Cells, choose, has, is_any, joined, utc_texts
from dbml.sources.presets.preset import Preset
from dbml.sources.presets.run_spans import ROUNDING_MS

# Folders and files that are named after a launch or their content, and not after the pipeline.
NO_PIPELINE = re.compile(
    r"(?i)|(execution_)?traces?[-_\d]*|pipeline_info|results?|out(put|dir)?|reports?|(run|launch)?[-_\d]*"
)


class Nextflow(Preset):
    title = "Nextflow"
    needs = ("hash native_id realtime workdir", "name process", "status", "submit start", "duration complete realtime")
    file_patterns = ("trace*.txt", "*_trace*.txt", "trace*.tsv", "trace*.csv", "trace*.txt.[0-9]")
    # A task that has not ended is listed only when its launch stops without it.
    statuses: ClassVar = {"cancelled": "submitted running", "skipped": "new cached"}
    duration_unit = "ms"

    def together(self, cells: Cells) -> pa.Array:
        return pa.repeat("the launch", len(cells))

    def rows(self, cells: Cells) -> list[pa.Table]:
        def column(names: str) -> pa.Array:
            return choose(~is_any(cells[names], "-"), cells[names])

        tasks = cells.rows(has(cells["task_id"]), task=cells["task_id"], hash=cells["hash"]).drop_columns("position")
        if len(tasks.group_by(["task", "hash"]).aggregate([])) > len(tasks["task"].unique()):
            raise DbmlError("it joins the traces of several launches. Load each trace as a file of its own.")
        status, started, names = self.meanings(cells["status"]), column("submit start"), cells["name process"]
        # A cached task keeps the times of the launch that ran it.
        has_run = ~is_any(status, "skipped") & (has(started) | ~is_any(status, "cancelled"))
        start_ms = self.ms(started)
        if not len(timed := np.flatnonzero(has_run & (start_ms > 0))) and not has_run.any():
            return []
        # Rows are only appended, so the first to have run names the launch in every copy of its trace.
        launch = {
            "process": self._pipeline(names),
            "case_id": utc_texts(start_ms[timed[:1]])[0].as_py() if len(timed) else None,
        }
        duration = column("duration" if "submit" in cells and "duration" in cells else "realtime")
        times = {"started_at": started, "ended_at": column("complete"), "duration": duration}
        # The tag in brackets names a sample, which the next launch will not have.
        steps = pc.replace_substring_regex(cells["process name"], r"\pZ\(.*\)$", "")
        rows = [cells.rows(has_run, **launch, activity=steps, **times, status=status, tag=column("tag"))]

        lengths = read_durations(duration, "duration", self.duration_unit, self.options.decimal, None).ms.clip(0)
        end_ms = np.where(has_run, np.maximum(start_ms + lengths, self.ms(column("complete"))), 0)
        has_failed = is_any(status, "error") & ~is_any(cells["error_action"], "IGNORE")
        is_lost = has_failed & ~_are_retried(cells, np.where(has_run, start_ms, 0), end_ms)
        is_stopped = is_any(status, "cancelled") | is_any(cells["error_action"], "TERMINATE", "FINISH")
        # Until the launch is known to be over, a failed task may yet be retried.
        if is_stopped.any() or (is_lost.any() and self.options.closed):
            is_last = np.arange(len(cells)) == end_ms.argmax()
            rows.append(cells.rows(is_last, **launch, activity=None, **times, status="case_failed"))
        return rows

    def _pipeline(self, names: pa.Array) -> str:
        """The workflow that all tasks are in, as in NFCORE_RNASEQ:ALIGN; or else the nearest name in the path."""
        workflows = pc.extract_regex(names.drop_null(), r"^(?P<workflow>\w+):").flatten()[0].unique().to_pylist()
        if len(workflows) == 1 and workflows[0]:
            return str(workflows[0])
        folders = (EXPORT_MARK.sub("", folder.name).strip("-_. ") for folder in self.path.parents)
        return next((folder for folder in folders if not NO_PIPELINE.fullmatch(folder)), "nextflow")


def _are_retried(cells: Cells, start_ms: Integers, end_ms: Integers) -> Flags:
    """Tasks may share a name, so a retry is one that began after the end, and is not known to be a first attempt."""
    names = joined(cells["tag"], cells["name process"].fill_null(""), by=" ")
    tasks = pa.table({"name": names, "ms": np.where(is_any(cells.whole("attempt"), "1"), 0, start_ms)}).to_pandas()
    last_ms = tasks.groupby("name")["ms"].transform("max").to_numpy()
    return np.asarray((last_ms > start_ms) & (last_ms >= end_ms - ROUNDING_MS))
