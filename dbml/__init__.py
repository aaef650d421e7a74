"""Says when each job chain will finish, how sure that is, and what looks wrong. Start with `dbml.connect()`."""

from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from annotated_types import Interval

from dbml.api.administration import AdministrationCommands
from dbml.api.calls import File, command, plain_errors
from dbml.api.history import HistoryCommands
from dbml.api.models import ModelCommands
from dbml.api.monitoring import MonitoringCommands
from dbml.api.risk import RiskCommands
from dbml.api.sources import SourceCommands
from dbml.terminal import warn

if TYPE_CHECKING:
    from dbml.monitoring.board import Board

__all__ = ["Connection", "connect"]

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8321

type Port = Annotated[int, Interval(ge=0, le=65535)]


class Connection(SourceCommands, HistoryCommands, ModelCommands, MonitoringCommands, AdministrationCommands):
    """A method for each command, named like it, whose keywords are the options. `dbml.connect()` gives one."""

    @cached_property
    def risk(self) -> RiskCommands:
        """The `dbml risk` commands, as in `db.risk.train(horizon="36h")`."""
        return RiskCommands(self)

    @command
    def demo(self, *, serve: bool = False, port: Port = DEFAULT_PORT) -> Board:
        """Go from nothing to a board of scored cases, on simulated chains, in dbml-demo.db.

        It ignores DBML_URL and dbml.toml, and takes a named database only if that holds no log.

        Args:
            serve: Play the night forward on a web page. It needs the web extra.
        With a token in DBML_LINEAGE_TOKEN, it also receives OpenLineage events.
            port: The port to listen on; 0 takes a free one.
        """
        from dbml import demo
        from dbml.monitoring.board import read_board
        from dbml.web.server import Server

        self.close()
        if not serve:
            self.database = demo.open_empty(self._url, self._config)
            return demo.build_demo(self.database, warn)
        with closing(Server(LOOPBACK, port)) as server:
            self.database = demo.open_empty(self._url, self._config)
            demo.build_demo(self.database, warn, demo.PLAY_FROM)
            warn(f"Open {server.url} to watch the simulated night, a minute every two seconds or so. Ctrl-C ends it.")
            with demo.playing(self.database, warn) as problems:
                server.serve(self.database, demo_problems=problems)
        return read_board(self.database)

    @command
    def serve(self, *, port: Port = DEFAULT_PORT, host: str = LOOPBACK) -> None:
        """Serve the live board as a web page, and a REST API, until interrupted.

        It shows what `dbml run` or `dbml score` has written, and runs no tick itself. It needs the web extra.

        Args:
            port: The port to listen on; 0 takes a free one.
            host (ADDRESS): Any but a loopback address needs a token in DBML_WEB_TOKEN.
        """
        from dbml.database.schema import migrate
        from dbml.web.server import Server, require_views

        with closing(Server(host, port)) as server:
            if server.lineage_token and self.database.is_new_file:
                migrate(self.database)
            require_views(self.database)
            warn(f"The board of {self.database.name} is at {server.url}, and the API's description at /openapi.json.")
            server.serve(self.database)

    @command
    def superset(self, *, out: File = "dbml-superset.zip", role: str = "dbml_bi", schema: str | None = None) -> None:
        """Write a dashboard for Apache Superset to import. The file holds no password.

        Args:
            out (FILE.zip): The file to write.
            role: The read-only role that Superset logs in as.
            schema (S): dbml's own schema. Once it exists, commands find it.

        Examples:
            $ dbml superset --db postgresql://dbml@localhost/warehouse
        """
        from dbml.bi.export import write_superset_export

        write_superset_export(self._in_schema(schema), Path(out).expanduser(), role)


@plain_errors
def connect(url: str | None = None, *, config: File | None = None, schema: str | None = None) -> Connection:
    """Open a dbml database. What you can put right is raised as a `dbml.errors.DbmlError`.

    A time is a datetime or text such as "2024-06-01T05:00", in the database's zone unless it has one. A duration is
    a timedelta or text such as "90s" or "36h".

    Args:
        url: The database. Default: DBML_URL, or else sqlite:///dbml.db.
        config: The config file. Default: dbml.toml, if there is one.
        schema: dbml's own schema, where the user can see several.

    Examples:
        >>> with dbml.connect("sqlite:///dbml.db") as db:
        ...     db.load("runs.csv")
        ...     db.train()
        ...     db.score()
        ...     etas = db.read("dbml_predictions", process="orders")
    """
    connection = Connection(url, config)
    connection._in_schema(schema)
    return connection
