"""Fits, assesses and registers the next-step model: one version in the registry, with a graph for each process."""

import json
import multiprocessing
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from multiprocessing.connection import Connection
from typing import Any

from sqlalchemy import URL

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.history.refresh import refresh
from dbml.learning import registry
from dbml.settings import Settings as DatabaseSettings
from dbml.structure.families import DEFAULT_FAMILY, MOST_ACTIVITIES, Settings, fit, is_installed
from dbml.structure.log import Log
from dbml.structure.runtime import INPUT_NAME, NEXT_STEP, part_name
from dbml.structure.traces import END_OF_TIME_MS, History, Process, list_processes, read_history
from dbml.structure.trust import judge_trust
from dbml.times import to_ms

LEAST_CASES = 5
BY_HAND = "Trained by hand."
# Below this, starting another process costs more than it saves.
APART_FROM_EVENTS = 500_000


@dataclass(frozen=True)
class StepTraining:
    """`model_id` is the model in use afterwards, and `is_promoted` says whether this training made it."""

    model_id: int | None
    is_promoted: bool
    process_count: int
    trusted_count: int
    message: str


@dataclass(frozen=True)
class Choice:
    """The family and settings that one process is to have from now on."""

    process: str
    family: str
    settings: Settings


@dataclass(frozen=True)
class _Part:
    """`recipe` has the family, its settings and what it was fitted to. `row` is for dbml_step_models."""

    graph: bytes
    recipe: dict[str, Any]
    row: dict[str, Any]


def train_next_steps(
    database: Database, until: datetime | None = None, *, reason: str = BY_HAND, choice: Choice | None = None
) -> StepTraining:
    """Fit each process whose finished cases have changed, in the family that it has. With a `choice`, only that one."""
    refresh(database)
    until_ms = to_ms(until) if until else END_OF_TIME_MS
    return _put_in_use(database, _fit_parts(database, until_ms, choice), until_ms, reason)


@contextmanager
def training_alongside(database: Database, until: datetime | None) -> Iterator[Callable[[], StepTraining]]:
    """As `train_next_steps`, once the function that it gives is called. A large log is fitted meanwhile."""
    refresh(database)
    until_ms = to_ms(until) if until else END_OF_TIME_MS
    with database.reading() as session:
        event_count = sum(each.case_count * each.mean_events for each in list_processes(session, until_ms))
    if event_count < APART_FROM_EVENTS:
        yield lambda: train_next_steps(database, until)
        return
    # No pool, since one cannot be stopped half way if the other training fails.
    receiver, sender = multiprocessing.Pipe(duplex=False)
    arguments = database.url, database.settings, until_ms, sender
    worker = multiprocessing.get_context("spawn").Process(target=_fit_apart, args=arguments)
    worker.start()
    sender.close()

    def finish() -> StepTraining:
        try:
            fitted = receiver.recv()
        except EOFError:
            raise DbmlError(
                "The next-step model was not fitted, as its process ended early. Try again, or add --no-next-steps."
            ) from None
        return _put_in_use(database, fitted, until_ms, BY_HAND)

    try:
        yield finish
    finally:
        worker.terminate()
        worker.join()
        receiver.close()


def _fit_apart(url: URL, settings: DatabaseSettings, until_ms: int, sender: Connection) -> None:
    # Ctrl-C reaches this process too, but it is the parent that stops it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with Database(url, settings) as database:
        sender.send(_fit_parts(database, until_ms, None))


def _fit_parts(database: Database, until_ms: int, choice: Choice | None) -> dict[int, _Part | None]:
    """By process. None stands for one that can no longer have a model."""
    with database.reading() as session:
        processes, in_use = list_processes(session, until_ms), _parts_in_use(session)
    fitted: dict[int, _Part | None] = {}
    for process in processes:
        if choice and choice.process != process.process:
            continue
        old = in_use.get(process.process_key)
        recipe = {"family": DEFAULT_FAMILY, "settings": {}, **(old.recipe if old else {})}
        recipe |= {"family": choice.family, "settings": dict(choice.settings)} if choice else {}
        recipe |= {"cases": [process.case_count, process.mean_events, process.last_ended_ms]}
        if is_installed(recipe["family"]) and (old is None or recipe != old.recipe):
            with database.reading() as session:
                history = read_history(
                    session, process.process_key, process.training_case_count(len(processes)), until_ms
                )
            fitted[process.process_key] = _fit_part(process, history, recipe)
    return fitted


