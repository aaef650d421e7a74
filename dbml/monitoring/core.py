"""The part of a tick that commits as one: refresh, features, model, predictions and flags."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from weakref import WeakKeyDictionary

import sqlalchemy

from dbml.database.health import record_failure, record_success
from dbml.database.session import Session
from dbml.history.refresh import refresh_changed
from dbml.learning.registry import active_key
from dbml.models.compiled import write_outputs_by_sql
from dbml.models.features import read_features
from dbml.models.runtime import TimeModel, add_outputs
from dbml.models.storage import read_model
from dbml.monitoring.parts import ESTIMATING, MODEL, OPENING, PUBLISHING, Part, by_job
from dbml.times import from_ms

Engine = Literal["onnx", "sql"]
ENGINES: dict[Engine, Callable[[Session, TimeModel], None]] = {
    "onnx": lambda session, model: add_outputs(session, model, read_features(session)),
    "sql": write_outputs_by_sql,
}

# The model that last ran on each open database, with what told it from any other.
_last_models: WeakKeyDictionary[sqlalchemy.Engine, tuple[object, TimeModel]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Tick:
    """`model_id` is None if statistics answered."""

    scored_at: datetime
    open_case_count: int
    model_id: int | None


def score_open_cases(session: Session, now_ms: int, engine: Engine, in_batches: Callable[[Session, int], bool]) -> Tick:
    """`in_batches` may do the estimating on other connections, and says whether it did."""
    # They cannot see what this transaction refreshes.
    is_shareable = not refresh_changed(session) and engine == "onnx"
    _run(session, OPENING, now_ms, engine)
    was_shared = is_shareable and in_batches(session, now_ms)
    if was_shared:
        record_success(session, "model", now_ms)
    # A model that cannot run must not empty the board: statistics answer instead.
    has_model_run = was_shared or not _run(session, ESTIMATING, now_ms, engine)
    _run(session, PUBLISHING, now_ms, engine)
    model_id = active_key(session) if has_model_run else None
    return Tick(from_ms(now_ms), session.value("tick/core#open_case_count"), model_id)


def run_part(session: Session, part: Part, now_ms: int, engine: Engine) -> None:
    if part == MODEL:
        if model := _model_in_use(session):
            ENGINES[engine](session, model)
    elif part.only_if is None or session.row(part.only_if, now_ms=now_ms):
        session.run(part.sql, now_ms=now_ms)


def _run(session: Session, parts: Iterable[Part], now_ms: int, engine: Engine) -> list[str]:
    """Returns the jobs that failed."""
    failed: list[str] = []
    for job, neighbours in by_job(parts):
        with _contained(session, job, now_ms, failed) if job else nullcontext():
            for part in neighbours:
                run_part(session, part, now_ms, engine)
    return failed


@contextmanager
def _contained(session: Session, job: str, now_ms: int, failed: list[str]) -> Iterator[None]:
    try:
        with session.connection.begin_nested():
            yield
    except Exception as error:
        record_failure(session, job, now_ms, error)
        failed.append(job)
    else:
        record_success(session, job, now_ms)


def _model_in_use(session: Session) -> TimeModel | None:
    """A stored model never changes, so its bytes are read and checked once, and not at each tick."""
    stamp = session.rows("tick/core#model_stamp")
    if not stamp:
        return None
    known_stamp, model = _last_models.get(session.connection.engine, (None, None))
    if model is None or stamp != known_stamp:
        model = read_model(session, stamp[0].model_key)
        _last_models[session.connection.engine] = stamp, model
    return model
