"""Scoring inside the database."""

import subprocess
import time
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.errors import DbmlError
from dbml.history.refresh import refresh
from dbml.models.management import promote, roll_back
from dbml.models.training import train
from dbml.monitoring.tick import score
from dbml.operations.job import follow_upgrade, install_job, job_script, uninstall_job
from dbml.settings import Settings
from dbml.sources.live.attach import attach
from dbml.sources.live.definition import AttachOptions
from dbml.sources.load import load_table
from tests.support import postgres
from tests.support.estate import ESTATE, busiest_moment, load_and_train
from tests.support.logs import at, event, execute, load, nightly_runs, select, select_frame

NOW = busiest_moment()
BOARD = "select * from dbml_predictions order by case_key"
FAILURES = "select job, last_error from dbml_health where is_failing = 1"


def call_procedure(database, as_of):
    with database.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("call dbml_tick(%s)", (as_of,))


def assert_same_rows(found, expected):
    numbers = [name for name in expected if not name.endswith(("_at", "_local"))]
    assert len(expected) > 0
    pd.testing.assert_frame_equal(found[numbers], expected[numbers], rtol=1e-4, atol=0.002)


@pytest.mark.parametrize("family", ["xgboost", "forest"])
def test_the_sql_engine_gives_the_rows_of_onnx_runtime(database, family):
    model_id = load_and_train(database, NOW, family)
    score(database, NOW)
    expected = select_frame(database, BOARD)

    assert score(database, NOW, engine="sql").model_id == model_id

    assert_same_rows(select_frame(database, BOARD), expected)


def test_the_procedure_writes_what_the_python_tick_does(postgresql_provider):
    moments = [NOW + timedelta(minutes=minutes) for minutes in (0, 3, 10, 300)]
    queries = [
        "select * from dbml_prediction_history order by case_key, scored_at",
        "select * from dbml_accuracy order by process",
        "select * from dbml_calibration order by model_key, process_key",
        "select * from dbml_anomalies where kind <> 'step_outlier' order by case_key, activity, kind",
    ]
    results = []
    for tick in (score, call_procedure):
        with postgresql_provider.create(migrated=True) as url, Database(url) as database:
            load_and_train(database, NOW)
            load_table(database, ESTATE.events(since=NOW, until=moments[-1]), "later")
            stuck = ESTATE.events(until=ESTATE.start + timedelta(days=1)).to_pandas().head(1)
            load_table(database, stuck.assign(case_id="stuck", occurred_at=NOW), "stuck")
            install_job(database)
            for moment in moments:
                tick(database, moment)
            assert select(database, FAILURES) == []
            results.append([select_frame(database, query) for query in queries])

    for expected, found in zip(*results, strict=True):
        assert_same_rows(found, expected)


def test_promotion_and_rollback_switch_the_procedures_model(postgres_database):
    database, models = postgres_database, "select distinct model_id from dbml_predictions"
    first = load_and_train(database, NOW)
    sequence_model = train(database, NOW - timedelta(days=2), model="gru", most_moments=300).model_id
    promote(database, sequence_model)
    for refused in (lambda: install_job(database), lambda: score(database, NOW, engine="sql")):
        with pytest.raises(DbmlError, match=r"\(gru\) cannot be compiled to SQL"):
            refused()

    promote(database, first)
    install_job(database)
    second = train(database, NOW - timedelta(days=2), model="forest", most_moments=300).model_id
    promote(database, second)
    with pytest.raises(DbmlError, match="cannot be compiled"):
        promote(database, sequence_model)
    call_procedure(database, NOW)
    assert select(database, models) == [(second,)]

    roll_back(database)
    call_procedure(database, NOW)
    assert select(database, models) == [(first,)]


