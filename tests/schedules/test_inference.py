from itertools import islice
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from dbml.schedules.calendars import parse_calendar
from dbml.schedules.inference import infer_calendar
from dbml.times import to_ms
from tests.support.nights import at, case, load_log, load_schedules, nightly, select, tick

ROME, UTC = ZoneInfo("Europe/Rome"), ZoneInfo("UTC")
DAY_MS = 86_400_000


def starts_of(calendar, zone, count):
    due = np.array(list(islice(parse_calendar(calendar).starts_after(to_ms(at(1)), zone), count)))
    return (due + np.random.default_rng(0).integers(0, 50_000, count)).tolist()


@pytest.mark.parametrize(
    ("calendar", "zone", "count"),
    [
        ("5-59/15 * * * *", ROME, 72),
        ("20 * * * *", ROME, 72),
        ("0 8,9,10,11,12,13,14,15,16,17 * * *", ROME, 72),
        ("0 2,8,14,20 * * *", ROME, 40),
        ("59 23 * * *", ROME, 60),
        ("30 4 * * *", UTC, 60),
        ("30 4 * * 1,2,3,4,5", ROME, 30),
        ("0 6 * * 0", ROME, 8),
        ("0 6 15 * *", ROME, 8),
        ("workday 1 06:00", ROME, 8),
    ],
)
def test_a_regular_calendar_is_recovered(calendar, zone, count):
    starts = starts_of(calendar, zone, count)
    assert infer_calendar(starts, starts[-1], ROME, ()) == (calendar, zone)


@pytest.mark.parametrize("mean_gap_ms", [600_000, 3_600_000, DAY_MS, 7 * DAY_MS])
def test_random_starts_have_no_calendar(mean_gap_ms):
    for seed in range(5):
        starts = (to_ms(at(1)) + np.random.default_rng(seed).exponential(mean_gap_ms, 30).cumsum()).astype(int).tolist()
        assert infer_calendar(starts, starts[-1], ROME, ()) is None


def test_an_inferred_schedule_is_marked_excludes_nothing_and_lapses(database):
    load_log(database, nightly("orders", "02:00", 30), case("orders", at(5, "15:00"), 10))
    orders = tick(database, at(11, "01:00"))["orders"]
    assert (orders.scheduled_at, orders.state, orders.is_inferred) == (at(11, "02:00"), "waiting", 1)
    assert select(database, "select calendar, is_inferred from dbml_schedules").to_numpy().tolist() == [
        ["0 2 * * *", 1]
    ]
    assert select(database, "select case_id from dbml_cases where excluded_reason is not null").empty

    assert tick(database, at(20, "01:00")) == {}
    assert set(select(database, "select outcome from dbml_runs")["outcome"]) == {"on_time"}

    load_schedules(database, ("orders", "0 2 * * *", "02:20"))
    runs = select(database, "select outcome, is_inferred from dbml_runs order by scheduled_at")
    assert runs.head(11).to_numpy().tolist() == [["late", 0]] * 10 + [["not_run", 0]]
