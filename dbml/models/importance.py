"""Permutation importance, which suits every family."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dbml.database.session import Session
from dbml.learning.runtime import SEQUENCE_PART
from dbml.models.runtime import TimeModel, predict
from dbml.models.sampling import Samples
from dbml.models.sequences import read_events

MOST_SHUFFLED_ROWS = 20_000


def shuffled_importance(
    session: Session, model: TimeModel, moments: pd.DataFrame, rng: np.random.Generator
) -> pd.Series[float]:
    """The seconds of MAE that shuffling each feature adds, most first. `moments` are rows as in `Samples`."""
    events = None
    if SEQUENCE_PART in model.parts:
        # Every shuffle reads the cases again, so a sequence model gets fewer of them.
        sizes = moments.groupby("case_key", sort=False)["seen_number"].max()
        moments = moments[moments["case_key"].isin(sizes.index[sizes.cumsum() - sizes < MOST_SHUFFLED_ROWS])]
        events = read_events(session, moments)
    else:
        model = replace(model, parts={"point": model.parts["point"]})
    samples, actual = Samples(moments, model.feature_names), moments["remaining_ms"].to_numpy(float)

    def error(rows: pd.DataFrame) -> float:
        predicted = samples.times_left(predict(model, rows, events)["point"].to_numpy())
        return float(np.abs(predicted - actual).mean() / 1000)

    unshuffled, order = error(moments), rng.permutation(len(moments))
    added = {
        name: error(moments.assign(**{name: moments[name].to_numpy()[order]})) - unshuffled
        for name in model.feature_names
    }
    return pd.Series(added).sort_values(ascending=False, kind="stable")
