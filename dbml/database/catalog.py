"""Every table and view that dbml owns, with what each column holds."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, Row, create_engine

from dbml.database import statements
from dbml.database.session import Session
from dbml.database.version import MIGRATIONS_ROOT, VERSION_TABLE
from dbml.settings import Settings


@dataclass(frozen=True)
class Relation:
    """A description is empty where sql/descriptions.toml lacks one."""

    name: str
    is_view: bool
    description: str
    columns: dict[str, str]


@cache
def relations() -> tuple[Relation, ...]:
    """Tables, then views."""
    written = tomllib.loads((statements.SQL_ROOT / "descriptions.toml").read_text(encoding="utf-8"))

    def describe(relation: str, column: str) -> str:
        twin = f"{column.removesuffix('_local')}_at in the database's time zone." if column.endswith("_local") else ""
        shared = written["columns"].get(column) or written["columns"].get(re.sub(r"\d+$", "#", column), twin)
        return str(written["own"].get(relation, {}).get(column) or shared)

    found: dict[str, Relation] = {}
    for name, is_view, column in [(VERSION_TABLE, False, "version_num"), *_columns_of_an_empty_copy()]:
        if name not in found:
            description = statements.leading_comment(name) if is_view else written["tables"].get(name, "")
            found[name] = Relation(name, bool(is_view), description, {})
        found[name].columns[column] = describe(name, column)
    return tuple(found.values())


def _columns_of_an_empty_copy() -> Sequence[Row[*tuple[Any, ...]]]:
    """The revisions and views are applied to SQLite in memory, so that printing a script needs no server."""
    with create_engine("sqlite://", poolclass=NullPool).connect() as connection:
        with Operations.context(MigrationContext.configure(connection)):
            for revision in reversed(list(ScriptDirectory(MIGRATIONS_ROOT).walk_revisions())):
                revision.module.upgrade()
        session = Session(connection, Settings.model_construct())
        for view in statements.view_names("sqlite"):
            session.execute(statements.render_macro("install_view", "sqlite", view))
        session.execute(statements.render("schema/objects#drop_retired", "sqlite", tables=retired_tables()))
        return session.rows("schema/objects#columns")


def retired_tables() -> tuple[str, ...]:
    """A revision lists these and drops none itself: until the views are replaced, some still read them."""
    revisions = ScriptDirectory(MIGRATIONS_ROOT).walk_revisions()
    return tuple(table for revision in revisions for table in getattr(revision.module, "retired_tables", ()))


def table_names() -> tuple[str, ...]:
    return tuple(relation.name for relation in relations() if not relation.is_view)


def comment_statements(dialect: str) -> list[str]:
    def literal(text: str) -> str:
        return "'" + text.replace("'", "''").replace(":", r"\:") + "'"

    comments = []
    for relation in relations():
        # Oracle calls a view a table here.
        kind = "view" if relation.is_view and dialect == "postgresql" else "table"
        comments.append(f"comment on {kind} {relation.name} is {literal(relation.description)}")
        comments += [
            f"comment on column {relation.name}.{name} is {literal(text)}" for name, text in relation.columns.items()
        ]
    return comments
