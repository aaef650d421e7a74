"""Reads the board: the latest tick's open cases and waiting runs, and what an operator should know about them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from dbml.database.connection import Database
from dbml.database.stored_settings import DEFAULT_INTERVAL_LEVEL
from dbml.monitoring.views import Row, Views, field_names, reading_views, select_from
from dbml.settings import Settings
from dbml.times import find_zone, from_ms, now_ms

OLD_EXPORT_AGE = timedelta(days=3)
BACKTEST_SHARE = 0.3
OPEN_STATES = ["running", "blocked"]
RISKIEST_STEPS = "miss_probability desc nulls last, deadline_at, process, run_number, activity"


@dataclass(frozen=True)
class Flag:
    case_key: int
    activity: str | None
    kind: str
    reason: str


@dataclass(frozen=True)
class OpenCase:
    process: str
    case_id: str
    state: str
    remaining_seconds: float | None
    eta_at: datetime | None
    eta_low_at: datetime | None
    eta_high_at: datetime | None
    percent_complete: float | None
    delay_seconds: float | None
    reason: str
    model_id: int | None
    case_key: int


@dataclass(frozen=True)
class FlaggedCase(OpenCase):
    deadline_at: datetime | None
    miss_probability: float | None
    standing: str
    usual_seconds: float | None
    flags: list[Flag]


@dataclass(frozen=True)
class ForecastRun:
    """A row of dbml_board."""

    process: str
    scheduled_at: datetime | None
    case_id: str | None
    state: str
    expected_start_at: datetime | None
    eta_at: datetime | None
    eta_low_at: datetime | None
    eta_high_at: datetime | None
    deadline_at: datetime | None
    miss_probability: float | None
    slack_seconds: float | None
    waiting_on: str | None
    waiting_on_process: str | None
    reason: str
    standing: str


@dataclass(frozen=True)
class ForecastStep:
    """A row of dbml_step_forecast."""

    process: str
    scheduled_at: datetime | None
    case_id: str | None
    activity: str
    state: str
    expected_start_at: datetime | None
    eta_at: datetime | None
    eta_low_at: datetime | None
    eta_high_at: datetime | None
    run_probability: float | None
    is_critical: bool
    deadline_at: datetime | None
    miss_probability: float | None
    waiting_on: str | None
    run_number: int


@dataclass(frozen=True)
class LatestTick:
    """`scored_at` is None before the first. `problem_count` counts the problems of dbml_health, which `notes` name."""

    scored_at: datetime | None
    is_stale: bool
    timezone: str
    interval_level: float
    alert_probability: float
    problem_count: int
    notes: list[str]


@dataclass(frozen=True)
class Board(LatestTick):
    """`runs` wait or have failed, and `steps` are those with a deadline. Trouble comes first."""

    cases: list[FlaggedCase]
    runs: list[ForecastRun]
    steps: list[ForecastStep]


def read_board(database: Database) -> Board:
    with reading_views(database) as views:
        flags = defaultdict(list)
        for flag in read_flags(views):
            flags[flag.case_key].append(flag)
        scored = {row["case_key"]: row for row in views.rows(views.query("dbml_predictions", field_names(OpenCase)))}
        outlook = ["case_key", "deadline_at", "miss_probability", "standing", "usual_seconds"]
        steps = views.query("dbml_step_forecast", field_names(ForecastStep), sa.column("deadline_at").is_not(None))
        return Board(
            **vars(read_latest_tick(views, database.settings)),
            cases=[
                FlaggedCase(**scored[key] | run, flags=flags[key])
                for run in views.rows(views.query("dbml_board", outlook, state=OPEN_STATES))
                if (key := run["case_key"]) in scored
            ],
            runs=views.records(ForecastRun, "dbml_board", sa.column("state").not_in(OPEN_STATES)),
            steps=[ForecastStep(**row) for row in views.rows(steps.order_by(None).order_by(sa.text(RISKIEST_STEPS)))],
        )


def read_flags(views: Views) -> list[Flag]:
    """Those of the open cases: first any about a whole case, then the strongest."""
    query = select_from("dbml_anomalies", *field_names(Flag))
    query = query.where(sa.column("case_key").in_(select_from("dbml_predictions", "case_key")))
    order = "case_key, case when activity is null then 0 else 1 end, score desc nulls last, kind, activity"
    return [Flag(**row) for row in views.rows(query.order_by(sa.text(order)))]


def read_status(views: Views) -> Row:
    """The row of dbml_status, and under `troubled_jobs` those of dbml_health that have a problem."""
    (status,) = views.rows(select_from("dbml_status", sa.text("*")))
    jobs = views.query("dbml_health", views.columns("dbml_health"), sa.column("problem").is_not(None))
    return status | {"troubled_jobs": views.rows(jobs)}


def read_latest_tick(views: Views, settings: Settings) -> LatestTick:
    status = read_status(views)
    status |= {
        "interval_level": status["interval_level"] or DEFAULT_INTERVAL_LEVEL,
        "notes": [*_notes(status, settings)],
    }
    return LatestTick(**{name: status[name] for name in field_names(LatestTick)})


def _notes(status: Row, settings: Settings) -> Iterator[str]:
    first, last = status["first_case_at"], status["last_row_at"]
    if last is None:
        yield "There are no cases yet. Start with `dbml load FILE`, or try `dbml demo`."
    elif (status["scored_at"] or from_ms(now_ms())) - last > OLD_EXPORT_AGE:
        last_day = last.astimezone(find_zone(status["timezone"])).date()
        cut = (last - BACKTEST_SHARE * (last - first)).replace(microsecond=0).isoformat()
        yield (
            f"The log ends on {last_day}, so it shows nothing that is running now. To see how dbml would have "
            f"done, run `dbml train --until {cut}`, then `dbml backtest --from {cut} --every event`."
        )
    if status["scored_at"] is None:
        yield "Nothing has been scored yet. Run `dbml score` once, or `dbml run` to keep scoring."
    elif status["is_stale"]:
        yield "This board is stale: no tick has run lately. Run `dbml score`, or check on `dbml run`."
    elif status["is_forecast_stale"]:
        yield "The deadlines and waiting runs are stale: only `dbml run` and `dbml score` renew them."
    for job in status["troubled_jobs"]:
        if job["is_failing"] or job["job"] != "score":
            yield f"{job['job']}: {job['problem']}"
    if settings.alert_probability not in {None, status["alert_probability"]}:
        yield "The config's alert_probability is not the stored one yet. `dbml score` or `dbml refresh` stores it."
