"""Carries the rows of dbml_work_estimates from the connection that computed them to another."""

import re
from collections.abc import Iterable

import pyarrow as pa
from sqlalchemy import inspect

from dbml.database.session import Session
from dbml.database.statements import WORK_PREFIX, render_select

TABLE = "dbml_work_estimates"


def read_estimates(session: Session) -> pa.Table:
    result = session.result("tick/core#estimates")
    names, columns = list(result.keys()), list(zip(*result.all(), strict=True))
    return pa.table(list(map(pa.array, columns or [()] * len(names))), names=names)


def write_estimates(session: Session, batches: Iterable[pa.Table]) -> None:
    """Leaves the table as if `session` had computed them all."""
    _create_if_missing(session, TABLE)
    session.clear(TABLE)
    for rows in batches:
        session.insert(TABLE, rows)
    session.run("tick/core#analyze_estimates")


def _create_if_missing(session: Session, table: str) -> None:
    """A work table takes its columns from its select, so those that it reads must exist, filled or not."""
    if not inspect(session.connection).has_table(table):
        for source in sorted(set(re.findall(rf"\b{WORK_PREFIX}\w+", render_select(table, session.dialect))) - {table}):
            _create_if_missing(session, source)
        session.clear(table)
