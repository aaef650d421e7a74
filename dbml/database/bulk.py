"""Each database's fastest way to append rows inside the current transaction."""

import io
from typing import Any

import pyarrow as pa
import pyarrow.csv
from sqlalchemy import Connection

BATCH_ROWS = 50_000


def insert_rows(connection: Connection, table: str, rows: pa.Table) -> None:
    target = f"{table} ({', '.join(rows.column_names)})"
    cursor: Any = connection.connection.cursor()
    for batch in rows.to_batches(BATCH_ROWS):
        if connection.dialect.name == "postgresql":
            text = io.BytesIO()
            pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
            with cursor.copy(f"copy {target} from stdin (format csv)") as copy:
                copy.write(text.getbuffer())
        else:
            # Oracle's direct path load always commits, so it takes array binds instead.
            marks = ", ".join(
                "?" if connection.dialect.name == "sqlite" else f":{n + 1}" for n in range(batch.num_columns)
            )
            values = list(zip(*(column.to_pylist() for column in batch.columns), strict=True))
            cursor.executemany(f"insert into {target} values ({marks})", values)  # noqa: S608
    cursor.close()
