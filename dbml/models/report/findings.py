"""Gathers what the report shows, while the backtest's work tables still hold it."""

import numpy as np
import pandas as pd

from dbml.database.session import Session
from dbml.database.stored_settings import stored_interval_level, stored_zone
from dbml.models.runtime import SEQUENCE_PART, Model, predict
from dbml.models.sampling import Samples
from dbml.models.sequences import read_events

STATISTICS = "statistics"
BASELINE = "last ten runs"
MOST_POINTS = 4000
MOST_SHUFFLED_MOMENTS = 3000
MOST_SHUFFLED_ROWS = 20_000


class Findings:
    """`errors` has the sums of `backtest/report#errors` by model name. The first model leads the report."""

    def __init__(self, session: Session, model: Model | None, period_ms: tuple[int, int], skipped_count: int) -> None:
        self._session, self._model = session, model
        self._moments = pd.DataFrame()
        self._rng = np.random.default_rng(0)
        self.period_ms, self.skipped_case_count = period_ms, skipped_count
        self.zone, self.interval_level = stored_zone(session), stored_interval_level(session)
        self.runs = session.frame("backtest/report#runs", to_ms=period_ms[1])
        self.errors: dict[str, pd.DataFrame] = {}
        self.case_count = 0
        self.points = pd.DataFrame()
        self.importance: pd.Series[float] = pd.Series(dtype=float)

    def add_batch(self, features: pd.DataFrame) -> None:
        """Keeps an even sample of all batches: each moment draws a lot, and the lowest lots stay."""
        if self._model is None:
            return
        covered = features[features["process_key"].isin(self._model.process_keys)]
        outcomes = self._session.frame("backtest/report#outcomes")
        if covered.empty or outcomes.empty:
            return
        moments = covered.merge(outcomes, on="moment_key")
        moments = moments.assign(lot=self._rng.random(len(moments)))
        self._moments = pd.concat([self._moments, moments], ignore_index=True).nsmallest(MOST_SHUFFLED_MOMENTS, "lot")

    def add_replay(self, model: Model | None) -> None:
        errors = self._session.frame("backtest/report#errors")
        if not self.errors:
            self.case_count = self._session.value("backtest/report#case_count")
            stride = int(errors["prediction_count"].sum()) // MOST_POINTS + 1
            self.points = self._session.frame("backtest/report#points", stride=stride)
            if model and not self._moments.empty:
                self.importance = self._shuffle_features(model)
        self.errors[f"model {model.key} ({model.family})" if model else STATISTICS] = errors

    def _shuffle_features(self, model: Model) -> "pd.Series[float]":
        """Permutation importance, which suits every family: the seconds of MAE that shuffling a feature adds."""
        moments, events = self._moments, None
        if SEQUENCE_PART in model.parts:
            # Every shuffle reads the cases again, so a sequence model gets fewer of them.
            sizes = moments.groupby("case_key", sort=False)["seen_number"].max()
            moments = moments[moments["case_key"].isin(sizes.index[sizes.cumsum() - sizes < MOST_SHUFFLED_ROWS])]
            events = read_events(self._session, moments)
        samples, actual = Samples(moments, model.feature_names), moments["remaining_ms"].to_numpy(float)

        def error(rows: pd.DataFrame) -> float:
            predicted = samples.times_left(predict(model, rows, events)["point"].to_numpy())
            return float(np.abs(predicted - actual).mean() / 1000)

        unshuffled, order = error(moments), self._rng.permutation(len(moments))
        added = {
            name: error(moments.assign(**{name: moments[name].to_numpy()[order]})) - unshuffled
            for name in model.feature_names
        }
        return pd.Series(added).sort_values(ascending=False)
