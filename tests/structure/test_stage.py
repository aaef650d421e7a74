"""Training, the likely next steps, and the unexpected_step flag."""

import numpy as np
import pytest
from sqlalchemy import Engine
from sqlalchemy import event as hooks

from dbml.database.connection import ReadingSession
from dbml.learning.registry import read_version
from dbml.models.management import promote
from dbml.monitoring.tick import score
from dbml.structure.stage import follow_cases
from dbml.structure.training import ProcessSettings, train_next_steps, training_alongside
from dbml.times import to_ms
from tests.support.logs import DAY_MINUTES, at, event, execute, load, select
from tests.support.traces import case, cases
from tests.support.training import on_one_database

TODAY = 50 * DAY_MINUTES


@pytest.fixture
def trained(database):
    """b, c and d run side by side, and have never come in the order d, c, b."""
    load(database, cases(["abcde", "abdce", "acbde", "acdbe", "adbce"] * 9))
    assert train_next_steps(database).trusted_count == 1
    return database


def flags(database):
    return dict(select(database, "select case_id, reason from dbml_anomalies where kind = 'unexpected_step'"))


def follow(database, minutes):
    follow_cases(database, to_ms(at(TODAY + minutes)))


def next_steps(database):
    rows = select(database, "select activity, after_activity, probability from dbml_next_steps")
    assert not rows or sum(row.probability for row in rows) == pytest.approx(1, abs=0.02)
    return {row[:2] for row in rows}


def test_a_tick_shows_the_next_steps_and_sees_nothing_later(trained):
    load(trained, case("now", "adcbe", TODAY))
    score(trained, at(TODAY + 1))
    assert next_steps(trained) == {("b", "d"), ("c", "d")}
    score(trained, at(TODAY + 4))
    assert next_steps(trained) == {(None, "e")}
    score(trained, at(TODAY + 5))
    assert next_steps(trained) == set()
    assert flags(trained) == {}
    assert select(trained, "select case_key from dbml_case_queue where consumer = 'next_step'") == []


def test_an_early_a_repeated_and_a_new_step_are_flagged_but_not_a_new_order(trained):
    runs = {"order": "adcbe", "early": "abced", "twice": "abcdee", "first": "e", "new": "abcdxe", "new again": "abcdxe"}
    load(trained, [row for start, run in enumerate(runs.items()) for row in case(*run, TODAY + start)])
    follow(trained, 60)
    assert flags(trained) == {
        "early": "e ran after c, expected d",
        "twice": "e has run 2 times, expected the end",
        "first": "e ran first, expected a",
        "new": "x was not in the runs that the model knows, expected e",
    }


def test_a_flag_keeps_its_time_until_a_late_row_withdraws_it(trained):
    load(trained, case("now", "abc", TODAY, closing=None))
    follow(trained, 3)
    load(trained, [event("now", TODAY + 4, "complete", "e")])
    follow(trained, 5)
    load(trained, [event("now", TODAY + 6, "warning")])
    follow(trained, 7)
    assert select(trained, "select flagged_ms from dbml_flags") == [(to_ms(at(TODAY + 5)),)]
    load(trained, [event("now", TODAY + 3, "complete", "d")])
    follow(trained, 8)
    assert flags(trained) == {}
    load(trained, [event("now", TODAY - 1, "complete", "e")])
    follow(trained, 9)
    assert flags(trained) == {"now": "e ran first, expected a"}


def test_with_nothing_new_the_stage_is_one_query(trained):
    load(trained, case("now", "ab", TODAY, closing=None))
    follow(trained, 5)
    statements = []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    hooks.listen(Engine, "before_cursor_execute", note)
    try:
        follow(trained, 6)
    finally:
        hooks.remove(Engine, "before_cursor_execute", note)
    assert sum("followed_key" in statement or "dbml_model" in statement for statement in statements) == 1


@on_one_database
def test_the_model_is_read_once_for_all_batches_and_without_the_writer_lock(trained, monkeypatch):
    load(trained, [row for number in range(201) for row in case(f"open {number}", "a", TODAY, closing=None)])
    sessions = []

    def read(session, key):
        sessions.append(type(session))
        return read_version(session, key)

    monkeypatch.setattr("dbml.structure.stage.read_version", read)
    follow(trained, 5)
    assert sessions == [ReadingSession]
    assert select(trained, "select count(distinct case_key) from dbml_likely_steps") == [(201,)]


def test_a_process_that_keeps_changing_or_is_young_gets_next_steps_and_no_flags(database):
    rng = np.random.default_rng(0)
    load(database, cases(["abcdefgh"] * 28 + [rng.permutation(list("abcdefgh")) for _ in range(12)]))
    load(database, cases(["ab"] * 10, process="young") + cases(["ab"], process="too young"))
    training = train_next_steps(database)
    assert (training.process_count, training.trusted_count) == (2, 0)
    load(database, case("now", "aa", TODAY, None) + case("now", "ba", TODAY, None, "young"))
    score(database, at(TODAY + 2))
    assert flags(database) == {}
    assert set(select(database, "select process, is_trusted from dbml_next_steps")) == {("orders", 0), ("young", 0)}


def test_training_refits_what_changed_keeps_a_choice_and_respects_until(trained):
    assert not train_next_steps(trained).is_promoted
    assert train_next_steps(trained, choice=ProcessSettings("orders", "race", {"effect_rounds": 0})).model_id == 2
    load(trained, cases(["abcde"], first=46))
    assert train_next_steps(trained).model_id == 3
    assert '"effect_rounds": 0' in select(trained, "select settings from dbml_models where model_id = 3")[0][0]
    train_next_steps(trained, at(10 * DAY_MINUTES))
    assert select(trained, "select trained_case_count, is_trusted from dbml_next_step_models") == [(10, 0)]
    assert train_next_steps(trained, at(0)).model_id is None


@on_one_database
def test_a_large_log_is_fitted_in_another_process_and_registered_last(database, monkeypatch):
    monkeypatch.setattr("dbml.structure.training.APART_FROM_EVENTS", 0)
    load(database, cases(["ab"] * 30))
    with training_alongside(database, None) as finish:
        assert select(database, "select model_id from dbml_models") == []
        assert finish().trusted_count == 1


def test_the_tick_follows_the_registry_and_training_replaces_a_damaged_model(trained):
    load(trained, case("now", "abcd", TODAY, closing=None))
    execute(trained, "update dbml_model_parts set checksum = 'x'")
    score(trained, at(TODAY + 4))
    assert "damaged" in select(trained, "select last_error from dbml_health where job = 'next_steps'")[0][0]
    train_next_steps(trained)
    follow(trained, 5)
    assert next_steps(trained) == {("e", "d")}
    promote(trained, None, "next_step")
    follow(trained, 6)
    assert next_steps(trained) == set()
