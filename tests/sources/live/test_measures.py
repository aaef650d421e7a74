"""Following tables of measures, signals, incidents and entities."""

import random
from datetime import timedelta

import pytest

from dbml.errors import DbmlError
from dbml.sources.live import lists, measure_rows, row_ranges
from dbml.sources.live.registry import detach
from tests.support.live import at, query
from tests.support.measures import HOUR, START, feature, first_measure, occurrences

READINGS = "create table log (id integer primary key, entity text, occurred_at timestamptz, volt double precision)"
TICKETS = "create table log (id integer primary key, entity text, occurred_at timestamp, kind text, body text)"


@pytest.mark.parametrize("order", ["id", "occurred_at"])
def test_late_backdated_and_updated_rows_all_arrive(local, order, monkeypatch):
    monkeypatch.setattr(row_ranges, "NEAR_RANGES", 3)
    draw = random.Random(0)
    rows = [(number, draw.choice("ab"), at(60 * draw.randrange(30)), float(number)) for number in range(48)]
    draw.shuffle(rows)
    local.run(READINGS)
    local.insert("log", *rows[:30])
    assert local.attach(kind="measures", columns={"row_order": order}, slice_rows=6).sources[0].row_count == 30
    local.insert("log", *rows[30:])
    local.run("update log set volt = -1 where id = 3")
    for _ in range(16):
        local.sync()
    assert sorted(value for _, _, value in first_measure(local.database)) == [-1, 0, 1, 2, *range(4, 48)]
    assert min(feature(local.database, entity, 100, "volt:min:7d") for entity in "ab") == -1


def test_a_late_commit_is_read_by_the_next_tick_and_history_is_not_read_again(source, monkeypatch):
    source.run(READINGS)
    source.insert("log", *[(number, "a", at(number), 1) for number in range(400) if number != 350])
    source.attach(kind="measures", slice_rows=10)
    sizes, understand = [], measure_rows.decode
    monkeypatch.setattr(measure_rows, "decode", lambda *given: sizes.append(len(given[1])) or understand(*given))
    source.insert("log", (350, "a", at(350), 2), (400, "a", at(400), 3))
    source.sync()
    assert len(first_measure(source.database)) == 401
    assert sum(sizes) <= 20
    sizes.clear()
    source.sync()
    assert not sizes


def test_a_table_with_no_key_is_corrected_in_place_and_outlives_a_purge(local):
    local.run("create table log (entity text, occurred_at timestamptz, volt text)")
    local.attach(kind="measures")
    local.insert("log", ("a", at(0), "1,5"), ("a", at(0), "1,5"), ("a", at(60), "2"), ("a", None, "3"))
    local.sync()
    assert local.reasons() == ["missing time"]
    local.run("update log set volt = '4' where volt = '2'")
    local.sync()
    local.run("delete from log")
    local.insert("log", ("a", at(120), "5"))
    local.sync(full=True)
    assert first_measure(local.database) == [("a", 0, 1.5), ("a", 1, 4), ("a", 2, 5)]


def test_a_corrected_ticket_replaces_itself_but_a_reused_id_adds(local):
    local.run(TICKETS)
    local.insert(
        "log", (1, "a", at(0)[:19], "x", ""), (2, "a", at(60)[:19], "x", ""), (3, None, at(0)[:19], "x", "secret")
    )
    local.attach(kind="incidents", timezone="UTC")
    assert "secret" not in str(query(local.database, "select raw_text from dbml_rejected_events"))
    local.run("update log set kind = 'y' where id = 1")
    local.run(f"update log set occurred_at = '{at(180)[:19]}' where id = 2")
    local.run("update log set entity = 'b' where id = 3")
    local.sync()
    assert (occurrences(local.database), local.reasons()) == ([("a", 0, "y"), ("a", 3, "x"), ("b", 0, "x")], [])
    local.run("delete from log")
    local.insert("log", (1, "c", at(600)[:19], "x", ""))
    local.sync()
    assert len(occurrences(local.database)) == 4


def test_times_need_a_zone_and_a_corrected_one_replaces(local):
    local.run(READINGS.replace("timestamptz", "timestamp"))
    local.insert("log", (1, "a", at(0)[:19], 1), (2, "a", at(600)[:19], 2))
    with pytest.raises(DbmlError, match="occurred_at have no zone"):
        local.attach(kind="measures")
    assert local.attach(kind="measures", timezone="UTC", dry_run=True).sources[0].numeric_columns == ["volt"]
    assert first_measure(local.database) == []
    local.attach(kind="measures", timezone="UTC")
    local.run("delete from log where id = 1")
    local.attach(kind="measures", timezone="Etc/GMT-3")
    assert first_measure(local.database) == [("a", 0, 1), ("a", 7, 2)]
    detach(local.database, "log", forget=True)
    assert query(local.database, "select count(*) from dbml_measure_blocks") == [(0,)]
    assert first_measure(local.database) == []


def test_rows_past_retention_are_not_brought_back(local):
    local.run(READINGS)
    local.insert("log", (1, "a", at(0), 1))
    local.database.settings = local.database.settings.model_copy(update={"keep_measures": timedelta(days=1)})
    local.attach(kind="measures")
    assert first_measure(local.database) == []


def test_entities_are_followed_and_a_retired_one_keeps_its_attributes(local, monkeypatch):
    monkeypatch.setattr(lists, "now_ms", lambda: START + 2 * HOUR)
    local.run("create table log (entity text, age integer)")
    local.insert("log", ("a", 1), ("b", 2), (None, 3))
    assert local.attach(kind="entities").sources[0].rejected_count == 1
    monkeypatch.setattr(lists, "now_ms", lambda: START + 5 * HOUR)
    local.run("update log set age = 5 where entity = 'a'")
    local.run("delete from log where entity = 'b'")
    local.sync()
    local.run("update log set age = 1 where entity = 'a'")
    monkeypatch.setattr(lists, "now_ms", lambda: START + 9 * HOUR)
    local.insert("log", ("c", 3))
    local.sync()
    local.attach(kind="entities", where="age > 0")
    ages = {entity: [feature(local.database, entity, hour, "age:attribute") for hour in (0, 5, 9)] for entity in "abc"}
    assert ages == {"a": [1, 5, 1], "b": [2, 2, 2], "c": [3, 3, 3]}
    assert query(local.database, "select count(*) from dbml_entity_attributes") == [(5,)]
    assert local.reasons() == ["missing entity"]
