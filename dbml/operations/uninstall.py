"""Removes dbml's objects from a database, and nothing else."""

import re
from dataclasses import dataclass

from sqlalchemy import inspect

from dbml.database import statements
from dbml.database.catalog import retired_tables, table_names
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.version import VERSION_TABLE, refuse_newer_schema, stored_revision
from dbml.errors import DbmlError
from dbml.operations.job import remove_job
from dbml.sources.lineage.inbox import delete_inbox_file


@dataclass(frozen=True)
class Removal:
    database: str
    views: tuple[str, ...]
    tables: tuple[str, ...]


def uninstall(database: Database, *, dry_run: bool = False) -> Removal:
    """Drop every view and table of dbml, with its data and its job. The schema or file itself stays."""
    if database.is_new_file:
        raise DbmlError(f"{database.name} does not exist, so there is nothing to remove.")
    with database.connect() as connection:
        session = Session(connection, database.settings)
        session.run("schema/transactions#begin_migrating")
        revision = stored_revision(session, database.schema)
        if revision is None:
            raise DbmlError(f"{database.name} has no dbml tables, so there is nothing to remove.")
        refuse_newer_schema(revision, database.name)
        removal = _find_ours(database, session)
        _refuse_to_break_views(session, removal)
        if not dry_run:
            session.run("schema/transactions#wait_for_writers")
            remove_job(database, session)
            session.run("schema/analyze#drop")
            session.execute(
                statements.render("schema/objects#drop", database.dialect, views=removal.views, tables=removal.tables)
            )
            connection.commit()
            delete_inbox_file(database)
    return removal


def _find_ours(database: Database, session: Session) -> Removal:
    """By exact name: a user's own dbml_notes is not ours."""
    dialect, inspector = database.dialect, inspect(session.connection)
    present = {*inspector.get_view_names(database.schema), *inspector.get_table_names(database.schema)}
    if dialect == "oracle":
        present |= set(inspector.get_temp_table_names())
    # The version table goes last, so that a removal that stops half way on Oracle can be run again.
    tables = sorted(
        [*statements.work_table_names(dialect), *table_names(), *retired_tables()],
        key=lambda name: name == VERSION_TABLE,
    )
    return Removal(
        database.name,
        tuple(view for view in reversed(statements.view_names(dialect)) if view in present),
        tuple(table for table in tables if table in present),
    )


def _refuse_to_break_views(session: Session, removal: Removal) -> None:
    ours = {*removal.views, *removal.tables}
    theirs = {
        view
        for view, reads in session.rows("schema/objects#dependents")
        if view not in ours and ours & set(re.findall(r"\w+", reads))
    }
    if theirs:
        raise DbmlError(
            f"Nothing was removed, because these views read dbml's: {', '.join(sorted(theirs))}. Drop them first."
        )
