"""What every family is given, and what it must hand back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from dbml.models.runtime import PARTS
from dbml.models.sampling import Samples

if TYPE_CHECKING:
    from optuna import Trial

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Problem:
    """`validation` holds later cases than `training`. It may stop a fit, but nothing is fitted to it.

    A search asks for the point alone, and gives `time_spent`: the share of a trial's time that has gone.
    """

    training: Samples
    validation: Samples
    interval_level: float
    seed: int
    events: pd.DataFrame | None = None
    parts: Sequence[str] = PARTS
    time_spent: Callable[[], float] = lambda: 0.0

    @property
    def is_empty(self) -> bool:
        return self.training.rows.empty or self.validation.rows.empty

    @property
    def quantiles(self) -> dict[str, float]:
        return {part: quantile_of(part, self.interval_level) for part in self.parts}


def quantile_of(part: str, interval_level: float) -> float:
    return {"point": 0.5, "low": (1 - interval_level) / 2, "high": (1 + interval_level) / 2}[part]


class Family(Protocol):
    def fit(self, problem: Problem, settings: Settings) -> dict[str, bytes]:
        """A model's parts, as ONNX that has passed its parity check. `settings` override the family's defaults."""

    def refit(self, problem: Problem, settings: Settings, fitted: dict[str, bytes]) -> dict[str, bytes]:
        """The same again, where `problem.training` now has the validation cases too."""

    def suggest(self, trial: Trial) -> Settings:
        """Settings for a search to try."""
