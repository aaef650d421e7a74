"""Takes outliers and old regimes out of the statistics. Training keeps them: they are the tail that intervals need."""

from datetime import datetime

import numpy as np
import pandas as pd

from dbml import times
from dbml.database.connection import Database
from dbml.history.refresh import refresh
from dbml.history.regimes import update_regimes
from dbml.libraries import require_library

LEAST_CASES = 30
LEVEL_CASES = 31
LEAST_RATIO = 2.5
# In units of the distance from the median to the 90th or 10th percentile: 4.5 deviations, were durations log-normal.
FENCE = 3.5
LEAST_ISOLATION = 0.6
TREES = 50


def clean(database: Database, until: datetime | None = None) -> None:
    """Look for lasting changes, then for outliers, among the cases that had finished by `until` (by default, now)."""
    now_ms = times.to_ms(until) if until else times.now_ms()
    refresh(database)
    with database.writing() as session:
        process_keys = [row.process_key for row in session.rows("anomalies/regimes#stored")]
        update_regimes(session, process_keys, now_ms)

    # Forests are fitted without the writer lock, so that ticks go on meanwhile.
    changed: dict[int, list[int]] = {}
    with database.reading() as session:
        for key in process_keys:
            runs = session.frame("anomalies/exclusions#runs", process_key=key, now_ms=now_ms)
            outliers = find_outliers(runs)
            if outliers != runs["case_key"][runs["is_marked"] == 1].tolist():
                changed[key] = outliers
    with database.writing() as session:
        for key, outliers in changed.items():
            session.run("anomalies/exclusions#unmark_outliers", process_key=key)
            marks = [{"case_key": case, "reason": "outlier"} for case in outliers]
            session.run_each("anomalies/exclusions#mark", marks)
        session.run("statistics/refresh")


def find_outliers(runs: pd.DataFrame) -> list[int]:
    """The keys of the outliers among one process's runs (case_key, local_day, net_ms), which are in time order."""
    if len(runs) < LEAST_CASES:
        return []
    log_net = (runs["net_ms"].astype(float) + 1000).map(np.log)
    by_weekday = _off_level(log_net).groupby(runs["local_day"] % 7)
    residuals = _off_level(log_net - by_weekday.transform("median").where(by_weekday.transform("size") >= 3, 0))
    # A forest always finds something to isolate. The fences follow each side's own tail, and so spare a long one.
    low, high = FENCE * residuals.quantile([0.1, 0.9])
    is_far = ~residuals.between(min(low, -np.log(LEAST_RATIO)), max(high, np.log(LEAST_RATIO)))
    if not is_far.any():
        return []

    require_library("sklearn.ensemble", "The search for outliers")
    from sklearn.ensemble import IsolationForest

    points = np.column_stack([residuals, log_net])
    forest = IsolationForest(n_estimators=TREES, random_state=0).fit(points)
    return [int(key) for key in runs["case_key"][is_far][-forest.score_samples(points[is_far]) >= LEAST_ISOLATION]]


def _off_level(values: pd.Series[float]) -> pd.Series[float]:
    return values - values.rolling(LEVEL_CASES, center=True, min_periods=1).median()
