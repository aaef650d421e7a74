"""Asks a source what its tables look like."""

import warnings
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from sqlalchemy import inspect
from sqlalchemy.exc import SAWarning

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.sources.live.definition import ColumnKind
from dbml.sources.live.selects import quoted, select_from

TYPE_SAMPLE_ROWS = 100
# By PostgreSQL's type numbers and the Oracle driver's names. None is a type that is left out.
KINDS: dict[int | str, ColumnKind | None] = {
    **dict.fromkeys([20, 21, 23, "DB_TYPE_NUMBER"], "integer"),
    **dict.fromkeys([1184, "DB_TYPE_TIMESTAMP_TZ", "DB_TYPE_TIMESTAMP_LTZ"], "zoned"),
    **dict.fromkeys([1114, "DB_TYPE_TIMESTAMP"], "plain"),
    **dict.fromkeys([1082, "DB_TYPE_DATE"], "date"),
    **dict.fromkeys([17, *(f"DB_TYPE_{name}" for name in ["BLOB", "CLOB", "NCLOB", "BFILE", "LONG", "LONG_RAW"])]),
    **dict.fromkeys(f"DB_TYPE_{name}" for name in ["JSON", "OBJECT", "XMLTYPE", "VECTOR"]),
}
# By MySQL's type numbers. Only a TIMESTAMP is an instant.
MYSQL_KINDS: dict[int, ColumnKind] = {**dict.fromkeys([1, 2, 3, 8, 9], "integer"), 7: "zoned", 12: "plain", 10: "date"}
PYTHON_KINDS: dict[type, ColumnKind] = {int: "integer", datetime: "plain", date: "date"}
# Longer bytes are no key or flag.
UUID_BYTES = 16


@dataclass(frozen=True)
class Table:
    """A table, a view, or a preset's select."""

    relation: str
    schema: str | None = None
    columns: list[str] = field(default_factory=list)
    key: list[str] = field(default_factory=list)
    # The columns that lead an index. None for a view or a select, whose indexes are unknown.
    indexed: set[str] | None = None
    has_rowid: bool = False


def find_table(session: Session, name: str) -> Table | None:
    """`name` is TABLE or SCHEMA.TABLE, in any case unless two tables differ only in that."""
    inspector = inspect(session.connection)
    dialect = session.connection.dialect

    def stored(part: str) -> str:
        return dialect.denormalize_name(part) if dialect.requires_name_normalize else part

    schema, dot, table = (part.strip('"') for part in name.partition("."))
    readings: list[tuple[str | None, str]] = [(None, name.strip('"')), (None, name.lower())]
    readings += [(schema, table), (schema.lower(), table.lower())] if dot else []
    for owner, wanted in readings:
        # Some databases refuse to list a schema that they lack.
        if owner and session.dialect in {"sqlite", "mysql"} and owner not in inspector.get_schema_names():
            continue
        views = inspector.get_view_names(owner)
        alike = [found for found in [*inspector.get_table_names(owner), *views] if found.lower() == wanted.lower()]
        table = alike[0] if len(alike) == 1 else wanted
        if not inspector.has_table(table, owner):
            continue
        with warnings.catch_warnings(action="ignore", category=SAWarning):
            key = inspector.get_pk_constraint(table, owner)["constrained_columns"]
            indexes: list[Any] = inspector.get_indexes(table, owner)
            columns = [stored(column["name"]) for column in inspector.get_columns(table, owner)]
        is_view = table in views
        leading = [*key[:1], *(index["column_names"][0] for index in indexes)]
        return Table(
            ".".join(quoted(stored(part), dialect) for part in (owner, table) if part),
            owner,
            columns,
            [stored(column) for column in key],
            None if is_view else {stored(column) for column in leading if column},
            session.dialect == "sqlite"
            and not is_view
            and inspector.get_table_options(table, owner).get("sqlite_with_rowid", True),
        )
    return None


def require_table(session: Session, name: str) -> Table:
    if table := find_table(session, name):
        return table
    raise DbmlError(
        f"There is no table or view {name!r} that this user can see. Check the spelling, write it as SCHEMA.TABLE, "
        "or name its database with --source-url."
    )


def column_kinds(session: Session, relation: str, where: str | None) -> dict[str, ColumnKind]:
    """The columns that can be read as text. Where the driver's types say too little, the values are asked."""
    has_known_types = session.dialect in {"postgresql", "oracle"}
    result = session.connection.execute(select_from(relation, where).limit(0 if has_known_types else TYPE_SAMPLE_ROWS))
    description: Any = result.cursor.description
    rows = result.all()
    kinds: dict[str, ColumnKind | None] = {}
    for number, (name, code, *_) in enumerate(description):
        if has_known_types:
            kinds[name] = KINDS.get(getattr(code, "name", code), "text")
        elif session.dialect == "mysql" and code in MYSQL_KINDS:
            kinds[name] = MYSQL_KINDS[code]
        else:
            kinds[name] = _kind_of([row[number] for row in rows if row[number] is not None], code, session.dialect)
    return {name: kind for name, kind in kinds.items() if kind}


def _kind_of(values: list[Any], code: object, dialect: str) -> ColumnKind | None:
    if any(isinstance(value, bytes) and (dialect == "sqlite" or len(value) > UUID_BYTES) for value in values):
        return None
    if any(getattr(value, "tzinfo", None) for value in values):
        return "zoned"
    # ODBC gives a Python type as the code, which serves for a column that is still empty.
    first, *others = {type(value) for value in values} or [code if isinstance(code, type) else str]
    return "text" if others else PYTHON_KINDS.get(first, "text")
