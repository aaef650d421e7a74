import asyncio
import re
import socket
from itertools import pairwise
from time import monotonic, sleep

import httpx
import pytest
from fastapi import HTTPException

from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.web import server
from dbml.web.app import create_app
from dbml.web.guard import MOST_BODY_BYTES
from dbml.web.predictor import MOST_QUEUED, Predictor
from dbml.web.server import TOKEN_VARIABLE, Server, require_views
from tests.support.web import serving

TOKEN = "a-token-for-these-tests"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def empty(sqlite_provider):
    with sqlite_provider.create(migrated=True) as url, Database(url) as database:
        yield database


@pytest.fixture(scope="module")
def client(empty):
    with serving(create_app(empty)) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        yield client


def test_without_a_token_only_this_machines_own_names_are_answered(client):
    statuses = {
        host: client.get("/api/status", headers={"Host": host}).status_code
        for host in (
            "localhost:8321",
            "127.0.0.1",
            "[::1]:80",
            "board.example",
            "localhost.example",
            "127.0.0.1.example",
        )
    }

    assert list(statuses.values()) == [200, 200, 200, 400, 400, 400]


def test_a_token_guards_the_api_but_not_the_page_that_asks_for_it(client, empty):
    with serving(create_app(empty, token=TOKEN)) as url:

        def status(path="/api/status", **headers):
            return client.get(url + path, headers=headers).status_code

        assert status(Authorization=f"Bearer {TOKEN}", Host="board.example") == 200
        assert {status(), status(Authorization=f"Bearer {TOKEN}x"), status(Authorization=b"Bearer \xe9")} == {401}
        assert status(f"/api/status?token={TOKEN}") == 401
        assert client.post(f"{url}/api/predict/case", json={}).status_code == 401
        assert status("/") == status("/static/main.js") == 200
        assert TOKEN not in client.get(f"{url}/openapi.json").text


def test_a_large_body_is_refused_whether_or_not_it_declares_its_length(client):
    body = b" " * (MOST_BODY_BYTES + 1)

    for content in (body, iter([body[:1000], body[1000:]])):
        assert client.post("/api/predict/case", content=content, headers=JSON).status_code == 413


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"{}", {"Content-Type": "text/plain"}, 415),
        (b"{", JSON, 422),
        (b"\xff", JSON, 400),
        (b"[" * 100_000, JSON, 400),
        (b'{"process": "\\ud800", "\\ud800": NaN}', JSON, 422),
    ],
    ids=["not JSON", "cut short", "not text", "too deep", "half a character"],
)
def test_a_broken_body_is_refused(client, body, headers, status):
    answer = client.post("/api/predict/case", content=body, headers=headers)

    assert answer.status_code == status
    assert isinstance(answer.json()["detail"], str)


def test_every_answer_forbids_inline_and_foreign_scripts(client):
    for path in ("/", "/api/status", "/nowhere"):
        policy = client.get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'; script-src 'self';" in policy
        assert "unsafe" not in policy
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


@pytest.mark.parametrize(
    "path", ["/static/a%00b", "/static/%2e%2e/app.py", "/static/" + "x" * 5000], ids=["NUL", "parent", "long"]
)
def test_only_the_pages_own_files_are_served(client, path):
    assert client.get(path).status_code == 404


def test_a_database_that_is_down_gives_503_without_its_password(client, tmp_path):
    with Database(f"postgresql://reader:hunter2@/dbml?host={tmp_path}") as down, serving(create_app(down)) as url:
        answers = [
            client.get(f"{url}/api/board"),
            client.post(
                f"{url}/api/predict/case", json={"process": "a", "events": [{"occurred_at": "2024-03-01T00:00:00Z"}]}
            ),
        ]

    for answer in answers:
        assert answer.status_code == 503
        assert answer.json()["detail"].startswith("Cannot open postgresql:///dbml")
        assert "hunter2" not in answer.text


def test_predictions_take_turns_rest_and_refuse_a_flood(empty):
    predictor, spans = Predictor(empty), []

    def work(_):
        started = monotonic()
        sleep(0.01)
        spans.append((started, monotonic()))

    async def flood():
        return await asyncio.gather(*(predictor.run(work) for _ in range(12)), return_exceptions=True)

    refusals = [outcome.status_code for outcome in asyncio.run(flood()) if isinstance(outcome, HTTPException)]

    assert refusals == [429] * (12 - MOST_QUEUED)
    # A slow machine only lengthens a rest.
    assert all(later[0] - earlier[1] > 3 * (earlier[1] - earlier[0]) for earlier, later in pairwise(spans))


@pytest.mark.parametrize(
    ("host", "token", "message"),
    [("0.0.0.0", "", "needs a token"), ("127.0.0.1", "short", "16 or more"), ("board", TOKEN, "no IP address")],
)
def test_a_risky_set_up_is_refused_before_any_port_opens(monkeypatch, host, token, message):
    monkeypatch.setenv(TOKEN_VARIABLE, token)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It went on to listen."))

    with pytest.raises(DbmlError, match=message):
        Server(host, 0)


def test_a_port_in_use_is_named(client):
    with pytest.raises(DbmlError, match="Try another --port"):
        Server("127.0.0.1", client.base_url.port)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setattr(server, "find_spec", lambda package: None)

    with pytest.raises(DbmlError, match=re.escape('pip install ".[web]"')):
        Server("127.0.0.1", 0)


def test_a_database_without_dbml_is_refused_at_the_start(database_url):
    with Database(database_url) as database, pytest.raises(DbmlError, match="dbml migrate"):
        require_views(database)
