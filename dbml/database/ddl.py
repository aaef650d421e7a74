"""Column types and operations for revisions.

Oracle commits each DDL statement, so a revision that fails stays half applied. These operations skip what is
already there, which lets it run again.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import oracle

NAME_LENGTH = 500

KEY = sa.Integer()
COUNT = sa.Integer()
FLAG = sa.SmallInteger()
BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
REAL: sa.types.TypeEngine[float] = sa.Double().with_variant(oracle.BINARY_DOUBLE(), "oracle")
WORD = sa.String(64)
NAME = sa.String(NAME_LENGTH)
SENTENCE = sa.String(4000)
LONG_TEXT = sa.Text()
BYTES = sa.LargeBinary()


def required(name: str, column_type: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, column_type, nullable=False, autoincrement=False)


def optional(name: str, column_type: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, column_type)


def create_table(name: str, *columns: sa.Column[Any], key: str = "") -> None:
    """`key` lists the primary key's columns, as in "case_key, activity_key".

    Put those first, in that order: otherwise SQLite 3.40's integrity_check reports nulls that are not there.
    """
    if _is_offline() or not sa.inspect(op.get_bind()).has_table(name, _schema()):
        constraints = [sa.PrimaryKeyConstraint(*key.split(", "), name=f"{name}_pk")] if key else []
        # SQLite then stores the rows in the order of a composite key, with no second index.
        op.create_table(name, *columns, *constraints, sqlite_with_rowid="," not in key)


def create_index(name: str, table: str, columns: str, *, unique: bool = False) -> None:
    if _is_offline() or not sa.inspect(op.get_bind()).has_index(table, name, _schema()):
        op.create_index(name, table, columns.split(", "), unique=unique)


def add_column(table: str, column: sa.Column[Any]) -> None:
    if _is_offline() or not has_column(table, column.name):
        op.add_column(table, column)


def has_table(name: str) -> bool:
    """Whether a table that is on its way out is still there. In a script it always is."""
    return _is_offline() or sa.inspect(op.get_bind()).has_table(name, _schema())


def has_column(table: str, name: str) -> bool:
    """Likewise for a column."""
    return _is_offline() or any(
        found["name"] == name for found in sa.inspect(op.get_bind()).get_columns(table, _schema())
    )


def _is_offline() -> bool:
    return bool(op.get_context().as_sql)


def _schema() -> str | None:
    return op.get_context().version_table_schema
