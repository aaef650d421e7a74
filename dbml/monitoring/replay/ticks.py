"""Runs the tick's own stages at past moments, and writes what the views showed at each."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

import pandas as pd

from dbml.database.connection import Database
from dbml.database.health import record_success
from dbml.database.session import FRAME_ROWS, Session, as_frame
from dbml.errors import DbmlError
from dbml.export import write_csv
from dbml.forecast.stage import forecast
from dbml.history.regimes import watch_regimes
from dbml.learning.registry import active_key
from dbml.models.backtest import replayed_period
from dbml.monitoring.core import score_open_cases
from dbml.monitoring.replay.feed import Feed, scratch_database
from dbml.monitoring.replay.pages import Pagers, Paging
from dbml.monitoring.tick import SCORE_JOB
from dbml.times import MILLISECOND, from_ms

MOST_TICKS = 100_000


@dataclass(frozen=True)
class Replay:
    """The model answered from `model_from` on, and statistics before. `alerts` is empty unless they were replayed."""

    tick_count: int
    model_from: datetime | None
    notes: list[str]
    alerts: list[Paging]


def replay_ticks(
    database: Database,
    start: datetime,
    end: datetime | None = None,
    *,
    every: timedelta | Literal["event"],
    steps: Path | None = None,
    runs: Path | None = None,
    alerts: Path | None = None,
    model_id: int | None = None,
) -> Replay:
    """The files get dbml_step_forecast, dbml_forecast and dbml_alerts. `database` is only read, and nothing is sent."""
    files = {view: path for view, path in (("dbml_step_forecast", steps), ("dbml_forecast", runs)) if path}
    with database.reading() as source, scratch_database(source) as scratch, ExitStack() as stack:
        period_ms = replayed_period(database, source, start, end)
        moments = _moments(source, every, *period_ms)
        feed = Feed(source, scratch, stack, moments[-1], model_id or active_key(source))
        pagers = Pagers(scratch, stack) if alerts else None
        for now_ms in moments:
            with scratch.writing() as session:
                feed.advance(session, now_ms)
                score_open_cases(session, now_ms, "onnx", lambda *_: False)
                record_success(session, SCORE_JOB, now_ms)
            forecast(scratch, now_ms)
            watch_regimes(scratch, now_ms)
            if pagers:
                pagers.look(now_ms)
            with scratch.writing() as session:
                for view in files:
                    keeping = f"create table kept_{view} as" if now_ms == moments[0] else f"insert into kept_{view}"
                    session.run_text(f"{keeping} select *, forecast_at as scored_at from {view}")  # noqa: S608

        with scratch.reading() as session:
            for view, path in files.items():
                write_csv(path, _frames(session, f"select * from kept_{view} order by rowid"))  # noqa: S608
            if alerts:
                raised = "select *, raised_at as scored_at from dbml_alerts order by raised_at"
                write_csv(alerts, _frames(session, raised))
        return Replay(
            len(moments),
            from_ms(max(feed.model_ms, moments[0])) if feed.has_model and feed.model_ms is not None else None,
            list(_notes(source, feed.model_ms, moments)),
            pagers.judge(moments[0], moments[-1]) if pagers else [],
        )


def _moments(source: Session, every: timedelta | Literal["event"], first_ms: int, last_ms: int) -> Sequence[int]:
    moments: Sequence[int]
    if every == "event":
        times = source.result("replay/feed#event_times", from_ms=first_ms, to_ms=last_ms, most=MOST_TICKS + 1)
        moments = times.scalars().all()
    else:
        step = every // MILLISECOND
        moments = range(-(-first_ms // step) * step, last_ms + 1, step)
    if not moments:
        raise DbmlError("No moment of --every falls between --from and --to. Give a longer period.")
    if len(moments) > MOST_TICKS:
        raise DbmlError(f"This replay would run over {MOST_TICKS:,} ticks. Give a longer --every or a shorter period.")
    return moments


def _frames(session: Session, select: str) -> Iterator[pd.DataFrame]:
    """At least one, for the columns. Only the wall clock would call a past tick stale."""
    (result,) = session.execute([select])
    while True:
        frame = as_frame(result, result.fetchmany(FRAME_ROWS))
        if "is_stale" in frame:
            frame["is_stale"] = 0
        yield frame.astype({"case_key": "Int64"})
        if len(frame) < FRAME_ROWS:
            return


def _notes(source: Session, model_ms: int | None, moments: Sequence[int]) -> Iterator[str]:
    if model_ms is not None and model_ms > moments[0]:
        answered = "throughout" if model_ms > moments[-1] else "until then"
        yield (
            f"The model has seen the log up to {from_ms(model_ms):%Y-%m-%d %H:%M} UTC, so statistics answered "
            f"{answered}. `dbml train --until` makes an earlier one."
        )
    (gaps,) = source.rows("replay/feed#gaps", to_ms=moments[-1])
    if gaps.file_count:
        yield "Waits for files were not replayed: a run whose file was late shows as one that started late."
    if gaps.emptied_count:
        yield f"Retention has deleted the events of {gaps.emptied_count:,} cases, so the ticks did not see those."
