"""Creates and upgrades the schema, or prints the script that does."""

import io

from alembic import command
from alembic.config import Config

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.version import MIGRATIONS_ROOT, known_revisions, refuse_newer_schema, stored_revision
from dbml.errors import DbmlError

SQLPLUS_SETTINGS = "SET DEFINE OFF\nSET SQLBLANKLINES ON\nWHENEVER SQLERROR EXIT FAILURE"


def migrate(database: Database) -> str:
    """Bring the tables and views up to date, and return the revision reached."""
    with database.connect() as connection:
        refuse_newer_schema(stored_revision(Session(connection, database.settings), database.schema), database.name)
    config = alembic_config(database)
    command.upgrade(config, "head")
    return known_revisions()[-1]


def migration_script(database: Database, from_revision: str | None = None) -> str:
    """The SQL that `migrate` would run on an empty database, or on one at `from_revision`. Nothing connects."""
    if from_revision is not None and from_revision not in known_revisions():
        raise DbmlError(f"There is no revision {from_revision!r}. The revisions are {', '.join(known_revisions())}.")
    script = io.StringIO()
    config = alembic_config(database)
    config.output_buffer = script
    command.upgrade(config, f"{from_revision}:head" if from_revision else "head", sql=True)
    return script.getvalue()


def alembic_config(database: Database) -> Config:
    config = Config(attributes={"database": database})
    config.set_main_option("script_location", str(MIGRATIONS_ROOT).replace("%", "%%"))
    return config
