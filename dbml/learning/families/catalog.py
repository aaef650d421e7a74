"""Lists the families. Each imports its libraries only when asked for, so a broken one stops no other."""

from collections.abc import Collection, Iterable
from enum import Flag, auto
from pkgutil import resolve_name
from typing import NamedTuple

from dbml.errors import DbmlError
from dbml.learning.families.family import Family
from dbml.libraries import require_library


class Use(Flag):
    """QUANTILES serves remaining time, and CLASSIFIER risk. SEQUENCES reads a case's log rows, which SQL cannot."""

    QUANTILES = auto()
    CLASSIFIER = auto()
    SEQUENCES = auto()


class FamilyListing(NamedTuple):
    """`path` is a module of this folder, and a Family in it."""

    path: str
    uses: Use
    libraries: tuple[str, ...]


# The default comes first.
FAMILIES = {
    "xgboost": FamilyListing("boosting:Boosting", Use.QUANTILES | Use.CLASSIFIER, ("xgboost", "onnxmltools")),
    "forest": FamilyListing("forest:Forest", Use.QUANTILES | Use.CLASSIFIER, ("sklearn.ensemble", "skl2onnx")),
    "tree": FamilyListing("forest:Tree", Use.CLASSIFIER, ("sklearn.ensemble", "skl2onnx")),
    "gru": FamilyListing("deep:Deep", Use.QUANTILES | Use.SEQUENCES, ("torch",)),
    "transformer": FamilyListing("deep:Deep", Use.QUANTILES | Use.SEQUENCES, ("torch",)),
    "lstm": FamilyListing("deep:Deep", Use.QUANTILES | Use.SEQUENCES, ("torch",)),
}
DEFAULT_FAMILY = next(iter(FAMILIES))


def family_names(use: Use) -> list[str]:
    return [name for name, listing in FAMILIES.items() if use in listing.uses]


def reads_sequences(name: str) -> bool:
    return Use.SEQUENCES in FAMILIES[name].uses


def require_name(name: str, names: Collection[str]) -> None:
    if name not in names:
        raise DbmlError(f"There is no model family {name!r}. Choose {', '.join(names)}.")


def find_family(name: str) -> Family:
    for library in FAMILIES[name].libraries:
        require_library(library, f"The {name} family")
    family: Family = resolve_name(f"{__package__}.{FAMILIES[name].path}")(name)
    return family


def why_unusable(names: Iterable[str]) -> dict[str, str]:
    """For each of these families that cannot be fitted here, the reason."""
    reasons = {}
    for name in names:
        try:
            find_family(name)
        except DbmlError as error:
            reasons[name] = str(error)
    return reasons
