from contextlib import ExitStack

import pytest

from tests.support.webhooks import webhook


@pytest.fixture
def start_receiver():
    with ExitStack() as stack:
        yield lambda: stack.enter_context(webhook())


@pytest.fixture
def receiver(start_receiver, monkeypatch):
    server = start_receiver()
    monkeypatch.setenv("DBML_ALERT_URL", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return server
