"""One process at the latest tick: its schedule, its runs, and the critical path to the first of them."""

from dataclasses import dataclass
from datetime import datetime

from dbml.database.connection import Database
from dbml.database.stored_settings import stored_interval_level, stored_zone
from dbml.monitoring.board import Flag, ForecastRun
from dbml.times import from_ms


@dataclass(frozen=True)
class StoredSchedule:
    calendar: str
    deadline: str | None
    timezone: str
    waits_for_file: str | None
    origin: str


@dataclass(frozen=True)
class LinkedRun(ForecastRun):
    case_key: int | None
    run_number: int
    parent_number: int | None


@dataclass(frozen=True)
class ProcessView:
    process: str
    scored_at: datetime | None
    is_stale: bool
    timezone: str
    interval_level: float
    schedule: StoredSchedule | None
    depends_on: list[str]
    dependants: list[str]
    # How its latest scheduled runs turned out.
    outcomes: dict[str, int]
    runs: list[LinkedRun]
    # From the top of the path down to the first of `runs`. Each is the parent that the next will wait for longest.
    critical_path: list[LinkedRun]
    # Of the open cases on the path or among `runs`.
    flags: list[Flag]


def read_process(database: Database, process: str) -> ProcessView:
    with database.reading() as session:
        if process not in (keys := {row.process: row.process_key for row in session.rows("board/process#names")}):
            from dbml.schedules.store import find_process

            find_process(keys, process)
        (summary,) = session.rows("board/read#summary")
        links = session.rows("board/process#dependencies", process=process)
        by_number = {
            run.run_number: run for run in session.records(LinkedRun, "board/process#forecast", process=process)
        }
        runs = [run for run in by_number.values() if run.process == process]
        path = runs[:1]
        while path and path[0].parent_number is not None:
            path.insert(0, by_number[path[0].parent_number])
        case_keys = {run.case_key for run in (*path, *runs)}
        return ProcessView(
            process=process,
            scored_at=None if summary.scored_ms is None else from_ms(summary.scored_ms),
            is_stale=bool(summary.is_stale),
            timezone=stored_zone(session).key,
            interval_level=stored_interval_level(session),
            schedule=next(iter(session.records(StoredSchedule, "board/process#schedule", process=process)), None),
            depends_on=[link.depends_on for link in links if link.process == process],
            dependants=[link.process for link in links if link.process != process],
            outcomes={
                row.outcome: row.run_count for row in session.rows("board/process#recent_outcomes", process=process)
            },
            runs=runs,
            critical_path=path,
            flags=[flag for flag in session.records(Flag, "board/read#flags") if flag.case_key in case_keys],
        )
