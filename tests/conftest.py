"""Database fixtures: a test that asks for one runs on SQLite and on a real PostgreSQL server.

With DBML_TEST_URL set, it runs on that empty schema instead.
"""

import gc
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from dbml.database.connection import Database, parse_url
from tests.support import databases, mariadb, postgres

GIVEN_URL = os.environ.get("DBML_TEST_URL")
DIALECTS = [parse_url(GIVEN_URL).get_backend_name()] if GIVEN_URL else ["sqlite", "postgresql"]

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("repeatable")


def pytest_configure(config):
    if GIVEN_URL and config.getoption("numprocesses", None):
        raise pytest.UsageError("Workers cannot share the one schema in DBML_TEST_URL. Run with -n 0.")
    # A developer's own DBML_URL must never become a test's target.
    for name in [name for name in os.environ if name.startswith("DBML_")]:
        if not name.startswith("DBML_TEST_"):
            del os.environ[name]


def pytest_collection_finish():
    # The libraries stay loaded, so the garbage collector need not walk them again and again.
    gc.freeze()


@pytest.fixture(scope="session")
def postgres_binaries():
    try:
        return postgres.find_binaries()
    except postgres.PostgresMissingError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def postgres_server(postgres_binaries):
    """One server per pytest worker."""
    with postgres.throwaway_server(postgres.NO_DURABILITY, databases.quick_folder()) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_server():
    with mariadb.throwaway_server() as server:
        yield server


@pytest.fixture(scope="session")
def sqlite_provider():
    with tempfile.TemporaryDirectory(prefix="dbml-sqlite-", dir=databases.quick_folder()) as folder:
        yield databases.SqliteFiles(Path(folder))


@pytest.fixture(scope="session")
def postgresql_provider(postgres_server):
    return databases.PostgresDatabases(postgres_server)


@pytest.fixture(scope="session", params=DIALECTS)
def dialect(request):
    return request.param


@pytest.fixture(scope="session")
def provider(request, dialect):
    return databases.GivenSchema(GIVEN_URL) if GIVEN_URL else request.getfixturevalue(f"{dialect}_provider")


@pytest.fixture
def database_url(request, provider):
    """An empty database; or, if the test also uses `database`, that one."""
    with provider.create(migrated="database" in request.fixturenames) as url:
        yield url


@pytest.fixture
def database(database_url):
    """A migrated database with no rows."""
    with Database(database_url) as database:
        yield database


@pytest.fixture(scope="session")
def new_database(provider):
    """`with new_database() as database:` gives a migrated database, for property tests and wider fixtures."""

    @contextmanager
    def create(settings=None):
        with provider.create(migrated=True) as url, Database(url, settings) as database:
            yield database

    return create


@pytest.fixture
def postgres_database(postgresql_provider):
    """A migrated database, for what only PostgreSQL has."""
    with postgresql_provider.create(migrated=True) as url, Database(url) as database:
        yield database
