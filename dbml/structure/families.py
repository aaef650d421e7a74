"""Finds a next-step family by name, and the settings that a search tries. PyTorch is imported only for a network."""

from itertools import product
from typing import Any

from dbml.errors import DbmlError
from dbml.learning.families.catalog import find_family, why_unusable
from dbml.learning.families.family import Parameters
from dbml.structure.log import VariantLog

DEFAULT_FAMILY = "race"
FAMILIES = (DEFAULT_FAMILY, "gru", "transformer", "lstm")
# Fitting holds matrices of every activity by every other.
MOST_ACTIVITIES = 3000
# In each list the default comes first. The networks' grid is the published one.
RACE_GRID: dict[str, list[Any]] = {"effect_rounds": [8, 2, 0]}
NETWORK_GRID: dict[str, list[Any]] = {
    "has_embedding": [False, True],
    "layers": [1, 2],
    "width": [32, 16, 64],
    "penalty": [0.001, 0.0, 0.00001, 0.0001, 0.01],
    "dropout": [0.4, 0.2, 0.0],
}


def require_family(family: str) -> None:
    if family not in FAMILIES:
        raise DbmlError(f"There is no next-step model {family!r}. Choose {', '.join(FAMILIES)}.")
    if family != DEFAULT_FAMILY:
        find_family(family)


def is_usable(family: str) -> bool:
    return family == DEFAULT_FAMILY or not why_unusable([family])


def fit(family: str, log: VariantLog, settings: Parameters, seed: int = 0) -> bytes:
    """An ONNX graph, as dbml.structure.runtime describes it. `settings` override the family's defaults."""
    require_family(family)
    if family == DEFAULT_FAMILY:
        from dbml.structure.race.fitting import fit_race
        from dbml.structure.race.graph import export

        # A stored model may name a setting that the fit no longer has.
        return export(fit_race(log, **{name: settings[name] for name in RACE_GRID if name in settings}))
    from dbml.structure.networks import NetworkSettings, fit_network

    return fit_network(log, NetworkSettings(family, **settings), seed)


def grid(family: str) -> list[dict[str, Any]]:
    choices = RACE_GRID if family == DEFAULT_FAMILY else NETWORK_GRID
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
