"""Opens a port and serves the application on it. Nothing here needs the web extra until `serve` is called."""

import ipaddress
import os
import re
import socket
from contextlib import suppress
from datetime import timedelta
from importlib.util import find_spec

from sqlalchemy.exc import DBAPIError

from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.errors import DbmlError
from dbml.monitoring.board import read_status
from dbml.monitoring.views import reading_views

TOKEN_VARIABLE = "DBML_WEB_TOKEN"  # noqa: S105
LINEAGE_TOKEN_VARIABLE = "DBML_LINEAGE_TOKEN"  # noqa: S105
TOKEN_FORM = re.compile(r"[!-~]{16,}")
RECIPE = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'
STATEMENT_TIMEOUT = timedelta(seconds=15)
SHUTDOWN_SECONDS = 3


class Server:
    """Making one checks the set-up and takes the port, so that a mistake shows before any long work."""

    def __init__(self, host: str, port: int) -> None:
        if not all(find_spec(package) for package in ("fastapi", "plotly", "uvicorn")):
            raise DbmlError('Serving needs the web extra. In the dbml folder, run: pip install ".[web]"')
        try:
            address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
        except ValueError:
            raise DbmlError(f"--host {host} is no IP address. Give one such as 127.0.0.1 or 0.0.0.0.") from None
        self.token, self.lineage_token = _token(TOKEN_VARIABLE), _token(LINEAGE_TOKEN_VARIABLE)
        if self.token and self.token == self.lineage_token:
            raise DbmlError(
                f"{LINEAGE_TOKEN_VARIABLE} must differ from {TOKEN_VARIABLE}, or readers could write. {RECIPE}"
            )
        if not self.token and not address.is_loopback:
            raise DbmlError(f"Other machines can reach {host}, so it needs a token in {TOKEN_VARIABLE}. {RECIPE}")
        family, shown = (socket.AF_INET, str(address)) if address.version == 4 else (socket.AF_INET6, f"[{address}]")
        try:
            self.socket = socket.create_server((str(address), port), family=family)
        except OSError as error:
            raise DbmlError(f"Cannot listen on {shown}:{port}: {error.strerror}. Try another --port.") from None
        # Connections inherit this. Without it, an answer's body waits some 40 ms behind its headers.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{shown}:{self.socket.getsockname()[1]}"

    def close(self) -> None:
        self.socket.close()

    def serve(self, database: Database, *, demo_problems: list[str] | None = None) -> None:
        """Answer requests until interrupted. `create_app` explains `demo_problems`."""
        import uvicorn

        from dbml.web.app import create_app
        from dbml.web.receiver import Receiver

        # It has no statement timeout, since it must outwait a load.
        receiver = Receiver(database, self.lineage_token) if self.lineage_token and demo_problems is None else None
        with Database(database.url, database.settings, statement_timeout=STATEMENT_TIMEOUT) as impatient:
            config = uvicorn.Config(
                create_app(impatient, token=self.token, receiver=receiver, demo_problems=demo_problems),
                log_level="warning",
                ws="none",
                server_header=False,
                timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            )
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([self.socket])


def _token(variable: str) -> str | None:
    token = os.environ.get(variable, "").strip() or None
    if token and not TOKEN_FORM.fullmatch(token):
        raise DbmlError(f"{variable} needs 16 or more ASCII characters, with no space. {RECIPE}")
    return token


def require_views(database: Database) -> None:
    """Refuse a database that is missing or out of date. The BI role cannot read the version, but can try a view."""
    try:
        with reading_views(database) as views:
            read_status(views)
    except DBAPIError as error:
        raise DbmlError(
            f"Cannot read the views of {database.name}. {describe(error)}\n"
            "Run `dbml migrate`, and grant this role the report views."
        ) from None
