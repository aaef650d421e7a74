"""What a release had read of its attached tables is neither lost nor doubled."""

from dbml.database.schema import migrate
from tests.releases.test_stored_data import release  # noqa: F401
from tests.support.live import Source, query


def test_reading_a_released_attachment_again_adds_only_its_new_rows(release):  # noqa: F811
    database, _ = release
    source = Source(database, database)
    migrate(database)
    tables = ("dbml_events", "dbml_entity_rows", "dbml_rejections")
    counts = " union all ".join(f"select count(*) from {table}" for table in tables)
    unread = query(database, "select count(*) - (select count(*) from dbml_live_rows) from job_log")[0][0]
    (events,), *others = query(database, counts)
    for is_full in (False, True):
        source.sync(full=is_full)
        assert query(database, counts) == [(events + unread,), *others]
    assert source.health() == {}
