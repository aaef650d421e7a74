"""Runs the SQL files in one transaction."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, CursorResult, Row, text

from dbml.database.statements import render, render_macro
from dbml.settings import Settings

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    from _typeshed import DataclassInstance
    from numpy.typing import NDArray


FRAME_ROWS = 50_000
# More than a tick runs, so that the next tick parses none of them again.
STATEMENTS_KEPT = 1000

_parsed = lru_cache(STATEMENTS_KEPT)(text)


class Session:
    """Each method takes a name such as `cases/refresh` or `models/registry#promote`, and its bind parameters."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        self.connection = connection
        self.settings = settings
        self.dialect = connection.dialect.name

    def run(self, name: str, /, **binds: object) -> int:
        """Run the statements, and return how many rows the last one changed."""
        results = self.execute(render(name, self.dialect), binds)
        return results[-1].rowcount if results else 0

    def run_each(self, name: str, rows: Sequence[Mapping[str, object]]) -> None:
        """Run the statements once for each of a few rows. Many rows go through `insert`."""
        if rows:
            self.execute(render(name, self.dialect), rows)

    def run_text(self, statement: str) -> None:
        """Run generated SQL exactly as it is, with no bind parameters."""
        self.connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    def result(self, name: str, /, **binds: object) -> CursorResult[*tuple[Any, ...]]:
        """Run the statements, and return the last one's result."""
        return self.execute(render(name, self.dialect), binds)[-1]

    def rows(self, name: str, /, **binds: object) -> Sequence[Row[*tuple[Any, ...]]]:
        return self.result(name, **binds).all()

    def row(self, name: str, /, **binds: object) -> Row[*tuple[Any, ...]] | None:
        return self.result(name, **binds).first()

    def value(self, name: str, /, **binds: object) -> Any:
        return self.result(name, **binds).scalar()

    def records[Record: DataclassInstance](self, record: type[Record], name: str, /, **binds: object) -> list[Record]:
        """Rows as dataclasses, whose fields pick the columns. An `_at` column becomes a time in UTC."""
        names = [field.name for field in fields(record)]
        rows = self.result(name, **binds).mappings()
        return [record(*(as_utc(row[name]) if name.endswith("_at") else row[name] for name in names)) for row in rows]

    def numbers(self, name: str, /, **binds: object) -> NDArray[np.float64]:
        """Rows of numbers as a matrix, with NaN for null."""
        import numpy as np

        result = self.result(name, **binds)
        return np.fromiter(chain.from_iterable(result.all()), np.float64).reshape(-1, len(result.keys()))

    def frame(self, name: str, /, **binds: object) -> pd.DataFrame:
        result = self.result(name, **binds)
        return as_frame(result, result.all())

    def frames(self, name: str, /, **binds: object) -> Iterator[pd.DataFrame]:
        """A large result, a piece at a time. An empty one still gives a frame, for its columns."""
        (select,) = render(name, self.dialect)
        with self.connection.execute(text(select).execution_options(stream_results=True), binds) as result:
            yield as_frame(result, result.fetchmany(FRAME_ROWS))
            while rows := result.fetchmany(FRAME_ROWS):
                yield as_frame(result, rows)

    def fill(self, work_table: str) -> None:
        """Replace a work table's rows with those of its select."""
        self.execute(render_macro("fill", self.dialect, work_table))

    def clear(self, work_table: str) -> None:
        """Make a work table exist, empty, ready for `insert`."""
        self.execute(render_macro("clear", self.dialect, work_table))

    def insert(self, table: str, rows: pa.Table) -> None:
        """Append rows by the database's bulk path. `table` and the column names are ours, never a user's."""
        from dbml.database.bulk import insert_rows

        insert_rows(self.connection, table, rows)

    def execute(
        self, statements: Iterable[str], binds: Mapping[str, object] | Sequence[Mapping[str, object]] | None = None
    ) -> list[CursorResult[*tuple[Any, ...]]]:
        """Run statements that are already rendered."""
        return [self.connection.execute(_parsed(statement), binds) for statement in statements]


def as_frame(result: CursorResult[*tuple[Any, ...]], rows: Sequence[Row[*tuple[Any, ...]]]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame.from_records(list(map(tuple, rows)), columns=list(result.keys()), coerce_float=True)


def as_utc(value: datetime | str | None) -> datetime | None:
    """SQLite gives text, Oracle a time without a zone, and PostgreSQL one in the session's zone."""
    if value is None:
        return None
    moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
