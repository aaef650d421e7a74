"""Reads database URLs, and words what is said about them, so that no password shows however it was mistyped.

A slip moves the password into another part of the URL. Where that can be seen, the URL is refused unrepeated.
Where it cannot, as in the user's name, that part is never shown.
"""

import re

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from dbml.database.statements import DIALECTS
from dbml.errors import DbmlError

DRIVERS = {"postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg", "oracle": "oracle+oracledb"}
# For a source whose URL names no driver. MySQL's dialect knows MariaDB when it meets it.
SOURCE_DRIVERS = {"mysql": "mysql+pymysql", "mariadb": "mysql+pymysql"}
EXAMPLES = "sqlite:///dbml.db, postgresql://user:password@host/name or oracle://user:password@host/?service_name=name"
SECRET_NAME = re.compile(r"pass|pwd|secret|token|api_?key|private_?key$|credentials_(base64|info)", re.IGNORECASE)
# The password ends at its first @, and is not the port and options of a URL without one.
SERVER_URL = re.compile(
    r"[\w+]+://([^:/?]*(:(?!\d*[/?][^@]*=)[^@]*)?@)?[^@?#]*(\?([\w.]+=[^@&]*(&|$))*)?",
)
HOST = re.compile(r"[\w.,-]*(\\\w+)?|[\da-fA-F]*:[\da-fA-F.]*:[\da-fA-F:.]*(%\w+)?")
STRAY_LOGIN = r"(?i:\b(?:\w*password|passwd|pwd)\s*[=:]\s*)"
LOGIN_IN_TEXT = re.compile(r"(\b[a-z][\w+]+:/++)(?!user:password@)[^\s@]*[:;]\S*@", re.IGNORECASE)
SECRET_IN_TEXT = re.compile(r"(\b(?:\w*password|passwd|pwd)=)('[^']*'|\S+)", re.IGNORECASE)


def parse_url(text: str | URL, *, is_source: bool = False) -> URL:
    """Read a database URL, and pick the driver that dbml is tested with. A source may be any database."""
    try:
        url = make_url(text)
    except ArgumentError, ValueError:
        raise unreadable_url() from None
    backend = url.get_backend_name()
    if backend not in {*DIALECTS, *DRIVERS} and not is_source:
        raise DbmlError(
            f"{backend} databases are not supported for dbml's own tables. Use {EXAMPLES}, "
            "and give this one to `attach` as --source-url."
        )
    if backend == "sqlite":
        if url.username or url.host or re.search(rf":(?![/\\]).*@|://.*@|{STRAY_LOGIN}", url.database or ""):
            raise unreadable_url()
        if url.database in {None, "", ":memory:"}:
            raise DbmlError("A SQLite database in memory would be lost at once. Name a file, as in sqlite:///dbml.db.")
        return url
    if (isinstance(text, str) and not SERVER_URL.fullmatch(text)) or _has_stray_part(url):
        raise unreadable_url()
    if isinstance(password := url.query.get("password"), str):
        url = url.set(password=password).difference_update_query(["password"])
    return url.set(drivername=DRIVERS.get(backend) or SOURCE_DRIVERS.get(url.drivername, url.drivername))


def unreadable_url() -> DbmlError:
    return DbmlError(
        "Cannot read the database URL, which is not repeated here as it may hold a password. "
        f"Write it like {EXAMPLES}. In a password or an option, write @ as %40, & as %26 and % as %25."
    )


def shown_url(url: URL) -> str:
    """For messages: where the database is, without the login or the options."""
    return URL.create(url.get_backend_name(), host=url.host, port=url.port, database=url.database).render_as_string()


def storable_url(url: URL) -> str:
    """All that is needed to connect again, but for the secrets."""
    query = {name: value for name, value in url.query.items() if not SECRET_NAME.search(name)}
    return URL.create(url.drivername, url.username, None, url.host, url.port, url.database, query).render_as_string()


def without_login(url: URL, reply: object) -> str:
    """What a driver or server said, without the parts of `url` that `shown_url` leaves out."""
    options = {name: values for name, values in url.normalized_query.items() if name not in {"host", "port"}}
    # An & in a password makes an option of the rest.
    names = [name for name in options if not SECRET_NAME.search(name)] if url.password else []
    # PostgreSQL cuts a name at 63 bytes.
    user = url.username or ""
    parts = {user, user.encode()[:63].decode(errors="ignore"), url.password or "", *names}.union(*options.values())
    text = str(reply)
    for part in sorted(filter(None, parts), key=len, reverse=True):
        text = re.sub(rf"(?<![\w/.-]){re.escape(part)}(?![\w/-])", "***", text)
    return text


def hide_passwords(text: str) -> str:
    """For any message, since a URL can be given where a file or a name belongs."""
    return SECRET_IN_TEXT.sub(r"\1***", LOGIN_IN_TEXT.sub(r"\1***@", text))


def _has_stray_part(url: URL) -> bool:
    options = [(name, value) for name, values in url.normalized_query.items() for value in values]
    return bool(
        re.search(r"[:;=]", url.username or "")
        or not HOST.fullmatch(url.host or "")
        or re.search(r"[:;=&@]", url.database or "")
        # Elsewhere a database may be a path, or be followed by its schema.
        or ("/" in (url.database or "") and url.get_backend_name() in {*DRIVERS, *SOURCE_DRIVERS, "mssql"})
        or any(
            re.search(STRAY_LOGIN, value) or ("@" in value and name in {"host", "dsn", "dbname", "conninfo"})
            for name, value in options
            if not SECRET_NAME.search(name)
        )
    )
