"""The same calls with and without a cluster. The workers' start is the dear part, so every test shares them."""

import os
import socket
import time
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from dbml.cli.app import app
from dbml.cluster import boosting, executor, remote, shares
from dbml.cluster.boosting import Block, spread, train_booster
from dbml.cluster.executor import map_batches, side_by_side
from dbml.cluster.shares import on_cluster
from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.learning.families import boosting as family
from dbml.models.backtest import backtest
from dbml.models.sampling import collect_samples, draw_moments, training_cases
from dbml.models.search import search
from dbml.models.training import train
from dbml.simulation.telemetry import Telemetry
from dbml.times import to_ms
from tests.support.cluster import loopback_cluster
from tests.support.estate import ESTATE, FEW_MOMENTS, load_and_train
from tests.support.logs import load, nightly_runs, select
from tests.support.training import made_up_problem

PASSWORD = "hunter2-secret"


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster(2) as found:
        yield found


@pytest.fixture(scope="module")
def estate(postgresql_provider):
    with postgresql_provider.create(migrated=True) as url, Database(url) as plain:
        load_and_train(plain, ESTATE.end - timedelta(days=1))
        # The test server trusts everyone, so any password will do.
        with Database(plain.url.set(password=PASSWORD)) as database:
            yield database


@pytest.fixture
def sqlite_file(sqlite_provider):
    with sqlite_provider.create(migrated=True) as url, Database(url) as database:
        yield database


def test_workers_read_the_same_samples(estate, cluster):
    with estate.reading() as session:
        cases = training_cases(session, to_ms(ESTATE.end))
        moments = draw_moments(cases, np.random.default_rng(0), most=400)
        here = collect_samples(session, moments, cases)
        with on_cluster(estate, cluster.address):
            there = collect_samples(session, moments, cases)

    assert there.feature_names == here.feature_names
    pd.testing.assert_frame_equal(*(samples.rows.drop(columns="moment_key") for samples in (there, here)))


def test_a_backtest_gives_the_same_predictions(estate, cluster, tmp_path):
    replay = partial(backtest, estate, ESTATE.end - timedelta(days=2), every=timedelta(minutes=2))
    here = replay(out=tmp_path / "here.csv")
    with on_cluster(estate, cluster.address):
        there = replay(out=tmp_path / "there.csv")

    assert there.overall.prediction_count == here.overall.prediction_count > 20
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()


def test_a_model_trained_across_the_workers_is_about_as_good(estate, cluster, monkeypatch):
    monkeypatch.setattr(boosting, "LEAST_SPREAD_CELLS", 0)
    monkeypatch.setattr(family, "MOST_ROUNDS", 8)
    here = train(estate, ESTATE.end, most_moments=FEW_MOMENTS)
    with on_cluster(estate, cluster.address):
        there = train(estate, ESTATE.end, most_moments=FEW_MOMENTS)

    assert there.model_id > here.model_id
    assert there.validation.statistics_mae_seconds == pytest.approx(here.validation.statistics_mae_seconds)
    assert there.validation.mae_seconds == pytest.approx(here.validation.mae_seconds, rel=0.1)


def test_where_no_sampling_or_binning_is_at_play_the_trees_are_the_same(sqlite_file, cluster, monkeypatch):
    monkeypatch.setattr(boosting, "LEAST_SPREAD_CELLS", 0)

    def block(row_count):
        features = np.random.default_rng(row_count).integers(0, 8, (row_count, 4)).astype(np.float32)
        return Block(features, features[:, 0] * features[:, 1] > 12, 1 + features[:, 2])

    def fit():
        training, later = spread(block(1800), block(600))
        return train_booster({"objective": "binary:logistic"}, training, 6, later, 3).inplace_predict(probes)

    probes = block(300).features
    with on_cluster(sqlite_file, cluster.address):
        there = fit()

    np.testing.assert_allclose(there, fit(), atol=1e-5)


def test_each_worker_judges_a_round_by_its_own_rows(sqlite_file, cluster, monkeypatch):
    monkeypatch.setattr(boosting, "LEAST_SPREAD_CELLS", 0)
    features = np.arange(400, dtype=np.float32)[:, None] % 7
    block = Block(features, features[:, 0])

    def error_sum(outputs, row_numbers):
        # The fit passes these after some rounds, and must end there.
        return float(np.abs(outputs - (3 + 0.6 * (block.targets[row_numbers] - 3))).sum())

    def rounds():
        training, later = spread(block, block)
        return train_booster({"eta": 0.2}, training, 30, later, 2, error_sum).num_boosted_rounds()

    with on_cluster(sqlite_file, cluster.address):
        there = rounds()

    assert there == rounds() == 4


