"""Trains a remaining-time model: sample, fit, export, validate, register, and promote it if it earns that."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.stored_settings import stored_interval_level
from dbml.errors import DbmlError
from dbml.history.cleaning import clean
from dbml.learning import registry
from dbml.learning.families.catalog import (
    DEFAULT_FAMILY,
    Use,
    family_names,
    find_family,
    reads_sequences,
    require_name,
    why_unusable,
)
from dbml.learning.gate import Judgement
from dbml.learning.lifecycle import TrainingResult, conclude, find_repeat
from dbml.libraries import LibraryError
from dbml.models import storage
from dbml.models.compiled import compile_model, store_compiled
from dbml.models.encodings import hindsight_note, learn_encodings, reads_hindsight
from dbml.models.features import in_batches
from dbml.models.fitting import ModelSettings, SplitSamples, fit_settings
from dbml.models.gate import Incumbent, judge
from dbml.models.replay import Errors, case_errors, pooled, replay
from dbml.models.runtime import TimeModel
from dbml.models.sampling import Samples, collect_samples, draw_moments, training_cases
from dbml.models.search import Search, search
from dbml.models.sequences import read_events
from dbml.sources.live.sync import sync
from dbml.times import now_ms, to_ms

AUTO = "auto"
LEAST_CASES = 30
VALIDATION_SHARE = 0.2
DEFAULT_TIME_LIMIT = timedelta(minutes=2)


@dataclass(frozen=True)
class Training(TrainingResult):
    case_count: int = 0
    validation: Errors | None = None
    family: str | None = None
    search: Search | None = None


@dataclass(frozen=True)
class _History:
    """Cases, oldest first, and the sample drawn from them, split by time."""

    cases: pd.DataFrame
    recent: pd.DataFrame
    moments: pa.Table
    samples: Samples
    split: SplitSamples


def train(
    database: Database,
    until: datetime | None = None,
    *,
    model: str = DEFAULT_FAMILY,
    time_limit: timedelta | None = None,
    seed: int = 0,
    started_before: datetime | None = None,
    most_moments: int | None = None,
    settings: ModelSettings | None = None,
) -> Training:
    """Fit a family, or with "auto" the best found in `time_limit`, on what was known by `until` (by default, now).

    `started_before` leaves out later cases, and `most_moments` replaces the cap on the sample. `settings` replace
    `model`. Only the first and last steps take the writer lock.
    """
    model = settings.family if settings else model
    if model != AUTO and time_limit is not None:
        raise DbmlError("A time limit is for the search alone. Add --model auto, or leave out --time-limit.")
    families, left_out = _usable_families(database, model)
    until_ms = to_ms(until) if until else now_ms()
    sync(database)
    # Training keeps outliers, so it need not wait for the library that finds them. `clean` and `doctor` name the fault.
    with suppress(LibraryError):
        clean(database)
    with database.reading() as session:
        cases = training_cases(session, until_ms, to_ms(started_before) if started_before else None)
        if len(cases) < LEAST_CASES:
            return _too_little(len(cases))
        known_ms = min(until_ms, to_ms(started_before) - 1) if started_before else until_ms
        draw = partial(_draw_history, session, known_ms, any(map(reads_sequences, families)), seed, most_moments)
        history = draw(cases)
        if history.split.is_empty:
            return _too_little(len(cases))
        inner = _split_for_search(history, draw) if model == AUTO else None

    found = search(inner, families, time_limit or DEFAULT_TIME_LIMIT) if inner and not inner.is_empty else None
    settings = found.chosen if found else settings or ModelSettings(families[0])
    training = _fit_and_judge(database, history, settings, until_ms)
    return replace(
        training, message=training.message + hindsight_note(history.samples.encodings) + left_out, search=found
    )


def _usable_families(database: Database, model: str) -> tuple[list[str], str]:
    """Those to try, and a note on any that a search must go without."""
    names = family_names(Use.QUANTILES)
    require_name(model, [*names, AUTO])
    if model != AUTO:
        return [find_family(model).name], ""
    with database.reading() as session:
        if _is_scored_in_database(session):
            names = [name for name in names if not reads_sequences(name)]
    faults = why_unusable(names)
    if len(faults) == len(names):
        raise DbmlError(faults[names[0]])
    note = f" The search left out {', '.join(faults)}. {next(iter(faults.values()))}" if faults else ""
    return [name for name in names if name not in faults], note


def _draw_history(
    session: Session, known_ms: int, with_events: bool, seed: int, most_moments: int | None, cases: pd.DataFrame
) -> _History:
    rng = np.random.default_rng(seed)
    earlier, recent = split_cases(cases)
    encodings = learn_encodings(session, earlier, rng, known_ms)
    moments = draw_moments(cases, rng, encodings, most_moments)
    samples = collect_samples(session, moments, cases, encodings)
    split = SplitSamples(samples.of_cases(earlier), samples.of_cases(recent), stored_interval_level(session), seed)
    if with_events and not split.is_empty:
        split = replace(split, events=read_events(session, samples.rows))
    return _History(cases, recent, moments, samples, split)


def _split_for_search(history: _History, draw: Callable[[pd.DataFrame], _History]) -> SplitSamples:
    """The search sees the earlier cases alone, so that the recent ones can still judge its winner fairly."""
    earlier, _ = split_cases(history.cases)
    if history.samples.encodings:
        # They are made from outcomes, so they must be learned again without the cases that will choose.
        return draw(earlier).split
    fitting, choosing = map(history.samples.of_cases, split_cases(earlier))
    return replace(history.split, training=fitting, validation=choosing)


def _fit_and_judge(database: Database, history: _History, settings: ModelSettings, until_ms: int) -> Training:
    fit, cases = fit_settings(settings, history.split), history.cases
    trial = fit.model()
    with database.reading() as session:
        recent_moments = _of_cases(history.moments, history.recent["case_key"])
        validation = pooled(list(replay(session, trial, in_batches(recent_moments)).values()))
        if validation is None:
            return _too_little(len(cases))
        marked = cases.assign(is_held_out=cases["case_key"].isin(history.recent["case_key"]).astype(np.int64))
        new = storage.as_new_model(trial, marked, asdict(settings), validation, until_ms)
        result = partial(Training, case_count=len(cases), validation=validation, family=trial.family)
        if repeat := find_repeat(session, new):
            return result(**vars(repeat))
        errors, residuals = case_errors(session), session.frame("backtest/replay#read_residuals")
        incumbent = _try_incumbent(session, _of_cases(recent_moments, errors.index.to_series()), trial)

    judgement, final = judge(validation, errors, incumbent), fit.refit(history.samples).model()
    new = replace(new, parts=final.parts, trial_parts=trial.parts)
    with database.writing() as session:
        # Another copy may have finished the same training meanwhile.
        if repeat := find_repeat(session, new):
            return result(**vars(repeat))
        key, before = registry.next_key(session), registry.active_key(session)
        if judgement.use == "new":
            judgement = _unless_job_refuses(session, replace(final, key=key), judgement)
        trained = conclude(session, new, judgement, incumbent.key if incumbent else None)
        _calibrate(session, residuals.assign(model_key=key))
        if registry.active_key(session) != before:
            store_compiled(session, storage.active_model(session))
    return result(**vars(trained))


def _too_little(case_count: int) -> Training:
    hint = "" if case_count else " If the log has past runs, `dbml doctor` says why none has finished."
    message = (
        f"No model was trained: it takes {LEAST_CASES} finished cases, in processes with earlier runs to learn "
        f"from, and there are {case_count}. Until there is a model, predictions come from statistics.{hint}"
    )
    return Training(None, is_promoted=False, message=message, case_count=case_count)


def split_cases(cases: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    cut = round(len(cases) * (1 - VALIDATION_SHARE))
    return cases[:cut], cases[cut:]


def _of_cases(moments: pa.Table, case_keys: pd.Series[int]) -> pa.Table:
    return moments.filter(pc.field("case_key").isin(pa.array(case_keys.tolist(), pa.int64())))


def _try_incumbent(session: Session, recent_moments: pa.Table, new: TimeModel) -> Incumbent | None:
    """Its error on a case that it was fitted to would flatter it.

    So if it knows any of the recent cases, it stands as it was validated, like the new model, on those it held out.
    """
    key = registry.active_key(session)
    if key is None:
        return None
    known = storage.known_cases(session, key)
    recent = recent_moments["case_key"].to_pandas()
    fair_moments = _of_cases(recent_moments, recent[~recent.isin(known["case_key"][known["is_held_out"] == 0])])
    is_stale = not recent.isin(known["case_key"]).any()
    try:
        model = storage.read_model(session, key, as_validated=not is_stale)
        replay(session, model, list(in_batches(fair_moments)) or [fair_moments])
    except DBAPIError:
        raise
    except Exception:
        # A tick falls back on statistics for the same faults, and reports them.
        return Incumbent(key, None)
    return Incumbent(key, case_errors(session), is_stale, reads_hindsight(model.encodings, new.encodings))


def _unless_job_refuses(session: Session, model: TimeModel, judgement: Judgement) -> Judgement:
    try:
        if _is_scored_in_database(session):
            compile_model(model, session.dialect)
    except DbmlError as error:
        return Judgement("current", f"The job inside the database could not run it. {error}")
    return judgement


def _calibrate(session: Session, residuals: pd.DataFrame) -> None:
    """A rejected model is calibrated too, since it can still be promoted by hand."""
    session.fill("dbml_work_outcomes")
    session.clear("dbml_work_new_residuals")
    session.insert("dbml_work_new_residuals", pa.Table.from_pandas(residuals))
    session.run("calibration/update#from_training")


def _is_scored_in_database(session: Session) -> bool:
    return session.value("models/compiled#job_interval") is not None
