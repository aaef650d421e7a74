import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from itertools import count
from pathlib import Path
from threading import Barrier
from unittest.mock import Mock

import pytest

from dbml import times
from dbml.cluster import executor, peers
from dbml.database.connection import Database
from dbml.monitoring import batches, tick
from dbml.monitoring.tick import score
from dbml.monitoring.workers import Worker
from dbml.sources.load import load_table
from tests.support.estate import ESTATE, busiest_moment, load_and_train
from tests.support.logs import at, event, execute, load, nightly_runs, select

MINUTE = timedelta(minutes=1)
RESULTS = [
    "select * from dbml_latest_scores order by case_key",
    "select * from dbml_flags order by case_key, activity_key, kind",
    "select * from dbml_forecast_rows order by run_number",
]
_minutes = count()


@pytest.fixture(scope="module")
def estate(postgresql_provider):
    with postgresql_provider.create(migrated=True) as url, Database(url) as database:
        load_and_train(database, busiest_moment())
        starts = ESTATE.events(until=busiest_moment()).to_pandas().groupby("process").head(1)
        load_table(database, starts.assign(case_id="extra", occurred_at=busiest_moment()), "more open cases")
        yield database


@pytest.fixture
def now(estate, monkeypatch):
    """A new slot, with no worker yet."""
    moment = busiest_moment() + next(_minutes) * MINUTE
    monkeypatch.setattr(times, "now_ms", lambda: times.to_ms(moment))
    execute(estate, "delete from dbml_worker_states")
    return moment


def assert_equals_one_workers_tick(database, done):
    history = f"select count(*) from dbml_scores where scored_ms = {times.to_ms(done.scored_at)}"
    assert select(database, history) == [(done.open_case_count,)]
    assert done.open_case_count >= 6
    found = [select(database, query) for query in RESULTS]
    assert score(database, done.scored_at) == done
    assert [select(database, query) for query in RESULTS] == found


def before_first_batch(monkeypatch, action):
    """The leader does this once its batches are posted."""
    work_until = peers._work_until_done
    monkeypatch.setattr(peers, "_work_until_done", lambda *arguments: (action(), work_until(*arguments)))


@contextmanager
def faulty_worker(database, signal_name):
    url = database.url.render_as_string(hide_password=False)
    command = [sys.executable, "-m", "tests.support.worker", url, str(times.now_ms()), signal_name]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parents[2]}
    with subprocess.Popen(command, **pipes) as process:

        def run_into_fault():
            process.stdin.write(b"\n")
            process.stdin.flush()
            assert os.waitid(os.P_PID, process.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT).si_code != os.CLD_EXITED

        try:
            assert process.stdout.readline() == b"ready\n"
            yield run_into_fault
        finally:
            process.kill()


def test_three_workers_score_at_the_same_time_and_the_stages_run_once(estate, now, monkeypatch):
    everyone, read_estimates, stage_runs = Barrier(3), batches.read_estimates, []
    monkeypatch.setattr(batches, "read_estimates", lambda session: (everyone.wait(60), read_estimates(session))[1])
    monkeypatch.setattr(peers, "LEAST_PATIENCE_SECONDS", 60)
    for stages in (tick.STAGES_BEFORE, tick.STAGES_AFTER):
        monkeypatch.setitem(stages, "counted", lambda *_: stage_runs.append(select(estate, RESULTS[0])))
    workers = [Worker(estate, MINUTE) for _ in range(3)]
    for worker in workers:
        worker.check_in()

    with ThreadPoolExecutor(3) as pool:
        (done,) = filter(None, pool.map(Worker.take_part, workers))

    assert stage_runs[1:] == [select(estate, RESULTS[0])]
    rows = select(estate, "select case_count, led_at from dbml_workers")
    assert min(row.case_count for row in rows) >= 2
    assert sum(row.case_count for row in rows) == done.open_case_count
    assert [row.led_at for row in rows if row.led_at] == [now]
    assert done.model_id == 1
    assert select(estate, "select * from dbml_tick_batches") == []
    assert_equals_one_workers_tick(estate, done)


