"""One pass of the scoring job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from sqlalchemy.exc import DBAPIError

from dbml import times
from dbml.alerts.stage import alert, is_present
from dbml.database.connection import Database
from dbml.database.health import RECORDED, record_failure, record_success, stale_after
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.forecast.stage import forecast
from dbml.history.regimes import watch_regimes
from dbml.models.compiled import compiled_statement
from dbml.models.storage import active_model
from dbml.monitoring.anomalies.step_outliers import flag_step_outliers
from dbml.monitoring.batches import Leader
from dbml.monitoring.core import Engine, Tick, score_open_cases
from dbml.sources.live.sync import read_attached
from dbml.structure.stage import follow_cases

SCORE_JOB = "score"
MOST_AHEAD = timedelta(days=366)
# How soon the next tick is expected after one that no scheduler of ours ran.
ASSUMED_EVERY = timedelta(minutes=5)

# A stage takes the database and the tick's time in milliseconds, and opens its own transactions.
# Each has a row in dbml_health, and one that fails stops no other.
Stage = Callable[[Database, int], object]
STAGES_BEFORE: dict[str, Stage] = {"attach": read_attached}
STAGES_AFTER: dict[str, Stage] = {
    "forecast": forecast,
    "step_outliers": flag_step_outliers,
    "regimes": watch_regimes,
    "next_steps": follow_cases,
}
# These come last, also after a tick that failed, and never in a tick as of another time.
STAGES_LIVE: dict[str, Stage] = {"alerts": alert}


def score(database: Database, as_of: datetime | None = None, *, engine: Engine = "onnx") -> Tick:
    """Refresh, then score every case that is open at `as_of` (by default, now), seeing nothing later."""
    with database.reading() as session:
        if as_of:
            _refuse_odd_time(session, as_of)
        if engine == "sql" and (model := active_model(session)):
            # Asked for by name, this engine refuses a model rather than let statistics answer.
            compiled_statement(session, model)
    leader = Leader(database)
    with _ticking(database, as_of, leader) as (session, now_ms):
        return _score(session, now_ms, engine, ASSUMED_EVERY, leader)


def score_if_due(database: Database, every: timedelta, leader: Leader) -> Tick | None:
    """One tick in each multiple of `every`, however many schedulers ask. The others get None."""
    with suppress(_TakenError), _ticking(database, None, leader) as (session, now_ms):
        if not session.run("operations/claims#claim_tick", **_slot(now_ms, every)):
            raise _TakenError
        return _score(session, now_ms, "onnx", every, leader)
    return None


def is_slot_scored(database: Database, every: timedelta) -> bool:
    with database.reading() as session:
        return bool(session.value("operations/claims#is_tick_claimed", **_slot(times.now_ms(), every)))


class _TakenError(Exception):
    """Another scheduler has done this slot's tick."""


@contextmanager
def _ticking(database: Database, as_of: datetime | None, leader: Leader) -> Iterator[tuple[Session, int]]:
    """The tick's one transaction and its time, between the stages."""
    now_ms = times.to_ms(as_of) if as_of else times.now_ms()
    live_stages = STAGES_LIVE if is_present(now_ms) else {}
    _run_stages(database, STAGES_BEFORE, now_ms)
    try:
        leader.prepare()
        # Readers see the board before this transaction or after it, never in between.
        with database.writing() as session:
            # The wait for the lock may have been long.
            now_ms = now_ms if as_of else times.now_ms()
            yield session, now_ms
    except _TakenError:
        raise
    except Exception as error:
        with suppress(DBAPIError, DbmlError):
            with database.writing() as session:
                record_failure(session, SCORE_JOB, now_ms, error)
            error.add_note(RECORDED)
            _run_stages(database, live_stages, now_ms)
        raise
    try:
        _run_stages(database, STAGES_AFTER, now_ms)
    finally:
        _run_stages(database, live_stages, now_ms)


def _score(session: Session, now_ms: int, engine: Engine, every: timedelta, leader: Leader) -> Tick:
    tick = score_open_cases(session, now_ms, engine, leader.estimate_in_batches)
    leader.note_lead(session, now_ms)
    record_success(session, SCORE_JOB, now_ms, stale_after=stale_after(every))
    return tick


def _slot(now_ms: int, every: timedelta) -> dict[str, object]:
    every_ms = every // times.MILLISECOND
    return {"job": SCORE_JOB, "now_ms": now_ms, "until_ms": (now_ms // every_ms + 1) * every_ms, "every_ms": every_ms}


def _refuse_odd_time(session: Session, as_of: datetime) -> None:
    last_ms = session.value("health/jobs#last_success", job=SCORE_JOB)
    if last_ms is not None and times.to_ms(as_of) < last_ms:
        raise DbmlError(
            f"Cannot score as of {as_of}: the last tick was later, at {times.from_ms(last_ms)}. "
            "To replay the past, use `dbml backtest`."
        )
    # Scheduled runs are laid out up to the tick for good, so a mistyped year would leave millions.
    latest_ms = max(times.now_ms(), session.value("backtest/replay#log_end") or 0)
    if as_of > times.from_ms(latest_ms) + MOST_AHEAD:
        raise DbmlError(f"Cannot score as of {as_of}: that is over a year past both today and the log. Check the year.")


def _run_stages(database: Database, stages: dict[str, Stage], now_ms: int) -> None:
    """Their health is recorded in one transaction, after the last."""
    errors: dict[str, BaseException] = {}
    for job, stage in stages.items():
        try:
            stage(database, now_ms)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            errors[job] = error
    if stages:
        with database.writing() as session:
            for job in stages:
                if job in errors:
                    record_failure(session, job, now_ms, errors[job])
                else:
                    record_success(session, job, now_ms)
