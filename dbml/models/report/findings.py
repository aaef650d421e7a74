"""Gathers what the report shows, while the backtest's work tables still hold it."""

import numpy as np
import pandas as pd

from dbml.database.session import Session
from dbml.database.stored_settings import stored_interval_level, stored_zone
from dbml.models.importance import shuffled_importance
from dbml.models.runtime import TimeModel

STATISTICS = "statistics"
BASELINE = "last ten runs"
MOST_POINTS = 4000
MOST_SHUFFLED_MOMENTS = 3000


class BacktestFindings:
    """`errors` has the sums of `backtest/report#errors` by model name. The first model leads the report."""

    def __init__(
        self, session: Session, model: TimeModel | None, period_ms: tuple[int, int], skipped_count: int
    ) -> None:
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

    def add_batch(self, features: pd.DataFrame, outcomes: pd.DataFrame) -> None:
        """Keeps an even sample of all batches: each moment draws a lot, and the lowest lots stay."""
        if self._model is None:
            return
        covered = features[features["process_key"].isin(self._model.process_keys)]
        if covered.empty or outcomes.empty:
            return
        moments = covered.merge(outcomes, on="moment_key")
        moments = moments.assign(lot=self._rng.random(len(moments)))
        self._moments = pd.concat([self._moments, moments], ignore_index=True).nsmallest(MOST_SHUFFLED_MOMENTS, "lot")

    def add_replay(self, model: TimeModel | None) -> None:
        errors = self._session.frame("backtest/report#errors")
        if not self.errors:
            self.case_count = self._session.value("backtest/report#case_count")
            stride = int(errors["prediction_count"].sum()) // MOST_POINTS + 1
            self.points = self._session.frame("backtest/report#points", stride=stride)
            if model and not self._moments.empty:
                self.importance = shuffled_importance(self._session, model, self._moments, self._rng)
        self.errors[f"model {model.key} ({model.family})" if model else STATISTICS] = errors
