"""What a load did, and how it understood each source."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal


@dataclass(frozen=True)
class Status:
    text: str
    # None if unknown: those rows were rejected.
    meaning: str | None
    row_count: int


@dataclass(frozen=True)
class Rejection:
    """All the rows with one reason, and the first of them."""

    reason: str
    row_count: int
    position: int
    raw_text: str


@dataclass(frozen=True)
class SampleCase:
    process: str
    case_id: str
    state: str
    started_at: datetime
    net_seconds: float | None
    event_count: int


@dataclass
class SourceReport:
    name: str
    format: str
    outcome: Literal["loaded", "replaced", "unchanged"] = "loaded"
    row_count: int = 0
    event_count: int = 0
    rejected_count: int = 0
    fields: dict[str, str] = field(default_factory=dict)
    attributes: list[str] = field(default_factory=list)
    statuses: list[Status] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    assumed_timezone: str | None = None
    notes: list[str] = field(default_factory=list)
    # The other columns of measures and entities.
    numeric_columns: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    preset: str | None = None


@dataclass
class LoadReport:
    sources: list[SourceReport] = field(default_factory=list)
    # Cases that gained or lost rows. A dry run counts only its sample.
    case_count: int = 0
    notes: list[str] = field(default_factory=list)
    is_dry_run: bool = False
    sample_cases: list[SampleCase] = field(default_factory=list)
