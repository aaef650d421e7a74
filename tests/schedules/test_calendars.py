from datetime import date, datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbml.errors import DbmlError
from dbml.schedules.calendars import parse_calendar
from dbml.schedules.clock import deadline_after, tidy_deadline
from dbml.schedules.store import Schedule
from dbml.times import from_ms, to_ms

ROME, UTC = ZoneInfo("Europe/Rome"), ZoneInfo("UTC")


def ms(text):
    return to_ms(datetime.fromisoformat(text + "Z"))


def starts(calendar, after, count=3, zone=UTC, holidays=()):
    found = parse_calendar(calendar).starts_after(ms(after), zone, holidays)
    return [f"{from_ms(start):%m-%d %H:%M}" for start in islice(found, count)]


@pytest.mark.parametrize("calendar", ["0 6 * * 0", "0 6 * * 7", "0 6 * * SUN"])
def test_weekday_0_is_sunday(calendar):
    assert starts(calendar, "2024-03-04T00:00", 1) == ["03-10 06:00"]


@pytest.mark.parametrize(
    ("calendar", "expected"),
    [
        ("15 * * * *", ["03-29 00:15", "03-29 01:15", "03-29 02:15"]),
        ("@daily", ["03-30 00:00", "03-31 00:00", "04-01 00:00"]),
        ("0 5 L * *", ["03-31 05:00", "04-30 05:00", "05-31 05:00"]),
        ("Workday 1 6:00", ["04-02 06:00", "05-01 06:00", "06-03 06:00"]),
        ("workday -1 18:00", ["03-29 18:00", "04-30 18:00", "05-31 18:00"]),
        ("workday * 07:00", ["03-29 07:00", "04-02 07:00", "04-03 07:00"]),
        ("every 90m from 2024-03-29 01:00", ["03-29 01:00", "03-29 02:30", "03-29 04:00"]),
        ("2024-07-01 05:00, 2024-04-01T06:00+02:00; 2024-01-01", ["04-01 04:00", "07-01 05:00"]),
        ("0 2,14 * * *; 0 2 * * *", ["03-29 02:00", "03-29 14:00", "03-30 02:00"]),
        ("manual", []),
    ],
)
def test_calendars(calendar, expected):
    assert starts(calendar, "2024-03-29T00:00", holidays={date(2024, 4, 1)}) == expected


def test_a_daily_run_comes_once_when_the_clocks_change():
    assert starts("30 2 * * *", "2024-03-30T00:00", zone=ROME) == ["03-30 01:30", "03-31 01:00", "04-01 00:30"]
    assert starts("30 2 * * *", "2024-10-26T00:00", zone=ROME) == ["10-26 00:30", "10-27 00:30", "10-28 01:30"]
    assert starts("30 * * * *", "2024-10-27T00:00", zone=ROME) == ["10-27 00:30", "10-27 01:30", "10-27 02:30"]


@pytest.mark.parametrize(
    ("deadline", "scheduled", "expected"),
    [
        ("07:00", "2024-03-04T22:00", "2024-03-05T06:00"),
        ("07:00", "2024-03-30T22:00", "2024-03-31T05:00"),
        ("07:00", "2024-10-26T21:00", "2024-10-27T06:00"),
        ("02:30", "2024-03-30T22:00", "2024-03-31T01:30"),
        ("02:30", "2024-10-27T00:45", "2024-10-27T01:30"),
        ("23:00", "2024-03-04T22:00", "2024-03-05T22:00"),
        ("+8h", "2024-03-30T22:00", "2024-03-31T06:00"),
    ],
)
def test_deadlines_are_local(deadline, scheduled, expected):
    assert deadline_after(deadline, ms(scheduled), ROME) == ms(expected)


@pytest.mark.parametrize(
    ("typed", "meant"), [("7:00:00 AM", "07:00"), ("12:30 am", "00:30"), ("24:00", "00:00"), ("+1h 30min", "+90m")]
)
def test_deadlines_as_spreadsheets_write_them(typed, meant):
    assert tidy_deadline(typed) == meant


@pytest.mark.parametrize(
    "fields",
    [
        ("",),
        ("daily",),
        ("61 * * * *",),
        ("0 0 31 2 *",),
        ("0 0 12 * * ?",),
        ("workday 0 06:00",),
        ("workday 1 25:00",),
        ("every 5s",),
        ("2024-13-01 05:00",),
        ("manual; 0 1 * * *",),
        ("0 1 * * *", "45"),
        ("0 1 * * *", "-5m"),
        ("0 1 * * *", "07:00", "Rome"),
    ],
)
def test_what_cannot_be_read_is_refused(fields):
    with pytest.raises(DbmlError):
        Schedule("orders", *fields)


@given(
    st.sampled_from(["30 2 * * *", "*/20 1-3 * * *", "0,30 2 * * *", "workday * 02:30", "every 7h"]),
    st.sampled_from([ms("2024-03-30T20:00"), ms("2024-10-26T20:00")]),
    st.integers(0, 8 * 3_600_000),
)
def test_laying_out_in_two_parts_gives_the_same_runs(calendar, night_ms, offset_ms):
    whole = list(islice(parse_calendar(calendar).starts_after(night_ms, ROME), 40))
    later = [start for start in whole if start > night_ms + offset_ms]
    assert whole == sorted(set(whole))
    assert list(islice(parse_calendar(calendar).starts_after(night_ms + offset_ms, ROME), len(later))) == later
