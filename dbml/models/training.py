"""Trains a remaining-time model: sample, fit, export, validate, register, promote."""

from dataclasses import asdict, dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.database.connection import Database
from dbml.database.refresh import refresh
from dbml.database.stored_settings import stored_interval_level
from dbml.models import registry
from dbml.models.families import boosting
from dbml.models.features import in_batches
from dbml.models.replay import Errors, pooled, replay
from dbml.models.runtime import Model
from dbml.models.sampling import collect_samples, draw_moments, training_cases
from dbml.times import now_ms, to_ms

LEAST_CASES = 30
VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Training:
    """What came of training. With too little history there is no model, and ticks go on using statistics."""

    case_count: int
    message: str
    model_id: int | None = None
    is_promoted: bool = False
    validation: Errors | None = None


def train(database: Database, until: datetime | None = None, *, seed: int = 0) -> Training:
    """Fit on what was known by `until` (by default, now). Only the last step takes the writer lock for long."""
    until_ms = to_ms(until) if until else now_ms()
    refresh(database)
    with database.reading() as session:
        cases = training_cases(session, until_ms)
        too_little = Training(
            len(cases),
            f"No model was trained: it takes {LEAST_CASES} finished cases, in processes with earlier runs to learn "
            f"from, and there are {len(cases)}. Until then, predictions come from statistics.",
        )
        if len(cases) < LEAST_CASES:
            return too_little
        moments = draw_moments(cases, np.random.default_rng(seed))
        samples = collect_samples(session, moments)
        interval_level = stored_interval_level(session)

    cut = round(len(cases) * (1 - VALIDATION_SHARE))
    earlier, recent = samples.of_cases(cases[:cut]), samples.of_cases(cases[cut:])
    if earlier.rows.empty or recent.rows.empty:
        return too_little
    parts = boosting.fit(earlier, recent, interval_level, seed)
    model = Model("xgboost", samples.feature_names, parts, frozenset(cases["process_key"].tolist()))

    with database.reading() as session:
        recent_moments = moments.filter(pc.field("case_key").isin(cases[cut:]["case_key"].tolist()))
        validation = pooled(list(replay(session, model, in_batches(recent_moments)).values()))
        residuals = session.frame("backtest/replay#read_residuals")

    with database.writing() as session:
        metrics = asdict(validation) if validation else {}
        key = registry.register(session, model, until_ms, cases["case_key"].tolist(), metrics)
        session.fill("dbml_work_outcomes")
        session.clear("dbml_work_new_residuals")
        session.insert("dbml_work_new_residuals", pa.Table.from_pandas(residuals.assign(model_key=key)))
        session.run("calibration/update#from_training")
        registry.promote(session, key)
    return Training(
        len(cases), f"Model {key} was trained on {len(cases):,} cases and is now in use.", key, True, validation
    )
