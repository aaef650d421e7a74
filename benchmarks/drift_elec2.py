"""The elec2 stream as incident risk: one entity, its prices and demands as measures, and each rise as an incident.

Features see nothing after their moment, so they are computed once. Features and settings are chosen once, before the
replay, as for a model that is trained again but not tuned. Each day's model is fitted to a thinned sample.
"""

import json
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.drift_fits import Fits
from benchmarks.drift_replay import compare_policies, days_between
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.drift.findings import DriftCheck
from dbml.drift.measures import measure_error
from dbml.drift.risk import compare_moments
from dbml.drift.windows import choose_windows
from dbml.risk import gate
from dbml.risk.fitting import RiskSettings, fit
from dbml.risk.incidents import Incidents
from dbml.risk.model import RISK, RiskModel
from dbml.risk.sampling import Examples, sample
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from dbml.times import DAY_MS

FIRST_DAY = "1996-05-07"
MEASURES = ["period", "day", "nswprice", "nswdemand", "vicprice", "vicdemand", "transfer"]
HORIZON_MS = 60_000
MOST_ROWS = 6000


class RiskLog:
    def __init__(self, session: Session, examples: Examples, first_ms: int, fits: Fits) -> None:
        self._session, self._examples, self._fits, self._models = session, examples, fits, cache(self._fit_once)

        def search() -> list[bytes]:
            return [json.dumps(asdict(fit(self._known(first_ms)).settings[RISK])).encode()]

        self._settings = RiskSettings(**json.loads(fits.get(0, search)[0]))
        self._examples = examples.only(self._settings.names)

    def gate(self, now_ms: int, in_use: int | None) -> int | None:
        earlier, validation = self._known(now_ms).split()
        new, rival = (key and self._models(key)[0].predict(validation.matrix)[0] for key in (now_ms, in_use))
        base_rate = np.average(earlier.labels, weights=earlier.weights)
        return now_ms if gate.judge(validation.rows, new, base_rate, rival).use == "new" else in_use

    def check(self, now_ms: int, model: int, errors: pd.DataFrame) -> DriftCheck:
        rows, names = self._examples.rows, self._models(model)[1].top_features
        windows, matrix = choose_windows(now_ms, now_ms, model), self._examples.only(names).matrix
        findings = compare_moments(self._session, windows, rows, names, lambda some: matrix[some.index])
        return DriftCheck(windows, findings + measure_error(self._session, windows, model, errors))

    def answer(self, now_ms: int, model: int | None) -> pd.DataFrame:
        day = self._examples.where(self._examples.rows["moment_ms"].between(now_ms, now_ms + DAY_MS - 1).to_numpy())
        probabilities = self._models(model)[1].predict(day.matrix)[0]
        return day.rows[["known_ms"]].assign(
            error_sum=(probabilities - day.labels) ** 2,
            prediction_count=1,
            score_sum=100.0 * ((probabilities >= 0.5) == day.labels),
        )

    def _known(self, now_ms: int) -> Examples:
        rows = sample(self._examples.rows[self._examples.rows["known_ms"] <= now_ms], MOST_ROWS)
        return replace(self._examples, rows=rows, matrix=self._examples.matrix[rows.index])

    def _fit_once(self, now_ms: int) -> list[RiskModel]:
        """The trial model, and the final one."""

        def fit_day() -> list[bytes]:
            fitted = fit(self._known(now_ms), settings={RISK: self._settings})
            return [fitted.trial.parts[RISK], fitted.model.parts[RISK], json.dumps(fitted.model.top_features).encode()]

        *graphs, top = self._fits.get(now_ms, fit_day)
        inputs = {RISK: self._settings.names}
        return [RiskModel("xgboost", inputs, ["rise"], {RISK: graph}, json.loads(top)) for graph in graphs]


def replay_elec2(
    file: Path, shares: tuple[float, float], day_count: int, fits: Fits, *, is_raw: bool
) -> list[dict[str, object]]:
    """With `is_raw`, the model sees only each row's own columns, as in the published experiment."""
    stream = pd.read_csv(file)
    # The file's own dates are scaled to 0..1, and its rows are half an hour apart.
    times = pd.Series(pd.date_range(FIRST_DAY, periods=len(stream), freq="30min", tz="UTC"))
    measures = stream[MEASURES].assign(entity="market", occurred_at=times)
    rises = pd.DataFrame({"entity": "market", "occurred_at": times + pd.Timedelta(seconds=1), "kind": "rise"})
    with harness.throwaway_database("sqlite") as url, Database(url) as database:
        load_table(database, measures.astype("string"), "measures", LoadOptions(kind="measures"))
        load_table(database, rises[stream["class"] == 1].astype("string"), "rises", LoadOptions(kind="incidents"))
        source, end_ms = Incidents(HORIZON_MS), times.iloc[-1].value // 10**6
        with database.reading() as session:
            rows = source.labelled(session, end_ms)
            first_ms, last_ms = (int(rows["moment_ms"].quantile(share)) for share in shares)
            days_ms = days_between(first_ms, last_ms, hour=0)[:day_count]
            rows = rows[rows["moment_ms"] < days_ms[-1] + DAY_MS]
            names = [name for name in source.feature_names(session, first_ms) if not is_raw or ":latest:" in name]
            examples = Examples(rows, source.features(session, rows, names), names)
            return compare_policies(RiskLog(session, examples, days_ms[0], fits), days_ms, "accuracy %")
