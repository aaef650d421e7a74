"""What commits as one in a tick, after the refresh. Python and both stored procedures run this one list."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple


class Part(NamedTuple):
    """`sql` names statements, whose only parameter is :now_ms. It is skipped if `only_if` names a select with no row.

    Neighbours with the same `job` fail together: they alone are undone, and that row of dbml_health says why.
    """

    sql: str
    job: str | None = None
    only_if: str | None = None


# Fills dbml_work_outputs from dbml_work_features, in each caller's own way.
MODEL = Part("the model", job="model")

OPENING = (
    Part("tick/open_cases"),
    Part("tick/settle#settle", only_if="tick/settle#is_due"),
)
# These write only work tables, so several workers may each run them on a share of the open cases.
ESTIMATING = (Part("tick/core#before_model"), MODEL, Part("tick/core#after_model"))
PUBLISHING = (
    Part("history/profile#find_outdated", job="profile"),
    Part("history/profile#store", job="profile", only_if="history/profile#is_outdated"),
    Part("tick/publish"),
    Part("anomalies/flag", job="flags"),
)


def by_job(parts: Iterable[Part]) -> list[tuple[str | None, list[Part]]]:
    return [(job, list(neighbours)) for job, neighbours in groupby(parts, key=lambda part: part.job)]
