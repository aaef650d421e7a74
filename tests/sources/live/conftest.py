import pytest

from dbml.database.connection import Database
from tests.support.live import Source


@pytest.fixture
def local(database):
    return Source(database, database)


@pytest.fixture
def remote(database, provider):
    with provider.create(migrated=False) as url, Database(url) as owner:
        yield Source(database, owner, url)


@pytest.fixture(params=["local", "remote"])
def source(request, database):
    return request.getfixturevalue(request.param)
