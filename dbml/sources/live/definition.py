"""What a user asks of `attach`, and what is stored once the source has been understood."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from dbml.sources.options import DateOrder

# `plain` is a time without a zone.
ColumnKind = Literal["integer", "zoned", "plain", "date", "text"]
TIME_KINDS = ("zoned", "plain", "date")
# A row is an event, an attempt at a step, the only step of a case, or a whole case with no id.
Shape = Literal["event", "step", "only_step", "case"]

DEFAULT_SLICE_ROWS = 2500
DEFAULT_TIMEOUT = timedelta(seconds=20)
# SQLite's own numbering of a table's rows. It orders them, and is no part of their content.
ROWID = "_rowid_"


@dataclass(frozen=True)
class AttachOptions:
    preset: str | None = None
    table: str | None = None
    # By default a table holds events, and a preset gives every kind that it has.
    kind: str | None = None
    # Field to column, as for `load`. row_key, row_order and changed_at say how to follow the table.
    columns: Mapping[str, str] = field(default_factory=dict)
    # A status as the table spells it, to what it means. The empty text stands for null.
    statuses: Mapping[str, str] = field(default_factory=dict)
    # A condition in the source's SQL.
    where: str | None = None
    process: str | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None
    source_url: str | None = field(default=None, repr=False)
    timeout: timedelta = DEFAULT_TIMEOUT
    # The size of the row ranges that the table is cut into.
    slice_rows: int = DEFAULT_SLICE_ROWS
    # For numbers that are held as text.
    decimal: Literal[".", ","] | None = None


@dataclass(frozen=True, kw_only=True)
class FollowedTable:
    """A table that is too large to read whole at each tick."""

    # A quoted name, or a preset's select in brackets.
    relation: str
    kinds: dict[str, ColumnKind]
    # Field to column, as --map would give it.
    columns: dict[str, str] = field(default_factory=dict)
    # What tells an updated row from a new one.
    key: list[str]
    order: str
    # A select of the order's column alone, where that is quicker to count than `relation`.
    places: str | None = None
    changed_at: str | None = None
    where: str | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None
    decimal: Literal[".", ","] | None = None
    slice_rows: int = DEFAULT_SLICE_ROWS

    @property
    def selected(self) -> list[str]:
        return list(self.kinds)


@dataclass(frozen=True, kw_only=True)
class Log(FollowedTable):
    """A table of events or attempts."""

    fields: dict[str, list[str]]
    shape: Shape
    attributes: list[str]
    process: str | None
    statuses: dict[str, str]
    # The system whose own columns it has. Its fields are then found in each read, by preset_rows.py.
    preset: str | None = None

    @property
    def mapped(self) -> list[str]:
        return [name for name in self.kinds if any(name in names for names in self.fields.values())]

    @property
    def selected(self) -> list[str]:
        content = {*self.attributes, *self.key, *self.mapped}
        return [name for name in self.kinds if name in content]

    @property
    def natural_key(self) -> list[str]:
        """With no key, an event is known by all its cells, and an attempt by its names and its first time."""
        time = "started_at" if "started_at" in self.fields else "ended_at"
        naming = [self.fields.get(name, []) for name in ("process", "case_id", "activity", time)]
        return self.selected if self.shape == "event" else [name for names in naming for name in names]


@dataclass(frozen=True, kw_only=True)
class AttachedMeasures(FollowedTable):
    """A table of measures, signals or incidents."""

    kind: str
    # With no key, the columns of the entity and the time stand in.
    identity: list[str]
    # Selected to follow the table, and no part of a row's content.
    helpers: list[str]


@dataclass(frozen=True)
class Attachment:
    name: str
    # The table or the preset, for people to read.
    label: str
    # Never with a password. None means dbml's own database.
    source_url: str | None
    timeout_seconds: float
    log: Log | None
    # Kind to select, for the small tables that are read whole: schedules, dependencies, holidays, entities, warnings.
    lists: dict[str, str]
    is_preset: bool
    # How to read those.
    columns: dict[str, str]
    process: str | None
    timezone: str | None
    date_order: DateOrder | None
    decimal: Literal[".", ","] | None = None
    measures: AttachedMeasures | None = None

    @property
    def job(self) -> str:
        """Its row in dbml_health."""
        return f"attach/{self.name}"

    @property
    def table(self) -> FollowedTable | None:
        return self.log or self.measures
