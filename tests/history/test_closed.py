"""How `--closed` judges cases that have no closing row."""

import random
from datetime import UTC, datetime

import pytest

from dbml.history.refresh import refresh
from dbml.monitoring.tick import score
from tests.support.logs import DAY_MINUTES, at, event, load, select
from tests.support.step_rows import cases, load_example, load_steps, step


def night(day, steps="abc", process="orders", **statuses):
    """Steps of ten minutes, one after another. Each letter is a step."""
    rows = []
    for number, name in enumerate(steps):
        start, status = day * DAY_MINUTES + 11 * number, statuses.get(name, "success")
        rows.append(step(f"{process}{day}", name, start, None if status == "running" else start + 10, status, process))
    return rows


def nights(days, steps="abc", process="orders", **statuses):
    return [row for day in days for row in night(day, steps, process, **statuses)]


def unfinished(database):
    return {case_id: state for case_id, state in cases(database).items() if state != "finished"}


@pytest.mark.parametrize(
    ("name", "as_of", "case_id", "state", "outcome"),
    [
        ("stopped_at_failure", (8, 0), "p11", "failed", "failed"),
        ("left_running", (8, 0), "p11", "abandoned", "failed"),
        ("between_steps", (4, 15, 30), "p15", "running", "pending"),
    ],
)
def test_a_run_that_stopped_short_is_no_good_run(database, name, as_of, case_id, state, outcome):
    load_example(database, name, closed=True)
    load_example(database, "payroll_schedule", kind="schedules")
    score(database, datetime(2025, 5, 15, *as_of, tzinfo=UTC))

    assert unfinished(database) == {case_id: state}
    assert select(database, f"select outcome from dbml_runs where case_id = '{case_id}'") == [(outcome,)]
    assert select(database, "select min(mean_seconds) from dbml_weekday_stats")[0][0] > 3500


def test_each_way_to_stop_in_one_file_of_several_processes(database):
    odd = [
        *night(3, "ab", b="failed"),
        *night(5, "ab", b="cancelled"),
        *night(7, "ab"),
        *night(9, "abc", c="failed"),
        *night(11, "abc", c="running"),
        *night(13, "abc", b="failed"),
        *night(15, "abc", b="cancelled"),
        *night(17, "abc", a="running"),
        *night(19, "ac"),
    ]
    load_steps(database, nights(range(0, 30, 2)) + odd + nights(range(30), "ab", "short"), closed=True)

    assert unfinished(database) == {
        "orders3": "failed",
        "orders5": "failed",
        "orders7": "abandoned",
        "orders9": "failed",
        "orders11": "abandoned",
    }


def test_parallel_steps_may_end_in_any_order_but_all_must_run(database):
    rng, rows = random.Random(0), []
    for day in range(20):
        start = day * DAY_MINUTES
        rows.append(step(day, "read", start, start + 5))
        for branch in "xy" if day in {8, 19} else "xyz":
            rows.append(step(day, branch, start + 5, start + rng.randint(10, 40)))
    rows += [step("joined", "read", 600, 605), step("joined", "x", 605, 606, "failed"), step("joined", "y", 605, 630)]
    load_steps(database, rows, closed=True)

    assert unfinished(database) == {"8": "abandoned", "19": "running", "joined": "failed"}


@pytest.mark.parametrize("every", [2, 5, 7])
def test_a_last_step_may_be_optional(database, every):
    rows = [row for day in range(40) for row in night(day, "abc" if day % every == 1 else "abcd")]
    load_steps(database, rows + night(40, "ab") + nights(range(41, 44), "abcd"), closed=True)

    assert unfinished(database) == {"orders40": "abandoned"}


def test_a_chain_may_gain_and_lose_its_last_step(database):
    rows = nights(range(15), "ab") + nights(range(15, 30), "abc") + nights(range(30, 45), "ad")
    load_steps(database, [row for row in rows if row[1:3] != ("orders22", "c")], closed=True)

    assert unfinished(database) == {"orders22": "abandoned"}


@pytest.mark.parametrize(
    ("count", "odd"),
    [
        pytest.param(12, {0: "ab"}, id="added after the first run"),
        pytest.param(9, {1: "ab", 8: "ab"}, id="not on Sundays"),
        pytest.param(30, dict.fromkeys(range(2, 30, 7), "a"), id="little to do on Sundays"),
        pytest.param(20, dict.fromkeys(range(16, 20), "ab"), id="removed lately"),
        pytest.param(20, {18: "abz", 19: "abz"}, id="renamed lately"),
        pytest.param(45, {5: "abz", 36: "abz"}, id="another end each month"),
    ],
)
def test_a_run_that_had_no_more_to_do_is_finished(database, count, odd):
    load_steps(database, [row for day in range(count) for row in night(day, odd.get(day, "abc"))], closed=True)

    assert unfinished(database) == {}


@pytest.mark.parametrize("short", [(0,), (4, 9, 15), (15, 16, 17, 18)])
def test_runs_that_lack_most_of_the_chain_do_not_excuse_each_other(database, short):
    load_steps(database, [row for day in range(20) for row in night(day, "a" if day in short else "abc")], closed=True)

    assert unfinished(database) == {f"orders{day}": "abandoned" for day in short}


