"""Who the in-database job is scheduled as, and under which name."""

import subprocess

from typer.testing import CliRunner

from dbml.cli.app import app
from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.history.refresh import refresh
from dbml.operations.job import install_job, job_script, uninstall_job
from tests.support import postgres
from tests.support.logs import execute, select


def psql(url, script):
    command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", postgres.libpq_url(url)]
    return subprocess.run(command, input=script, text=True, capture_output=True, check=False)


def test_each_installation_has_one_job_that_lends_no_rights(postgres_binaries):
    with postgres.throwaway_server({"fsync": "off", "shared_preload_libraries": "pg_cron"}) as server:
        url, other_url = server.url(), server.create_database("other")
        with Database(url) as database, Database(other_url) as other:
            execute(database, "create extension pg_cron")
            for each in (database, other):
                migrate(each)
                refresh(each)
            script = job_script(Database("postgresql://"))

            # The script and the command mean the same job.
            assert psql(url, script).returncode == 0
            install_job(database)
            assert select(database, "select count(*) from cron.job") == [(1,)]

            # Where pg_cron is not, the script still installs the procedure, and the job takes no other's place.
            printed = psql(other_url, script)
            to_schedule = install_job(other).to_schedule
            assert printed.returncode == 0
            assert to_schedule in printed.stderr
            execute(database, to_schedule)
            assert select(database, "select count(*) from cron.job") == [(2,)]

            uninstall_job(database)
            assert select(database, "select database from cron.job") == [("other",)]

            execute(database, "create role worker login", "grant insert on dbml_job_statements to worker")
            assert install_job(database).to_schedule
            assert select(database, "select database from cron.job") == [("other",)]
            assert "as the job role" in psql(url, "call dbml_tick()").stderr


def test_asking_for_a_script_removes_nothing(postgres_database):
    install_job(postgres_database)
    url = postgres_database.url.render_as_string(hide_password=False)

    result = CliRunner().invoke(app, ["install-job", "--remove", "--sql", "--db", url])

    assert "nothing was removed" in str(result.exception)
    assert select(postgres_database, "select count(to_regproc('dbml_tick'))") == [(1,)]
