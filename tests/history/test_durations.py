import csv
import io
import random
import subprocess
from pathlib import Path

import pytest

from dbml.history.refresh import refresh
from dbml.settings import Settings
from dbml.sources.load import load_files
from tests.support.logs import DAY_MINUTES, event, load, run, select
from tests.support.postgres import libpq_url

EXAMPLES = Path(__file__).parents[1] / "examples"
DURATIONS = "state, gross_seconds, restart_seconds, net_seconds"


def as_numbers(text):
    rows = csv.reader(io.StringIO(text))
    return sorted((*row[:3], *(float(cell) if cell else None for cell in row[3:])) for row in rows)


def test_worked_examples_read_by_the_databases_own_program(database):
    load_files(database, [EXAMPLES / "restarts.csv"])
    header, expected = (EXAMPLES / "restarts.expected.csv").read_text().split("\n", 1)
    programs = {
        "sqlite": lambda: ["sqlite3", "-csv", database.url.database],
        "postgresql": lambda: ["psql", "-X", "--csv", "-t", libpq_url(database.url.render_as_string(False)), "-c"],
    }
    if database.dialect not in programs:
        pytest.skip("no command-line program is known for this database")

    command = [*programs[database.dialect](), f"select {header} from dbml_cases"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert as_numbers(printed) == as_numbers(expected)
    assert select(database, "select count(*) from dbml_rejected_events") == [(2,)]


def test_steps_sum_their_attempts(database):
    load_files(database, [EXAMPLES / "restarts.csv"])

    steps = select(
        database,
        "select case_id, activity, net_seconds, attempt_count, error_count, row_count from dbml_steps "
        "where case_id in ('restarted_twice', 'instant_retry', 'NA') order by process, case_id, activity",
    )

    assert sorted(steps) == [
        ("NA", "count", 0, 1, 0, None),
        ("NA", "count_again", 0, 1, 0, None),
        ("NA", "extract", None, 1, 0, None),
        ("NA", "publish", 420, 1, 0, None),
        ("instant_retry", "extract", 3900, 2, 1, None),
        ("restarted_twice", "extract", 840, 2, 1, 900),
        ("restarted_twice", "load", 1260, 2, 1, 900),
    ]


def test_an_end_that_arrives_before_its_start(database):
    events = run("a", 0, {"extract": 10})
    load(database, events[1:])
    load(database, events[:1])

    assert select(database, f"select {DURATIONS} from dbml_cases") == [("finished", 600, 0, 600)]


def test_an_end_activity_finishes_a_case_and_stays_stored(new_database):
    with new_database(Settings(end_activities=["publish"])) as database:
        load(database, run("a", 0, {"extract": 10, "publish": 5}, closing=None))
        database.settings = Settings()
        load(database, run("b", 60, {"publish": 1}, closing=None) + run("c", 90, {"extract": 1}, closing=None))

        assert select(database, "select state, net_seconds from dbml_cases order by case_id") == [
            ("finished", 900),
            ("finished", 60),
            ("running", None),
        ]


def test_closed_ends_past_cases_but_not_one_with_a_recent_running_step(database):
    late = 5 * DAY_MINUTES
    load(
        database,
        [
            *run("done", 0, {"extract": 10}, closing=None),
            *[event("cancelled", 0, "start", "extract"), event("cancelled", 3, "cancelled", "extract")],
            *[event("forgotten", 0, "start", "extract"), event("forgotten", 2, "complete", "other")],
            event("recent", late, "start", "extract"),
        ],
        closed=True,
    )

    assert dict(select(database, "select case_id, state from dbml_cases")) == {
        "done": "finished",
        "cancelled": "failed",
        "forgotten": "abandoned",
        "recent": "running",
    }


def test_a_case_split_over_two_closed_files_has_no_restart_time(database):
    load(database, run("a", 0, {"extract": 10}, closing=None), closed=True)
    load(database, run("a", 30, {"load": 10}, closing=None), closed=True)

    assert select(database, f"select {DURATIONS} from dbml_cases") == [("finished", 2400, 0, 2400)]


def random_case(rng):
    """Few moments and few steps, so that ties, retries and reopenings are common."""
    kinds = (
        ["start"] * 5 + ["complete"] * 4 + ["error"] * 2 + ["progress", "warning", "case_end", "case_failed", "fatal"]
    )
    rows = set()
    for _ in range(rng.randint(1, 14)):
        kind = rng.choice(kinds)
        activity = None if kind in {"case_end", "case_failed", "fatal"} else rng.choice("abc")
        rows.add((rng.randrange(12), "error" if kind == "fatal" else kind, activity))
    return sorted([*rows, (12, "case_end", None)] if rng.random() < 0.6 else rows, key=str)


def closing_of(rows):
    last_work = max((time for time, kind, _ in rows if kind in {"start", "complete"}), default=-1)
    closings = [
        (time, kind != "case_failed") for time, kind, _ in rows if kind.startswith("case_") and time >= last_work
    ]
    return min(closings, default=None)


def by_the_book(rows):
    """The rules of docs/durations.md, followed one moment at a time."""
    moments = sorted({time for time, kind, _ in rows if kind not in {"progress", "warning"}})
    closing = closing_of(rows)
    active, restart, has_error = set(), 0, False
    for moment, following in zip(moments, [*moments[1:], None], strict=False):
        now = [(kind, activity) for time, kind, activity in rows if time == moment]
        is_stop = any(activity is None for _, activity in now)
        for step in "abc":
            ends = now.count(("complete", step)) + now.count(("error", step)) or is_stop
            if now.count(("start", step)) != ends:
                active = active | {step} if now.count(("start", step)) > ends else active - {step}
        has_error = any(kind == "error" for kind, _ in now)
        if following is None or active or (closing and following > closing[0]):
            continue
        failed = {activity for time, kind, activity in rows if kind == "error" and time <= moment}
        later = [(kind, activity) for time, kind, activity in rows if time > moment]
        is_retried = any(("start", step) in later for step in failed)
        is_reopened = closing_of([row for row in rows if row[0] <= moment]) and any(
            kind in {"start", "complete"} for kind, _ in later
        )
        restart += following - moment if has_error or is_retried or is_reopened else 0
    if closing is None:
        return "blocked" if has_error and not active else "running", None, restart * 60, None
    gross = closing[0] - min(time for time, _, _ in rows)
    return "finished" if closing[1] else "failed", gross * 60, restart * 60, (gross - restart) * 60


def test_random_cases_follow_the_written_rules(database):
    rng = random.Random(1)
    cases = {str(number): random_case(rng) for number in range(1500)}
    load(database, [event(case_id, *row) for case_id, rows in cases.items() for row in rows])

    found = {
        case_id: tuple(rest) for case_id, *rest in select(database, f"select case_id, {DURATIONS} from dbml_cases")
    }

    for case_id, rows in cases.items():
        assert found[case_id] == by_the_book(rows), sorted(rows, key=lambda row: row[0])


def all_results(database):
    queries = [
        f"select case_id, {DURATIONS}, started_at, error_count, warning_count, excluded_reason from dbml_cases",
        "select case_id, activity, started_at, ended_at, net_seconds, attempt_count, error_count from dbml_steps",
        "select * from dbml_weekday_stats",
    ]
    return [
        sorted(
            repr([round(cell, 6) if isinstance(cell, float) else cell for cell in row])
            for row in select(database, query)
        )
        for query in queries
    ]


@pytest.mark.parametrize("seed", range(3))
def test_any_order_batching_or_repetition_equals_one_full_refresh(new_database, seed):
    rng = random.Random(seed)
    closed = seed == 2
    events = [
        event(number, number * 500 + time, kind, activity, process=f"chain{number % 2}")
        for number in range(150)
        for time, kind, activity in random_case(rng)
    ]
    # Every file ends at the same time, so that all agree on which running steps are recent.
    last_row = event("last", 10**6, "start", "a")
    with new_database() as database:
        load(database, [*events, last_row], closed=closed)
        refresh(database, full=True)
        expected = all_results(database)

    arrivals = events + rng.sample(events, len(events) // 3)
    rng.shuffle(arrivals)
    with new_database() as database:
        for batch in range(5):
            load(database, [*arrivals[batch::5], last_row], closed=closed)

        assert all(expected)
        assert all_results(database) == expected
