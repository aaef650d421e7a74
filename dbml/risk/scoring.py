"""Scores every entity, step and process with the models in use. Nothing here imports a training library."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
import pyarrow as pa

from dbml import times
from dbml.alerts.delivery import alert_urls, deliver
from dbml.alerts.risks import announce_risks
from dbml.database.connection import Database
from dbml.database.health import record_success, stale_after
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.history.refresh import refresh
from dbml.learning import registry
from dbml.risk.answers import by_kind, kind_columns, score_batches
from dbml.risk.groups import update_groups
from dbml.risk.model import INCIDENT_RISK, TASKS, RiskModel, active_model
from dbml.risk.tasks import source_of

RISK_JOB = "risk"
EVERY = timedelta(minutes=5)
# An entity's history keeps this many scores in each horizon, however often it is measured.
KEPT_PER_HORIZON = 6


@dataclass(frozen=True)
class SubjectRisk:
    """`subject` is an entity or a step, or None for the whole run of `process`."""

    process: str | None
    subject: str | None
    probability: float
    is_flagged: int
    kind: str
    kind_probability: float


@dataclass(frozen=True)
class Scoring:
    """`expired_count` entities are not silent, but their horizon has passed: the whole feed is behind."""

    task: str
    model_id: int
    scored_at: datetime
    subject_count: int
    flagged_count: int
    silent_count: int
    expired_count: int
    alert_count: int
    highest: list[SubjectRisk]


def score(database: Database, as_of: datetime | None = None) -> list[Scoring]:
    """Score as of now and send the alerts; or as of another time, seeing nothing later and alerting nobody."""
    refresh(database)
    scorings = score_tasks(database, as_of)
    if not scorings:
        raise DbmlError("No risk model is in use. Run `dbml risk train`.")
    if as_of is None and (urls := alert_urls()):
        deliver(database, urls)
    return scorings


def score_tasks(database: Database, as_of: datetime | None = None) -> list[Scoring]:
    """Each task that has a model. Features are read with no lock held; scores and alerts then commit together."""
    now_ms = times.to_ms(as_of) if as_of else times.now_ms()
    scorings, faults = [], []
    for task in TASKS:
        try:
            if scoring := _score_task(database, task, now_ms, is_live=as_of is None):
                scorings.append(scoring)
        except DbmlError as fault:
            # One damaged model must not stop the other's alerts.
            faults.append(fault)
    if faults:
        raise faults[0]
    if scorings:
        with database.writing() as session:
            record_success(session, RISK_JOB, now_ms, stale_after=stale_after(EVERY))
    return scorings


def _as_tables(model: RiskModel, scores: pd.DataFrame, now_ms: int) -> dict[str, pa.Table]:
    moments = scores["moment_ms"].astype("Int64")
    rows = scores.assign(task=model.task, scored_ms=now_ms, model_key=model.key, moment_ms=moments)
    latest = rows.drop(columns=["is_news", *kind_columns(model)])
    if model.horizon_ms:
        latest = latest.assign(valid_until_ms=moments + model.horizon_ms)
    kinds = by_kind(model, rows[["task", "subject_key", *kind_columns(model)]])
    frames = {"dbml_risk_scores": latest, "dbml_risk_kinds": kinds}
    return {table: pa.Table.from_pandas(frame, preserve_index=False) for table, frame in frames.items()}


def _store(session: Session, model: RiskModel, tables: dict[str, pa.Table], now_ms: int) -> None:
    """Replace the scores of all entities, or those of the processes in `tables`."""
    if model.task == INCIDENT_RISK:
        session.run("risk/scores#forget_task", task=model.task)
    else:
        keys = tables["dbml_risk_scores"]["subject_key"].to_pylist()
        keys += session.result("risk/scores#withdrawn_runs").scalars()
        session.run_each("risk/scores#forget_process", [{"run_key": k, "process_key": -k} for k in keys if k < 0])
    for table, rows in tables.items():
        session.insert(table, rows)
    spacing_ms = max((model.horizon_ms or 0) // KEPT_PER_HORIZON, 1)
    session.run("risk/scores#remember", task=model.task, now_ms=now_ms, spacing_ms=spacing_ms)


def _score_task(database: Database, task: str, now_ms: int, *, is_live: bool) -> Scoring | None:
    with database.reading() as session:
        model = active_model(session, task)
        has_scores = session.value("risk/scores#counts", task=task, now_ms=now_ms)
        if model:
            moments = source_of(model).latest(session, now_ms, unless_scored_by=model.key if is_live else 0)
            scores = pd.concat(score_batches(session, model, moments))
            tables = _as_tables(model, scores, now_ms)
    if model is None and not has_scores:
        return None
    with database.writing() as session:
        if model is None or not is_live:
            # Scores must not outlive their model's rollback, nor mix two times.
            session.run("risk/scores#forget_task", task=task)
        if model is None or registry.active_key(session, task) is None:
            return None
        _store(session, model, tables, now_ms)
        if task == INCIDENT_RISK:
            update_groups(session, now_ms)
        news = set(scores["subject_key"][scores["is_news"] == 1])
        alert_count = announce_risks(session, task, now_ms, news) if is_live else 0
        counts: Any = session.row("risk/scores#counts", task=task, now_ms=now_ms)
        highest = session.records(SubjectRisk, "risk/scores#highest", task=task)
    subjects, flagged, silent, expired = map(int, counts)
    return Scoring(task, model.key, times.from_ms(now_ms), subjects, flagged, silent, expired, alert_count, highest)
