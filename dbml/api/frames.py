"""Report views as DataFrames, and DataFrames as rows of text."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any

import pandas as pd
import sqlalchemy as sa

from dbml.database.connection import Database
from dbml.database.session import FRAME_ROWS, Session
from dbml.database.statements import report_names
from dbml.errors import DbmlError
from dbml.monitoring.views import ColumnType, column_type, reading_views
from dbml.times import find_zone, parse_time

DTYPES: dict[ColumnType, str] = {
    "time": "datetime64[us, UTC]",
    "local_time": "datetime64[us]",
    "date": "datetime64[us]",
    "flag": "boolean",
    "real": "float64",
    "whole": "Int64",
    "text": "str",
}
# Oracle's limit on one list.
MOST_LISTED = 1000


def read_view(
    database: Database, view: str, columns: Sequence[str] | None, limit: int | None, filters: Mapping[str, object]
) -> pd.DataFrame:
    if view not in report_names():
        raise DbmlError(f"There is no report view {view!r}. The views are {', '.join(report_names())}.")
    with reading_views(database) as session:
        nothing = sa.select(sa.text("*")).select_from(sa.table(view)).where(sa.false())
        known = list(session.connection.execute(nothing).keys())
        for name in (*(columns or ()), *filters):
            if name not in known:
                raise DbmlError(f"{view} has no column {name!r}. Its columns are {', '.join(known)}.")
        names = list(dict.fromkeys(columns or known))
        query = (
            sa.select(*map(sa.column, names))
            .select_from(sa.table(view))
            .where(*(_condition(session, name, wanted) for name, wanted in filters.items()))
            .limit(limit)
        )
        pieces = session.connection.execute(query.execution_options(yield_per=FRAME_ROWS)).partitions()
        frames = [typed_frame(names, rows) for rows in pieces] or [typed_frame(names, [])]
    return pd.concat(frames, ignore_index=True)


def typed_frame(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> pd.DataFrame:
    def typed(name: str, cells: pd.Series[Any]) -> pd.Series[Any]:
        kind = column_type(name)
        if kind in {"time", "local_time", "date"}:
            times = pd.to_datetime(cells, utc=True, format="ISO8601")
            cells = times if kind == "time" else times.dt.tz_localize(None)
        return cells.astype(DTYPES[kind])  # type: ignore[call-overload,no-any-return]

    frame = pd.DataFrame(list(map(tuple, rows)), columns=list(names), dtype=object)
    return pd.DataFrame({name: typed(name, frame[name]) for name in names})


def records_of(frame: pd.DataFrame) -> list[dict[str, str | None]]:
    """Each value as `load` would read it."""
    from dbml.sources.inputs import table_input

    if not isinstance(frame, pd.DataFrame):
        raise DbmlError(f"The rows must be a DataFrame, not a {type(frame).__name__}.")
    with table_input(frame, "DataFrame").open() as table:
        return [row for batch in table.batches for row in batch.cells.to_pylist()]


def _condition(session: Session, name: str, wanted: object) -> sa.ColumnElement[bool]:
    column: sa.ColumnClause[Any] = sa.column(name)
    if isinstance(wanted, slice):
        lower = [] if wanted.start is None else [column >= _bound(session, name, wanted.start)]
        upper = [] if wanted.stop is None else [column < _bound(session, name, wanted.stop)]
        return sa.and_(sa.true(), *lower, *upper)
    given = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    values = [_bound(session, name, value) for value in given if pd.isna(value) is not True]
    lists = [column.in_(values[start : start + MOST_LISTED]) for start in range(0, len(values), MOST_LISTED)]
    return sa.or_(sa.false(), *lists, *[column.is_(None)] * (len(values) < len(given)))


def _bound(session: Session, name: str, value: Any) -> object:
    """The value as the column holds it, since PostgreSQL would refuse another type and SQLite would match nothing."""
    kind = column_type(name)
    try:
        if kind == "text":
            # No stored text holds a NUL, and PostgreSQL cannot be asked for one.
            return str(value).replace("\0", "\N{REPLACEMENT CHARACTER}")
        if kind in {"flag", "real", "whole"}:
            return int(value) if kind != "real" and float(value).is_integer() else float(value)
        zone = find_zone(session.rows("web/board#status")[0].timezone)
        moment = parse_time(value.isoformat() if isinstance(value, date) else value, zone)
    except TypeError, ValueError:
        raise DbmlError(f"Cannot compare {name} with {value!r}. It holds values of type {DTYPES[kind]}.") from None
    moment = moment.astimezone(UTC) if kind == "time" else moment.astimezone(zone).replace(tzinfo=None)
    if session.dialect == "sqlite":
        return _sqlite_text(moment, kind)
    return moment.replace(tzinfo=None) if session.dialect == "oracle" else moment


def _sqlite_text(moment: datetime, kind: ColumnType) -> str:
    text = moment.replace(tzinfo=None).isoformat(" ", "milliseconds")
    return text.removesuffix(" 00:00:00.000") if kind == "date" else text
