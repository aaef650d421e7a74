import pytest
import sqlalchemy
from alembic import command

from dbml.database.catalog import retired_tables
from dbml.database.connection import Database
from dbml.database.schema import alembic_config, migrate
from dbml.database.version import VERSION_TABLE, known_revisions
from dbml.monitoring.tick import score
from tests.support.estate import busiest_moment, load_and_train
from tests.support.logs import execute, load, run, select

NOW = busiest_moment()
CASES = "select process, case_id, state, net_seconds from dbml_cases order by process, case_id"


@pytest.fixture(scope="module")
def current(new_database):
    with new_database() as database:
        load_and_train(database, NOW)
        yield database


def copy_what_fits(source, target):
    """Fill each table of an earlier revision with the rows and columns that it can hold."""
    tables = sqlalchemy.MetaData()
    tables.reflect(target.engine)
    with source.connect() as reading, target.connect() as writing:
        writing.exec_driver_sql("begin" if target.dialect == "sqlite" else "select 1")
        for name, table in tables.tables.items():
            if name in {VERSION_TABLE, *retired_tables()}:
                continue
            kept = {column["name"] for column in sqlalchemy.inspect(reading).get_columns(name)}
            columns = [column for column in table.columns if column.name in kept]
            if rows := reading.execute(sqlalchemy.select(*columns)).mappings().all():
                writing.execute(table.delete())
                writing.execute(table.insert(), [dict(row) for row in rows])
        writing.commit()
    execute(target, "update dbml_state set sql_checksum = 'earlier views'")


# From 0007 on, tests/releases has the real thing. PostgreSQL meets every revision on its way up from the first two.
@pytest.mark.parametrize(
    ("dialect", "revision"),
    [("sqlite", revision) for revision in known_revisions()[:6]] + [("postgresql", "0001"), ("postgresql", "0002")],
    indirect=["dialect"],
)
def test_a_database_of_each_earlier_revision_upgrades_and_scores(current, database_url, revision):
    with Database(database_url) as database:
        command.upgrade(alembic_config(database), revision)
        copy_what_fits(current, database)

        migrate(database)
        tick = score(database, NOW)

        assert select(database, CASES) == select(current, CASES)
        assert tick.open_case_count > 0
        assert tick.model_id == (None if revision == "0001" else 1)
        assert select(database, "select job from dbml_health where is_failing = 1") == []


def test_revisions_can_run_again_after_half_applying(database):
    load(database, run("a", 0, {"extract": 10}))
    execute(database, f"delete from {VERSION_TABLE}")

    migrate(database)

    assert select(database, "select net_seconds from dbml_cases") == [(600,)]
