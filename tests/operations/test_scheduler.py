import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

from dbml import times
from dbml.database.claims import run_claimed
from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.errors import DbmlError
from dbml.monitoring.batches import Leader
from dbml.monitoring.tick import score_if_due
from tests.support import postgres
from tests.support.logs import at, event, load, nightly_runs, run, select

MINUTE = timedelta(minutes=1)


def set_clock(monkeypatch, moment):
    monkeypatch.setattr(times, "now_ms", lambda: times.to_ms(moment))


def tick_if_due(database):
    return score_if_due(database, MINUTE, Leader(database))


def test_of_several_schedulers_one_does_each_tick(database, monkeypatch):
    load(database, [*nightly_runs(3, {"a": 10}), event("open", 5000, "start", "a")])
    for minutes in (5001, 5002):
        set_clock(monkeypatch, at(minutes))
        with ThreadPoolExecutor(3) as pool:
            ticks = list(pool.map(tick_if_due, [database] * 3))

        assert [tick.scored_at for tick in ticks if tick] == [at(minutes)]
        assert select(database, "select job from dbml_job_health where last_error is not null") == []


def test_a_late_tick_runs_once_and_the_repeated_autumn_hour_has_both_its_ticks(database, monkeypatch):
    # Both are 02:30 in Rome.
    first, second = (datetime(2024, 10, 27, hour, 30, tzinfo=UTC) for hour in (0, 1))
    done = []
    for moment in (first + timedelta(seconds=40), first + timedelta(seconds=41), second):
        set_clock(monkeypatch, moment)
        done.append(tick_if_due(database) is not None)

    assert done == [True, False, True]


def test_a_claim_made_with_a_clock_far_ahead_blocks_no_tick(database, monkeypatch):
    for moment in (at(10**6), at(0)):
        set_clock(monkeypatch, moment)

        assert tick_if_due(database)


def test_a_periodic_job_runs_once_and_its_failure_shows_in_health(database):
    calls = []

    def work():
        calls.append("called")
        raise DbmlError("out of order")

    for _ in range(2):
        run_claimed(database, "chore", work)

    assert calls == ["called"]
    assert select(database, "select job, last_error from dbml_health where is_failing = 1") == [
        ("chore", "out of order")
    ]


def test_a_days_rest_holds_but_one_begun_with_a_clock_far_ahead_does_not(database, monkeypatch):
    calls = []
    for minutes in (10**6, 0, 1, 24 * 60):
        monkeypatch.setattr("dbml.database.claims.now_ms", partial(times.to_ms, at(minutes)))
        run_claimed(database, "chore", lambda now=minutes: calls.append(now) or timedelta(days=1))

    assert calls == [10**6, 0, 24 * 60]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextmanager
def scheduler(url, log):
    command = [sys.executable, "-m", "dbml", "run", "--every", "1s", "--db", url]
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors, cwd=log.parent) as process:
        try:
            yield process
        finally:
            process.kill()


def ticks_in(log):
    return re.findall(r"Scored 1 open cases as of (\S{19})", log.read_text())


def test_two_schedulers_train_take_over_reconnect_and_stop_cleanly(postgres_binaries, tmp_path):
    logs = [tmp_path / "first.log", tmp_path / "second.log"]
    now = (datetime.now(UTC) - at(0)) // MINUTE
    history = [row for n in range(1, 61) for row in run(n, now - 60 * n, {"a": 20 + n % 7})]
    with ExitStack() as stack:
        server = stack.enter_context(postgres.throwaway_server({"fsync": "off"}))
        database = stack.enter_context(Database(server.url()))
        migrate(database)
        load(database, [*history, event("open", now - 1, "start", "a")])
        first, second = (stack.enter_context(scheduler(server.url(), log)) for log in logs)

        wait_until(lambda: select(database, "select 1 from dbml_health where job = 'train'"))
        first.kill()
        server.crash_and_restart()
        done = len(ticks_in(logs[1]))
        wait_until(lambda: len(ticks_in(logs[1])) >= done + 2)
        second.send_signal(signal.SIGTERM)

        assert second.wait(60) == 0
        assert select(database, "select count(*) from dbml_models where task = 'remaining_time'") == [(1,)]
    seconds = ticks_in(logs[0]) + ticks_in(logs[1])
    assert len(seconds) == len(set(seconds))
