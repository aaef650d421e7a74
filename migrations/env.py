"""Runs the revisions, then installs the views and work tables from sql/."""

import os
from collections.abc import Iterable

from alembic import context
from sqlalchemy import text

from dbml.database import statements
from dbml.database.catalog import comment_statements, retired_tables
from dbml.database.connection import Database
from dbml.database.grants import extend_job_grants
from dbml.database.names import quote_name
from dbml.database.schema import SQLPLUS_SETTINGS
from dbml.database.session import Session
from dbml.database.version import VERSION_TABLE, known_revisions
from dbml.settings import DEFAULT_URL, read_settings


def execute(sql: Iterable[str], **binds: str) -> None:
    for statement in sql:
        used = {name: value for name, value in binds.items() if f":{name}" in statement}
        context.execute(text(statement).bindparams(**used))


def enter_schema(database: Database) -> tuple[str, ...]:
    if database.schema is None:
        return ()
    return statements.render(
        "schema/location#enter", database.dialect, schema=quote_name(database.schema, database.dialect)
    )


def upgrade(dialect: str) -> None:
    execute(statements.render("schema/transactions#wait_for_writers", dialect))
    views = statements.view_names(dialect)
    # Logic views are ours alone and may change freely. The others are replaced in place, which keeps
    # their grants and the views that users built on them.
    for view in reversed(views):
        if view.startswith(statements.LOGIC_PREFIX):
            execute(statements.render_macro("drop_view", dialect, view))
    context.run_migrations()
    if context.get_revision_argument() != known_revisions()[-1]:
        return
    for view in views:
        execute(statements.render_macro("install_view", dialect, view))
    execute(statements.render("schema/objects#drop_retired", dialect, tables=retired_tables()))
    for table in statements.work_table_names(dialect):
        execute(statements.render_macro("install_work_table", dialect, table))
    execute(statements.render("schema/analyze#install", dialect))
    if dialect != "sqlite":
        execute(comment_statements(dialect))
        execute(extend_job_grants(dialect))
    execute(statements.render("schema/version#record", dialect), checksum=statements.installed_sql_checksum())


def print_script(database: Database) -> None:
    context.configure(
        url=database.url,
        version_table=VERSION_TABLE,
        # With a primary key, Oracle's insert would return it into a bind variable that SQL*Plus does not have.
        version_table_pk=database.dialect != "oracle",
        literal_binds=True,
        dialect_opts={"paramstyle": "named"},
        transactional_ddl=database.dialect != "oracle",
    )
    if database.dialect == "oracle":
        context.static_output(SQLPLUS_SETTINGS)
    execute(statements.render("schema/transactions#before_migrating", database.dialect))
    with context.begin_transaction():
        execute(enter_schema(database))
        upgrade(database.dialect)
    if database.dialect == "oracle":
        context.execute("COMMIT")


def apply(database: Database) -> None:
    with database.connect() as connection:
        session = Session(connection, database.settings)
        session.run("schema/transactions#before_migrating")
        session.run("schema/transactions#begin_migrating")
        session.execute(enter_schema(database))
        context.configure(connection=connection, version_table=VERSION_TABLE, version_table_schema=database.schema)
        upgrade(database.dialect)
        connection.commit()


target = context.config.attributes.get("database") or Database(os.environ.get("DBML_URL", DEFAULT_URL), read_settings())
if context.is_offline_mode():
    print_script(target)
else:
    apply(target)
