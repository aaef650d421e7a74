"""dbt's artefacts. In a run_results.json the invocation is a run and each node a step. A manifest.json is the graph."""

import re
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import ClassVar

import pyarrow as pa

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.sources.dbt import graphs
from dbml.sources.dbt.interruptions import METADATA_BYTES, is_interrupted
from dbml.sources.dbt.invocations import (
    RETRY_SUFFIX,
    Invocation,
    commonest_package,
    is_retry,
    process_name,
    store_invocation,
)
from dbml.sources.files.json_lines import Document
from dbml.sources.presets.cells import Cells
from dbml.sources.presets.changed_links import changed_step_links
from dbml.sources.presets.preset import Preset
from dbml.sources.statuses import MEANINGS
from dbml.times import to_ms

# These write a run_results.json too, and build nothing.
IDLE_COMMANDS = {"compile", "generate", "docs", "show", "list", "ls", "parse"}
PROJECT_NAME = re.compile(rb'"project_name":\s*"(\w+)"')


class Dbt(Preset):
    title = "dbt"
    file_patterns = ("*run_results*.json", "*run_results*.json.gz", "manifest*.json", "manifest*.json.gz")
    statuses: ClassVar = {"error": "runtime_error partial_success", "skipped": "no_op reused"}

    @classmethod
    def fits_document(cls, document: Document) -> bool:
        return isinstance(metadata := document.get("metadata"), dict) and "dbt_schema_version" in metadata

    def records(self, document: Document) -> list[Document]:
        try:
            schema = document["metadata"]["dbt_schema_version"]
            if "/run-results/" in schema:
                return self._invocation(document)
            if "/manifest/" in schema:
                graph, metadata = graphs.read_graph(document), document["metadata"]
                project = metadata.get("project_name") or commonest_package(graph)
                self._graphs.append((project, to_ms(_time(metadata["generated_at"])), graph))
            else:
                self.notes.append("This artefact holds no run and no graph. Load run_results.json and manifest.json.")
        except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
            problem = f"it has no {error}" if isinstance(error, KeyError) else error
            raise DbmlError(f"it is not as dbt writes it ({problem}). Load the file in target/ unchanged.") from None
        return []

    def rows(self, cells: Cells) -> list[pa.Table]:
        fields = ("process", "case_id", "activity", "started_at", "ended_at", "status", "row_count")
        return [cells.rows(**{field: cells[field] for field in fields})]

    def finish(self, session: Session) -> None:
        for invocation in self._invocations:
            store_invocation(session, invocation)
        for graph in self._graphs:
            graphs.store_graph(session, *graph)
        self.step_parents = changed_step_links(session, graphs.step_links(session), self.options)

    @cached_property
    def _invocations(self) -> list[Invocation]:
        return []

    @cached_property
    def _graphs(self) -> list[tuple[str, int, graphs.Graph]]:
        return []

    def _invocation(self, document: Document) -> list[Document]:
        metadata, arguments, results = document["metadata"], document.get("args") or {}, document["results"]
        ended = _time(metadata["generated_at"])
        meanings = self.meanings(pa.array([result["status"] for result in results], pa.string())).to_pylist()
        steps = [_step(*pair, ended) for pair in zip(results, meanings, strict=True) if pair[1] != "skipped"]
        # Hooks also run around an empty selection.
        has_run = any(not step["activity"].startswith("operation.") or step["status"] == "error" for step in steps)
        if arguments.get("which") in IDLE_COMMANDS or not (has_run or (steps and "macro" in arguments)):
            self.notes.append(f"This `dbt {arguments.get('which', 'run')}` ran nothing, so it is no run.")
            return []
        # Before dbt 1.10, the time that went into parsing is not recorded.
        started = ended - timedelta(seconds=float(document.get("elapsed_time") or 0))
        started = _time(metadata["invocation_started_at"]) if metadata.get("invocation_started_at") else started
        started = min(started, *(step["started_at"] for step in steps))
        ended = max(ended, *(step["ended_at"] for step in steps))
        case_id, retries = str(metadata.get("invocation_id") or ended.isoformat())[:64], is_retry(arguments)
        has_failed = not {"error", "cancelled"}.isdisjoint(meanings) or is_interrupted(
            self.path.with_name("manifest.json"), case_id, arguments, {result["unique_id"] for result in results}
        )
        # With a status that is not known, neither is the outcome. The run's row is rejected with the step's.
        outcome = "case_failed" if has_failed else next((text for text in meanings if text not in MEANINGS), "case_end")

        project = self._project() or commonest_package(result["unique_id"] for result in results)
        process = self.options.process or process_name(project, arguments)
        case_process = self.options.process or process + RETRY_SUFFIX * retries
        self._invocations.append(
            Invocation(process, case_id, to_ms(started), to_ms(ended), +retries, +has_failed, case_process, case_id)
        )
        return [
            row
            | {"process": case_process, "case_id": case_id}
            | {field: row[field].isoformat() for field in ("started_at", "ended_at")}
            for row in ({"started_at": started, "ended_at": ended, "status": outcome}, *steps)
        ]

    def _project(self) -> str | None:
        """From the manifest beside the file, since a project may have fewer models of its own than a package has."""
        for folder in self.path.parents[:2]:
            if (manifest := folder / "manifest.json").is_file():
                with manifest.open("rb") as stream:
                    if found := PROJECT_NAME.search(stream.read(METADATA_BYTES)):
                        return found[1].decode()
        return None


def _step(result: Document, meaning: str, run_ended: datetime) -> Document:
    """From the start of its compilation to the end of its execution. One that failed early may have no times."""
    phases = result.get("timing") or ()
    times = [_time(phase[key]) for phase in phases for key in ("started_at", "completed_at") if phase.get(key)]
    count = str((result.get("adapter_response") or {}).get("rows_affected"))
    return {
        "activity": result["unique_id"],
        "started_at": min(times, default=run_ended - timedelta(seconds=float(result.get("execution_time") or 0))),
        "ended_at": max(times, default=run_ended),
        "status": meaning,
        # Adapters say -1 where they do not know.
        "row_count": count if count.isdecimal() else None,
    }


def _time(text: str) -> datetime:
    """dbt keeps UTC, whether or not it says so."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
