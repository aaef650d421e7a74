"""Runs that failed whole, lost a row, ran in shards, share an id or were exported twice."""

import random

import pytest

from dbml.history.refresh import refresh
from dbml.sources.load import load_files
from tests.support.live import Source
from tests.support.live import at as text_time
from tests.support.logs import DAY_MINUTES, event, load, run, select
from tests.support.step_rows import cases, load_example, load_steps, step

DURATIONS = "state, net_seconds, restart_seconds, error_count"
TABLE = (
    "create table log (id int primary key, process text, run_id text, {} started_at text, ended_at text, status text)"
)


def attached(database, rows, has_steps=True):
    source = Source(database, database)
    source.run(TABLE.format("step text," if has_steps else ""))
    source.insert(
        "log", *[(number, *row) if has_steps else (number, *row[:2], *row[3:]) for number, row in enumerate(rows)]
    )
    source.attach(timezone="UTC")
    return source


def tick(source):
    source.sync()
    refresh(source.database)


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("without", [["activity"], ["activity", "case_id"]])
def test_a_failed_row_that_is_a_whole_run(database, closed, without):
    rows = [step(1, None, 0, 30), step(2, None, 100, 102, "failed"), step(3, None, 200, 201, "killed")]
    load_steps(database, rows, without=without, closed=closed)

    found = select(database, "select state, excluded_reason from dbml_cases order by started_at")
    assert found[1:] == [("failed", "failed")] * 2


def test_an_attached_whole_run_fails_until_it_is_retried(database):
    source = attached(database, [step(1, None, 0, 2, "failed")], has_steps=False)
    assert cases(database) == {"1": "failed"}

    source.insert("log", (5, "orders", "1", text_time(60), text_time(90), "case_end"))
    tick(source)
    assert cases(database, DURATIONS) == {"1": ("finished", 32 * 60, 58 * 60, 1)}


def learned_from(database):
    query = "select case_id from dbml_case_keys join dbml_case_facts using (case_key) where past_ended_ms is not null"
    return {case_id for (case_id,) in select(database, query)}


def test_a_run_that_lost_a_row_is_left_out_until_the_row_is_understood(database):
    load_example(database, "unknown_status")
    assert cases(database, "excluded_reason") == {"s1": None, "s2": "lost_row"}
    assert select(database, "select sum(case_count) from dbml_weekday_stats") == [(1,)]
    assert learned_from(database) == {"s1"}

    load_example(database, "unknown_status", statuses={"GUASTO": "warning"})
    assert cases(database, "excluded_reason, net_seconds")["s2"] == (None, 3180)
    assert learned_from(database) == {"s1", "s2"}


@pytest.mark.parametrize(
    "bad_row",
    [
        "stock,s2,count,2025-04-08 21:00,2025-04-08 21:48,GUASTO",
        "stock,s2,count,2025-04-08 21:00,soon,success",
        "stock,s2,count,2025-04-08 21:00,2025-04-08 20:48,success",
        "stock,s2,count,2025-04-08 21:00,2025-04-08 21:48,success,one cell too many",
    ],
)
def test_any_rejection_that_names_its_case_counts_until_a_mended_file_comes(database, tmp_path, bad_row):
    def load_rows(*rows):
        path = tmp_path / "stock.csv"
        path.write_text("\n".join(["process,run_id,step,start_time,end_time,status", *rows]))
        load_files(database, [path])

    other = "stock,s1,post,2025-04-07 21:48,2025-04-07 21:53,case_end"
    load_rows("stock,s2,post,2025-04-08 21:48,2025-04-08 21:53,case_end")
    load_rows(other, other, bad_row)
    assert cases(database, "excluded_reason") == {"s1": None, "s2": "lost_row"}

    load_rows("stock,s2,count,2025-04-08 21:00,2025-04-08 21:48,success")
    assert cases(database, "excluded_reason") == {"s1": None, "s2": None}


def test_an_attached_run_that_lost_a_row(database):
    source = attached(database, [step(1, "a", 0, 5), step(1, "c", 9, 10, "case_end")])
    source.insert("log", (5, "orders", "1", "b", text_time(5), text_time(9), "GUASTO"))
    tick(source)
    assert cases(database, "excluded_reason") == {"1": "lost_row"}

    source.run("update log set status = 'success' where id = 5")
    tick(source)
    assert cases(database, "excluded_reason") == {"1": None}


def test_a_shard_that_fails_while_another_works_is_no_restart(database):
    load_example(database, "shards")

    assert cases(database, DURATIONS) == {"v2": ("finished", 3000, 0, 1)}


def test_a_step_is_not_blocked_while_a_later_shard_is_running(database):
    load_steps(database, [step(1, "a", 0, 8, "failed"), step(1, "a", 1, None, "running")])

    assert cases(database) == {"1": "running"}


def test_random_shards_work_whenever_one_of_them_does(database):
    rng, rows, busy = random.Random(3), [], {}
    for case_id in map(str, range(150)):
        spans = [(start := rng.randrange(12), start + rng.randrange(6)) for _ in range(rng.randint(2, 5))]
        rows += [step(case_id, "a", *span, rng.choice(["success", "failed"])) for span in spans]
        busy[case_id] = 60 * len({minute for span in spans for minute in range(*span)})
    rng.shuffle(rows)
    load_steps(database, rows[:300])
    load_steps(database, rows[200:], {"host": "other"})

    assert dict(select(database, "select case_id, net_seconds from dbml_steps")) == busy


