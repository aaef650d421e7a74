"""The event log as a source of risk: will this step, or this process, fail in its next run?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.database.session import Session, as_frame
from dbml.database.statements import render
from dbml.errors import DbmlError
from dbml.learning.runtime import Matrix
from dbml.risk.failure_kinds import PLAIN_KIND, as_stored, find_attribute, kinds_of

KIND_SLOTS = 10
SLOT_FEATURES = ("failures_in_30_runs", "last_failure_is")
# In a log with more steps than this, those that have never failed are sampled.
MOST_STEPS = 150_000
EARLIEST_MS = -(2**62)


@dataclass(frozen=True)
class Failures:
    """`attribute` holds a failure's kind, and `common_kinds` are the values of it that have features of their own."""

    attribute: str | None = None
    common_kinds: list[str] = field(default_factory=list)

    @classmethod
    def found_in(cls, session: Session, until_ms: int) -> Failures:
        session.run("risk/failures#number_training_runs", until_ms=until_ms)
        errors = session.frame("risk/failures#errors", from_ms=EARLIEST_MS)
        attribute = session.settings.failure_kind_attribute or find_attribute(
            errors["attributes"].tolist(),
            list(session.result("risk/failures#successes").scalars()),
            session.settings.ignored_attributes,
        )
        if attribute is None:
            return cls()
        kinds = pd.Series(kinds_of(errors[errors["subject_key"] > 0], attribute), dtype=object)
        if kinds.empty:
            kinds = pd.Series(kinds_of(errors, attribute), dtype=object)
        counts = kinds[kinds != PLAIN_KIND].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        if counts.empty and session.settings.failure_kind_attribute and len(errors):
            raise DbmlError(f"No failure has the attribute {attribute!r}. Correct or remove failure_kind_attribute.")
        return cls(attribute, list(counts.index[:KIND_SLOTS]))

    def feature_names(self, session: Session, until_ms: int) -> list[str]:
        nobody = pd.DataFrame({"subject_key": [0], "moment_ms": [EARLIEST_MS]})
        return list(self._feature_frame(session, nobody).columns)

    def labelled(self, session: Session, until_ms: int, from_ms: int | None = None) -> pd.DataFrame:
        """With `from_ms`, every step is there. Without, a large log has a weighted sample of those that never fail."""
        if from_ms is None:
            session.run("risk/failures#number_training_runs", until_ms=until_ms)
            from_ms, step_count = EARLIEST_MS, int(session.value("risk/failures#step_count"))
        else:
            session.run("risk/failures#number_runs", from_ms=from_ms, until_ms=until_ms)
            step_count = 0
        pieces = session.frames("risk/failures#labelled", from_ms=from_ms, stride=step_count // MOST_STEPS + 1)
        rows = pd.concat([piece.astype(np.int64) for piece in pieces], ignore_index=True)
        errors = session.frame("risk/failures#errors", from_ms=from_ms)
        keys = ["case_key", "subject_key"]
        kinds = errors[keys].astype(np.int64).assign(kind=pd.Series(kinds_of(errors, self.attribute), dtype=object))
        rows = rows.merge(kinds.drop_duplicates(keys), how="left", on=keys).drop(columns="case_key")
        rows["kind"] = rows["kind"].fillna(PLAIN_KIND).where(rows["label"] == 1)
        return rows.sort_values(["subject_key", "moment_ms"], ignore_index=True)

    def latest(self, session: Session, now_ms: int, unless_scored_by: int = 0) -> pd.DataFrame:
        session.run("risk/failures#number_runs", from_ms=now_ms, until_ms=now_ms)
        return session.frame("risk/failures#latest", model_key=unless_scored_by)

    def features(self, session: Session, moments: pd.DataFrame, names: Sequence[str]) -> Matrix:
        if moments.empty:
            return np.empty((0, len(names)), np.float32)
        features = self._feature_frame(session, moments, names)
        if missing := sorted(set(names) - set(features.columns)):
            raise DbmlError(f"This version of dbml has no feature {missing[0]}. Upgrade it, or run `dbml risk train`.")
        return features.reindex(range(len(moments)))[list(names)].to_numpy(np.float32)

    def _feature_frame(
        self, session: Session, moments: pd.DataFrame, names: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """With no `names`, every feature."""
        requests = {name: moments[name].to_numpy(np.int64) for name in ("subject_key", "moment_ms")}
        labels = [as_stored(self.attribute or "", kind) for kind in self.common_kinds]
        for table, columns in (
            ("dbml_work_failure_requests", {**requests, "moment_number": np.arange(len(moments))}),
            ("dbml_work_failure_labels", {"slot": np.arange(len(labels)), "label": labels}),
        ):
            session.clear(table)
            session.insert(table, pa.table(columns))
        session.run("risk/failure_features#prepare")
        block = "at_one_moment" if moments["subject_key"].is_unique else "at_many_moments"
        endings = {slot: f":{kind}" for slot, kind in enumerate(self.common_kinds)} | {KIND_SLOTS: "_other"}
        column_of = {name + ending: f"{name}_{slot}" for name in SLOT_FEATURES for slot, ending in endings.items()}
        only = {} if names is None else {"wanted": tuple(column_of.get(name, name) for name in names)}
        (result,) = session.execute(render(f"risk/failure_features#{block}", session.dialect, **only))
        features = as_frame(result, result.all()).set_index("moment_number").astype(np.float32)
        # Runs that end at the same moment are all known then, so the last one speaks for them.
        features = features[~features.index.duplicated(keep="last")]
        unused = [f"{name}_{slot}" for name in SLOT_FEATURES for slot in range(len(labels), KIND_SLOTS)]
        named = {column: name for name, column in column_of.items()}
        return features.drop(columns=unused, errors="ignore").rename(columns=named)
