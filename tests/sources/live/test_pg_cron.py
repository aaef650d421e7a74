"""The pg_cron preset, against the real extension."""

import os
import time

import pytest

from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.sources.live.sync import source_warnings
from tests.support import postgres
from tests.support.live import Source, control

PATIENCE_SECONDS = 120
# Versions before 1.5 have no schedule in seconds, and would make the test wait for a minute to turn.
AT_ONCE = "@reboot"


@pytest.fixture
def server(postgres_binaries):
    if not list(postgres_binaries.parent.glob("lib/**/pg_cron.*")) and not os.environ.get("CI"):
        pytest.skip("pg_cron is not installed. On Debian: apt-get install postgresql-15-cron")
    with postgres.throwaway_server({"fsync": "off", "shared_preload_libraries": "pg_cron"}) as server:
        yield server


def first_answer(source, sql):
    for _ in range(PATIENCE_SECONDS * 10):
        with source.owner.connect() as connection:
            if (answer := connection.exec_driver_sql(sql).scalar()) is not None:
                return answer
        time.sleep(0.1)
    raise TimeoutError(sql)


def test_completions_failures_restarts_and_row_security(server, tmp_path):
    with Database(server.url()) as database:
        migrate(database)
        cron = Source(database, database)
        cron.run("create extension pg_cron")
        cron.run("create table gate (is_open boolean)")
        jobs = {
            "broken": "select 1 / 0",
            "waits": "do $$ begin while not exists (select from gate) loop perform pg_sleep(0.05); end loop; end $$",
            "cut": "select pg_sleep(600)",
        }
        for name, command in jobs.items():
            cron.run(f"select cron.schedule('{name}', '{AT_ONCE}', '{command}')")
        cron.run("select cron.schedule('yearly', '30 2 1 7 *', 'select 1')")
        cron.attach("cron", preset="pg_cron")
        assert cron.calendars() == {"yearly": "30 2 1 7 *"}

        def states_once(condition):
            first_answer(cron, f"select 1 from cron.job_run_details having {condition}")
            cron.sync()
            return dict(cron.query("select process, state from dbml_cases"))

        control(server, "restart")
        under_way = "count(*) filter (where status = 'running') = 2 and count(*) filter (where status = 'failed') = 1"
        assert states_once(under_way) == {"broken": "failed", "waits": "running", "cut": "running"}
        cron.run("insert into gate values (true)")
        assert states_once("bool_or(status = 'succeeded')") == {
            "broken": "failed",
            "waits": "finished",
            "cut": "running",
        }
        cron.run(f"update cron.job set active = false where schedule = '{AT_ONCE}' and jobname <> 'cut'")
        cron.run("update cron.job set schedule = '0 0 1 7 *' where jobname = 'cut'")
        control(server, "restart")
        after_restart = states_once("bool_or(status = 'failed' and end_time is null)")
        assert after_restart == {"broken": "failed", "waits": "finished", "cut": "failed"}
        assert cron.query("select count(*) from dbml_events where attributes is not null") == [(0,)]
        assert (cron.health(), source_warnings(database)) == ({}, {})

        cron.run("create role reader login")
        cron.run("grant usage on schema cron to reader")
        with Database(f"sqlite:///{tmp_path}/dbml.db") as other:
            reader = Source(other, database, server.url(user="reader"))
            report = reader.attach("cron", preset="pg_cron")
            (warning,) = source_warnings(other)["cron"]
            assert warning.startswith("Row security hides")
            assert warning in report.sources[0].notes
            assert (reader.events(), reader.health()) == ([], {"attach/cron/warning": warning})
            for table in ("job", "job_run_details"):
                cron.run(f"create policy dbml_reads on cron.{table} for select to reader using (true)")
            reader.sync()
            assert reader.health() == {}
            assert dict(reader.query("select process, state from dbml_cases")) == after_restart


def test_two_users_jobs_of_one_name_are_two_processes_and_the_first_keeps_its_history(server):
    with Database(server.url()) as database:
        migrate(database)
        cron = Source(database, database)
        cron.run("create extension pg_cron")
        cron.run("create role billing login")

        def schedule(user, name, calendar):
            cron.run(f"select cron.schedule_in_database('{name}', '{calendar}', 'select 1', 'postgres', '{user}')")
            cron.run(
                f"""insert into cron.job_run_details (jobid, username, status, start_time, end_time)
                select max(jobid), '{user}', 'succeeded', now(), now() from cron.job"""
            )

        def run_counts():
            cron.sync(full=True)
            return dict(cron.query("select process, count(*) from dbml_cases group by process"))

        schedule("postgres", "tidy", "0 1 1 7 *")
        cron.attach("cron", preset="pg_cron")
        schedule("billing", "tidy", "0 12 */2 7 5")
        schedule("billing", "later", "0 3 1 7 *")
        schedule("postgres", "later", "0 4 1 7 *")
        counts = {"tidy": 1, "tidy (billing)": 1, "later": 1, "later (postgres)": 1}
        assert run_counts() == counts
        assert (cron.calendars()["tidy"], cron.calendars()["tidy (billing)"]) == ("0 1 1 7 *", "0 12 */2 7 5")

        cron.run("select cron.unschedule(1)")
        assert run_counts() == counts
        schedule("postgres", "tidy", "0 1 1 7 *")
        assert run_counts() == counts | {"tidy": 2}