def test_an_id_that_is_used_again_names_two_runs(database):
    load_example(database, "reused_id", closed=True)

    assert cases(database, "state, gross_seconds") == {
        "4711": ("finished", 1500),
        "4711 (2025-08-11)": ("finished", 1620),
    }


@pytest.mark.parametrize("seed", range(3))
def test_runs_under_one_id_come_apart_in_any_order_of_arrival(database, seed):
    rows = [row for day in (0, 7, 100) for row in run("x", day * DAY_MINUTES, {"a": 10, "b": day + 1})]
    random.Random(seed).shuffle(rows)
    for part in (rows[:5], rows[5:10], rows[10:], rows[3:12]):
        load(database, part)
    refresh(database, full=True)

    assert cases(database, "gross_seconds") == {"x": 660, "x (2024-03-11)": 1080, "x (2024-06-12)": 6660}


def test_an_attached_table_that_uses_an_id_again(database):
    later = 100 * DAY_MINUTES
    source = attached(database, [step(1, "a", 0, 5), step(1, "b", 5, 10, "case_end")])
    source.insert("log", (5, "orders", "1", "a", text_time(later), None, "running"))
    tick(source)
    assert cases(database) == {"1": "finished", "1 (2024-06-12)": "running"}

    for minutes, status in ((3, "failed"), (4, "case_end")):
        source.run(f"update log set ended_at = '{text_time(later + minutes)}', status = '{status}' where id = 5")
        tick(source)
    assert cases(database, DURATIONS) == {"1": ("finished", 600, 0, 0), "1 (2024-06-12)": ("finished", 240, 0, 0)}


def test_long_cases_and_late_restarts_stay_whole(database):
    claims = [
        event(number, minutes, "complete", activity, "claims")
        for number, again in enumerate(["review", "pay", "submit"])
        for minutes, activity in [(0, "submit"), (30, "check"), (90 * DAY_MINUTES, again)]
    ]
    failed = [event("r", 0, "start", "a"), event("r", 5, "error", "a")]
    load(database, claims + failed + run("r", 10 * DAY_MINUTES, {"a": 5}))

    assert set(cases(database)) == {"0", "1", "2", "r"}


def test_an_id_returns_after_months_with_another_first_step(database):
    later = 200 * DAY_MINUTES
    load(database, run(1, 0, {"a": 5, "b": 5}) + run(1, later, {"new": 7, "b": 5}))

    assert sorted(cases(database, "net_seconds").values()) == [600, 720]


def test_business_cases_that_repeat_a_step_after_months_stay_whole(database):
    days = {0: "ask", 3: "review", 60: "review"}
    rows = [
        row
        for n in range(5)
        for day, name in days.items()
        for row in run(n, day * DAY_MINUTES, {name: 5}, closing=None)
    ]
    load(database, rows)

    assert len(cases(database)) == 5


@pytest.mark.parametrize(
    ("column", "cells", "error_count"),
    [("pulled", ("2025-01-06 12:00", "2025-01-07 12:00"), 1), ("export_id", "12", 1), ("message", "xy", 2)],
)
def test_event_rows_of_two_exports_in_one_file(database, tmp_path, column, cells, error_count):
    rows = [event(1, 0, "start", "a"), event(1, 2, "error", "a"), *run(1, 2, {"a": 39})]
    lines = [",".join(part or "" for part in (*row, cell)) for cell in cells for row in rows]
    (path := tmp_path / "log.csv").write_text(
        "\n".join([f"process,case_id,step,timestamp,event_type,{column}", *lines])
    )
    load_files(database, [path])

    assert cases(database, DURATIONS) == {"1": ("finished", 2460, 0, error_count)}


def test_overlapping_exports_with_a_stamp(database):
    load_example(database, "export_monday")
    load_example(database, "export_tuesday")

    assert cases(database, DURATIONS)["y1"] == ("finished", 2460, 0, 1)


RETRIED = [step(1, "a", 0, 2, "failed"), step(1, "a", 2, 41, "case_end")]


@pytest.mark.parametrize("extra", [{"anything": "else"}, {"row_count": "7"}])
def test_a_later_export_with_other_columns(database, extra):
    load_steps(database, RETRIED)
    load_steps(database, RETRIED, extra)

    assert cases(database, DURATIONS) == {"1": ("finished", 2460, 0, 1)}


@pytest.mark.parametrize(("without", "column"), [([], "batch"), (["case_id"], "exported_at")])
def test_two_exports_in_one_file(database, without, column):
    load_steps(database, RETRIED * 2, {column: ["mon", "mon", "tue", "tue"]}, without)

    assert select(database, "select sum(net_seconds), sum(error_count) from dbml_cases") == [(2460, 1)]


def test_an_attached_table_that_holds_two_exports_and_shards(database):
    source = Source(database, database)
    source.run(TABLE.format("batch text, step text,"))
    rows = [*RETRIED, *RETRIED, step(2, "a", 0, 8, "failed"), step(2, "a", 1, 45, "case_end")]
    source.insert("log", *[(number, *row[:2], f"b{number // 2}", *row[2:]) for number, row in enumerate(rows)])
    source.attach(timezone="UTC")

    assert cases(database, DURATIONS) == {"1": ("finished", 2460, 0, 1), "2": ("finished", 2700, 0, 1)}
