"""The receiver, on loopback, with the official client where it can send what is needed."""

import gzip
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from time import sleep

import httpx
import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import (
    DatasetEvent,
    InputDataset,
    Job,
    JobEvent,
    OutputDataset,
    Run,
    RunEvent,
    RunState,
    StaticDataset,
)
from openlineage.client.facet_v2 import parent_run

from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.monitoring.tick import score
from dbml.operations.uninstall import uninstall
from dbml.sources.lineage import intake
from dbml.sources.lineage.inbox import Inbox
from dbml.times import now_ms
from dbml.web import receiver
from dbml.web.app import create_app
from dbml.web.guard import LINEAGE_PATH
from dbml.web.lineage import MOST_EVENT_BYTES
from dbml.web.receiver import Receiver
from dbml.web.server import LINEAGE_TOKEN_VARIABLE, TOKEN_VARIABLE, Server
from tests.sources.presets.exports import runs, select
from tests.support.lineage import TOKEN, event, problems, run, run_id
from tests.support.web import serving

READING_TOKEN = "a-token-for-reading-only"


@pytest.fixture
def sqlite_database(sqlite_provider):
    with sqlite_provider.create(migrated=True) as url, Database(url) as database:
        yield database


def receiving(database):
    return serving(create_app(database, token=READING_TOKEN, receiver=Receiver(database, TOKEN)))


@contextmanager
def posting(url, token=TOKEN):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
        yield client


def official(url, **more):
    transport = {"type": "http", "url": url, "auth": {"type": "api_key", "apiKey": TOKEN}, "timeout": 60}
    return OpenLineageClient(config={"transport": transport | more})


def as_official(given):
    facets = {}
    if parent := given["run"]["facets"].get("parent"):
        facets["parent"] = parent_run.ParentRunFacet(parent_run.Run(**parent["run"]), parent_run.Job(**parent["job"]))
    return RunEvent(
        eventTime=given["eventTime"],
        eventType=RunState(given["eventType"]),
        run=Run(given["run"]["runId"], facets),
        job=Job(**given["job"]),
        inputs=[InputDataset(**dataset) for dataset in given["inputs"]],
        outputs=[OutputDataset(**dataset) for dataset in given["outputs"]],
    )


@pytest.mark.parametrize("transport", [{}, {"type": "async_http", "compression": "gzip"}], ids=["plain", "async gzip"])
def test_the_official_client_and_a_tick_give_step_etas(database, transport):
    since = datetime.now(UTC) - timedelta(days=5, minutes=12)
    events = [
        one
        for number in range(1, 7)
        for one in (
            *run("orders", 0, 30, number, since=since),
            *run("extract", 0, 10, number, parent="orders", writes=["raw"], since=since),
            *run("load", 10, 30, number, parent="orders", reads=["raw"], since=since),
        )
        if datetime.fromisoformat(one["eventTime"]) < datetime.now(UTC)
    ]
    with receiving(database) as url:
        client = official(url, **transport)
        client.emit(JobEvent(eventTime=since.isoformat(), job=Job("default", "unrun")))
        client.emit(DatasetEvent(eventTime=since.isoformat(), dataset=StaticDataset("s3://lake", "raw")))
        for one in events:
            client.emit(as_official(one))
        assert client.close(timeout=60)
        score(database)

    ((activity, eta),) = select(database, "select activity, eta_at from dbml_step_forecast")
    eta = datetime.fromisoformat(str(eta))
    assert activity == "load"
    assert abs((eta if eta.tzinfo else eta.replace(tzinfo=UTC)) - since - timedelta(days=5, minutes=30)).seconds < 300
    assert problems(database) == {}


def test_events_are_acknowledged_while_a_load_holds_the_writer_lock_and_then_reach_the_views(database):
    with receiving(database) as url:
        with database.writing():
            for one in run("orders", 0, 5):
                official(url, retry={"total": 0}).emit(as_official(one))
            assert Inbox(database).count() == 2
        for _ in range(600):
            if found := runs(database):
                break
            sleep(0.1)

    assert found == [("orders", run_id("orders"), "finished", 300)]


