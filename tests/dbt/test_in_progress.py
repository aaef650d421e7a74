"""Real dbt, through openlineage-dbt's structured logs, into the receiver. `make dbt` runs it."""

import os
import shutil
from time import sleep

import pytest

from dbml.database.connection import Database
from dbml.monitoring.tick import score
from dbml.web.app import create_app
from dbml.web.receiver import Receiver
from tests.dbt.record import PROJECT, start
from tests.sources.presets.exports import runs, select
from tests.support.lineage import TOKEN
from tests.support.web import serving

PROGRAMS = os.environ.get("DBML_TEST_DBT")
COMMAND = "build --consume-structured-logs --openlineage-dbt-job-name nightly"
PAST_RUNS = 3


@pytest.mark.skipif(not PROGRAMS, reason="`make dbt` installs dbt")
def test_a_run_in_progress_has_step_etas(sqlite_provider, tmp_path):
    shutil.copytree(PROJECT, tmp_path, dirs_exist_ok=True)
    with (
        sqlite_provider.create(migrated=True) as database_url,
        Database(database_url) as database,
        serving(create_app(database, receiver=Receiver(database, TOKEN))) as url,
    ):
        environment = {"OPENLINEAGE_URL": url, "OPENLINEAGE_API_KEY": TOKEN, "PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
        for _ in range(PAST_RUNS):
            assert start("dbt-ol", COMMAND, tmp_path, environment).wait() == 0
        steps = {}
        with start("dbt-ol", COMMAND, tmp_path, environment | {"REVENUE_MS": "15000"}) as dbt:
            while dbt.poll() is None and steps.get("dbt/model.shop.revenue") != "running":
                sleep(2)
                score(database)
                steps = dict(
                    select(database, "select activity, state from dbml_step_forecast where eta_at is not null")
                )
        score(database)

        assert (steps["dbt/model.shop.revenue"], "dbt/model.shop.report" in steps) == ("running", True)
        assert [(row[0], row[2]) for row in runs(database)] == [("dbt/nightly", "finished")] * (PAST_RUNS + 1)
        waits = "select depends_on from dbml_step_dependencies where activity like '%.report' and origin = 'preset'"
        assert select(database, waits) == [("dbt/model.shop.revenue",)]
