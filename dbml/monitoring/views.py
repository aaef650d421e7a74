"""Reads the report views, for the command line, the web page and Python alike. The read-only BI role may too."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Literal
from weakref import WeakSet

from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.errors import DbmlError

type ColumnType = Literal["time", "local_time", "date", "flag", "real", "whole", "text"]

# SQLite's views have no types, so a column's name gives it. The first match counts, and the rest are text.
TYPE_NAMES: dict[ColumnType, str] = {
    "time": r".*_at",
    "local_time": r".*_local",
    "date": r".*_date",
    "flag": r"(is|has)_.*",
    "real": r"(.*_)?(seconds|days|probability|share|precision|recall|value|score|support|coverage|threshold|level)"
    r"|(percent|rate|ratio|noise)(_.*)?|.*_per_.*|distance|factor|usual_row_count",
    "whole": r".*_(count|key|number|rank)|(.*_)?(model|variant)_id|weekday|position|rows_behind|urgency",
}

_checked_databases: WeakSet[Database] = WeakSet()


@cache
def column_type(name: str) -> ColumnType:
    return next((kind for kind, pattern in TYPE_NAMES.items() if re.fullmatch(pattern, name)), "text")


@contextmanager
def reading_views(database: Database) -> Iterator[Session]:
    """One snapshot. A schema that is missing or out of date is refused, if this role may read the table that tells."""
    if database not in _checked_databases:
        with suppress(DBAPIError), database.reading():
            pass
        _checked_databases.add(database)
    if database.is_new_file:
        raise DbmlError(f"{database.name} is gone. Put the file back.")
    with database.connect() as connection:
        session = Session(connection, database.settings)
        session.run("schema/transactions#begin_reading")
        yield session
