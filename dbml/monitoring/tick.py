"""One pass of the scoring job."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import pandas as pd
from sqlalchemy.exc import DBAPIError

from dbml import times
from dbml.alerts.stage import alert, is_present
from dbml.database.connection import Database
from dbml.database.health import record_failure, record_success
from dbml.database.refresh import refresh_changed
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.forecast.stage import forecast
from dbml.models.features import compute_features, use_encodings
from dbml.models.registry import active_model
from dbml.models.runtime import write_outputs
from dbml.monitoring.anomalies.regimes import watch_regimes
from dbml.monitoring.anomalies.step_outliers import flag_step_outliers
from dbml.sources.live.sync import read_attached

SCORE_JOB = "score"
MODEL_JOB = "model"
DEFAULT_STALE_AFTER = timedelta(minutes=15)

# A stage takes the database and the tick's time in milliseconds, and opens its own transactions.
# Each has a row in dbml_health, and one that fails stops no other.
Stage = Callable[[Database, int], object]
STAGES_BEFORE: dict[str, Stage] = {"attach": read_attached}
STAGES_AFTER: dict[str, Stage] = {"forecast": forecast, "step_outliers": flag_step_outliers, "regimes": watch_regimes}
# These come last, also after a tick that failed, and never in a tick as of another time.
STAGES_LIVE: dict[str, Stage] = {"alerts": alert}


@dataclass(frozen=True)
class Tick:
    scored_at: datetime
    open_case_count: int
    model_id: int | None


def score(database: Database, as_of: datetime | None = None, *, stale_after: timedelta = DEFAULT_STALE_AFTER) -> Tick:
    """Refresh, then score every case that is open at `as_of` (by default, now), seeing nothing later."""
    now_ms = times.to_ms(as_of) if as_of else times.now_ms()
    live_stages = STAGES_LIVE if is_present(now_ms) else {}
    if as_of:
        _refuse_going_back(database, now_ms)
    _run_stages(database, STAGES_BEFORE, now_ms)
    try:
        # Readers see the board before this transaction or after it, never in between.
        with database.writing() as session:
            tick = _score_open_cases(session, now_ms)
            record_success(session, SCORE_JOB, now_ms, stale_after=stale_after)
    except DBAPIError as error:
        with suppress(DBAPIError, DbmlError), database.writing() as session:
            record_failure(session, SCORE_JOB, now_ms, error)
        with suppress(DBAPIError, DbmlError):
            _run_stages(database, live_stages, now_ms)
        raise
    _run_stages(database, STAGES_AFTER | live_stages, now_ms)
    return tick


def _refuse_going_back(database: Database, now_ms: int) -> None:
    with database.reading() as session:
        last_ms = session.value("health/jobs#last_success", job=SCORE_JOB)
    if last_ms is not None and now_ms < last_ms:
        raise DbmlError(
            f"Cannot score as of {times.from_ms(now_ms)}: the last tick was later, at {times.from_ms(last_ms)}. "
            "To replay the past, use `dbml backtest`."
        )


def _score_open_cases(session: Session, now_ms: int) -> Tick:
    refresh_changed(session)
    session.run("tick/open_cases", now_ms=now_ms)
    session.run("tick/settle")
    use_encodings(session)
    model_id = _run_model(session, compute_features(session), now_ms)
    open_case_count = session.run("tick/publish")
    session.run("anomalies/flag", now_ms=now_ms)
    return Tick(times.from_ms(now_ms), open_case_count, model_id)


def _run_model(session: Session, features: pd.DataFrame, now_ms: int) -> int | None:
    try:
        model = active_model(session)
        write_outputs(session, model, features)
    except DBAPIError:
        raise
    except Exception as error:
        # A model that cannot run must not empty the board: statistics answer instead.
        write_outputs(session, None, features)
        record_failure(session, MODEL_JOB, now_ms, error)
        return None
    if model is None:
        return None
    record_success(session, MODEL_JOB, now_ms)
    return model.key


def _run_stages(database: Database, stages: dict[str, Stage], now_ms: int) -> None:
    for job, stage in stages.items():
        try:
            stage(database, now_ms)
        except Exception as error:
            with database.writing() as session:
                record_failure(session, job, now_ms, error)
        else:
            with database.writing() as session:
                record_success(session, job, now_ms)
