"""A throwaway MariaDB server, as a source to attach.

It listens on no network address, only on a socket in a folder that other users cannot enter.
"""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import OperationalError

from tests.support.live import Source

PATIENCE_SECONDS = 120
# Waits for its input to close, which also happens when the owner is killed, and then removes the server.
RUN_AND_CLEAN_UP = 'folder=$1; shift; "$@" & read -r _; kill -9 $!; wait; rm -rf "$folder"'
SETTINGS = [
    *("--skip-networking", "--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0"),
    # Not UTC, so that a test sees whether an instant is told from a clock's reading.
    "--default-time-zone=+09:00",
]
DATABASE_NUMBERS = count(1)


@dataclass(frozen=True)
class MariaDbServer:
    folder: Path

    def url(self, name="mysql", user="root"):
        return f"mysql+pymysql://{user}@/{name}?unix_socket={self.folder}/socket"

    def source(self, database, kind=Source):
        """A new, empty database for dbml's `database` to follow."""
        name = f"source_{next(DATABASE_NUMBERS)}"
        with create_engine(self.url(), poolclass=NullPool).connect() as connection:
            connection.exec_driver_sql(f"create database {name}")
        return kind(database, create_engine(self.url(name), poolclass=NullPool), self.url(name))


@contextmanager
def throwaway_server():
    program = shutil.which("mariadbd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "On Debian: apt-get install mariadb-server-core mariadb-client-core"
        )
    server = MariaDbServer(Path(tempfile.mkdtemp(prefix="dbml-maria-", dir="/tmp")))  # a socket's path must be short
    folder, log = server.folder, server.folder / "server.log"
    options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M", f"--log-error={log}"]
    options += ["--user=root"] * (os.geteuid() == 0)
    install = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-test-db"]
    subprocess.run([*install, "--skip-name-resolve"], check=True, stdout=subprocess.DEVNULL)
    command = [program, *options, *SETTINGS, f"--socket={folder}/socket", f"--pid-file={folder}/pid"]
    with subprocess.Popen(["sh", "-c", RUN_AND_CLEAN_UP, "sh", folder, *command], stdin=subprocess.PIPE):
        for _ in range(PATIENCE_SECONDS * 10):
            with suppress(OperationalError):
                create_engine(server.url(), poolclass=NullPool).connect().close()
                break
            time.sleep(0.1)
        else:
            raise RuntimeError(f"MariaDB did not start:\n{log.read_text()}")
        yield server
