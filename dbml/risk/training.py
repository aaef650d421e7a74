"""Trains a risk model from the database: sample, read features, fit, choose the threshold, judge, and register."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.cluster.executor import map_batches
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.history.refresh import refresh
from dbml.learning import registry
from dbml.learning.lifecycle import TrainingResult, conclude
from dbml.learning.registry import NewModel
from dbml.learning.runtime import Numbers
from dbml.models.output_files import check_output_files
from dbml.risk import gate
from dbml.risk.fitting import Fitted, RiskSettings, TooLittleDataError, fit, require_enough
from dbml.risk.model import RISK, STEP_FAILURE, RiskModel, active_model, read_model, require_task
from dbml.risk.options import Options, choose_options
from dbml.risk.sampling import Examples, in_batches, rows_for, sample
from dbml.risk.tasks import Source, new_source, source_of, tasks_with_data
from dbml.risk.thresholds import Threshold, choose, precision_curve, store_choice
from dbml.risk.validation import RiskFigures, confusion, figures, kind_confusion
from dbml.times import now_ms, to_ms


@dataclass(frozen=True)
class RiskTraining(TrainingResult):
    task: str
    threshold: Threshold | None = None
    validation: RiskFigures | None = None
    top_features: tuple[str, ...] = ()


@dataclass(frozen=True)
class RiskFindings:
    """What a report shows of one training, beyond its result."""

    fitted: Fitted
    curve: pd.DataFrame
    confusion: Numbers
    kind_confusion: pd.DataFrame


def train_all(
    database: Database,
    until: datetime | None = None,
    *,
    tasks: list[str] | None = None,
    report: Path | None = None,
    **options: Any,
) -> list[RiskTraining]:
    """Train each of `tasks`, or by default each that has data. `options` are those of `train`."""
    check_output_files(database, report)
    refresh(database)
    with database.reading() as session:
        tasks = tasks or tasks_with_data(session)
    if not tasks:
        raise DbmlError(
            "There are no measures and no ended runs to learn from. Load an event log (with --closed if its runs are "
            "over), or `dbml load --kind measures` and `--kind incidents`."
        )
    results = [_train(database, task, until, **options) for task in tasks]
    if report:
        from dbml.risk.report.page import write_report

        write_report(report, results)
    return [training for training, _ in results]


def train(
    database: Database,
    task: str,
    until: datetime | None = None,
    *,
    horizon: timedelta | None = None,
    precision: float | None = None,
    family: str | None = None,
    tune: bool = True,
) -> RiskTraining:
    """Learn from what was known by `until`. An option left out stays as the model in use has it.

    Without `tune`, that model's features and settings are used again, and nothing is searched for.
    """
    (training,) = train_all(
        database, until, tasks=[task], horizon=horizon, precision=precision, family=family, tune=tune
    )
    return training


def read_examples(session: Session, source: Source, rows: pd.DataFrame, names: list[str]) -> Examples:
    """The features of `rows`, read a batch at a time."""
    batches = in_batches(rows, len(names))
    matrix, start = np.empty((len(rows), len(names)), np.float32), 0
    for piece in map_batches(session, partial(source.features, names=names), batches):
        matrix[start : start + len(piece)] = piece
        start += len(piece)
    return Examples(rows, matrix, names)


def _train(
    database: Database,
    task: str,
    until: datetime | None,
    *,
    horizon: timedelta | None = None,
    precision: float | None = None,
    family: str | None = None,
    tune: bool = True,
) -> tuple[RiskTraining, RiskFindings | None]:
    until_ms = to_ms(until) if until else now_ms()
    try:
        with database.reading() as session:
            options = choose_options(session, require_task(task), family, horizon, precision)
            judged_against, rival = registry.active_key(session, task), _rival(session, task, options)
            if rival and not tune and rival.family == options.family:
                source, kept, names = source_of(rival), _settings_of(session, rival), rival.feature_names
            else:
                source, kept = new_source(session, task, until_ms, options.horizon_ms), {}
                names = source.feature_names(session, until_ms)
            rows = source.labelled(session, until_ms)
            sampled = sample(rows, rows_for(len(names)))
            require_enough(sampled)
            examples = read_examples(session, source, sampled, names)
        fitted = fit(examples, options.family, kept)
    except TooLittleDataError as lack:
        advice = "Load a longer history" + ("" if task == STEP_FAILURE else " of both measures and incidents")
        return RiskTraining(
            None, False, f"No {task.replace('_', ' ')} model was trained: {lack}. {advice}.", task
        ), None

    validation = fitted.validation
    probabilities, kinds = fitted.trial.predict(validation.only(fitted.trial.feature_names).matrix)
    curve = precision_curve(validation.rows, probabilities)
    choice = choose(curve, options.precision)
    flags = replace(fitted.trial, threshold=choice.threshold).flags(probabilities)
    kind_table = kind_confusion(validation.rows, fitted.trial.kinds, kinds.argmax(axis=1))
    found = figures(validation.rows, probabilities, flags, kind_table)
    with database.reading() as session:
        rival_answers = _rival_answers(session, rival, source, validation) if rival else None
    judgement = gate.judge(validation.rows, probabilities, fitted.base_rate, rival_answers, options.precision)

    spec, known_ms = asdict(cast("Any", source)), int(rows["known_ms"].max())
    fitted = replace(fitted, model=replace(fitted.model, task=task, spec=spec, trained_until_ms=known_ms))
    with database.writing() as session:
        key = registry.next_key(session)
        trained = conclude(session, _as_new_model(fitted, found, curve, len(rows)), judgement, judged_against)
        store_choice(session, key, choice)
    # A scheduled training records only the message, and one that ends all flags must not pass unseen.
    message = f"{trained.message} {choice.message}" if trained.is_promoted else trained.message
    training = RiskTraining(key, trained.is_promoted, message, task, choice, found, tuple(fitted.model.top_features))
    return training, RiskFindings(fitted, curve, confusion(validation.rows, flags), kind_table)


def _rival(session: Session, task: str, options: Options) -> RiskModel | None:
    """The model in use, if it answers the same question."""
    try:
        model = active_model(session, task)
    except DbmlError:
        # Training again is the cure for a damaged model.
        return None
    return model if model and model.horizon_ms in {None, options.horizon_ms} else None


def _settings_of(session: Session, model: RiskModel) -> dict[str, RiskSettings]:
    _, settings = registry.read_settings(session, model.key)
    return {name: RiskSettings(**stored) for name, stored in settings["recipes"].items()}


def _rival_answers(session: Session, rival: RiskModel, source: Source, validation: Examples) -> Numbers | None:
    """Those of the model in use as it was validated, like the new one's. None if it has seen these moments even so."""
    _, settings = registry.read_settings(session, rival.key)
    if settings["trial_until_ms"] > validation.rows["moment_ms"].min():
        return None
    trial = read_model(session, rival.key, as_validated=True)
    if source_of(trial) == source and set(trial.feature_names) <= set(validation.names):
        return trial.predict(validation.only(trial.feature_names).matrix)[0]
    return trial.predict(read_examples(session, source_of(trial), validation.rows, trial.feature_names).matrix)[0]


def _as_new_model(fitted: Fitted, found: RiskFigures, curve: pd.DataFrame, count: int) -> NewModel:
    model, points = fitted.model, curve.assign(point_number=range(len(curve)))
    summary = f"Brier score {found.brier:.3g}, average precision {found.average_precision:.2f}"
    metrics = {name: None if np.isnan(value) else value for name, value in asdict(found).items()}
    return NewModel(
        task=model.task,
        family=model.family,
        parts=model.parts,
        trial_parts={RISK: fitted.trial.parts[RISK]},
        feature_names=model.feature_names,
        settings={
            "spec": model.spec,
            "kinds": model.kinds,
            "recipes": {name: asdict(replace(each, dropped={})) for name, each in fitted.settings.items()},
            "top_features": model.top_features,
            "trained_until_ms": model.trained_until_ms,
            "trial_until_ms": fitted.trial.trained_until_ms,
        },
        metrics={**metrics, "base_rate": fitted.base_rate, "prediction_count": found.moment_count, "summary": summary},
        trained_until_ms=model.trained_until_ms,
        trained_case_count=count,
        trained_on="moments",
        rows={"dbml_risk_points": pa.Table.from_pandas(points, preserve_index=False)},
    )
