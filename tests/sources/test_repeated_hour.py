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


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 50)), min_size=20, max_size=40))
def test_a_log_in_time_order_is_read_back_exactly(tmp_path, rows):
    moment, moments, lines = datetime(2024, 10, 26, 22, tzinfo=UTC), [], ["case_id,occurred_at"]
    for case_id, minutes in rows:
        moment += timedelta(minutes=minutes)
        moments.append(to_ms(moment))
        lines.append(f"{case_id},{moment.astimezone(ZoneInfo('Europe/Rome')):%F %T}")
    assert read(tmp_path, "\n".join(lines), timezone="Europe/Rome").column("occurred_ms") == moments
