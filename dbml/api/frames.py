"""Report views as DataFrames, and DataFrames as rows of text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from dbml.database.connection import Database
from dbml.database.session import FRAME_ROWS
from dbml.database.statements import report_names
from dbml.errors import DbmlError
from dbml.monitoring.views import ColumnType, column_type, reading_views

DTYPES: dict[ColumnType, str] = {
    "time": "datetime64[us, UTC]",
    "local_time": "datetime64[us]",
    "date": "datetime64[us]",
    "flag": "boolean",
    "real": "float64",
    "whole": "Int64",
    "text": "str",
}


def read_view(
    database: Database, view: str, columns: Sequence[str] | None, limit: int | None, filters: Mapping[str, object]
) -> pd.DataFrame:
    if view not in report_names():
        raise DbmlError(f"There is no report view {view!r}. The views are {', '.join(report_names())}.")
    with reading_views(database) as views:
        known = views.columns(view)
        for name in (*(columns or ()), *filters):
            if name not in known:
                raise DbmlError(f"{view} has no column {name!r}. Its columns are {', '.join(known)}.")
        names = list(dict.fromkeys(columns or known))
        query = views.query(view, names, **{name: _plain(wanted) for name, wanted in filters.items()}).limit(limit)
        pieces = views.connection.execute(query.execution_options(yield_per=FRAME_ROWS)).partitions()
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


def _plain(wanted: Any) -> object:
    """Any collection as a list, and any missing value as None."""
    if isinstance(wanted, Iterable) and not isinstance(wanted, str):
        return [_plain(value) for value in wanted]
    return None if pd.isna(wanted) else wanted
