"""Fits, assesses and registers the next-step model: one version in the registry, with a graph for each process."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import pyarrow as pa

from dbml.cluster.executor import in_process
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.history.refresh import refresh
from dbml.learning import registry
from dbml.learning.families.family import Parameters
from dbml.learning.gate import Judgement
from dbml.learning.lifecycle import TrainingResult, conclude, find_repeat
from dbml.learning.registry import NewModel
from dbml.structure.families import DEFAULT_FAMILY, MOST_ACTIVITIES, fit, is_usable
from dbml.structure.gate import judge
from dbml.structure.log import VariantLog
from dbml.structure.runtime import INPUT_NAME, NEXT_STEP, part_name
from dbml.structure.traces import END_OF_TIME_MS, TracedProcess, count_new_cases, list_processes, read_history
from dbml.structure.trust import judge_trust
from dbml.times import to_ms

LEAST_CASES = 5
BY_HAND = "Trained by hand."
# Below this, starting another process costs more than it saves.
APART_FROM_EVENTS = 500_000


@dataclass(frozen=True)
class StepTraining(TrainingResult):
    """The counts are of the model in use afterwards. If there was nothing to fit, `model_id` is that one too."""

    process_count: int
    trusted_count: int


@dataclass(frozen=True)
class ProcessSettings:
    """The family and settings that one process is to have from now on."""

    process: str
    family: str
    settings: Parameters


@dataclass(frozen=True)
class _Part:
    """`settings` has the family, its parameters and what it was fitted to. `row` is for dbml_step_models.

    `objection` says why the gate keeps the process's graph in use.
    """

    graph: bytes
    settings: dict[str, Any]
    row: dict[str, Any]
    objection: str | None = None


def train_next_steps(
    database: Database, until: datetime | None = None, *, reason: str = BY_HAND, choice: ProcessSettings | None = None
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
    with in_process(partial(_fit_parts, database, until_ms, None)) as fitted:
        yield lambda: _put_in_use(database, fitted(), until_ms, BY_HAND)


def _fit_parts(database: Database, until_ms: int, choice: ProcessSettings | None) -> dict[int, _Part | None]:
    """By process. None stands for one that can no longer have a model."""
    with database.reading() as session:
        processes, in_use = list_processes(session, until_ms), _parts_in_use(session)
    fitted: dict[int, _Part | None] = {}
    for process in processes:
        if choice and choice.process != process.process:
            continue
        old = in_use.get(process.process_key)
        settings = {"family": DEFAULT_FAMILY, "settings": {}, **(old.settings if old else {})}
        settings |= {"family": choice.family, "settings": dict(choice.settings)} if choice else {}
        settings |= {"cases": [process.case_count, process.mean_events, process.last_ended_ms]}
        if (old is None or settings != old.settings) and is_usable(settings["family"]):
            # A choice is made by hand, as with `dbml models promote`.
            rival = None if choice else old
            case_count = process.training_case_count(len(processes))
            fitted[process.process_key] = _fit_part(database, process, case_count, until_ms, settings, rival)
    return fitted


def _fit_part(
    database: Database,
    process: TracedProcess,
    case_count: int,
    until_ms: int,
    settings: dict[str, Any],
    rival: _Part | None,
) -> _Part | None:
    with database.reading() as session:
        history = read_history(session, process.process_key, case_count, until_ms)
        new_count = (
            count_new_cases(session, process.process_key, rival.row["trained_until_ms"], until_ms) if rival else 0
        )
    if len(history.traces) < LEAST_CASES or len(history.activity_keys) > MOST_ACTIVITIES:
        return None
    family, parameters, objection = settings["family"], settings["settings"], None
    if rival and new_count:
        judgement = judge(history, new_count, family, parameters, rival.graph, json.loads(rival.row["activity_keys"]))
        objection = None if judgement.use == "new" else f"For {process.process}: {judgement.reason}"
    trust = judge_trust(history.traces, history.token_count, family, parameters)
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
    return _Part(fit(family, VariantLog.of(history.traces, history.token_count), parameters), settings, row, objection)


def _put_in_use(database: Database, fitted: dict[int, _Part | None], until_ms: int, reason: str) -> StepTraining:
    """A process whose new graph lost at the gate keeps its old one. If nothing else is new, the model is rejected."""
    objections = {key: part.objection for key, part in fitted.items() if part and part.objection}
    processes = "process keeps its graph" if len(objections) == 1 else "processes keep their graphs"
    lost = f"{len(objections):,} {processes}. {next(iter(objections.values()))}" if objections else ""
    with database.writing() as session:
        # Another training may have finished meanwhile.
        in_use, kept = registry.active_key(session, NEXT_STEP), _parts_in_use(session)
        # A graph that has seen what came after `until` must not stay.
        fresh = {
            key: part for key, part in (kept | fitted).items() if part and part.row["trained_until_ms"] <= until_ms
        }
        parts = fresh | {key: kept[key] for key in objections if key in kept}
        if not parts:
            if kept:
                registry.promote(session, NEXT_STEP, None, reason)
            message = f"No next-step model: a process needs {LEAST_CASES} finished cases with steps."
            trained = TrainingResult(None, is_promoted=bool(kept), message=message)
        elif parts != kept:
            judgement = Judgement("new", f"{reason} It is {_summary(parts)}. {lost}".strip())
            trained = conclude(session, _as_new_model(parts), judgement, in_use)
        elif objections:
            rejected, judgement = _as_new_model(fresh), Judgement("current", lost)
            trained = find_repeat(session, rejected) or conclude(session, rejected, judgement, in_use)
        else:
            message = f"Next-step model {in_use} is up to date: {_summary(parts)}."
            trained = TrainingResult(in_use, is_promoted=False, message=message)
    return StepTraining(**vars(trained), process_count=len(parts), trusted_count=_trusted_count(parts))


def _parts_in_use(session: Session) -> dict[int, _Part]:
    if (key := registry.active_key(session, NEXT_STEP)) is None:
        return {}
    try:
        version = registry.read_version(session, key)
    except DbmlError:
        # Training is how a damaged model is replaced.
        return {}
    rows = {row["process_key"]: dict(row) for row in session.result("structure/models", model_key=key).mappings()}
    return {
        key: _Part(version.parts[part_name(key)], version.settings[part_name(key)], row) for key, row in rows.items()
    }


def _as_new_model(parts: dict[int, _Part]) -> NewModel:
    rows = [part.row for part in parts.values()]
    return NewModel(
        task=NEXT_STEP,
        family="+".join(sorted({row["family"] for row in rows})),
        parts={part_name(key): part.graph for key, part in parts.items()},
        feature_names=[INPUT_NAME],
        settings={part_name(key): part.settings for key, part in parts.items()},
        metrics={"summary": _summary(parts), "case_count": sum(row["validation_case_count"] for row in rows)},
        trained_until_ms=max(row["trained_until_ms"] for row in rows),
        trained_case_count=sum(row["trained_case_count"] for row in rows),
        rows={"dbml_step_models": pa.Table.from_pylist(rows)},
    )


def _trusted_count(parts: dict[int, _Part]) -> int:
    return sum(part.row["is_trusted"] for part in parts.values())


def _summary(parts: dict[int, _Part]) -> str:
    processes = "process" if len(parts) == 1 else "processes"
    return f"trusted to flag unexpected steps in {_trusted_count(parts):,} of {len(parts):,} {processes}"