def test_a_broken_source_or_model_does_not_stop_the_procedure(postgres_database):
    database = postgres_database
    load_and_train(database, NOW)
    execute(database, "create table log (id int primary key, case_id text, occurred_at timestamptz)")
    attach(database, "gone", AttachOptions(table="log"))
    install_job(database)
    execute(database, "drop table log", "update dbml_active_models set sql_text = 'nonsense'")

    call_procedure(database, NOW)

    assert {job for job, _ in select(database, FAILURES)} == {"attach/gone", "model"}
    assert select(database, "select distinct model_id from dbml_predictions where eta_at is not null") == [(None,)]


def test_a_procedure_from_before_an_upgrade_stops_until_it_is_made_again(postgres_database):
    database = postgres_database
    load(database, [*nightly_runs(3, {"a": 10}), event("open", 5000, "start", "a")])
    install_job(database)
    ((source,),) = select(database, "select pg_get_functiondef(to_regproc('dbml_tick'))")
    execute(database, source.replace("sql_checksum = '", "sql_checksum = 'earlier"))

    with pytest.raises(Exception, match="install-job"):
        call_procedure(database, at(5001))
    assert [job for job, _ in select(database, FAILURES)] == ["score"]

    follow_upgrade(database)
    call_procedure(database, at(5002))
    assert select(database, "select case_id from dbml_predictions") == [("open",)]


def test_under_pg_cron_an_inserted_row_becomes_a_prediction_with_no_python(postgres_binaries):
    with postgres.throwaway_server({"fsync": "off", "shared_preload_libraries": "pg_cron"}) as server:

        def psql(script):
            command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", postgres.libpq_url(server.url())]
            return subprocess.run(command, input=script, text=True, capture_output=True, check=True).stdout.strip()

        psql(
            """create extension pg_cron;
            create table "job log" (id serial primary key, process text, case_id text, activity text,
                occurred_at timestamptz, event_type text);
            insert into "job log" (process, case_id, activity, occurred_at, event_type)
            select 'it''s 100%: orders', day, activity,
                now() - day * interval '1 day' + case kind when 'start' then 0 else 20 + day % 7 end * interval '1 min',
                kind
            from generate_series(1, 60) day,
                (values ('load', 'start'), ('load', 'complete'), (null, 'case_end')) rows (activity, kind);"""
        )
        with Database(server.url(), Settings(schema_name="forecast")) as database:
            migrate(database)
            attach(database, "log", AttachOptions(table="job log"))
            promote(database, train(database, most_moments=300).model_id)
            psql(job_script(database))
            assert install_job(database, timedelta(minutes=5)).to_schedule is None
        assert psql("select schedule from cron.job") == "*/5 * * * *"

        # A job on pg_cron's @reboot schedule starts with the server, which spares the wait for a minute to turn.
        psql(
            """insert into "job log" (process, case_id, activity, occurred_at, event_type)
            values ('it''s 100%: orders', 'tonight', 'load', now() - interval '5 min', 'start');
            update cron.job set schedule = '@reboot';"""
        )
        server.crash_and_restart()
        deadline = datetime.now(UTC) + timedelta(seconds=90)
        query = "select case_id, model_id, remaining_seconds between 600 and 1500 from forecast.dbml_predictions"
        while not (found := psql(query)) and datetime.now(UTC) < deadline:
            time.sleep(0.2)
        assert found == "tonight|1|t", psql("select return_message from cron.job_run_details")

        with Database(server.url()) as database:
            uninstall_job(database)
            assert refresh(database) == 0
        assert psql("select count(*) from cron.job; select to_regproc('forecast.dbml_tick')") == "0"


@pytest.mark.parametrize(
    ("url", "every", "advice"),
    [("sqlite:///unused.db", 60, "dbml run"), ("oracle://", 90, "whole minutes"), ("oracle://", 420, "divide an hour")],
)
def test_what_a_database_cannot_schedule_is_refused(url, every, advice):
    with pytest.raises(DbmlError, match=advice):
        job_script(Database(url), timedelta(seconds=every))
