"""Cron as Unix and as Airflow read it, against the libraries that each is defined by."""

import random
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from croniter import CroniterError, croniter
from cronsim import CronSim, CronSimError

from dbml.errors import DbmlError
from dbml.schedules.calendars import parse_calendar
from dbml.schedules.cron import airflow_calendar
from dbml.times import from_ms, to_ms

COUNT = 8
RANGES = [(0, 59), (0, 23), (1, 31), (1, 12), (0, 7)]
OTHER_FORMS = [[], [], ["L", "?", "21W", "1W"], ["NOV-FEB", "jan"], ["TUE-SUN", "?", "L2", "1#2", "FRI", "5L"]]


def starts(calendar, after, zone="UTC", count=COUNT):
    found = parse_calendar(calendar).starts_after(to_ms(after), ZoneInfo(zone))
    return [from_ms(start) for start in islice(found, count)]


def expressions(seed):
    chance = random.Random(seed)

    def field(low, high, others):
        a, b, step = chance.randint(low, high), chance.randint(low, high), chance.randint(2, 9)
        return chance.choice(["*", "*", f"{a}", f"{a},{b}", f"{a}-{b}", f"*/{step}", f"{a}-{b}/{step}", *others])

    for _ in range(300):
        after = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=chance.randrange(525_600))
        yield " ".join(field(*limits, others) for limits, others in zip(RANGES, OTHER_FORMS, strict=True)), after


def by_croniter(expression, after, **options):
    try:
        cron = croniter(expression, after, **options)
        return [cron.get_next(datetime) for _ in range(COUNT)]
    except CroniterError:
        return None


def test_a_dags_cron_means_what_it_does_to_croniter():
    compared = 0
    for expression, after in expressions(seed=1):
        if expected := by_croniter(expression, after):
            assert starts(airflow_calendar(expression, "UTC"), after) == expected, expression
            compared += 1
    assert compared > 200


def test_a_files_cron_keeps_its_unix_meaning_and_takes_the_other_forms_from_croniter():
    other_forms = 0
    for expression, after in expressions(seed=2):
        try:
            expected = list(islice(CronSim(expression, after), COUNT))
        except CronSimError:
            expected = by_croniter(expression, after, implement_cron_bug=True)
            other_forms += bool(expected)
        if expected:
            assert starts(expression, after) == expected, expression
    assert other_forms > 100


@pytest.mark.parametrize(
    ("calendar", "days"),
    [
        ("0 12 * * TUE-SUN", ["06-14", "06-15", "06-17"]),
        ("30 23-1 * * *", ["06-14", "06-14", "06-14"]),
        ("0 12 ? * FRI", ["06-20", "06-27", "07-04"]),
        ("0 12 * * L2", ["06-24", "07-29", "08-26"]),
        ("0 12 21W * *", ["06-20", "07-21", "08-21"]),
        ("0 12 */2 * 5", ["06-27", "07-11", "07-25"]),
        ("0 12 */2 * FRI-SUN", ["06-15", "06-21", "06-27"]),
        ("Airflow 0 12 */2 * 5", ["06-15", "06-17", "06-19"]),
        ("airflow 0 12 * * 1 30", ["06-16", "06-23", "06-30"]),
    ],
)
def test_forms(calendar, days):
    assert [f"{start:%m-%d}" for start in starts(calendar, datetime(2025, 6, 14, tzinfo=UTC), count=3)] == days


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("30 2 * * *", "2024-03-30T12:00Z", ["31 01:30", "01 00:30"]),
        ("30 2 * * *", "2024-03-31T01:10Z", ["31 01:30", "01 00:30"]),
        ("30 2 * * *", "2024-10-26T12:00Z", ["27 01:30", "28 01:30"]),
        ("30 * * * *", "2024-03-31T00:00Z", ["31 00:30", "31 01:30"]),
        ("30 * * * *", "2024-10-27T00:00Z", ["27 00:30", "27 01:30"]),
    ],
)
def test_a_dag_meets_a_change_of_the_clocks_as_in_airflow(expression, after, expected):
    found = starts(airflow_calendar(expression, "Europe/Rome"), datetime.fromisoformat(after), "Europe/Rome", 2)
    assert [f"{start:%d %H:%M}" for start in found] == expected


@pytest.mark.parametrize("calendar", ["R 3 * * *", "airflow H 3 * * *", "airflow * * * * * *", "airflow 0 0 31 2 *"])
def test_what_cannot_be_forecast_is_refused(calendar):
    with pytest.raises(DbmlError, match="Cannot read the calendar"):
        parse_calendar(calendar)
