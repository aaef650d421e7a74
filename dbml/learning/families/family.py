"""What a family is given, and what it must hand back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dbml.learning.runtime import Matrix, Numbers
from dbml.learning.sequences import Sequences

type Parameters = Mapping[str, Any]


class Range(NamedTuple):
    """The values of one parameter that a search tries. They are whole numbers if both ends are."""

    low: float
    high: float
    log: bool = False
    step: int = 1


class Dataset(NamedTuple):
    """A row for each moment. Only a family that reads log rows gets `sequences`."""

    features: Matrix
    targets: Numbers
    weights: Numbers
    sequences: Sequences | None = None


@dataclass(frozen=True)
class QuantileFit:
    """`validation` is later than `training`. It may stop a fit, but nothing is fitted to it.

    `quantiles` has the level of each part. `error_sum` judges the median's outputs for some rows of `validation`.
    With `is_correction`, an output of 0 is a fair answer already. `time_spent` is the share of a trial's time gone.
    """

    training: Dataset
    validation: Dataset
    quantiles: Mapping[str, float]
    seed: int
    error_sum: Callable[[Matrix, NDArray[np.int64]], float]
    is_correction: bool
    time_spent: Callable[[], float]


class Classifier(Protocol):
    """A fitted yes-or-no model. Its graph gives one column: log odds if `is_log_odds`, or else a probability."""

    is_log_odds: ClassVar[bool]

    @property
    def rounds(self) -> int | None: ...

    def predict(self, features: Matrix) -> Numbers: ...

    def importance(self) -> Numbers: ...

    def export(self, probes: Matrix) -> bytes: ...


@dataclass(frozen=True)
class Family:
    """A family overrides the methods for the uses that the catalog lists it under. Every graph has passed parity."""

    name: str
    quantile_ranges: ClassVar[Mapping[str, Range]] = {}
    classifier_ranges: ClassVar[Mapping[str, Range]] = {}
    classifier_defaults: ClassVar[Parameters] = {}

    def fit_quantiles(self, fit: QuantileFit, parameters: Parameters) -> dict[str, bytes]:
        """A model's parts. `parameters` override the family's defaults."""
        raise NotImplementedError

    def refit_quantiles(self, fit: QuantileFit, parameters: Parameters, fitted: dict[str, bytes]) -> dict[str, bytes]:
        """The same again, where `fit.training` now has the validation rows too."""
        return self.fit_quantiles(fit, parameters)

    def fit_classifier(
        self, training: Dataset, stopping: Dataset | None, parameters: Parameters, rounds: int
    ) -> Classifier:
        """A family that works in rounds makes `rounds` of them, or as many as help on `stopping`."""
        raise NotImplementedError
