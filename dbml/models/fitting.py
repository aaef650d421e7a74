"""Fits remaining time: a family with its parameters, and perhaps a blend and models for single processes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dbml.learning import graphs
from dbml.learning.families.catalog import find_family, reads_sequences
from dbml.learning.families.family import Dataset, Parameters, QuantileFit
from dbml.learning.parity import require_parity
from dbml.learning.runtime import Matrix, Numbers, run_graph
from dbml.models.runtime import PARTS, TimeModel
from dbml.models.sampling import Samples
from dbml.models.sequences import to_sequences

TIME_COLUMNS = ["estimate_ms", "scale_ms", "remaining_ms"]


@dataclass(frozen=True)
class ModelSettings:
    """What to fit. It is stored with a model, so its fields keep their names.

    A `forest_share` of the answer comes from a forest. Each of `own_process_keys` is fitted on its cases alone.
    """

    family: str
    settings: Parameters = field(default_factory=dict)
    forest_share: float = 0
    forest_settings: Parameters = field(default_factory=dict)
    own_process_keys: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        blended = "+forest" if self.forest_share else ""
        return self.family + blended + (" by process" if self.own_process_keys else "")

    @property
    def by_family(self) -> dict[str, Parameters]:
        return {self.family: self.settings} | ({"forest": self.forest_settings} if self.forest_share else {})


@dataclass(frozen=True)
class SplitSamples:
    """`validation` holds later cases than `training`, and `events` the log rows for a sequence family.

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

    def of_process(self, process_key: int | None) -> SplitSamples:
        if process_key is None:
            return self
        training, validation = (
            replace(samples, rows=samples.rows[samples.rows["process_key"] == process_key])
            for samples in (self.training, self.validation)
        )
        return replace(self, training=training, validation=validation)

    def for_family(self, family: str) -> QuantileFit:
        def dataset(samples: Samples) -> Dataset:
            features, events = samples.matrix(), self.events if reads_sequences(family) else None
            sequences = None if events is None else to_sequences(events, samples.rows, features)
            return Dataset(features, samples.targets(), samples.weights(), sequences)

        levels = {"point": 0.5, "low": (1 - self.interval_level) / 2, "high": (1 + self.interval_level) / 2}
        return QuantileFit(
            dataset(self.training),
            dataset(self.validation),
            {part: levels[part] for part in self.parts},
            self.seed,
            partial(_time_error, self.validation.rows[TIME_COLUMNS]),
            bool(self.training.rows["estimate_ms"].any()),
            self.time_spent,
        )


@dataclass(frozen=True)
class Fit:
    """`pieces` has the parts of each fitted model by family and process, where None is all processes."""

    settings: ModelSettings
    split: SplitSamples
    pieces: dict[tuple[str, int | None], dict[str, bytes]]

    def refit(self, everything: Samples) -> Fit:
        split, parameters = replace(self.split, training=everything), self.settings.by_family
        pieces = {
            (name, key): find_family(name).refit_quantiles(
                split.of_process(key).for_family(name), parameters[name], parts
            )
            for (name, key), parts in self.pieces.items()
        }
        return Fit(self.settings, split, pieces)

    def model(self) -> TimeModel:
        training, validation = self.split.training, self.split.validation
        own_keys = sorted({key for _, key in self.pieces if key is not None})
        parts = {part: self._by_process(part, own_keys) for part in self.pieces[self.settings.family, None]}
        names = training.feature_names + (["process_key"] if own_keys else [])
        keys = frozenset(np.union1d(training.rows["process_key"], validation.rows["process_key"]).tolist())
        return TimeModel(self.settings.name, names, parts, keys, encodings=training.encodings)

    def _by_process(self, part: str, own_keys: list[int]) -> bytes:
        shared, own = self._blend(part, None), {key: self._blend(part, key) for key in own_keys}
        if not own:
            return shared
        features = self.split.validation.matrix()
        keys = self.split.validation.rows["process_key"].to_numpy(np.float32)
        expected = run_graph(shared, features)
        for key, graph in own.items():
            expected[keys == key] = run_graph(graph, features[keys == key])
        return _checked(graphs.by_process(shared, own, features.shape[1]), np.column_stack([features, keys]), expected)

    def _blend(self, part: str, key: int | None) -> bytes:
        main, share = self.pieces[self.settings.family, key][part], self.settings.forest_share
        if not share:
            return main
        forest, features = self.pieces["forest", key][part], self.split.validation.matrix()
        expected = (1 - share) * run_graph(main, features) + share * run_graph(forest, features)
        return _checked(graphs.blend(main, forest, share, features.shape[1]), features, expected)


def fit_settings(settings: ModelSettings, split: SplitSamples) -> Fit:
    splits = {key: split.of_process(key) for key in (None, *settings.own_process_keys)}
    pieces = {
        (name, key): find_family(name).fit_quantiles(own.for_family(name), parameters)
        for key, own in splits.items()
        if not own.is_empty
        for name, parameters in settings.by_family.items()
    }
    return Fit(settings, split, pieces)


def _time_error(times: pd.DataFrame, outputs: Matrix, row_numbers: NDArray[np.int64]) -> float:
    rows = times.take(row_numbers)
    return float(np.abs(Samples(rows, []).times_left(outputs) - rows["remaining_ms"].to_numpy()).sum())


def _checked(graph: bytes, features: Matrix, expected: Numbers) -> bytes:
    require_parity(lambda: run_graph(graph, features), expected)
    return graph
