"""A model's answers for any moments, past or present. Nothing here stores them."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from dbml.cluster.executor import map_batches
from dbml.database.session import Session
from dbml.risk.model import RiskModel
from dbml.risk.sampling import in_batches
from dbml.risk.tasks import source_of


def score_batches(session: Session, model: RiskModel, moments: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """`moments` in pieces, with probability and the `kind_columns`. A subject with no moment has NaN."""
    return map_batches(session, partial(_score_batch, model), in_batches(moments, len(model.feature_names)))


def kind_columns(model: RiskModel) -> list[str]:
    return [f"kind_{number}" for number in range(len(model.kinds))]


def by_kind(model: RiskModel, scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each score and kind, likeliest first, with kind, kind_rank and kind_probability."""
    shares, count = scores[kind_columns(model)].to_numpy(np.float64), len(model.kinds)
    order = np.argsort(-shares, axis=1, kind="stable")
    rows = scores.drop(columns=kind_columns(model)).iloc[np.arange(len(scores)).repeat(count)]
    return rows.reset_index(drop=True).assign(
        kind=np.array(model.kinds, object)[order.ravel()],
        kind_rank=np.tile(np.arange(1, count + 1), len(scores)),
        kind_probability=np.take_along_axis(shares, order, axis=1).ravel(),
    )


def _score_batch(model: RiskModel, session: Session, moments: pd.DataFrame) -> pd.DataFrame:
    has_moment = moments["moment_ms"].notna().to_numpy()
    answers = np.full((len(moments), 1 + len(model.kinds)), np.nan)
    if has_moment.any():
        features = source_of(model).features(session, moments[has_moment], model.feature_names)
        answers[has_moment] = np.column_stack(model.predict(features))
    return moments.assign(**dict(zip(["probability", *kind_columns(model)], answers.T, strict=True)))
