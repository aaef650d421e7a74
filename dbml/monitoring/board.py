"""Reads the board: the latest tick's open cases and waiting runs, and what an operator should know about them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Row

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.stored_settings import stored_interval_level, stored_zone
from dbml.times import from_ms, now_ms

OLD_EXPORT_AGE = timedelta(days=3)
BACKTEST_SHARE = 0.3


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
    deadline_at: datetime | None
    miss_probability: float | None
    case_key: int


@dataclass(frozen=True)
class FlaggedCase(OpenCase):
    flags: list[Flag]


@dataclass(frozen=True)
class ForecastRun:
    """A row of dbml_forecast."""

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


@dataclass(frozen=True)
class Board:
    """`scored_at` is None before the first tick. `runs` wait or have failed. Trouble comes first."""

    scored_at: datetime | None
    is_stale: bool
    timezone: str
    interval_level: float
    alert_probability: float
    cases: list[FlaggedCase]
    runs: list[ForecastRun]
    notes: list[str]


def read_board(database: Database) -> Board:
    with database.reading() as session:
        (summary,) = session.rows("board/read#summary")
        flags = defaultdict(list)
        for flag in session.records(Flag, "board/read#flags"):
            flags[flag.case_key].append(flag)
        threshold = database.settings.alert_probability
        cases = session.records(OpenCase, "board/read#cases", threshold=threshold)
        return Board(
            scored_at=None if summary.scored_ms is None else from_ms(summary.scored_ms),
            is_stale=bool(summary.is_stale),
            timezone=stored_zone(session).key,
            interval_level=stored_interval_level(session),
            alert_probability=threshold,
            cases=[FlaggedCase(**vars(case), flags=flags.get(case.case_key, [])) for case in cases],
            runs=session.records(ForecastRun, "board/read#runs", threshold=threshold),
            notes=list(_notes(session, summary)),
        )


def _notes(session: Session, summary: Row[Any]) -> Iterator[str]:
    if summary.last_row_ms is None:
        yield "There are no cases yet. Start with `dbml load FILE`, or try `dbml demo`."
    elif from_ms(summary.scored_ms or now_ms()) - from_ms(summary.last_row_ms) > OLD_EXPORT_AGE:
        first, last = from_ms(summary.first_case_ms), from_ms(summary.last_row_ms)
        last_day = last.astimezone(stored_zone(session)).date()
        cut = (last - BACKTEST_SHARE * (last - first)).replace(microsecond=0).isoformat()
        yield (
            f"The log ends on {last_day}, so it shows nothing that is running now. To see how dbml would have "
            f"done, run `dbml train --until {cut}`, then `dbml backtest --from {cut} --every event`."
        )
    elif summary.scored_ms is None:
        yield "Nothing has been scored yet. Run `dbml score` once, or `dbml run` to keep scoring."
    elif summary.is_stale:
        yield "This board is stale: no tick has run lately. Run `dbml score`, or check on `dbml run`."
    elif session.value("board/read#is_forecast_stale"):
        yield "The deadlines and waiting runs are stale: only `dbml run` and `dbml score` renew them."
    for row in session.rows("board/read#failing_jobs"):
        yield f"{row.job}: {row.last_error}"