def test_a_search_runs_its_trials_on_the_workers(sqlite_file, cluster, monkeypatch):
    problem = replace(made_up_problem(lambda rows: rows["smooth"]), events=None)
    here = search(problem, ["xgboost", "forest"], timedelta(0))
    monkeypatch.setattr("dbml.models.search.MOST_TRIALS", 2)
    monkeypatch.setattr("dbml.models.search.fit_settings", None)
    monkeypatch.setattr("dbml.models.search._large_processes", lambda _: [])
    with on_cluster(sqlite_file, cluster.address):
        there = search(problem, ["xgboost", "forest"], timedelta(hours=1))

    assert there.attempts[0] == here.attempts[0]
    assert there.attempts[0].settings.name == "xgboost"
    assert sum(bool(attempt.settings.settings and not attempt.settings.forest_share) for attempt in there.attempts) == 2


def test_risk_is_trained_scored_and_replayed_from_the_command_line(sqlite_file, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("dbml.risk.fitting.TRIALS", {"risk": 0, "kind": 0})
    fleet = Telemetry(entity_count=30, days=60, every=timedelta(hours=12), measure_count=1)
    fleet.load(sqlite_file)

    def risk(*words):
        result = CliRunner().invoke(app, ["risk", *words, "--db", str(sqlite_file.url)], catch_exceptions=False)
        assert result.exit_code == 0, result.output

    risk("train", "--dask", cluster.address)
    risk("score", "--dask", cluster.address)
    for name, options in (("here", []), ("there", ["--dask", cluster.address])):
        risk("backtest", "--from", "2024-02-20", "--out", str(tmp_path / name), *options)

    assert select(sqlite_file, "select count(probability) from dbml_incident_risk where kind_rank = 1") == [(30,)]
    assert (tmp_path / "there").read_text() == (tmp_path / "here").read_text()


@given(st.integers(0, 10**7), st.integers(1, 10**5), st.integers(1, 64))
def test_shares_respect_their_limit_and_leave_no_worker_more_than_its_part(count, most, workers):
    with patch.object(executor, "width", lambda: workers), patch.object(executor, "MOST_THREADS", 1):
        size = executor.batch_size(count, most)

    assert 1 <= size <= min(most, max(1, -(-count // workers)))


def test_workers_see_the_callers_snapshot(postgres_database, cluster):
    def log_end(session, _):
        return session.value("backtest/replay#log_end")

    with on_cluster(postgres_database, cluster.address), postgres_database.reading() as session:
        load(postgres_database, nightly_runs(1, {"a": 1}))

        assert list(map_batches(session, log_end, range(2))) == [None, None]


def test_a_failing_share_raises_here_and_the_password_shows_nowhere(estate, cluster):
    def fail(_session, _share):
        raise DbmlError("out of order")

    refused = pytest.raises(DbmlError, match="out of order")
    with on_cluster(estate, cluster.address), estate.reading() as session, refused:
        list(map_batches(session, fail, [1]))
    with Client(cluster.address) as client:
        history = client.run_on_scheduler(lambda dask_scheduler: repr(dask_scheduler.transition_log))

    assert "dbml_batch" in history
    assert "out of order" in cluster.log.read_text()
    assert PASSWORD not in history + cluster.log.read_text()


def test_what_is_wrong_with_a_cluster_is_said_before_any_work(sqlite_file, cluster, monkeypatch):
    def refusal(address):
        with pytest.raises(DbmlError) as caught, on_cluster(sqlite_file, address):
            pass
        return str(caught.value)

    assert "empty" in refusal(" ")
    for login in (f"etl:{PASSWORD}@", f"etl;{PASSWORD}@", f"/etl:{PASSWORD}@"):
        assert PASSWORD not in refusal(f"tcp://{login}{cluster.address.removeprefix('tcp://')}")
    assert "Cannot reach" in refusal("nonsense://127.0.0.1")
    with socket.socket() as unused, monkeypatch.context() as patched:
        unused.bind(("127.0.0.1", 0))
        patched.setattr(remote, "WAIT_SECONDS", 0.3)
        assert "Cannot reach" in refusal(f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    with monkeypatch.context() as patched:
        patched.setattr(shares, "find_spec", lambda _: None)
        assert 'pip install ".[dask]"' in refusal(cluster.address)
    with monkeypatch.context() as patched:
        here = os.getpid()
        patched.setattr(remote, "version", lambda _: "1" if os.getpid() == here else "2")
        assert "dbml-forecast is 2 there and 1 here" in refusal(cluster.address)


def test_a_sqlite_file_that_workers_cannot_see_is_refused(cluster):
    with Client(cluster.address) as client, pytest.raises(DbmlError, match="cannot see the SQLite file"):
        # Each process finds a folder of its own under this name.
        remote._require_same_file(client, Path("/proc/self"))


def test_the_shares_of_a_worker_that_dies_go_to_the_others(sqlite_file, cluster, tmp_path):
    worker = cluster.start_worker()
    doomed, last_words = worker.pid, tmp_path / "dying"
    with Client(cluster.address) as client:
        client.wait_for_workers(3, timeout=120)

    def square(number):
        if os.getpid() == doomed:
            last_words.touch()
            os._exit(1)
        # The others hold on to their shares until the doomed worker has had one.
        while not last_words.exists():
            time.sleep(0.02)
        return number**2

    with on_cluster(sqlite_file, cluster.address):
        assert list(side_by_side(square, range(8))) == [number**2 for number in range(8)]
    assert worker.wait(10) == 1
