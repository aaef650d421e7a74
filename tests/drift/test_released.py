"""A model that was stored before there were drift checks."""

import json
import lzma

from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.drift.checking import check_drift
from dbml.drift.findings import DISTANCES
from tests.releases.freeze import DATABASES
from tests.releases.test_stored_data import RELEASES, restore
from tests.support.logs import execute, select
from tests.support.training import on_one_database


@on_one_database
def test_it_is_checked_like_any_other_and_its_jobs_rest_is_over(dialect, database_url):
    restore(database_url, dialect, json.loads(lzma.decompress((RELEASES[0] / DATABASES).read_bytes()))[dialect]["dump"])
    with Database(database_url) as database:
        execute(database, "insert or replace into dbml_job_claims values ('train', 9000000000000)")
        migrate(database)

        (report,) = check_drift(database, "remaining_time")

        assert select(database, "select 1 from dbml_job_health where job = 'train' and claimed_until_ms > 0") == []
        assert select(database, "select model_id from dbml_models where status = 'active'") == [(report.model_id,)]
    assert report.failure is None
    assert {finding.measure for finding in report.findings} >= set(DISTANCES)
