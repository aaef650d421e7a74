"""Flags, through real ticks. Each process of one shared log plays out one story on the same day."""

import random
from datetime import timedelta

import pandas as pd
import pytest

from dbml.history.refresh import refresh
from dbml.monitoring.tick import score
from dbml.simulation.history import Simulation
from dbml.sources.load import load_table
from tests.support.logs import COLUMNS, DAY_MINUTES, at, event, load, run, select, select_frame

DAYS = 42
TODAY = DAYS * DAY_MINUTES  # a Monday
STEPS = {"extract": 2, "load_orders": 4, "publish": 4}
TICKS = (5, 16, 25, 200)
FLAGS = "select process, case_id, activity, kind, score, flagged_at, reason from dbml_anomalies order by 1, 2, 4, 3"


def times(factor, steps=STEPS):
    return {activity: minutes * factor for activity, minutes in steps.items()}


def history(process, steps_on=lambda day: STEPS, days=range(DAYS)):
    rng = random.Random(process)
    return [
        row
        for day in days
        for row in run(day, day * DAY_MINUTES, times(rng.uniform(0.97, 1.03), steps_on(day)), process)
    ]


def story(process, steps, start=0, **past):
    return history(process, **past) + run("today", TODAY + start, steps, process)


def restarted():
    rows = [(0, "start", "extract"), (1, "error", "extract"), (100, "start", "extract"), (102, "complete", "extract")]
    rest = run("today", TODAY + 102, {"load_orders": 4, "publish": 4}, "restarted")
    return history("restarted") + [event("today", TODAY + m, kind, step, "restarted") for m, kind, step in rows] + rest


def awaiting_retry():
    """A branch fails, its sibling ends, and only then does the idle time begin."""
    rows = [(-3, "start", "extract"), (-3, "start", "load_orders"), (-2, "error", "extract")]
    rows += [(-1, "complete", "load_orders"), (101, "start", "extract"), (102, "complete", "extract")]
    today = [event("today", TODAY + 9 + m, kind, step, "awaiting") for m, kind, step in rows]
    return history("awaiting", lambda _: times(0.5)) + today + run("today", TODAY + 111, {"publish": 1}, "awaiting")


def monday_heavy(day):
    return times(3 if day % 7 == 0 else 1)


def tuesday_heavy(day):
    return times(3 if day % 7 == 1 else 1)


def without_publish_on(weekday):
    return lambda day: {"extract": 2, "load_orders": 4} if day % 7 == weekday else STEPS


def the_log():
    many_steps = {f"step{number}": 1 for number in range(12)}
    events = [
        *story("normal", times(1.1)),
        *story("stuck", STEPS | {"load_orders": 40}),
        *story("between_ticks", times(3), start=30),
        *story("fast", times(0.2)),
        *restarted(),
        *awaiting_retry(),
        *story("monday_heavy", times(3), steps_on=monday_heavy),
        *story("tuesday_heavy", times(3), steps_on=tuesday_heavy),
        *story("young", times(9), days=range(DAYS - 5, DAYS)),
        *story("erratic", times(3), steps_on=lambda day: times(random.Random(day).lognormvariate(0, 0.9))),
        *story("skipping", {"extract": 2, "publish": 5}),
        *story("monday_short", {"extract": 2, "load_orders": 4}, steps_on=without_publish_on(0)),
        *story("sunday_short", {"extract": 2, "load_orders": 6}, steps_on=without_publish_on(6)),
        *story("blink", STEPS | {"ping": 0.1}, steps_on=lambda _: STEPS | {"ping": 0.003}),
        *story("all_slow", times(4, many_steps), steps_on=lambda _: many_steps),
        *story("few_rows", STEPS),
        *story("volume", times(3)),
        *story("late", STEPS, start=-600),
        *story("brief_step", STEPS | {"extract": 0.05}),
        *story("long_ago", STEPS, steps_on=lambda day: times(5 if day in {8, 30} else 1)),
    ]
    log = pd.DataFrame(events, columns=COLUMNS)
    log["row_count"] = pd.Series(1000, log.index, "Int64").where(log["event_type"] == "complete")
    is_today = log["case_id"] == "today"
    log.loc[is_today & (log["process"] == "few_rows") & (log["activity"] == "load_orders"), "row_count"] //= 100
    log.loc[is_today & (log["process"] == "volume"), "row_count"] *= 3
    return log


@pytest.fixture(scope="module")
def flags_at(new_database):
    with new_database() as database:
        load_table(database, the_log(), "stories")
        flags = {}
        for minutes in TICKS:
            score(database, at(TODAY + minutes))
            flags[minutes] = select_frame(database, FLAGS)
        refresh(database, full=True)
        score(database, at(TODAY + TICKS[-1] + 1))
        flags["again"] = select_frame(database, FLAGS)
        assert select(database, "select job, last_error from dbml_health where last_error is not null") == []
    return flags


