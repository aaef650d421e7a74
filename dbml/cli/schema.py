"""The commands that look after the tables: migrate and refresh."""

import sys
from typing import Annotated

import typer

from dbml.cli.options import AsJson, AsScript, ConfigFile, DatabaseUrl, SchemaName, open_database
from dbml.cli.output import counted, print_json, say
from dbml.errors import DbmlError


def migrate(
    sql: AsScript = False,
    from_revision: Annotated[
        str | None, typer.Option("--from", metavar="REV", help="With --sql: the revision that the database has now.")
    ] = None,
    schema_name: SchemaName = None,
    grants: Annotated[
        bool, typer.Option("--grants", help="Print the grants for three roles, and change nothing.")
    ] = False,
    roles: Annotated[
        tuple[str, str, str], typer.Option(metavar="OWNER JOB BI", help="With --grants: the roles' names.")
    ] = ("dbml_owner", "dbml_job", "dbml_bi"),
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Create or upgrade the tables and views.

    Example: dbml migrate --db postgresql://dbml@localhost/warehouse
    """
    from dbml.database import schema
    from dbml.database.grants import grants_script
    from dbml.operations.job import follow_upgrade

    if from_revision and not sql:
        raise DbmlError("--from only applies to a printed script. Add --sql, or leave --from out.")
    with open_database(db, config, schema_name) as database:
        if grants:
            sys.stdout.write(grants_script(database, *roles))
            return
        if sql:
            sys.stdout.write(schema.migration_script(database, from_revision))
            return
        revision = schema.migrate(database)
        follow_upgrade(database)
    if as_json:
        print_json({"database": database.name, "revision": revision})
    else:
        say(f"{database.name} is at revision {revision}.")
        if database.dialect != "sqlite":
            say("`dbml migrate --grants` prints the grants for an owner, a job and a read-only BI role.")


def refresh(
    full: Annotated[bool, typer.Option("--full", help="Read attached tables whole, and rebuild every case.")] = False,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Bring the cases, steps and statistics up to date with the log."""
    from dbml.history.refresh import refresh as refresh_caches
    from dbml.sources.live.registry import update_job_statements
    from dbml.sources.live.sync import sync

    with open_database(db, config) as database:
        sync(database, full=full)
        case_count = refresh_caches(database, full=full)
        # After an upgrade by script, this is what brings the in-database job's SQL up to date.
        with database.writing() as session:
            update_job_statements(session)
    if as_json:
        print_json({"case_count": case_count})
    else:
        say(f"Refreshed {counted(case_count, 'case')}.")