@pytest.mark.parametrize(
    ("b", "c", "state"), [("ok", "skipped", "finished"), ("ok", "queued", "abandoned"), ("failed", "skipped", "failed")]
)
def test_a_last_step_may_be_skipped_but_not_left_queued(database, b, c, state):
    load_steps(database, nights(range(0, 20, 2)) + night(5, b=b, c=c), closed=True)

    assert cases(database)["orders5"] == state


def test_one_of_many_jobs_side_by_side_may_be_left_out_but_not_the_one_that_follows_them(database):
    rows = [
        step(day, job, day * DAY_MINUTES + start, day * DAY_MINUTES + start + 10)
        for day in range(12)
        for job, start in {**dict.fromkeys("abcdefghijk", 0), **({"z": 10} if day > 5 else {})}.items()
        if (day, job) not in {(2, "c"), (9, "z")}
    ]
    load_steps(database, rows, closed=True)

    assert unfinished(database) == {"9": "abandoned"}


def test_another_edition_of_the_chain_has_other_jobs(database):
    jobs = {4: "abcxyz", 8: "abc"}
    rows = [
        step(day, job, day * DAY_MINUTES, day * DAY_MINUTES + 10)
        for day in range(14)
        for job in jobs.get(day, "abcdefg")
    ]
    load_steps(database, rows, closed=True)

    assert unfinished(database) == {"8": "abandoned"}


def test_a_step_that_was_just_added_is_waited_for(database):
    load_steps(database, nights(range(30), "ab") + nights(range(30, 38), "abc") + night(38, "ab"), closed=True)

    assert unfinished(database) == {"orders38": "running"}


def test_frequent_failures_do_not_become_the_usual_end(database):
    load_steps(database, nights([0, 9]) + nights(range(1, 9), "ab", b="failed") + night(10, "a"), closed=True)

    assert unfinished(database) == {**{f"orders{day}": "failed" for day in range(1, 9)}, "orders10": "running"}


def test_where_failed_steps_are_routine_the_last_may_fail_too(database):
    rows = nights(range(8), "abcde", a="failed", c="failed", e="failed")
    load_steps(database, rows + night(3, "abc", "other", c="failed"), closed=True)

    assert unfinished(database) == {"other3": "failed"}


def test_where_failed_steps_are_routine_a_run_must_still_do_nearly_all(database):
    steps, lengths = "abcdefghijklmnopqrstuvwxyz", {5: 25, 9: 13}
    rows = [row for day in range(15) for row in night(day, steps[: lengths.get(day)], a="failed", c="failed")]
    load_steps(database, rows, closed=True)

    assert unfinished(database) == {"orders9": "abandoned"}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (night(0), {}),
        (night(0, "ab", b="failed"), {"orders0": "failed"}),
        (night(0, "ab", b="running"), {"orders0": "running"}),
        (night(0) + night(1, "a"), {"orders1": "running"}),
        (night(0, "a") + night(2), {"orders0": "abandoned"}),
    ],
)
def test_a_log_of_one_or_two_runs(database, rows, expected):
    load_steps(database, rows, closed=True)

    assert unfinished(database) == expected


def test_a_later_file_continues_an_open_case_or_shows_that_it_went_no_further(database):
    load_steps(database, nights(range(4)) + night(4, "a"), closed=True)
    assert unfinished(database) == {"orders4": "running"}

    load_steps(database, night(4)[1:] + night(5, "ab"), closed=True)
    assert unfinished(database) == {"orders5": "running"}
    assert cases(database, "net_seconds")["orders4"] == 32 * 60

    load_steps(database, nights([6, 7]), closed=True)
    refresh(database, full=True)
    score(database, at(9 * DAY_MINUTES))
    assert unfinished(database) == {"orders5": "abandoned"}

    load_steps(database, night(5)[2:], closed=True)
    assert unfinished(database) == {}


def test_a_file_for_each_run_in_any_order(database):
    files = [night(day, "a" if day == 3 else "abc") for day in range(7)]
    random.Random(1).shuffle(files)
    for rows in files:
        load_steps(database, rows, closed=True)

    assert unfinished(database) == {"orders3": "abandoned"}


def test_business_cases_finish_at_their_last_row(database):
    rng = random.Random(2)
    paths = ["a", "abz", "abz", "acz", "abcz", "acbz", "adz"]
    rows = [
        event(number, (number + 9 * place) * DAY_MINUTES, "complete", activity)
        for number in range(40)
        for place, activity in enumerate(rng.choice(paths))
    ]
    load(database, rows, closed=True)

    assert unfinished(database) == {}


def test_a_start_with_no_end_in_a_log_that_names_no_steps(database):
    starts = [event(day, day * DAY_MINUTES, "start") for day in range(6)]
    load(database, starts + [event(day, day * DAY_MINUTES + 9, "complete") for day in (0, 1, 3, 4)], closed=True)

    assert unfinished(database) == {"2": "abandoned", "5": "running"}