def reasons(flags, process):
    today = flags[(flags["process"] == process) & (flags["case_id"] == "today")]
    return dict(zip(today["kind"], today["reason"], strict=True))


def test_a_slow_case_and_its_step_are_flagged_while_they_run(flags_at):
    assert reasons(flags_at[5], "stuck") == {}
    assert reasons(flags_at[16], "stuck") == {
        "slow": "has run 16 min, usually 10 min",
        "step_overrun": "load_orders has run 14 min, usually 4 min",
    }


def test_a_flag_keeps_its_first_time_while_its_reason_follows_the_case(flags_at):
    assert reasons(flags_at[200], "stuck") == {
        "slow": "took 46 min, usually 10 min",
        "step_overrun": "load_orders took 40 min, usually 4 min",
    }
    stuck = flags_at[200].query("process == 'stuck'")
    assert set(pd.to_datetime(stuck["flagged_at"], utc=True)) == {at(TODAY + 16)}
    assert stuck["score"].tolist() == pytest.approx([4.6, 10], rel=0.03)


def test_judging_again_changes_nothing(flags_at):
    columns = ["process", "case_id", "activity", "kind", "flagged_at"]
    pd.testing.assert_frame_equal(flags_at["again"][columns], flags_at[200][columns])


@pytest.mark.parametrize(
    "process", ["normal", "restarted", "awaiting", "monday_heavy", "young", "erratic", "monday_short", "blink"]
)
def test_sound_cases_are_never_flagged(flags_at, process):
    assert [reasons(flags, process) for flags in flags_at.values()] == [{}] * len(flags_at)


def test_more_rows_excuse_a_longer_run(flags_at):
    assert "slow" not in reasons(flags_at[200], "volume")


@pytest.mark.parametrize(
    ("process", "kind", "reason"),
    [
        ("between_ticks", "slow", "took 30 min, usually 10 min"),
        ("tuesday_heavy", "slow", "took 30 min, usually 10 min"),
        ("fast", "fast", "took 2 min, usually 10 min"),
        ("skipping", "skipped_step", "load_orders was skipped; it ran in 30 of the last 30 runs"),
        ("sunday_short", "skipped_step", "publish was skipped; it ran in 25 of the last 30 runs"),
        ("few_rows", "few_rows", "load_orders had 10 rows, usually 1000"),
        ("late", "step_outlier", "ended at 14:"),
        ("brief_step", "step_outlier", "extract took 3 s, usually 2 min"),
    ],
)
def test_each_fault_is_flagged_in_plain_words(flags_at, process, kind, reason):
    assert reason in reasons(flags_at[200], process)[kind]


def test_one_cause_gives_few_flags(flags_at):
    assert 2 <= len(flags_at[200].query("process == 'all_slow'")) <= 4
    assert len(flags_at[200].query("process == 'late'")) == 1


def test_the_first_tick_judges_only_the_last_month(flags_at):
    assert flags_at[5].query("process == 'long_ago'")[["case_id", "kind"]].to_numpy().tolist() == [["30", "slow"]]


def test_late_rows_withdraw_the_flags_that_they_prove_wrong(database):
    today = run("today", TODAY, STEPS)
    gappy = run("gappy", TODAY, STEPS)
    load(database, history("orders") + today[:3] + gappy[:2] + gappy[4:])
    score(database, at(TODAY + 60))
    assert {(flag.case_id, flag.kind) for flag in select(database, FLAGS)} == {
        ("today", "slow"),
        ("today", "step_overrun"),
        ("gappy", "skipped_step"),
    }
    load(database, today[3:] + gappy[2:4])
    score(database, at(TODAY + 61))
    assert select(database, FLAGS) == []


def test_rows_after_the_tick_change_no_flag(new_database):
    simulation = Simulation(seed=3, chain_count=6, days=24, most_steps=10, fault_rate=0.5, faults_from_day=20)
    moments = [simulation.start + timedelta(days=day, hours=hour) for day, hour in [(21, 2.5), (21, 3), (23, 3)]]
    with new_database() as whole:
        load_table(whole, simulation.events(), "all")
        for moment in moments:
            score(whole, moment)
        expected = select_frame(whole, FLAGS)
    with new_database() as live:
        for since, moment in zip([None, *moments], moments, strict=False):
            load_table(live, simulation.events(since, moment), str(moment))
            score(live, moment)
        pd.testing.assert_frame_equal(select_frame(live, FLAGS), expected)
    assert expected["kind"].nunique() >= 3
