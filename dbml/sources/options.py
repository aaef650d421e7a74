"""What a user can say about an input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class LoadOptions:
    """Each option applies to every file of one call."""

    kind: str = "events"
    # Field to column. "date+time" joins two columns, and "" says that no column holds the field.
    columns: Mapping[str, str] = field(default_factory=dict)
    process: str | None = None
    # The zone of times that name none. The default is the database's zone.
    timezone: str | None = None
    closed: bool = False
    date_order: DateOrder | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    # A status as the file spells it, to what it means. These add to the config's event_types.
    statuses: Mapping[str, str] = field(default_factory=dict)
    # A system's name, or "none". By default, the one that the columns show.
    preset: str | None = None

    def as_arguments(self) -> list[str]:
        """As `dbml load` takes them, for a log."""
        pairs = [("--map", f"{name}={column}") for name, column in self.columns.items()]
        pairs += [("--status", f"{text}={meaning}") for text, meaning in self.statuses.items()]
        for name in ("process", "timezone", "date_order", "decimal", "encoding", "sheet", "preset"):
            pairs += [(f"--{name.replace('_', '-')}", getattr(self, name))] * bool(getattr(self, name))
        return [word for pair in pairs for word in pair] + ["--closed"] * self.closed
