"""Runs the SQL files in one transaction."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, CursorResult, Row, text

from dbml.database.statements import render, render_macro
from dbml.settings import Settings

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class Session:
    """Each method takes a name such as `cases/refresh` or `models/registry#promote`, and its bind parameters."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        self.connection = connection
        self.settings = settings
        self.dialect = connection.dialect.name

    def run(self, name: str, /, **binds: object) -> int:
        """Run the statements, and return how many rows the last one changed."""
        results = self._execute(render(name, self.dialect), binds)
        return results[-1].rowcount if results else 0

    def run_each(self, name: str, rows: Sequence[Mapping[str, object]]) -> None:
        """Run the statements once for each of a few rows. Many rows go through `insert`."""
        if rows:
            self._execute(render(name, self.dialect), rows)

    def result(self, name: str, /, **binds: object) -> CursorResult[Any]:
        """Run the statements, and return the last one's result."""
        return self._execute(render(name, self.dialect), binds)[-1]

    def rows(self, name: str, /, **binds: object) -> Sequence[Row[Any]]:
        return self.result(name, **binds).all()

    def row(self, name: str, /, **binds: object) -> Row[Any] | None:
        return self.result(name, **binds).first()

    def value(self, name: str, /, **binds: object) -> Any:
        return self.result(name, **binds).scalar()

    def frame(self, name: str, /, **binds: object) -> "pd.DataFrame":
        import pandas as pd

        result = self.result(name, **binds)
        return pd.DataFrame.from_records(list(map(tuple, result)), columns=list(result.keys()), coerce_float=True)

    def fill(self, work_table: str) -> None:
        """Replace a work table's rows with those of its select."""
        self._execute(render_macro("fill", self.dialect, work_table), {})

    def clear(self, work_table: str) -> None:
        """Make a work table exist, empty, ready for `insert`."""
        self._execute(render_macro("clear", self.dialect, work_table), {})

    def insert(self, table: str, rows: "pa.Table") -> None:
        """Append rows by the database's bulk path. `table` and the column names are ours, never a user's."""
        from dbml.database.bulk import insert_rows

        insert_rows(self.connection, table, rows)

    def _execute(
        self, statements: Iterable[str], binds: Mapping[str, object] | Sequence[Mapping[str, object]]
    ) -> list[CursorResult[Any]]:
        return [self.connection.execute(text(statement), binds) for statement in statements]