def _put_in_use(database: Database, fitted: dict[int, _Part | None], until_ms: int, reason: str) -> StepTraining:
    with database.writing() as session:
        # Another training may have finished meanwhile.
        kept = _parts_in_use(session)
        parts = {key: part for key, part in (kept | fitted).items() if part}
        # A model that has seen what came after `until` must not stay.
        parts = {key: part for key, part in parts.items() if part.row["trained_until_ms"] <= until_ms}
        if is_promoted := parts != kept:
            registry.promote(session, NEXT_STEP, _register(session, parts, reason) if parts else None, reason)
        key = registry.active_key(session, NEXT_STEP)
    if not parts:
        message = f"No next-step model: a process needs {LEAST_CASES} finished cases with steps."
    else:
        message = f"Next-step model {key} {'is now in use' if is_promoted else 'is up to date'}: {_summary(parts)}."
    return StepTraining(key, is_promoted, len(parts), _trusted_count(parts), message)


def _fit_part(process: Process, history: History, recipe: dict[str, Any]) -> _Part | None:
    if len(history.traces) < LEAST_CASES or len(history.activity_keys) > MOST_ACTIVITIES:
        return None
    family, settings = recipe["family"], recipe["settings"]
    trust = judge_trust(history.traces, history.token_count, family, settings)
    row = {
        "process_key": process.process_key,
        "family": family,
        "trained_until_ms": process.last_ended_ms,
        "trained_case_count": len(history.traces),
        "validation_case_count": trust.validation_case_count,
        "flagged_case_count": trust.flagged_case_count,
        "is_trusted": int(trust.is_trusted),
        "reason": trust.reason,
        "activity_keys": json.dumps(history.activity_keys),
    }
    return _Part(fit(family, Log.of(history.traces, history.token_count), settings), recipe, row)


def _parts_in_use(session: Session) -> dict[int, _Part]:
    if (key := registry.active_key(session, NEXT_STEP)) is None:
        return {}
    try:
        version = registry.read_version(session, key)
    except DbmlError:
        # Training is how a damaged model is replaced.
        return {}
    rows = {row["process_key"]: dict(row) for row in session.result("structure/models#read", model_key=key).mappings()}
    return {
        key: _Part(version.parts[part_name(key)], version.settings[part_name(key)], row) for key, row in rows.items()
    }


def _register(session: Session, parts: dict[int, _Part], reason: str) -> int:
    rows = [part.row for part in parts.values()]
    key = registry.add_version(
        session,
        task=NEXT_STEP,
        family="+".join(sorted({row["family"] for row in rows})),
        parts={part_name(key): part.graph for key, part in parts.items()},
        feature_names=[INPUT_NAME],
        settings={part_name(key): part.recipe for key, part in parts.items()},
        metrics={"summary": _summary(parts), "case_count": sum(row["validation_case_count"] for row in rows)},
        trained_until_ms=max(row["trained_until_ms"] for row in rows),
        trained_case_count=sum(row["trained_case_count"] for row in rows),
        reason=reason,
    )
    session.run_each("structure/models#add", [row | {"model_key": key} for row in rows])
    return key


def _trusted_count(parts: dict[int, _Part]) -> int:
    return sum(part.row["is_trusted"] for part in parts.values())


def _summary(parts: dict[int, _Part]) -> str:
    processes = "process" if len(parts) == 1 else "processes"
    return f"trusted to flag unexpected steps in {_trusted_count(parts):,} of {len(parts):,} {processes}"
