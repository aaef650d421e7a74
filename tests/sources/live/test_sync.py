"""No row is lost or doubled, however the source changes."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from dbml.sources.live import log_rows
from dbml.sources.live.registry import stored_attachments
from dbml.sources.live.sync import Reading
from dbml.times import now_ms
from tests.support.live import START, at, query

EVENTS = "create table log (id integer primary key, run_id text, step text, logged_at timestamptz, status text)"
STEPS = """create table log (
    id integer primary key, run_id text, step text, started_at timestamptz, ended_at timestamptz, status text)"""


def finished(number, minutes=None):
    minutes = number if minutes is None else minutes
    return number, f"r{number}", "a", at(minutes), at(minutes + 1), "success"


def stored_sizes(database):
    tables = ["events", "live_rows", "rejections", "changed_cases", "case_keys"]
    return [query(database, f"select count(*) from dbml_{table}") for table in tables]


def test_a_row_is_followed_through_its_life_and_outlives_a_purge(source):
    source.run(STEPS)
    source.insert("log", (1, "r", "a", None, None, "queued"))
    source.attach()
    assert (source.events(), source.reasons()) == ([], [])
    first_try = [("r", "a", 0, "start"), ("r", "a", 5, "error")]
    second_try = [("r", "a", 9, "start"), ("r", "a", 12, "complete")]
    for change, expected in [
        (f"started_at = '{at(0)}', status = 'running'", first_try[:1]),
        # The earliest start stands.
        (f"started_at = '{at(2)}'", first_try[:1]),
        (f"ended_at = '{at(4)}', status = 'success'", [first_try[0], ("r", "a", 4, "complete")]),
        # A correction replaces.
        (f"ended_at = '{at(5)}', status = 'failed'", first_try),
        # A retry in place adds.
        (f"started_at = '{at(9)}', ended_at = '{at(12)}', status = 'success'", first_try + second_try),
    ]:
        source.run(f"update log set {change}")
        source.sync()
        assert source.events() == expected, change

    source.run("delete from log")
    source.insert("log", (1, "s", "a", at(20), None, "running"))
    source.sync(full=True)
    assert source.events() == [*first_try, *second_try, ("s", "a", 20, "start")]
    assert source.query("select attempt_count, net_seconds from dbml_steps where case_id = 'r'") == [(2, 480)]
    sizes = stored_sizes(source.database)
    source.sync()
    assert stored_sizes(source.database) == sizes


def test_a_tick_reads_slices_and_the_sweep_finds_the_rest(source):
    source.run(STEPS)
    source.insert("log", *(finished(n) for n in range(2, 80, 2)), (1, "open", "a", at(0), None, "running"))
    source.attach(slice_rows=5)
    source.run(f"update log set ended_at = '{at(90)}', status = 'success' where id = 1")
    source.run("update log set status = 'failed' where id = 22")
    source.insert("log", finished(3), finished(100, minutes=-500))
    source.sync()
    # The open row, the backdated one and the late one come at once. The other old rows were not read.
    at_once = {("open", "a", 90, "complete"), ("r100", "a", -500, "start"), ("r3", "a", 3, "start")}
    assert at_once <= set(source.events())
    assert ("r22", "a", 23, "error") not in source.events()
    for _ in range(42 // 5):
        source.sync()
    assert ("r22", "a", 23, "error") in source.events()
    assert len(source.events()) == 2 * 42


@pytest.mark.parametrize(
    ("column_type", "spelled"),
    [
        ("timestamptz", str),
        ("text", lambda time: time.astimezone(ZoneInfo("America/Chicago")).isoformat()),
        ("bigint", lambda time: int(time.timestamp() * 1000)),
    ],
)
def test_changed_at_shows_a_change_to_an_old_row_at_once(local, column_type, spelled):
    local.run(EVENTS.replace("status text", f"status text, updated_at {column_type}"))
    local.run("create index by_change on log (updated_at)")
    local.insert("log", *((n, "r", "a", at(n), "ok", spelled(START)) for n in range(20)))
    local.attach(slice_rows=2)
    local.run(f"update log set status = 'error', updated_at = '{spelled(datetime.now(UTC))}' where id = 0")
    local.sync()
    assert local.events() == [("r", "a", n, "complete" if n else "error") for n in range(20)]


@pytest.mark.parametrize("dialect", ["postgresql"], indirect=True)
def test_a_lower_id_that_commits_after_higher_ones_is_read_by_the_next_tick(source):
    source.run(EVENTS.replace("id integer", "id serial"))
    source.attach(slice_rows=2)
    add = f"insert into log (run_id, logged_at) select '{{}}' || n, '{at(0)}' from generate_series(1, {{}}) n"
    source.run(add.format("old", 30))
    now = datetime.now(UTC)
    for minutes in (11, 22):
        source.sync(now + timedelta(minutes=minutes))
    with source.owner.connect() as slow:
        slow.exec_driver_sql(add.format("slow", 1))
        source.run(add.format("quick", 30))
        source.sync(now + timedelta(minutes=23))
        assert len(source.events()) == 60
        slow.commit()
    source.sync(now + timedelta(minutes=31))
    assert ("slow1", "", 0, "complete") in source.events()
    assert len(source.events()) == 61


def test_a_view_with_no_key_ends_up_equal_to_its_rows_whatever_the_order_of_changes(source):
    chance = random.Random(4)
    source.run(STEPS.replace("table log", "table steps"))
    source.run("create view log as select run_id, step, started_at, ended_at, status from steps")
    source.attach(slice_rows=8)
    rows = {}
    for _ in range(4):
        new = {len(rows) + n: (chance.randrange(1000), None, "running") for n in range(6)}
        source.insert("steps", *((n, f"r{n}", "a", at(start), None, status) for n, (start, _, status) in new.items()))
        rows |= new
        for n in chance.sample(sorted(rows), 4):
            rows[n] = _, end, status = rows[n][0], rows[n][0] + chance.randrange(9), chance.choice(["ok", "error"])
            source.run(f"update steps set ended_at = '{at(end)}', status = '{status}' where id = {n}")
        source.sync()
    for _ in range(24 // 8):
        source.sync()
    starts = [(f"r{n}", "a", start, "start") for n, (start, _, _) in rows.items()]
    ends = [(f"r{n}", "a", end, s.replace("ok", "complete")) for n, (_, end, s) in rows.items() if end is not None]
    assert source.events() == sorted(starts + ends)


def test_unreadable_rows_are_rejected_once_and_come_in_when_they_are_fixed(source):
    source.run(STEPS.replace("timestamptz", "text").replace("status text", "status text, row_count text"))
    good = [
        (1, "r", "iso", "2024-03-04T01:00:00+01", "2024-03-04T02:01:00+0200", "OK.", "12"),
        (2, "r", "epoch", "1709510400", "1709510460000", " Timed out", "many"),
    ]
    bad = {
        "missing id": (" ", "a", at(0), at(1), "ok"),
        "unreadable time": ("r", "a", "2024-02-31 10:00:00Z", None, "ok"),
        "time without a zone": ("r", "a", "2024-03-04 10:00:00", "2024-03-04 10:05:00", "ok"),
        "missing time": ("r", "a", None, None, "ok"),
        "ends before it starts": ("r", "a", at(1), at(0), "ok"),
        "unknown status": ("r", "late", at(0), at(1), "perhaps"),
        "name too long": ("r", "a" * 5000, at(0), at(1), "ok"),
    }
    source.insert("log", *good)
    source.attach()
    source.insert("log", *((number, *row, None) for number, row in enumerate(bad.values(), 3)))
    source.sync()
    source.sync()
    assert source.reasons() == sorted(bad)
    assert "perhaps" in source.query("select raw_text from dbml_rejected_events where reason = 'unknown status'")[0][0]
    source.run("update log set status = 'ok' where step = 'late'")
    source.sync()
    assert source.reasons() == sorted(bad.keys() - {"unknown status"})
    steps = source.query("select activity, net_seconds, error_count, row_count from dbml_steps order by 1")
    assert [step[:3] for step in steps] == [("epoch", 60, 1), ("iso", 60, 0), ("late", 60, 0)]
    assert steps[1][3] == 12


def test_the_repeated_autumn_hour_is_settled_by_order_and_by_arrival(source):
    source.run(EVENTS.replace("timestamptz", "timestamp"))
    nights = {
        "autumn": ["10-29 01:50", "10-29 02:40", "10-29 02:10", "10-29 03:05"],
        "spring": ["03-26 01:30", "03-26 03:30"],
    }
    rows = [(case, f"2023-{time}:00") for case, times in nights.items() for time in times]
    source.insert("log", *((n, case, f"s{n}", time, "ok") for n, (case, time) in enumerate(rows)))
    source.attach(timezone="Europe/Rome")
    # In 2024 the hour from 02:00 is 00:00 UTC, and then 01:00 UTC. These two rows never step back.
    change = datetime(2024, 10, 27, tzinfo=UTC)
    for number, (clock, utc_minutes) in enumerate([("02:10", 10), ("02:20", 80)], 10):
        source.sync(change + timedelta(minutes=utc_minutes - 1))
        source.insert("log", (number, "live", f"s{number}", f"2024-10-27 {clock}:00", "ok"))
        source.sync(change + timedelta(minutes=utc_minutes))
    source.sync(full=True)
    gaps = {}
    for case, _, minutes, _ in source.events():
        gaps.setdefault(case, []).append(minutes)
    assert {case: [time - times[0] for time in times] for case, times in gaps.items()} == {
        "autumn": [0, 50, 80, 135],
        "spring": [0, 60],
        "live": [0, 70],
    }


def test_a_read_that_was_overtaken_is_dropped(local):
    local.run(STEPS)
    local.attach()
    local.insert("log", (1, "r", "a", at(0), None, "running"))
    with local.database.reading() as session:
        slow = Reading(local.database, stored_attachments(session)["log"], None, now_ms(), is_long=False)
    changes = slow.read()
    local.run(f"update log set ended_at = '{at(1)}', status = 'ok'")
    local.sync()
    with local.database.writing() as session:
        assert not slow.store(session, changes)
    assert local.events() == [("r", "a", 0, "start"), ("r", "a", 1, "complete")]
    # Nothing of ours depends on the table.
    local.run("drop table log")


def test_a_tick_decodes_only_what_may_have_changed(source, monkeypatch):
    source.run(STEPS)
    source.insert("log", *map(finished, range(400)))
    source.attach(slice_rows=10)
    sizes, decode = [], log_rows.decode
    monkeypatch.setattr(log_rows, "decode", lambda *given, **how: sizes.append(len(given[1])) or decode(*given, **how))
    source.sync()
    assert sizes == []
    source.insert("log", finished(400))
    source.sync()
    assert (len(source.events()), sizes) == (802, [1])


def test_a_long_history_and_a_backfill_come_in_batches(source):
    source.run(STEPS)
    source.insert("log", *map(finished, range(40)))
    assert source.attach(slice_rows=1).sources[0].row_count == 40
    source.insert("log", *map(finished, range(40, 70)))
    source.sync()
    assert (len(source.events()), source.health()) == (140, {})


def test_a_start_and_an_end_in_rows_of_their_own_with_no_key(source):
    source.run(STEPS.replace("primary key", ""))
    source.insert("log", (1, "r", "a", at(0), None, "running"), finished(2), (3, "r", "a", at(0), at(9), "ok"))
    source.attach(slice_rows=1, columns={"row_order": "id"})
    for _ in range(3):
        source.sync()
        assert ("r", "a", 9, "complete") in source.events()
