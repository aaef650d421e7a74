"""A risk model as the registry holds it, and its answers. Nothing here imports a training library."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.learning import registry
from dbml.learning.runtime import Matrix, Numbers, run_graph

INCIDENT_RISK, STEP_FAILURE = TASKS = ("incident_risk", "step_failure")
RISK, KIND = "risk", "kind"
OTHER_KIND = "other"
# A leaf that never saw a kind does not rule it out.
LEAST_KIND_SHARE = 1e-6


@dataclass(frozen=True)
class RiskModel:
    """`parts` has a graph for RISK and, if there are several kinds, one for each. `inputs` has the features of both."""

    family: str
    inputs: Mapping[str, list[str]]
    kinds: list[str]
    parts: Mapping[str, bytes]
    top_features: list[str]
    task: str = INCIDENT_RISK
    key: int = registry.UNREGISTERED_KEY
    spec: dict[str, Any] = field(default_factory=dict)
    threshold: float | None = None
    wanted_precision: float | None = None
    trained_until_ms: int = 0

    @property
    def feature_names(self) -> list[str]:
        """The columns that `predict` takes."""
        return list(dict.fromkeys(name for names in self.inputs.values() for name in names))

    @property
    def horizon_ms(self) -> int | None:
        """None for step failures, whose horizon is the next run."""
        return self.spec.get("horizon_ms")

    def predict(self, matrix: Matrix) -> tuple[Numbers, Numbers]:
        """The probability of each row, and that of each kind given that something happens."""
        if not len(matrix):
            return np.empty(0), np.empty((0, len(self.kinds)))
        names = self.feature_names
        columns = {name: matrix[:, [names.index(own) for own in inputs]] for name, inputs in self.inputs.items()}
        probabilities = np.clip(run_graph(self.parts[RISK], columns[RISK]), 0, 1)
        if KIND not in columns:
            return probabilities, np.ones((len(matrix), 1))
        shares = [run_graph(self.parts[kind_part(number)], columns[KIND]) for number in range(len(self.kinds))]
        table = np.clip(np.column_stack(shares), LEAST_KIND_SHARE, 1)
        return probabilities, table / table.sum(axis=1, keepdims=True)

    def flags(self, probabilities: Numbers) -> Any:
        return probabilities >= (np.inf if self.threshold is None else self.threshold)


def kind_part(number: int) -> str:
    return f"{KIND}_{number}"


def active_model(session: Session, task: str) -> RiskModel | None:
    key = registry.active_key(session, task)
    return None if key is None else read_model(session, key)


def require_model(session: Session, task: str | None = None) -> RiskModel:
    """With no task named: the model for incidents, or else that for steps."""
    for candidate in TASKS if task is None else [require_task(task)]:
        if model := active_model(session, candidate):
            return model
    raise DbmlError(f"No {(task or 'risk').replace('_', ' ')} model is in use. Run `dbml risk train`.")


def require_task(task: str) -> str:
    if task not in TASKS:
        raise DbmlError(f"Unknown task {task!r}. Use {' or '.join(TASKS)}.")
    return task


def read_model(session: Session, key: int, *, as_validated: bool = False) -> RiskModel:
    """`as_validated` gives the trial model, which was not fitted to its validation period."""
    version = registry.read_version(session, key, as_validated=as_validated)
    settings, chosen = version.settings, session.row("risk/thresholds#chosen", model_key=key)
    return RiskModel(
        version.family,
        {name: chosen["names"] for name, chosen in settings["recipes"].items()},
        settings["kinds"],
        version.parts,
        settings["top_features"],
        version.task,
        key,
        settings["spec"],
        chosen.threshold if chosen else None,
        chosen.wanted_precision if chosen else None,
        settings["trained_until_ms"],
    )
