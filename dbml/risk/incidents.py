"""Measures, signals and incidents as a source of risk: will this entity have an incident within the horizon?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from dbml.database.session import Session
from dbml.learning.runtime import Matrix
from dbml.risk.combined import combinations, combine, inputs_of
from dbml.risk.features import feature_matrix, feature_names
from dbml.risk.moments import current_moments, labelled_moments


@dataclass(frozen=True)
class Incidents:
    horizon_ms: int
    combined: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def found_in(cls, session: Session, until_ms: int, horizon_ms: int) -> Incidents:
        return cls(horizon_ms, combinations(feature_names(session, until_ms=until_ms), horizon_ms))

    def feature_names(self, session: Session, until_ms: int) -> list[str]:
        return [*feature_names(session, until_ms=until_ms), *self.combined]

    def labelled(self, session: Session, until_ms: int, from_ms: int | None = None) -> pd.DataFrame:
        rows = labelled_moments(session, self.horizon_ms, since_ms=from_ms, until_ms=until_ms)
        rows = rows.rename(columns={"entity_key": "subject_key"})
        return rows.assign(known_ms=rows["moment_ms"] + self.horizon_ms, weight=1.0)

    def latest(self, session: Session, now_ms: int, unless_scored_by: int = 0) -> pd.DataFrame:
        """Each entity as of its last measure, since the model has learned from no other kind of moment.

        It is silent if its horizon had run out by the newest measure of any entity. All are always scored again,
        because a late signal changes an entity's features but not its moment.
        """
        entities = current_moments(session, now_ms)
        last_ms = entities["last_measure_ms"]
        return pd.DataFrame(
            {
                "subject_key": entities["entity_key"],
                "moment_ms": last_ms,
                "process": None,
                "subject": entities["entity"],
                "is_silent": (~(last_ms + self.horizon_ms >= last_ms.max())).astype(int),
                "is_news": 1,
            }
        )

    def features(self, session: Session, moments: pd.DataFrame, names: Sequence[str]) -> Matrix:
        keys = moments[["subject_key", "moment_ms"]].astype("int64").rename(columns={"subject_key": "entity_key"})
        return combine(feature_matrix(session, keys, inputs_of(names, self.combined)), names, self.combined)
