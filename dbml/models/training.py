"""Trains a remaining-time model: sample, fit, export, validate, register, and promote it if it earns that."""

import math
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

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
from dbml.models import storage
from dbml.models.compiled import compile_model
from dbml.models.encodings import hindsight_note, learn_encodings
from dbml.models.families.catalog import SEQUENCE_FAMILIES, find_family, installed_families
from dbml.models.families.problem import Problem
from dbml.models.features import in_batches
from dbml.models.gate import Incumbent, Verdict, judge
from dbml.models.management import stored_models
from dbml.models.recipes import Recipe, fit_recipe
from dbml.models.replay import Errors, case_errors, pooled, replay
from dbml.models.runtime import Model
from dbml.models.sampling import Samples, collect_samples, draw_moments, training_cases
from dbml.models.sequences import read_events
from dbml.sources.live.sync import sync
from dbml.times import now_ms, to_ms

if TYPE_CHECKING:
    from dbml.models.search import Search

AUTO = "auto"
LEAST_CASES = 30
VALIDATION_SHARE = 0.2
DEFAULT_TIME_LIMIT = timedelta(minutes=2)


@dataclass(frozen=True)
class Training:
    """What came of training. With too little history there is no model, and nothing changes."""

    case_count: int
    message: str
    model_id: int | None = None
    is_promoted: bool = False
    validation: Errors | None = None
    family: str | None = None
    search: Search | None = None


@dataclass(frozen=True)
class _Candidate:
    model: Model
    provenance: storage.Provenance
    residuals: pd.DataFrame
    verdict: Verdict
    incumbent_key: int | None


@dataclass(frozen=True)
class _History:
    """Cases, oldest first, and the sample drawn from them, split by time."""

    cases: pd.DataFrame
    known_ms: int
    recent: pd.DataFrame
    moments: pa.Table
    samples: Samples
    problem: Problem


def train(
    database: Database,
    until: datetime | None = None,
    *,
    model: str = "xgboost",
    time_limit: timedelta | None = None,
    seed: int = 0,
    started_before: datetime | None = None,
    most_moments: int | None = None,
    recipe: Recipe | None = None,
) -> Training:
    """Fit a family, or with "auto" the best found in `time_limit`, on what was known by `until` (by default, now).

    `started_before` leaves out later cases, and `most_moments` replaces the cap on the sample. A `recipe`
    replaces `model`, with its settings. Only the first and last steps take the writer lock.
    """
    model = recipe.family if recipe else model
    if model != AUTO:
        find_family(model)
        if time_limit is not None:
            raise DbmlError("A time limit is for the search alone. Add --model auto, or leave out --time-limit.")
    until_ms = to_ms(until) if until else now_ms()
    sync(database)
    clean(database)
    with database.reading() as session:
        cases = training_cases(session, until_ms, to_ms(started_before) if started_before else None)
        if len(cases) < LEAST_CASES:
            return _too_little(len(cases))
        known_ms = min(until_ms, to_ms(started_before) - 1) if started_before else until_ms
        history = _draw_history(session, cases, known_ms, model, seed, most_moments)
        if history.problem.is_empty:
            return _too_little(len(cases))
        inner = _search_problem(session, history, seed, most_moments) if model == AUTO else None

    found = None
    if inner and not inner.is_empty:
        from dbml.models.search import search

        found = search(inner, time_limit or DEFAULT_TIME_LIMIT)
    recipe = found.chosen if found else recipe or Recipe("xgboost" if model == AUTO else model)
    training = _fit_and_judge(database, history, recipe, until_ms)
    return replace(training, message=training.message + hindsight_note(history.samples.encodings), search=found)


def _draw_history(
    session: Session, cases: pd.DataFrame, known_ms: int, model: str, seed: int, most_moments: int | None
) -> _History:
    rng = np.random.default_rng(seed)
    earlier, recent = split_cases(cases)
    encodings = learn_encodings(session, earlier, rng, known_ms)
    moments = draw_moments(cases, rng, encodings, most_moments)
    samples = collect_samples(session, moments, cases, encodings)
    problem = Problem(samples.of_cases(earlier), samples.of_cases(recent), stored_interval_level(session), seed)
    # Without events, a search keeps to trees, which are all that SQL can score.
    families = installed_families() if model == AUTO and not _is_scored_in_database(session) else [model]
    if set(families) & set(SEQUENCE_FAMILIES) and not problem.is_empty:
        problem = replace(problem, events=read_events(session, samples.rows))
    return _History(cases, known_ms, recent, moments, samples, problem)


def _search_problem(session: Session, history: _History, seed: int, most_moments: int | None) -> Problem:
    """The search sees the earlier cases alone, so that the recent ones can still judge its winner fairly."""
    earlier, _ = split_cases(history.cases)
    if history.samples.encodings:
        # They are made from outcomes, so they must be learned again without the cases that will choose.
        return _draw_history(session, earlier, history.known_ms, AUTO, seed, most_moments).problem
    fitting, choosing = map(history.samples.of_cases, split_cases(earlier))
    return replace(history.problem, training=fitting, validation=choosing)


