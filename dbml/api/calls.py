"""What every method shares: its database, how it takes times and files, and how it fails."""

import inspect
import os
from annotationlib import Format, ForwardRef
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from datetime import date, datetime, timedelta, tzinfo
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args, overload

from dbml.api.notebook import readable
from dbml.errors import DbmlError
from dbml.times import parse_duration, parse_time

if TYPE_CHECKING:
    from dbml.database.connection import Database

type Time = datetime | date | str
type Duration = timedelta | str
type File = Path | str

INSUFFICIENT_PRIVILEGE = "42501"
GRANT_ADVICE = (
    "\nThis role lacks a grant. `dbml migrate --grants` prints dbml's own; an attached table needs select, and usage "
    "on its schema. The read-only BI role can only read the report views."
)


class Commands:
    """Holds the database, which is opened when it is first used."""

    def __init__(self, url: str | None = None, config: File | None = None) -> None:
        self._url, self._config = url, as_path(config)

    @cached_property
    def database(self) -> Database:
        """What the calls beneath these methods take."""
        from dbml.database.connection import Database
        from dbml.settings import DEFAULT_URL, read_settings

        return Database(self._url or os.environ.get("DBML_URL") or DEFAULT_URL, read_settings(self._config))

    def close(self) -> None:
        if "database" in vars(self):
            self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<dbml connection to {self.database.name}>"

    def _in_schema(self, schema: str | None) -> Database:
        from dbml.database.connection import Database

        if schema and schema != self.database.schema:
            self.database.close()
            settings = self.database.settings.model_copy(update={"schema_name": schema})
            self.database = Database(self.database.url, settings)
        return self.database


def command[**Options, Result](method: Callable[Options, Result]) -> Callable[Options, Result]:
    """Checks the arguments against their annotations. The command line is made from the signature and docstring."""
    # The results' types are never imported here, and without this a notebook could not show the signature.
    signature = inspect.signature(method, annotation_format=Format.FORWARDREF)

    @plain_errors
    @wraps(method)
    def call(*arguments: Options.args, **options: Options.kwargs) -> Result:
        try:
            bound = signature.bind(*arguments, **options)
        except TypeError as error:
            names = ", ".join(list(signature.parameters)[1:]) or "nothing"
            raise DbmlError(f"Cannot call {method.__name__}: {error}. It takes {names}.") from None
        bound.arguments = {name: _checked(signature.parameters[name], value) for name, value in bound.arguments.items()}
        return readable(method(*bound.args, **bound.kwargs))

    vars(call)["__signature__"] = signature
    return call


def plain_errors[**Options, Result](function: Callable[Options, Result]) -> Callable[Options, Result]:
    """Raises what the database or the system reports as a DbmlError, without the statement or its values."""

    @wraps(function)
    def call(*arguments: Options.args, **options: Options.kwargs) -> Result:
        from sqlalchemy.exc import DBAPIError

        from dbml.database.health import describe

        try:
            return function(*arguments, **options)
        except (DbmlError, DBAPIError, OSError) as error:
            if isinstance(error, DbmlError) and describe(error) == str(error):
                raise
            lacks_grant = (
                isinstance(error, DBAPIError) and getattr(error.orig, "sqlstate", "") == INSUFFICIENT_PRIVILEGE
            )
            raise DbmlError(describe(error) + GRANT_ADVICE * lacks_grant) from None

    return call


def _from_notebook(name: str, value: Any) -> Any:
    """What a frame hands out in place of a zone's name, a list of names or a time."""
    if isinstance(value, tzinfo):
        return str(value)
    if name == "columns" and value is not None:
        return [value] if isinstance(value, str) else list(value) if isinstance(value, Iterable) else value
    # NaT is a datetime, and the only one that differs from itself.
    if isinstance(value, datetime) and value != value:
        raise DbmlError(f"{name} is NaT, which is no time. Give one, or leave it out.")
    return value


def _checked(parameter: inspect.Parameter, value: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    wanted: Any = parameter.annotation
    value = _from_notebook(parameter.name, value)
    if wanted is parameter.empty or any(isinstance(part, ForwardRef) for part in (wanted, *get_args(wanted))):
        return value
    # Otherwise 30 would pass for a duration or a time, in a unit that nobody chose.
    if isinstance(value, int | float) and {Time, Duration} & {wanted, *get_args(wanted)}:
        raise DbmlError(f"{parameter.name} cannot be the bare number {value}. Write it like 5m or 2024-03-04T05:30.")
    if parameter.kind is parameter.VAR_POSITIONAL:
        wanted = tuple[wanted, ...]
    try:
        return TypeAdapter(wanted, config=ConfigDict(coerce_numbers_to_str=True)).validate_python(value)
    except ValidationError as error:
        raise DbmlError(f"Cannot use this {parameter.name.rstrip('_')}. {error.errors()[0]['msg']}.") from None


@overload
def as_time(database: Database, time: Time) -> datetime: ...
@overload
def as_time(database: Database, time: None) -> None: ...
def as_time(database: Database, time: Time | None) -> datetime | None:
    """One without an offset is in the database's zone."""
    from dbml.database.stored_settings import stored_zone

    if time is None:
        return None
    with database.reading() as session:
        return parse_time(time if isinstance(time, str) else time.isoformat(), stored_zone(session))


def as_duration(duration: Duration) -> timedelta:
    if isinstance(duration, timedelta) and duration >= timedelta(seconds=1):
        return duration
    return parse_duration(str(duration))


def as_signed_duration(duration: Duration) -> timedelta:
    if isinstance(duration, timedelta):
        return duration
    text = str(duration)
    return -parse_duration(text[1:]) if text.startswith("-") else parse_duration(text.removeprefix("+"))


def as_path(file: File | None) -> Path | None:
    return None if file is None else Path(file).expanduser()


def on_dask(database: Database, address: str | None) -> AbstractContextManager[None]:
    from dbml.cluster.shares import on_cluster

    return on_cluster(database, address)
