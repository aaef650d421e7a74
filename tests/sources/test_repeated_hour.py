"""On 27 October 2024, Rome's clocks showed 02:00 to 02:59 twice: at 00:00 UTC, and at 01:00 UTC."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbml.times import to_ms
from tests.sources.reading import read


def utc_clocks(tmp_path, rows):
    lines = [f"{row[0]},2024-10-27 {row[1:]}" for row in rows.split()]
    result = read(tmp_path, "\n".join(["case_id,occurred_at", *lines]), timezone="Europe/Rome")
    return " ".join(clock for clock, _ in result.timeline)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("a01:50 a02:40 a02:10 a03:05", "23:50 00:40 01:10 02:05"),
        ("a03:05 a02:10 a02:40 a01:50 a01:40", "02:05 01:10 00:40 23:50 23:40"),
        ("a01:40 a01:50 a02:50 b02:10 b02:20", "23:40 23:50 00:50 01:10 01:20"),
        ("a01:50 a02:50 a03:10 b01:55 b02:10 b02:20", "23:50 00:50 02:10 23:55 00:10 00:20"),
        ("a02:10 a02:50 b02:05 b02:20", "00:10 00:50 00:05 00:20"),
        ("a02:10:05 a02:10:01 a02:30:00", "00:10 00:10 00:30"),
    ],
    ids=["one case", "newest first", "next case in time order", "listed by case", "only two cases", "jitter"],
)
def test_source_order_settles_the_pass(tmp_path, rows, expected):
    assert utc_clocks(tmp_path, rows) == expected


def test_a_step_that_ends_before_it_starts_crossed_the_change(tmp_path):
    rows = ["1,a,2024-10-27 02:40,2024-10-27 02:10", "1,b,2024-10-27 02:10,2024-10-27 02:50"]
    result = read(tmp_path, "\n".join(["case_id,activity,started_at,ended_at", *rows]), timezone="Europe/Rome")
    assert [clock for clock, _ in result.timeline] == ["00:40", "01:10", "01:10", "01:50"]
    assert "clocks repeat" in result.notes


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("02:15-02:05 02:25-02:45", "00:15 01:05 01:25 01:45"),
        ("02:25-02:45 02:15-02:05", "01:25 01:45 00:15 01:05"),
        ("02:15-02:05 02:25-03:30", "00:15 01:05 01:25 02:30"),
        ("02:02-02:10 02:15-02:05 02:25-02:45", "00:02 00:10 00:15 01:05 01:25 01:45"),
        ("01:50-02:40 02:10-02:30 02:45-02:55", "23:50 00:40 01:10 01:30 01:45 01:55"),
        ("02:10-02:40 02:10-02:30", "00:10 00:40 00:10 00:30"),
        ("00:10-01:00 00:20-00:50 02:10-02:40 02:20-02:30", "22:10 23:00 22:20 22:50 00:10 00:40 00:20 00:30"),
    ],
    ids=["next step", "newest first", "ends later", "one before", "steps back", "start together", "a parallel log"],
)
def test_a_step_that_would_run_inside_the_one_before_is_in_the_second_pass(tmp_path, steps, expected):
    rows = [f"1,s{n},2024-10-27 {step[:5]},2024-10-27 {step[6:]}" for n, step in enumerate(steps.split())]
    result = read(tmp_path, "\n".join(["case_id,activity,started_at,ended_at", *rows]), timezone="Europe/Rome")
    assert " ".join(clock for clock, _ in result.timeline) == expected


@pytest.mark.parametrize(
    ("time", "clocks", "expected"),
    [("start", ("02:15", "02:25"), "00:15 01:05 01:25 02:15"), ("end", ("02:40", "02:30"), "23:50 00:40 00:40 01:30")],
)
def test_a_duration_keeps_its_length_across_the_change(tmp_path, time, clocks, expected):
    rows = [f"1,s{n},2024-10-27 {clock},50m" for n, clock in enumerate(clocks)]
    result = read(tmp_path, "\n".join([f"case_id,activity,{time},duration", *rows]), timezone="Europe/Rome")
    assert " ".join(clock for clock, _ in result.timeline) == expected


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(3, 50)), min_size=8, max_size=12))
def test_a_chain_of_steps_is_read_back_exactly(tmp_path, steps):
    moment, moments, lines = datetime(2024, 10, 26, 23, 30, tzinfo=UTC), [], ["case_id,activity,start,end"]
    for number, (wait, length) in enumerate(steps):
        start, moment = moment + timedelta(minutes=wait), moment + timedelta(minutes=wait + length)
        moments += [to_ms(start), to_ms(moment)]
        lines.append(
            f"1,s{number}," + ",".join(f"{m.astimezone(ZoneInfo('Europe/Rome')):%F %T}" for m in (start, moment))
        )
    assert read(tmp_path, "\n".join(lines), timezone="Europe/Rome").column("occurred_ms") == moments


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 50)), min_size=20, max_size=40))
def test_a_log_in_time_order_is_read_back_exactly(tmp_path, rows):
    moment, moments, lines = datetime(2024, 10, 26, 22, tzinfo=UTC), [], ["case_id,occurred_at"]
    for case_id, minutes in rows:
        moment += timedelta(minutes=minutes)
        moments.append(to_ms(moment))
        lines.append(f"{case_id},{moment.astimezone(ZoneInfo('Europe/Rome')):%F %T}")
    assert read(tmp_path, "\n".join(lines), timezone="Europe/Rome").column("occurred_ms") == moments
