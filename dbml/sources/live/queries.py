"""Renders sql/attach/ around a user's table. Names are quoted here, and reach the templates in no other form."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from dbml.database.statements import render, sql_environment
from dbml.database.stored_settings import utc_offsets
from dbml.sources.live.definition import ColumnKind, Log, Stream
from dbml.times import find_zone

# SQLite's own numbering of a table's rows. It orders them, and is no part of their content.
ROWID = "_rowid_"
YEAR_2000_MS = 946_684_800_000


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def without_binds(sql: str) -> str:
    """A colon in a user's text must not be taken for a bind parameter."""
    return sql.replace(":", r"\:")


def _literal(text: str) -> str:
    return without_binds("'" + text.replace("'", "''") + "'")


@dataclass(frozen=True)
class QuotedColumn:
    # In the user's table; as it was picked; and as trimmed text.
    source: str
    value: str
    cell: str
    kind: ColumnKind

    @property
    def is_time(self) -> bool:
        return self.kind in {"zoned", "plain", "date"}


class QuotedLog:
    """A log as the templates see it."""

    def __init__(self, log: Log) -> None:
        named = {
            name: QuotedColumn(f"src.{without_binds(quoted(name))}", f"value_{number}", f"cell_{number}", kind)
            for number, (name, kind) in enumerate(log.kinds.items())
        }
        self.relation, self.where = without_binds(log.relation), log.where and without_binds(log.where)
        self.places = without_binds(log.places or log.relation)
        self.shape, self.slice_rows = log.shape, log.slice_rows
        self.process = log.process and _literal(log.process)
        self.fields = {field: [named[name] for name in names] for field, names in log.fields.items()}
        self.attributes = [(_literal(name.lower()), named[name].cell) for name in sorted(log.attributes)]
        self.key = [named[name] for name in log.key]
        self.order, self.changed_at = named[log.order], named.get(log.changed_at or "")
        content = {*log.attributes, *log.key, *(name for names in log.fields.values() for name in names)}
        self.columns = [column for name, column in named.items() if name in content]
        self.mapped = [named[name] for name in named if any(name in names for names in log.fields.values())]
        identifying = [self.fields.get(field, []) for field in ("process", "case_id", "activity", "started_at")]
        self.natural_key = self.columns if log.shape == "event" else [c for columns in identifying for c in columns]
        self.behind_ms, self.ahead_ms = _offset_range(log.timezone or "UTC")


class QuotedStream:
    """A table of measures, signals or incidents as the templates see it."""

    def __init__(self, stream: Stream) -> None:
        kinds: dict[str, ColumnKind] = {ROWID: "integer", **stream.kinds}
        named = {name: QuotedColumn(f"src.{without_binds(quoted(name))}", "", "", kinds[name]) for name in kinds}
        self.relation, self.where = without_binds(stream.relation), stream.where and without_binds(stream.where)
        self.columns, self.order = [named[name] for name in stream.kinds], named[stream.order]
        self.has_gaps, self.slice_rows = stream.order != ROWID, stream.slice_rows


@cache
def _offset_range(timezone: str) -> tuple[int, int]:
    """How far a wall clock can be behind UTC, and ahead of it."""
    offsets = [part["offset_ms"] for part in utc_offsets(find_zone(timezone)) if part["until_ms"] > YEAR_2000_MS]
    return min(0, *offsets), max(0, *offsets)


def macros(file: str, dialect: str) -> Any:
    return sql_environment(dialect).get_template(f"attach/{file}.sql").module


def sync_statements(log: Log, source_key: int, dialect: str) -> tuple[str, ...]:
    """All the SQL that follows a log in dbml's own database. It takes only :now_ms, and returns no rows."""
    return (*staging_statements(log, source_key, dialect), *applying_statements(dialect))


def staging_statements(log: Log, source_key: int, dialect: str) -> tuple[str, ...]:
    """These read the user's table into work tables, and need no writer lock."""
    local, quoted_log = macros("_local", dialect), QuotedLog(log)
    return (
        *render("attach/apply#begin", dialect),
        local.stage_plan(quoted_log, source_key),
        local.stage_rows(quoted_log, source_key),
    )


def applying_statements(dialect: str) -> tuple[str, ...]:
    """These write what was staged, under the writer lock."""
    return (
        *render("attach/apply#compare", dialect),
        *render("attach/apply#case_names", dialect),
        # The last statement of these two blocks returns the keys, which SQL can look up for itself.
        *render("sources/keys#case_keys", dialect)[:-1],
        *render("attach/apply#activity_names", dialect),
        *render("sources/keys#activity_keys", dialect)[:-1],
        *render("attach/apply#withdraw", dialect),
        *render("attach/apply#store", dialect),
        *render("attach/apply#advance", dialect),
    )


def select_all(relation: str, where: str | None, count: int, dialect: str) -> str:
    return str(macros("_selects", dialect).first_of(without_binds(relation), where and without_binds(where), count))
