"""What a release had announced, claimed or left undelivered is neither lost nor done again."""

from dbml.alerts.delivery import deliver
from dbml.database.claims import claim
from dbml.database.schema import migrate
from dbml.times import HOUR_MS, now_ms
from tests.releases.test_stored_data import release  # noqa: F401
from tests.support.logs import execute, select
from tests.support.webhooks import webhook


def test_a_jobs_rest_goes_on_and_adds_no_row_to_its_health(release):  # noqa: F811
    database, _ = release
    execute(database, f"insert into dbml_job_claims values ('chore', {now_ms() + HOUR_MS})")

    migrate(database)

    assert not claim(database, "chore")
    assert select(database, "select job from dbml_health where job = 'chore'") == []


def test_waiting_messages_go_to_the_targets_that_lack_them_and_open_alerts_stay_open(release, monkeypatch):  # noqa: F811
    database, _ = release
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    columns = "topic, kind, subject, cause, raised_ms"
    execute(database, f"insert into dbml_alert_states ({columns}) values ('blocked/1', 'blocked', 'a', 'a', 0)")
    waiting = select(
        database, "select reached_targets from dbml_alert_messages where due_ms >= 0 and expires_ms is null"
    )
    topics = select(database, "select topic from dbml_alert_states")
    if select(database, "select version_num from dbml_alembic_version") != [("0007",)]:
        assert ("1",) in waiting
        topics += select(database, "select task || '/' || subject_key from dbml_risk_announcements")

    migrate(database)
    with webhook() as first, webhook() as second:
        for _ in range(2):
            deliver(database, [first.url, second.url])

    assert (len(first.taken), len(second.taken)) == (len(waiting) - waiting.count(("1",)), len(waiting))
    assert sorted(select(database, "select topic from dbml_alert_items where topic is not null")) == sorted(topics)