def _fit_and_judge(database: Database, history: _History, recipe: Recipe, until_ms: int) -> Training:
    fit, cases = fit_recipe(recipe, history.problem), history.cases
    trial = fit.model()
    with database.reading() as session:
        recent_moments = _of_cases(history.moments, history.recent["case_key"])
        validation = pooled(list(replay(session, trial, in_batches(recent_moments)).values()))
        if validation is None:
            return _too_little(len(cases))
        if repeat := _repeated(session, trial, len(cases), validation):
            return repeat
        errors, residuals = case_errors(session), session.frame("backtest/replay#read_residuals")
        incumbent = _try_incumbent(session, _of_cases(recent_moments, errors.index.to_series()))

    verdict = judge(validation, errors, incumbent)
    marked = cases.assign(is_held_out=cases["case_key"].isin(history.recent["case_key"]).astype(np.int64))
    provenance = storage.Provenance(until_ms, marked, asdict(recipe), validation, verdict.reason, trial.parts)
    final = fit.refit(history.samples).model()
    with database.writing() as session:
        # Another copy may have finished the same training meanwhile.
        if repeat := _repeated(session, trial, len(cases), validation):
            return repeat
        return _store(session, _Candidate(final, provenance, residuals, verdict, incumbent.key if incumbent else None))


def _too_little(case_count: int) -> Training:
    hint = "" if case_count else " If the log has past runs, `dbml doctor` says why none has finished."
    return Training(
        case_count,
        f"No model was trained: it takes {LEAST_CASES} finished cases, in processes with earlier runs to learn "
        f"from, and there are {case_count}. Until there is a model, predictions come from statistics.{hint}",
    )


def split_cases(cases: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    cut = round(len(cases) * (1 - VALIDATION_SHARE))
    return cases[:cut], cases[cut:]


def _of_cases(moments: pa.Table, case_keys: pd.Series[int]) -> pa.Table:
    return moments.filter(pc.field("case_key").isin(pa.array(case_keys.tolist(), pa.int64())))


def _repeated(session: Session, model: Model, case_count: int, validation: Errors) -> Training | None:
    """Training is seeded, so unchanged history gives a stored model again, down to its last error."""
    for stored in reversed(stored_models(session)):
        if (
            stored.task == registry.REMAINING_TIME
            and (stored.family, stored.trained_case_count) == (model.family, case_count)
            and math.isclose(stored.mae_seconds or 0, validation.mae_seconds)
            and math.isclose(stored.coverage or 0, validation.coverage)
            and _is_readable(session, stored.model_id)
        ):
            message = (
                f"Nothing has changed: the same {case_count:,} cases gave model {stored.model_id} again, "
                f"so no new model was stored. {_still_in_use(registry.active_key(session))}"
            )
            return Training(case_count, message, stored.model_id, False, validation, model.family)
    return None


def _is_readable(session: Session, key: int) -> bool:
    try:
        storage.read_model(session, key)
    except DbmlError:
        return False
    return True


def _try_incumbent(session: Session, recent_moments: pa.Table) -> Incumbent | None:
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
    return Incumbent(key, case_errors(session), is_stale)


def _store(session: Session, candidate: _Candidate) -> Training:
    verdict, provenance, current_key = candidate.verdict, candidate.provenance, registry.active_key(session)
    if current_key != candidate.incumbent_key:
        verdict = Verdict("current", "The model in use changed while this one was judged against it.")
    elif verdict.use == "new" and _is_scored_in_database(session):
        try:
            compile_model(replace(candidate.model, key=registry.next_key(session)), session.dialect)
        except DbmlError as error:
            verdict = Verdict("current", f"The job inside the database could not run it. {error}")
    key = storage.register(session, candidate.model, replace(provenance, reason=verdict.reason))
    # A rejected model is calibrated too, since it can still be promoted by hand.
    session.fill("dbml_work_outcomes")
    session.clear("dbml_work_new_residuals")
    session.insert("dbml_work_new_residuals", pa.Table.from_pandas(candidate.residuals.assign(model_key=key)))
    session.run("calibration/update#from_training")

    is_promoted = verdict.use == "new"
    if verdict.use != "current":
        current_key = key if is_promoted else None
        storage.put_in_use(session, current_key, verdict.reason)
    trained = f"Model {key} ({candidate.model.family}) was trained on {len(provenance.cases):,} cases"
    message = (
        f"{trained} and is now in use. {verdict.reason}"
        if is_promoted
        else f"{trained} but not promoted. {verdict.reason} {_still_in_use(current_key)} "
        f"`dbml models compare` measures it on the latest cases, and `dbml models promote {key}` puts it in use."
    )
    return Training(len(provenance.cases), message, key, is_promoted, provenance.validation, candidate.model.family)


def _is_scored_in_database(session: Session) -> bool:
    return session.value("models/compiled#job_interval") is not None


def _still_in_use(key: int | None) -> str:
    return "Predictions come from statistics." if key is None else f"Model {key} stays in use."
