"""The two risks that one pipeline learns, and where each gets its moments, labels and features."""

from collections.abc import Sequence
from typing import Protocol

import pandas as pd

from dbml.database.session import Session
from dbml.learning.runtime import Matrix
from dbml.risk.failures import Failures
from dbml.risk.incidents import Incidents
from dbml.risk.model import INCIDENT_RISK, STEP_FAILURE, TASKS, RiskModel


class Source(Protocol):
    """A dataclass, whose fields are stored with a model. A subject is an entity, an activity or a process."""

    def feature_names(self, session: Session, until_ms: int) -> list[str]: ...

    def labelled(self, session: Session, until_ms: int, from_ms: int | None = None) -> pd.DataFrame:
        """The moments whose outcome was known by `until_ms`, as dbml.risk.sampling describes them."""

    def latest(self, session: Session, now_ms: int, unless_scored_by: int = 0) -> pd.DataFrame:
        """What to score: subject_key, moment_ms (NaN if it has none), process, subject, is_silent and is_news.

        Only news may raise an alert.
        It may leave out the subjects for which nothing has changed since the model `unless_scored_by` scored them.
        """

    def features(self, session: Session, moments: pd.DataFrame, names: Sequence[str]) -> Matrix:
        """A row for each of any batch of those moments. It sees nothing later than its moment."""


def tasks_with_data(session: Session) -> list[str]:
    counts = {INCIDENT_RISK: "risk/training#has_measures", STEP_FAILURE: "risk/failures#has_runs"}
    return [task for task in TASKS if session.value(counts[task])]


def new_source(session: Session, task: str, until_ms: int, horizon_ms: int) -> Source:
    if task == INCIDENT_RISK:
        return Incidents.found_in(session, until_ms, horizon_ms)
    return Failures.found_in(session, until_ms)


def source_of(model: RiskModel) -> Source:
    return Incidents(**model.spec) if model.task == INCIDENT_RISK else Failures(**model.spec)
