"""Reads the report views, for the command line, the web page and Python alike. The read-only BI role may too."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from datetime import UTC, date, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakSet

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.database.session import Session, as_utc
from dbml.errors import DbmlError
from dbml.times import find_zone, parse_time

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

type ColumnType = Literal["time", "local_time", "date", "flag", "real", "whole", "text"]
type Row = dict[str, Any]
type Condition = sa.ColumnElement[bool] | sa.TextClause

# SQLite's views have no types, so a column's name gives it. The first match counts, and the rest are text.
TYPE_NAMES: dict[ColumnType, str] = {
    "time": r".*_at",
    "local_time": r".*_local",
    "date": r".*_date",
    "flag": r"(is|has)_.*",
    "real": r"(.*_)?(seconds|days|probability|share|precision|recall|value|score|coverage|threshold|level)"
    r"|(percent|rate|ratio|noise)(_.*)?|.*_per_.*|distance|factor|usual_row_count",
    "whole": r".*_(count|key|number|rank)|(.*_)?(model|variant)_id|weekday|position|rows_behind|urgency|support",
}
READERS: dict[ColumnType, Callable[[Any], object]] = {
    "time": as_utc,
    "date": lambda day: date.fromisoformat(str(day)[:10]),
    "flag": bool,
    "real": float,
    "whole": int,
}
# Each leaves no ties, so that pages join up.
ORDERS = {
    "dbml_accuracy": "model_id desc nulls last, process",
    "dbml_anomalies": "occurred_at desc, case_key, kind, activity nulls first",
    "dbml_board": "urgency, coalesce(expected_start_at, scheduled_at) nulls last, process, run_number",
    "dbml_cases": "started_at desc, case_key",
    "dbml_critical_paths": "process, hop_count desc",
    "dbml_dependencies": "process, depends_on",
    "dbml_dependency_states": "process, depends_on",
    "dbml_drift": "is_drifted desc, distance desc nulls last, task, measure, feature nulls first, process nulls first",
    "dbml_ended_cases": "case outcome when 'failed' then 1 when 'late' then 2 else 3 end, ended_at desc, case_key",
    "dbml_failure_risk": "probability desc nulls last, process, activity nulls first, kind_rank",
    "dbml_health": "is_failing desc, job",
    "dbml_incident_risk": "probability desc nulls last, entity, kind_rank",
    "dbml_models": "model_id desc",
    "dbml_next_steps": "process, case_id, step_rank",
    "dbml_prediction_history": "scored_at desc, case_key",
    "dbml_predictions": "process, case_id",
    "dbml_process_profiles": "process, weekday nulls first",
    "dbml_process_summary": "process",
    "dbml_retrainings": "started_at desc, task",
    "dbml_risk_groups": "group_name desc",
    "dbml_runs": "scheduled_at desc, process",
    "dbml_step_dependencies": "process, activity, depends_on",
    "dbml_step_forecast": "process, scheduled_at nulls first, run_number, eta_at nulls last, activity",
    "dbml_step_progress": "started_at nulls last, usual_start_seconds nulls last, activity",
    "dbml_step_runs": "scheduled_at desc, process, activity",
    "dbml_weekday_stats": "process, weekday",
}
# Oracle's limit on one list.
MOST_LISTED = 1000

_checked_databases: WeakSet[Database] = WeakSet()


@contextmanager
def reading_views(database: Database) -> Iterator[Views]:
    """One snapshot. A schema that is missing or out of date is refused, if this role may read the table that tells."""
    if database not in _checked_databases:
        with suppress(DBAPIError), database.reading():
            pass
        _checked_databases.add(database)
    if database.is_new_file:
        raise DbmlError(f"{database.name} is gone. Put the file back.")
    with database.connect() as connection:
        Session(connection, database.settings).run("schema/transactions#begin_reading")
        yield Views(connection)


class Views:
    """The names of views and columns are dbml's own, or checked against `columns`. Values are always bound."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    def columns(self, view: str) -> list[str]:
        known: dict[str, list[str]] = self.connection.info.setdefault("view_columns", {})
        if view not in known:
            with self.connection.execute(select_from(view, sa.text("*")).where(sa.false())) as nothing:
                known[view] = list(nothing.keys())
        return known[view]

    def query(self, view: str, columns: Sequence[str], /, *conditions: Condition, **filters: object) -> sa.Select[Any]:
        """A filter keeps a value, null for None, any of a list, or the range of a slice."""
        matches = (self._matching(name, wanted) for name, wanted in filters.items())
        order = [sa.text(ORDERS[view])] if view in ORDERS else []
        return select_from(view, *columns).where(*conditions, *matches).order_by(*order)

    def rows(self, query: sa.Select[Any]) -> list[Row]:
        return [typed_row(row) for row in self.connection.execute(query).mappings()]

    def records[Record: DataclassInstance](
        self, record: type[Record], view: str, /, *conditions: Condition, **filters: object
    ) -> list[Record]:
        """Rows as dataclasses, whose fields pick the columns."""
        return [record(**row) for row in self.rows(self.query(view, field_names(record), *conditions, **filters))]

    def _matching(self, name: str, wanted: object) -> Condition:
        column: sa.ColumnClause[Any] = sa.column(name)
        if isinstance(wanted, slice):
            lower = [] if wanted.start is None else [column >= self._bound(name, wanted.start)]
            upper = [] if wanted.stop is None else [column < self._bound(name, wanted.stop)]
            return sa.and_(sa.true(), *lower, *upper)
        given = wanted if isinstance(wanted, list) else [wanted]
        values = [self._bound(name, value) for value in given if value is not None]
        lists = [column.in_(values[start : start + MOST_LISTED]) for start in range(0, len(values), MOST_LISTED)]
        return sa.or_(sa.false(), *lists, *[column.is_(None)] * (None in given))

    def _bound(self, name: str, value: Any) -> object:
        """The value as the column holds it: PostgreSQL would refuse another type, and SQLite match nothing."""
        kind = column_type(name)
        try:
            if kind == "text":
                # No stored text holds a NUL, and PostgreSQL cannot be asked for one.
                return str(value).replace("\0", "\N{REPLACEMENT CHARACTER}")
            if kind in {"flag", "real", "whole"}:
                return int(number) if (number := float(value)).is_integer() and abs(number) < 2**53 else number
            zone = find_zone(self.connection.execute(select_from("dbml_status", "timezone")).scalar_one())
            moment = parse_time(value.isoformat() if isinstance(value, date) else value, zone)
        except TypeError, ValueError:
            raise DbmlError(f"Cannot compare {name} with {value!r}. Give a value like the column's own.") from None
        plain: datetime = moment.astimezone(UTC if kind == "time" else zone).replace(tzinfo=None)
        if self.connection.dialect.name == "sqlite":
            return plain.isoformat(" ", "milliseconds").removesuffix(" 00:00:00.000" * (kind == "date"))
        return moment if kind == "time" and self.connection.dialect.name == "postgresql" else plain


def select_from(view: str, *columns: str | sa.ColumnElement[Any] | sa.TextClause) -> sa.Select[Any]:
    return sa.select(*(sa.column(each) if isinstance(each, str) else each for each in columns)).select_from(
        sa.table(view)
    )


@cache
def column_type(name: str) -> ColumnType:
    return next((kind for kind, pattern in TYPE_NAMES.items() if re.fullmatch(pattern, name)), "text")


def typed_row(row: Mapping[Any, Any]) -> Row:
    """The same Python values from every database."""
    return {name: None if cell is None else READERS.get(column_type(name), str)(cell) for name, cell in row.items()}


def field_names(record: type[DataclassInstance]) -> list[str]:
    return [field.name for field in fields(record)]
