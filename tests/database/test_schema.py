import subprocess
from datetime import timedelta

import pytest
import sqlalchemy

from dbml.database.connection import Database
from dbml.database.schema import migrate, migration_script
from dbml.errors import DbmlError
from dbml.history.refresh import refresh
from dbml.settings import Settings
from tests.support.logs import execute, load, run, select
from tests.support.postgres import libpq_url


def test_every_object_is_named_dbml(database):
    inspector = sqlalchemy.inspect(database.engine)
    tables = inspector.get_table_names()
    indexes = [index["name"] for table in tables for index in inspector.get_indexes(table)]

    assert [name for name in [*tables, *inspector.get_view_names(), *indexes] if not name.startswith("dbml_")] == []


def test_migrating_again_keeps_data_and_users_views(database):
    load(database, run("a", 0, {"extract": 10}))
    execute(database, "create view my_report as select case_id, net_seconds from dbml_cases")

    migrate(database)

    assert select(database, "select * from my_report") == [("a", 600)]


def test_the_printed_script_builds_a_working_database(database_url):
    with Database(database_url) as database:
        if database.dialect == "oracle":
            pytest.skip("SQL*Plus is not part of the test set-up")
        program = ["sqlite3", "-bail", database.url.database]
        if database.dialect == "postgresql":
            program = ["psql", "-X", "-v", "ON_ERROR_STOP=1", libpq_url(database_url)]
        subprocess.run(program, input=migration_script(database), text=True, capture_output=True, check=True)

        load(database, run("a", 0, {"extract": 10}))

        assert select(database, "select net_seconds from dbml_cases") == [(600,)]


def test_an_empty_database_says_how_to_set_it_up(database_url):
    with Database(database_url) as database, pytest.raises(DbmlError, match="dbml migrate"):
        refresh(database)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ("update dbml_alembic_version set version_num = '0001'", "dbml migrate --sql --from 0001"),
        ("update dbml_alembic_version set version_num = '9999'", "Upgrade dbml"),
        ("update dbml_state set sql_checksum = 'other views'", "dbml migrate"),
    ],
)
def test_a_schema_from_another_version_stops_the_code(database, change, advice):
    execute(database, change)

    with Database(database.url) as reopened, pytest.raises(DbmlError, match=advice):
        refresh(reopened)


@pytest.mark.parametrize("url", ["postgresql//me:secret@host/db", "mysql://me:secret@host/db", "sqlite://"])
def test_a_bad_url_is_explained_without_its_password(url):
    with pytest.raises(DbmlError, match=r"sqlite:///dbml\.db") as raised:
        Database(url)

    assert "secret" not in str(raised.value)


def test_a_schema_of_its_own_is_found_by_later_commands(postgresql_provider):
    with postgresql_provider.create(migrated=False) as url:
        with Database(url, Settings(schema_name="Job Forecast")) as database:
            migrate(database)
        with Database(url) as database:
            load(database, run("a", 0, {"extract": 10}))

            assert select(database, 'select net_seconds from "Job Forecast".dbml_cases') == [(600,)]
            assert sqlalchemy.inspect(database.engine).get_table_names("public") == []


def test_two_installations_in_one_database_stay_apart(postgresql_provider):
    with postgresql_provider.create(migrated=True) as url, Database(url) as first:
        load(first, run("a", 0, {"extract": 10}))
        with Database(url, Settings(schema_name="second")) as second:
            migrate(second)
            load(second, run("b", 0, {"extract": 10}))

            assert select(second, "select case_id from dbml_cases") == [("b",)]
        assert refresh(first, full=True) == 1


def test_another_applications_alembic_table_is_untouched(database_url):
    with Database(database_url) as database:
        execute(database, "create table alembic_version (version_num varchar(32))")
        execute(database, "insert into alembic_version values ('theirs')")

        migrate(database)

        assert select(database, "select * from alembic_version") == [("theirs",)]


def test_a_statement_that_runs_too_long_is_stopped(database):
    endless = "with recursive n (i) as (select 1 union all select i + 1 from n where i < 1e9) select count(*) from n"
    with Database(database.url, statement_timeout=timedelta(seconds=0.5)) as limited:
        with pytest.raises(sqlalchemy.exc.OperationalError, match=r"interrupted|statement timeout"):
            select(limited, endless)

        assert select(limited, "select count(*) from dbml_cases") == [(0,)]