def test_no_acknowledged_event_is_lost_when_the_server_is_killed(database):
    command = [sys.executable, "-m", "dbml", "serve", "--port", "0", "--db", database.url.render_as_string(False)]
    environment, numbers, acknowledged = os.environ | {LINEAGE_TOKEN_VARIABLE: TOKEN}, count(), []

    def send():
        with posting(url) as client, suppress(httpx.TransportError):
            while (number := next(numbers)) < 2000:
                sent = event("orders", "START", number) | {"run": {"runId": str(number)}}
                assert client.post(LINEAGE_PATH, json=sent).status_code == 200
                acknowledged.append(str(number))
                if len(acknowledged) > 150:
                    server.kill()

    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127.0.0.1:\d+", server.stderr.readline())[0]
            with ThreadPoolExecutor(8) as senders:
                list(senders.map(lambda _: send(), range(8)))
        finally:
            server.kill()
    intake.take_received(database, refresh=True)

    assert len(acknowledged) > 150
    assert set(acknowledged) <= {row[1] for row in runs(database)}


def test_each_token_opens_only_its_own_door(sqlite_database):
    with receiving(sqlite_database) as url, posting(url) as writer, posting(url, READING_TOKEN) as reader:
        assert reader.post(LINEAGE_PATH, json=event("orders", "START", 0)).status_code == 401
        assert writer.get("/api/status").status_code == 401
        assert LINEAGE_PATH in reader.get("/openapi.json").json()["paths"]
    with serving(create_app(sqlite_database)) as url, posting(url) as writer:
        answer = writer.post(LINEAGE_PATH, json=event("orders", "START", 0))
        assert (answer.status_code, LINEAGE_TOKEN_VARIABLE in answer.text) == (404, True)
    assert Inbox(sqlite_database).count() == 0


@pytest.mark.parametrize(("token", "message"), [(READING_TOKEN, "must differ"), ("short", "16 or more")])
def test_a_weak_or_shared_writing_token_is_refused(monkeypatch, token, message):
    monkeypatch.setenv(TOKEN_VARIABLE, READING_TOKEN)
    monkeypatch.setenv(LINEAGE_TOKEN_VARIABLE, token)

    with pytest.raises(DbmlError, match=message):
        Server("127.0.0.1", 0)


def test_bad_events_are_refused_and_are_a_problem_for_a_day(sqlite_database, monkeypatch):
    good, large = event("orders", "START", 0), b" " * (MOST_EVENT_BYTES + 1)
    changes = ({"eventTime": "hunter2"}, {"eventType": "hunter2"}, {"run": {"id": "hunter2"}}, {"job": None})
    sent = [
        *((json.dumps(good | change), "identity", 400) for change in changes),
        *((body, "identity", 400) for body in ("", "[]", "[" * 100_000, b"\xff")),
        (b"hunter2", "gzip", 400),
        (b"hunter2", "br", 415),
        (large, "identity", 413),
        (gzip.compress(large), "gzip", 413),
    ]
    with receiving(sqlite_database) as url, posting(url) as client:
        for body, encoding, status in sent:
            assert client.post(LINEAGE_PATH, content=body, headers={"Content-Encoding": encoding}).status_code == status
    intake.catch_up(sqlite_database)

    rejected = select(sqlite_database, "select raw_text from dbml_rejected_events")
    assert (len(rejected) >= len(sent), "hunter2" in str(rejected)) == (True, False)
    assert "over 10 MB" in problems(sqlite_database)["lineage/rejected"]
    monkeypatch.setattr(intake, "now_ms", lambda: now_ms() + 25 * 3_600_000)
    intake.catch_up(sqlite_database)
    assert problems(sqlite_database) == {}


def test_past_the_rate_the_client_is_told_to_try_again_and_does(sqlite_database, monkeypatch):
    for name, value in {"EVENTS_A_SECOND": 1, "BURST_SECONDS": 0, "MOST_DELAY_SECONDS": 0}.items():
        monkeypatch.setattr(receiver, name, value)
    start, end = run("orders", 0, 5)
    with receiving(sqlite_database) as url, posting(url) as client:
        answers = (client.post(LINEAGE_PATH, json=start) for _ in range(100))
        refused = next(answer for answer in answers if answer.status_code != 200)
        official(url).emit(as_official(end))
    intake.take_received(sqlite_database, refresh=True)

    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert [row[2] for row in runs(sqlite_database)] == ["finished"]


def test_an_event_that_cannot_be_stored_is_not_acknowledged(sqlite_database):
    (in_the_way := Path(f"{sqlite_database.url.database}-inbox")).mkdir()
    with receiving(sqlite_database) as url, posting(url) as client:
        assert client.post(LINEAGE_PATH, json=event("orders", "START", 0)).status_code == 503
    in_the_way.rmdir()


def test_uninstall_removes_the_inbox_file(sqlite_database):
    with Inbox(sqlite_database) as inbox:
        inbox.add([{"refusal": "Too large."}])

    uninstall(sqlite_database)

    assert Inbox(sqlite_database).count() == 0
