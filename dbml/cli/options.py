"""The options that commands share, and how their values are read."""

import os
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dbml.errors import DbmlError

if TYPE_CHECKING:
    from dbml.database.connection import Database

DatabaseUrl = Annotated[
    str | None,
    typer.Option("--db", metavar="URL", help="The database. Default: DBML_URL, or else sqlite:///dbml.db."),
]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The config file. Default: dbml.toml, if there is one.")
]
SchemaName = Annotated[
    str | None, typer.Option("--schema", metavar="S", help="dbml's own schema. Once it exists, commands find it.")
]
DaskAddress = Annotated[
    str | None, typer.Option("--dask", metavar="ADDRESS", help="Do the heavy work on this Dask scheduler's workers.")
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Use only what was known by then.")]
ReplayStart = Annotated[str, typer.Option("--from", metavar="TIME", help="Where the replay starts.")]
ReportFile = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page of charts here.")]
AsScript = Annotated[bool, typer.Option("--sql", help="Print the script for a DBA, and connect to nothing.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def open_database(url: str | None, config: Path | None, schema_name: str | None = None) -> Database:
    from dbml.database.connection import Database
    from dbml.settings import DEFAULT_URL, read_settings

    settings = read_settings(config)
    settings.schema_name = schema_name or settings.schema_name
    return Database(url or os.environ.get("DBML_URL") or DEFAULT_URL, settings)


def read_time(database: Database, text: str) -> datetime:
    """A time from the command line. One without an offset is in the database's zone."""
    from dbml.database.stored_settings import stored_zone
    from dbml.times import parse_time

    with database.reading() as session:
        return parse_time(text, stored_zone(session))


def parse_maps(maps: list[str] | None) -> dict[str, str]:
    columns: dict[str, str] = {}
    for text in maps or []:
        field, equals, column = (part.strip() for part in text.partition("="))
        if not equals or not field or field.lower() in columns:
            raise DbmlError(
                f"Cannot use --map {text}. Write FIELD=COLUMN once a field, as in --map occurred_at=dt_mod."
            )
        columns[field.lower()] = column
    return columns


def parse_statuses(pairs: list[str] | None) -> dict[str, str]:
    statuses = {}
    for pair in pairs or []:
        text, equals, meaning = pair.rpartition("=")
        if not equals or not meaning.strip():
            raise DbmlError(f"Cannot use --status {pair}. Write TEXT=MEANING, as in --status KO=error.")
        statuses[text.strip()] = meaning.strip()
    return statuses
