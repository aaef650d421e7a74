"""The results of the commands that may also train the next-step model."""

from dataclasses import dataclass

from dbml.models.training import Training
from dbml.structure.assessment import Assessment
from dbml.structure.training import StepTraining


@dataclass(frozen=True, kw_only=True)
class Trained(Training):
    next_steps: StepTraining | None


@dataclass(frozen=True, kw_only=True)
class Assessed(Assessment):
    training: StepTraining | None