def test_the_batch_of_a_worker_that_dies_is_taken_over_with_no_wait(estate, now, monkeypatch, caplog):
    monkeypatch.setattr(peers, "LEAST_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(peers, "PATIENCE_IN_BATCHES", 10)
    with faulty_worker(estate, "SIGKILL") as run_into_fault:
        before_first_batch(monkeypatch, run_into_fault)
        done = Worker(estate, MINUTE).take_part()

    assert "alone" not in caplog.text
    assert select(estate, "select case_count from dbml_workers order by 1") == [(done.open_case_count,), (None,)]
    assert_equals_one_workers_tick(estate, done)


def test_a_worker_that_freezes_holds_up_no_tick(estate, now, monkeypatch, caplog):
    monkeypatch.setattr(peers, "LEAST_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(peers, "PATIENCE_IN_BATCHES", 0)
    with faulty_worker(estate, "SIGSTOP") as run_into_fault:
        before_first_batch(monkeypatch, run_into_fault)
        done = Worker(estate, MINUTE).take_part()

    assert "held its batch for too long" in caplog.text
    assert_equals_one_workers_tick(estate, done)


def test_a_leader_that_dies_leaves_the_old_board_and_another_does_its_tick(estate, now):
    survivor, board = Worker(estate, MINUTE), select(estate, RESULTS[0])
    survivor.check_in()
    with faulty_worker(estate, "SIGKILL") as run_into_fault:
        run_into_fault()
    assert select(estate, RESULTS[0]) == board
    assert len(select(estate, "select * from dbml_tick_batches")) == 2

    done = survivor.take_part()

    assert done.scored_at == now
    assert survivor.take_part() is None
    assert_equals_one_workers_tick(estate, done)


def test_a_frozen_leader_is_waited_for_only_once(postgres_database, monkeypatch):
    frozen, survivor = Worker(postgres_database, MINUTE), Worker(postgres_database, MINUTE)
    with frozen._trying_to_lead():
        monkeypatch.setattr("dbml.monitoring.workers.LEAD_PATIENCE_SECONDS", 0)
        monkeypatch.setattr(times, "now_ms", lambda: times.to_ms(at(0)))
        assert survivor.take_part()

        monkeypatch.undo()
        monkeypatch.setattr("dbml.monitoring.workers.do_free_batch", lambda *_: pytest.fail("It waited again."))
        assert survivor.take_part()


def test_a_tick_that_outlasts_the_connection_of_its_lead_has_not_failed(postgres_database, monkeypatch):
    ended, end_lead = [], "select pg_terminate_backend(pid) from pg_locks where locktype = 'advisory'"
    monkeypatch.setitem(tick.STAGES_BEFORE, "slow", lambda *_: ended.extend(select(postgres_database, end_lead)))

    assert Worker(postgres_database, MINUTE).take_part()
    assert ended == [(True,)]


def test_a_second_worker_leaves_a_tick_no_fewer_connections(estate, now, monkeypatch):
    monkeypatch.setattr(executor, "MOST_THREADS", 3)
    monkeypatch.setattr(executor, "LEAST_MOMENTS_FOR_THREADS", 1)
    monkeypatch.setattr(batches, "write_estimates", write := Mock(wraps=batches.write_estimates))
    Worker(estate, MINUTE).check_in()

    done = Worker(estate, MINUTE).take_part()

    assert len(write.call_args.args[1]) == 3
    assert select(estate, "select case_count from dbml_workers order by 1") == [(done.open_case_count,), (None,)]


def test_with_a_damaged_model_statistics_answer_for_every_batch(estate, now):
    Worker(estate, MINUTE).check_in()
    execute(estate, "update dbml_model_parts set checksum = reverse(checksum)")
    try:
        done = Worker(estate, MINUTE).take_part()
        assert done.model_id is None
        assert select(estate, "select job from dbml_health where is_failing = 1") == [("model",)]
        assert_equals_one_workers_tick(estate, done)
    finally:
        execute(estate, "update dbml_model_parts set checksum = reverse(checksum)")


def test_the_view_follows_workers_as_they_come_and_go(database, monkeypatch):
    load(database, [*nightly_runs(3, {"a": 10}), event("open", 5000, "start", "a")])
    dead, alive = Worker(database, MINUTE), Worker(database, MINUTE)
    view = "select worker, process_count, case_count, is_stale from dbml_workers"
    with monkeypatch.context() as past:
        past.setattr(times, "now_ms", lambda: times.to_ms(at(5001)))
        assert dead.take_part()
        assert alive.take_part() is None
    assert set(select(database, view)) == {(dead.name, 1, 1, 1), (alive.name, None, None, 1)}

    assert alive.take_part()
    assert select(database, view) == [(alive.name, 0, 0, 0)]
    alive.leave()
    assert select(database, view) == []
