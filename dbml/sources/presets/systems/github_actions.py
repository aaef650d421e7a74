"""GitHub Actions: the API's lists of jobs and of runs, and what `gh run list` and `gh run view` print with --json."""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.files.json_lines import Document
from dbml.sources.presets.cells import Cells, choose, has, is_any, matches
from dbml.sources.presets.preset import Preset

FIELDS = "databaseId,workflowName,status,conclusion,jobs"


class GithubActions(Preset):
    title = "GitHub Actions"
    needs = (
        "conclusion",
        "workflow_name workflow_id databaseId run_attempt",
        "run_id databaseId id",
        "started_at run_started_at created_at",
        "completed_at updated_at",
    )
    inside = ("jobs", "workflow_runs")
    statuses: ClassVar = {
        "complete": "neutral",
        "error": "startup_failure",
        "cancelled": "stale",
        "skipped": "requested action_required",
    }

    @classmethod
    def fits_document(cls, document: Document) -> bool:
        """A run may have no jobs yet."""
        is_empty = "total_count" in document and [] in map(document.get, cls.inside)
        return is_empty or super().fits_document(document)

    def records(self, document: Document) -> Iterable[Document]:
        if not isinstance(document.get("jobs"), list):
            return [_flat(record) for record in super().records(document)]
        run = {"run_id": document.get("databaseId"), "workflow_name": document.get("workflowName")}
        run |= {"run_status": document.get("status"), "run_conclusion": document.get("conclusion")}
        return [run | _flat(job) | {"job_count": document.get("total_count")} for job in super().records(document)]

    def together(self, cells: Cells) -> pa.Array | None:
        return cells["run_id"] if "completed_at" in cells else None

    def rows(self, cells: Cells) -> list[pa.Table]:
        # "completed" is no outcome.
        outcomes = pc.coalesce(cells["conclusion"], choose(~is_any(cells["status"], "completed"), cells["status"]))
        if "completed_at" in cells:
            return self._job_rows(cells, self.meanings(outcomes))
        status = self.meanings(outcomes, closes=True)
        return [
            cells.rows(
                ~is_any(status, "skipped") & ~is_any(outcomes, "startup_failure"),
                process=cells["workflow_name name"],
                case_id=cells.whole("databaseId id run_id"),
                activity=None,
                started_at=cells["run_started_at started_at created_at"],
                ended_at=choose(matches(status, "^case_"), cells["updated_at"]),
                status=status,
            )
        ]

    def _job_rows(self, cells: Cells, status: pa.Array) -> list[pa.Table]:
        if len(cells) and not has(cells["run_id"]).any():
            raise DbmlError(f"its jobs name no run. Export it with: gh run view ID --json {FIELDS}")
        has_run = ~is_any(status, "skipped") & ~(is_any(status, "cancelled") & is_any(cells["step_count"], "0"))
        run = {"process": cells["workflow_name"], "case_id": cells.whole("run_id")}
        # gh prints a time that is not set as the year 1.
        ended = choose(~matches(cells["completed_at"], "^0001-"), cells["completed_at"])
        jobs = cells.rows(
            **run, ended_at=ended, job=cells["id databaseId name"], attempt=cells["run_attempt"]
        ).to_pandas()
        jobs["job_count"] = pd.to_numeric(cells["job_count"].to_pandas(), errors="coerce")
        jobs["end_ms"], jobs["has_failed"] = np.where(has_run, self.ms(ended), 0), is_any(status, "error", "cancelled")
        jobs["is_open"] = ~is_any(status, "complete", "error", "cancelled") & ~is_any(cells["conclusion"], "skipped")
        # gh also gives the run's own state, which knows of continue-on-error and of jobs that are yet to be queued.
        outcome = self.meanings(cells["run_conclusion"])
        jobs["is_open"] |= has(cells["run_status"]) & ~is_any(cells["run_status"], "completed")
        jobs.loc[has(outcome), "is_open"] = False
        jobs["has_failed"] = np.where(has(outcome), ~is_any(outcome, "complete"), jobs["has_failed"])
        steps = {"activity": cells["name"], "started_at": cells["started_at"], "ended_at": ended, "status": status}
        return [cells.rows(has_run, **run, **steps, branch=cells["head_branch"]), self._closings(jobs)]

    def _closings(self, jobs: pd.DataFrame) -> pa.Table:
        """An attempt has ended once all its jobs have. It lists again those that had passed, with their old times."""
        jobs = pd.concat([self.shared.get(__name__), jobs], ignore_index=True)
        lacks_pages = jobs.groupby("case_id")["job"].transform("nunique") < jobs["job_count"]
        self.shared[__name__], jobs = jobs[lacks_pages], jobs[~lacks_pages]
        self.notes = ["Some runs have more pages of jobs, and end only if those are in the same load."] * bool(
            lacks_pages.any()
        )
        attempts = jobs.groupby(["case_id", "attempt"], dropna=False)
        last = jobs.loc[attempts["end_ms"].idxmax()].assign(**attempts[["is_open", "has_failed"]].transform("any"))
        last = last[~last["is_open"] & (last["end_ms"] > 0)]
        last = last.assign(status=np.where(last["has_failed"], "case_failed", "case_end"))
        texts = [(name, pa.string()) for name in ("process", "case_id", "ended_at", "status")]
        return pa.Table.from_pandas(last, pa.schema([("position", pa.int64()), *texts]), preserve_index=False)


def _flat(record: Document) -> Document:
    """A job that was cancelled in the queue has times, but no steps."""
    steps = {"step_count": len(record["steps"])} if isinstance(record.get("steps"), list) else {}
    return {key: value for key, value in record.items() if not isinstance(value, dict | list)} | steps
