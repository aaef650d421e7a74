"""Each database's fastest way to append rows inside the current transaction."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

BATCH_ROWS = 8192
# The least that any SQLite allows in one statement.
SQLITE_PARAMETERS = 999


def insert_rows(connection: Connection, table: str, rows: pa.Table) -> None:
    if not rows.num_rows:
        return
    insert = {"postgresql": _copy, "sqlite": _insert_many_per_statement}.get(connection.dialect.name, _insert_arrays)
    driver_error = connection.dialect.loaded_dbapi.Error
    cursor = connection.connection.cursor()
    try:
        insert(cursor, f"{table} ({', '.join(rows.column_names)})", rows)
    except driver_error as error:
        raise DBAPIError.instance(f"insert into {table}", None, error, driver_error) from error
    finally:
        cursor.close()


def _copy(cursor: Any, target: str, rows: pa.Table) -> None:
    """The server takes in one batch while the next is being written."""
    with cursor.copy(f"copy {target} from stdin (format csv)") as copy:
        for batch in rows.to_batches(BATCH_ROWS):
            text = pa.BufferOutputStream()
            pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
            copy.write(memoryview(text.getvalue()))


def _insert_many_per_statement(cursor: Any, target: str, rows: pa.Table) -> None:
    """Most of SQLite's cost is per statement, so each one carries as many rows as it may."""
    row_marks = f"({', '.join('?' * rows.num_columns)})"
    per_statement = max(SQLITE_PARAMETERS // rows.num_columns, 1)
    for batch in rows.to_batches(BATCH_ROWS):
        # SQLite stores NaN as null, and its driver binds NaN several times faster than None.
        cells = np.full((batch.num_rows, batch.num_columns), np.nan, object)
        for index, column in enumerate(batch.columns):
            if column.null_count < len(column):
                present = column.is_valid().to_numpy(zero_copy_only=False) if column.null_count else slice(None)
                cells[present, index] = column.drop_null().to_numpy(zero_copy_only=False)
        whole = batch.num_rows - batch.num_rows % per_statement
        for part, size in ((cells[:whole], per_statement), (cells[whole:], 1)):
            if len(part):
                statement = f"insert into {target} values {', '.join([row_marks] * size)}"  # noqa: S608
                cursor.executemany(statement, part.reshape(-1, size * batch.num_columns).tolist())


def _insert_arrays(cursor: Any, target: str, rows: pa.Table) -> None:
    """Oracle's direct path load always commits, so it takes array binds instead."""
    marks = ", ".join(f":{number + 1}" for number in range(rows.num_columns))
    for batch in rows.to_batches(BATCH_ROWS):
        values = list(zip(*(column.to_pylist() for column in batch.columns), strict=True))
        cursor.executemany(f"insert into {target} values ({marks})", values)  # noqa: S608
