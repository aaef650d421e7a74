import subprocess
import sys
import time
from pathlib import Path

import psycopg
import pytest
import sqlalchemy

from tests.support.databases import GivenSchema, OccupiedError
from tests.support.postgres import libpq_url

OWNER = """
import sys
from tests.support.postgres import throwaway_server
with throwaway_server() as server:
    print(server.folder, flush=True)
    sys.stdin.read()
"""


def test_server_is_private(postgres_server):
    with psycopg.connect(libpq_url(postgres_server.url())) as connection:
        assert connection.execute("show listen_addresses").fetchone() == ("",)
    assert postgres_server.folder.stat().st_mode & 0o077 == 0


def test_server_is_removed_when_its_owner_is_killed(postgres_binaries, pytestconfig):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=pytestconfig.rootpath, text=True, **pipes) as owner:
        folder = Path(owner.stdout.readline().strip())
        assert (folder / "data" / "postmaster.pid").exists()
        owner.kill()
    for _ in range(600):
        if not folder.exists():
            break
        time.sleep(0.05)
    assert not folder.exists()


def test_given_schema_is_emptied_after_use_and_refused_while_occupied(database_url):
    schema = GivenSchema(database_url)
    with schema.create(migrated=False), schema.engine.connect() as connection:
        connection.exec_driver_sql("create table orders (order_id integer)")
        connection.exec_driver_sql("create view order_ids as select order_id from orders")
        with pytest.raises(OccupiedError, match="empty schema"), GivenSchema(database_url).create(migrated=False):
            pass
        assert sqlalchemy.inspect(schema.engine).get_table_names() == ["orders"]
    assert sqlalchemy.inspect(schema.engine).get_table_names() == []
