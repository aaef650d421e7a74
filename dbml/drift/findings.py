"""What a drift check found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dbml.drift.windows import Windows

DURATION, ERROR = "duration", "error"
DISTANCES = {"p_x": "P(X)", "p_y": "P(Y)", "p_x_given_y": "P(X|Y)", "p_y_given_x": "P(Y|X)"}


@dataclass(frozen=True)
class Finding:
    """A row of dbml_drift. Without a `noise_limit`, there is too little history to tell the distance from chance."""

    measure: str
    distance: float
    noise_limit: float | None
    sample_count: int
    noise: float | None = None
    feature: str | None = None
    process: str | None = None
    recent_value: float | None = None
    reference_value: float | None = None
    is_drifted: bool = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "is_drifted", self.noise_limit is not None and self.distance > self.noise_limit)

    def describe(self) -> str:
        if self.measure in DISTANCES:
            subject = DISTANCES[self.measure] + (f" of {self.feature}" if self.feature else "")
            allowed = "" if self.noise_limit is None else f", where chance allows {self.noise_limit:.2f}"
            return f"{subject} has moved by {self.distance:.2f}{allowed}"
        if self.measure == ERROR:
            return f"the live error has gone from {self.reference_value:.3g} to {self.recent_value:.3g}"
        usual = "for as many rows" if self.feature else "on those weekdays"
        return f"{self.process} now takes {self.recent_value:,.0f} s, against {self.reference_value:,.0f} s {usual}"


@dataclass(frozen=True)
class DriftCheck:
    windows: Windows
    findings: Sequence[Finding]
