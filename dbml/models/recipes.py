"""A recipe says what to fit: a family and its settings, and perhaps a blend and models for single processes."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from dbml.models.families import graphs
from dbml.models.families.catalog import find_family
from dbml.models.families.problem import Problem, Settings
from dbml.models.runtime import Model, run_graph
from dbml.models.sampling import Samples


@dataclass(frozen=True)
class Recipe:
    """A `forest_share` of the answer comes from a forest. Each of `own_process_keys` is fitted on its cases alone."""

    family: str
    settings: Settings = field(default_factory=dict)
    forest_share: float = 0
    forest_settings: Settings = field(default_factory=dict)
    own_process_keys: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        blended = "+forest" if self.forest_share else ""
        return self.family + blended + (" by process" if self.own_process_keys else "")


@dataclass(frozen=True)
class Fit:
    """`pieces` has the parts of each fitted model by family and process, where None is all processes."""

    recipe: Recipe
    problem: Problem
    pieces: dict[tuple[str, int | None], dict[str, bytes]]

    def refit(self, everything: Samples) -> Fit:
        problem, settings = replace(self.problem, training=everything), _settings_by_family(self.recipe)
        pieces = {
            (family, key): find_family(family).refit(of_process(problem, key), settings[family], parts)
            for (family, key), parts in self.pieces.items()
        }
        return Fit(self.recipe, problem, pieces)

    def model(self) -> Model:
        training, validation = self.problem.training, self.problem.validation
        own_keys = sorted({key for _, key in self.pieces if key is not None})
        parts = {part: self._by_process(part, own_keys) for part in self.pieces[self.recipe.family, None]}
        names = training.feature_names + (["process_key"] if own_keys else [])
        keys = frozenset(np.union1d(training.rows["process_key"], validation.rows["process_key"]).tolist())
        return Model(self.recipe.name, names, parts, keys, encodings=training.encodings)

    def _by_process(self, part: str, own_keys: list[int]) -> bytes:
        shared, own = self._blend(part, None), {key: self._blend(part, key) for key in own_keys}
        if not own:
            return shared
        features = self.problem.validation.matrix()
        keys = self.problem.validation.rows["process_key"].to_numpy(np.float32)
        expected = run_graph(shared, features)
        for key, graph in own.items():
            expected[keys == key] = run_graph(graph, features[keys == key])
        return _checked(graphs.by_process(shared, own, features.shape[1]), np.column_stack([features, keys]), expected)

    def _blend(self, part: str, key: int | None) -> bytes:
        main, share = self.pieces[self.recipe.family, key][part], self.recipe.forest_share
        if not share:
            return main
        forest, features = self.pieces["forest", key][part], self.problem.validation.matrix()
        expected = (1 - share) * run_graph(main, features) + share * run_graph(forest, features)
        return _checked(graphs.blend(main, forest, share, features.shape[1]), features, expected)


def fit_recipe(recipe: Recipe, problem: Problem) -> Fit:
    problems = {key: of_process(problem, key) for key in (None, *recipe.own_process_keys)}
    pieces = {
        (family, key): find_family(family).fit(own, settings)
        for key, own in problems.items()
        if not own.is_empty
        for family, settings in _settings_by_family(recipe).items()
    }
    return Fit(recipe, problem, pieces)


def of_process(problem: Problem, process_key: int | None) -> Problem:
    if process_key is None:
        return problem
    training, validation = (
        replace(samples, rows=samples.rows[samples.rows["process_key"] == process_key])
        for samples in (problem.training, problem.validation)
    )
    return replace(problem, training=training, validation=validation)


def _settings_by_family(recipe: Recipe) -> dict[str, Settings]:
    return {recipe.family: recipe.settings} | ({"forest": recipe.forest_settings} if recipe.forest_share else {})


def _checked(graph: bytes, features: NDArray[np.float32], expected: NDArray[np.float64]) -> bytes:
    graphs.require_parity(lambda: run_graph(graph, features), expected)
    return graph
