"""What a training gives back."""

from dataclasses import dataclass

import pandas as pd

from dbml.learning.lifecycle import TrainingResult
from dbml.learning.runtime import Numbers
from dbml.risk.fitting import Fitted
from dbml.risk.thresholds import Threshold
from dbml.risk.validation import RiskFigures


@dataclass(frozen=True)
class RiskTraining(TrainingResult):
    task: str
    threshold: Threshold | None = None
    validation: RiskFigures | None = None
    top_features: tuple[str, ...] = ()


@dataclass(frozen=True)
class RiskFindings:
    """What a report shows of one training, beyond its result."""

    fitted: Fitted
    curve: pd.DataFrame
    confusion: Numbers
    kind_confusion: pd.DataFrame
