"""Replays a retraining policy a day at a time, with the product's policy code. A log supplies the rest."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Protocol

import numpy as np
import pandas as pd

from dbml.drift.findings import DriftCheck
from dbml.drift.policy import ALARM_CAUSES, Past, Policy
from dbml.settings import Settings
from dbml.times import DAY_MS

POLICIES = {
    "daily": Settings(retrain_every="1d"),
    "default": Settings(),
    "weekly": Settings(retrain_every="7d"),
    "published 0.6 rule": Settings(retrain_every="never", retrain_on=["published_drift"], retrain_cooldown="1d"),
    "never": Settings(retrain_every="never"),
}
ERROR_COLUMNS = ["known_ms", "model_key", "error_sum", "prediction_count"]


class Log(Protocol):
    """A model is named by the time of its training, so all policies share each day's fit. None is no model."""

    def gate(self, now_ms: int, in_use: int | None) -> int | None:
        """Train now, and return what is in use afterwards."""

    def check(self, now_ms: int, model: int, errors: pd.DataFrame) -> DriftCheck | None: ...

    def answer(self, now_ms: int, model: int | None) -> pd.DataFrame:
        """The coming day's predictions: known_ms, error_sum, prediction_count, and `score_sum` for the result."""


def after_training(past: Past, cause: str, now_ms: int) -> Past:
    """What drift/records#past would then read."""
    return Past(past.first_model_ms, now_ms, now_ms, now_ms if cause in ALARM_CAUSES else past.alarmed_ms)


def replay_policy(log: Log, days_ms: Sequence[int], settings: Settings) -> tuple[dict[str, int], pd.DataFrame]:
    """The trainings after the first, by cause, and every day's answers."""
    policy, first_ms = Policy.from_settings(settings), days_ms[0]
    in_use, past, causes = log.gate(first_ms, None), Past(first_ms, first_ms), {}
    answers = log.answer(first_ms, in_use).assign(model_key=in_use or 0, day_ms=first_ms)
    for now_ms in days_ms[1:]:
        known = answers.loc[answers["known_ms"] <= now_ms, ERROR_COLUMNS]
        # Within the cool-down, no finding could change the decision.
        may_act = policy.triggers and timedelta(milliseconds=now_ms - past.newest_model_ms) >= policy.cooldown
        check = log.check(now_ms, in_use or past.newest_model_ms, known) if may_act else None
        if cause := policy.decide(now_ms, past, check).cause:
            causes[cause] = causes.get(cause, 0) + 1
            in_use, past = log.gate(now_ms, in_use), after_training(past, cause, now_ms)
        answers = pd.concat([answers, log.answer(now_ms, in_use).assign(model_key=in_use or 0, day_ms=now_ms)])
    return causes, answers


def compare_policies(log: Log, days_ms: Sequence[int], score: str) -> list[dict[str, object]]:
    """The first policy is the yardstick. The interval of a difference comes from resampling whole weeks."""
    rows, yardstick = [], None
    for name, settings in POLICIES.items():
        causes, answers = replay_policy(log, days_ms, settings)
        weeks = answers.groupby((answers["day_ms"] - days_ms[0]) // (7 * DAY_MS))[
            ["score_sum", "prediction_count"]
        ].sum()
        yardstick = weeks if yardstick is None else yardstick
        sums, counts = (weeks - yardstick)["score_sum"].to_numpy(), weeks["prediction_count"].to_numpy()
        draws = np.random.default_rng(0).integers(len(weeks), size=(2000, len(weeks)))
        mean = weeks["score_sum"].sum() / counts.sum()
        # Accuracy differs by points, and an error by a percentage of the yardstick's.
        unit = 1 if score.endswith("%") else 100 * counts.sum() / yardstick["score_sum"].sum()
        low, high = unit * np.quantile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [0.05, 0.95])
        rows.append(
            {
                "policy": name,
                "trainings": sum(causes.values()),
                "by cause": ", ".join(f"{cause} {count}" for cause, count in causes.items()),
                score: f"{mean:.4g}",
                "against daily": f"{unit * sums.sum() / counts.sum():+.2f} ({low:+.2f} to {high:+.2f})",
            }
        )
    return rows


def days_between(first_ms: int, last_ms: int, hour: int) -> list[int]:
    return [day * DAY_MS + hour * 3_600_000 for day in range(math.ceil(first_ms / DAY_MS), last_ms // DAY_MS)]
