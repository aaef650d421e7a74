"""Compares stored models on the same recent moments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.learning import registry
from dbml.models import storage
from dbml.models.features import in_batches
from dbml.models.management import stored_models
from dbml.models.replay import Errors, pooled, replay
from dbml.models.sampling import draw_moments, training_cases
from dbml.times import now_ms

MOST_CASES = 300
LEAST_NEW_CASES = 30
MODELS_BY_DEFAULT = 3


@dataclass(frozen=True)
class Standing:
    model_id: int
    family: str
    is_active: bool
    errors: Errors


def compare(database: Database, model_ids: Sequence[int] = ()) -> list[Standing]:
    """Best first, on the latest finished cases that none was fitted to. By default: the one in use, and the newest.

    Until enough cases are new to them all, each stands as it was validated, and its held-out cases count too.
    """
    with database.reading() as session:
        active = registry.active_key(session)
        if not model_ids:
            keys = [model.model_id for model in stored_models(session) if model.task == registry.REMAINING_TIME]
            model_ids = keys[-MODELS_BY_DEFAULT:] + ([active] if active else [])
        if not model_ids:
            raise DbmlError("There are no models to compare. Run `dbml train` first.")
        keys = list(dict.fromkeys(model_ids))
        models = [storage.read_model(session, key) for key in keys]

        known = pd.concat(storage.known_cases(session, key) for key in keys)
        finished = training_cases(session, now_ms())
        cases = finished[~finished["case_key"].isin(known["case_key"])]
        if len(cases) < LEAST_NEW_CASES:
            models = [storage.read_model(session, key, as_validated=True) for key in keys]
            cases = finished[~finished["case_key"].isin(known["case_key"][known["is_held_out"] == 0])]
        standings = []
        if not cases.empty:
            moments = draw_moments(cases[-MOST_CASES:], np.random.default_rng(0), models[0].encodings)
            for model in models:
                if errors := pooled(list(replay(session, model, in_batches(moments)).values())):
                    standings.append(Standing(model.key, model.family, model.key == active, errors))
    if not standings:
        raise DbmlError("No finished case is new to all these models, so none can judge them. Load more history.")
    return sorted(standings, key=lambda standing: standing.errors.mae_seconds)
