from datetime import timedelta
from functools import partial
from threading import current_thread, main_thread

from dbml.cluster import executor
from dbml.database.connection import Database
from dbml.models.backtest import backtest
from dbml.models.management import promote
from dbml.monitoring import batches
from dbml.monitoring.tick import score
from tests.support.logs import DAY_MINUTES, at, event, execute, load, nightly_runs, select
from tests.support.training import store_constant_model

TONIGHT = 6 * DAY_MINUTES


def use_threads(monkeypatch):
    monkeypatch.setattr(executor, "MOST_THREADS", 2)
    monkeypatch.setattr(executor, "LEAST_MOMENTS_FOR_THREADS", 1)


def test_a_tick_on_threads_gives_the_same_board(database, monkeypatch):
    load(database, [*nightly_runs(6, {"a": 10, "b": 5}), *(event(n, TONIGHT + n, "start", "a") for n in range(5))])
    promote(database, store_constant_model(database, 0.1))
    board, threads, read_estimates = (
        "select * from dbml_latest_scores order by case_key",
        [],
        batches.read_estimates,
    )
    expected = score(database, at(TONIGHT + 6)), select(database, board)
    use_threads(monkeypatch)
    monkeypatch.setattr(batches, "read_estimates", lambda s: (read_estimates(s), threads.append(current_thread()))[0])

    assert (score(database, at(TONIGHT + 6)), select(database, board)) == expected
    assert len(threads) == 2
    assert main_thread() not in threads


def test_a_backtest_on_threads_gives_the_same_predictions(database, monkeypatch, tmp_path):
    load(database, nightly_runs(6, {"a": 10, "b": 5}))
    replay = partial(backtest, database, at(0), every=timedelta(minutes=2))
    replay(out=tmp_path / "one.csv")
    use_threads(monkeypatch)

    assert replay(out=tmp_path / "two.csv").overall.prediction_count > 20
    assert (tmp_path / "two.csv").read_text() == (tmp_path / "one.csv").read_text()


def test_a_role_with_one_connection_does_every_batch_on_it(postgres_database, monkeypatch):
    def backend(session, _):
        return session.connection.exec_driver_sql("select pg_backend_pid()").scalar()

    role = f"lone_{postgres_database.url.database}"
    execute(postgres_database, f"create role {role} login connection limit 1 in role pg_read_all_data")
    use_threads(monkeypatch)
    with Database(postgres_database.url.set(username=role)) as limited, limited.reading() as session:
        assert list(executor.map_batches(session, backend, range(3))) == [backend(session, 0)] * 3
