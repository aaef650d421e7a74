"""One process at the latest tick: its schedule, its runs and their steps, and the critical path to the first run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from dbml.database.connection import Database
from dbml.monitoring.board import Flag, ForecastRun, ForecastStep, LatestTick, read_flags, read_latest_tick
from dbml.monitoring.views import Condition, Row, Views, field_names, reading_views

JUDGED_RUNS = 30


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
class ProcessView(LatestTick):
    process: str
    usual_seconds: float | None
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
    # The rows of dbml_dependencies that touch it, with the evidence for those that were learned.
    dependencies: list[Row]
    # Yet to end in its open runs, and those with a deadline in its others.
    steps: list[ForecastStep]


def read_process(database: Database, process: str) -> ProcessView:
    with reading_views(database) as views:
        summaries = views.rows(views.query("dbml_process_summary", ["process", "usual_seconds"]))
        usual = {row["process"]: row["usual_seconds"] for row in summaries}
        if process not in usual:
            from dbml.schedules.store import find_process

            find_process(usual, process)
        links = views.rows(views.query("dbml_dependencies", views.columns("dbml_dependencies"), touching(process)))
        judged = views.query("dbml_runs", ["outcome"], sa.column("outcome") != "pending", process=process)
        outcomes = Counter(sorted(row["outcome"] for row in views.rows(judged.limit(JUDGED_RUNS))))
        runs = views.records(LinkedRun, "dbml_board", process=process)
        runs.sort(key=lambda run: (str(run.scheduled_at or run.expected_start_at), run.run_number))
        path = [LinkedRun(**row) for row in critical_path(views, field_names(LinkedRun), process)]
        case_keys = {run.case_key for run in (*path, *runs)}
        return ProcessView(
            **vars(read_latest_tick(views, database.settings)),
            process=process,
            usual_seconds=usual[process],
            schedule=next(iter(views.records(StoredSchedule, "dbml_schedules", process=process)), None),
            depends_on=[link["depends_on"] for link in links if link["process"] == process],
            dependants=[link["process"] for link in links if link["depends_on"] == process],
            outcomes=dict(outcomes.most_common()),
            runs=runs,
            critical_path=path,
            flags=[flag for flag in read_flags(views) if flag.case_key in case_keys],
            dependencies=links,
            steps=views.records(ForecastStep, "dbml_step_forecast", process=process),
        )


def touching(process: str) -> Condition:
    """Keeps the dependencies that have this process at either end."""
    return sa.or_(sa.column("process") == process, sa.column("depends_on") == process)


def critical_path(views: Views, columns: Sequence[str], process: str) -> list[Row]:
    """Rows of dbml_board, from the top of the path down to the process's next run."""
    hops = [
        row["run_number"] for row in views.rows(views.query("dbml_critical_paths", ["run_number"], process=process))
    ]
    runs = views.rows(views.query("dbml_board", columns, run_number=hops))
    return sorted(runs, key=lambda run: hops.index(run["run_number"]))
