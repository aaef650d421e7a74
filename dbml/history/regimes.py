"""Lasting changes in a process's durations, after which its statistics start afresh."""

from collections.abc import Sequence

import numpy as np

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.history.change_points import (
    LEAST_DAYS_AFTER,
    LEAST_DAYS_BEFORE,
    WINDOW_DAYS,
    Floats,
    best_split,
    latest_change,
    weekday_effects,
)
from dbml.times import DAY_MS

# After its first look, a tick reads only this much of a process, if that has enough days with runs to judge by.
RECENT_MS, LEAST_RECENT_DAYS = 180 * DAY_MS, 3 * WINDOW_DAYS
EARLIEST_MS = -(2**62)
DETECTOR, USER = "detector", "user"


def watch_regimes(database: Database, now_ms: int) -> None:
    """The tick's stage: look at each process twice a day, and whenever much of its history is new."""
    with database.reading() as session:
        due = [row.process_key for row in session.rows("anomalies/regimes#due", now_ms=now_ms)]
    if due:
        with database.writing() as session:
            update_regimes(session, due, now_ms, only_recent=True)


def update_regimes(session: Session, process_keys: Sequence[int], now_ms: int, *, only_recent: bool = False) -> None:
    """Decide afresh, from the runs that had finished by `now_ms`, so that a change that did not last is undone.

    With `only_recent`, what was decided about older history stands, until cleaning reads all of it again.
    """
    stored = {row.process_key: row for row in session.rows("anomalies/regimes#stored")}
    for regime in (stored[key] for key in process_keys):
        if regime.set_by == USER:
            continue
        days, trusted_from_ms = _read_days(session, regime.process_key, now_ms, only_recent and bool(regime.checked_ms))
        started_ms = _find_start(session, regime.process_key, days, now_ms)
        if started_ms is None or started_ms < trusted_from_ms:
            is_settled = regime.started_ms is not None and regime.started_ms < trusted_from_ms
            started_ms = regime.started_ms if is_settled else None
        if None not in {started_ms, regime.overridden_until_ms} and started_ms <= regime.overridden_until_ms:
            started_ms = None
        if started_ms != regime.started_ms:
            session.run("anomalies/regimes#set", process_key=regime.process_key, started_ms=started_ms, set_by=DETECTOR)
    session.run_each("anomalies/regimes#checked", [{"process_key": key, "now_ms": now_ms} for key in process_keys])
    session.run("statistics/refresh")


def _read_days(session: Session, process_key: int, now_ms: int, only_recent: bool) -> tuple[Floats, float]:
    """A row for each day with runs, and the time from which a change has enough of those days before it."""

    def read(from_ms: int) -> Floats:
        rows = session.rows("anomalies/regimes#days", process_key=process_key, from_ms=from_ms, now_ms=now_ms)
        return np.array(list(map(tuple, rows)), dtype=float)

    if only_recent and len(recent := read(now_ms - RECENT_MS)) >= LEAST_RECENT_DAYS:
        return recent, recent[WINDOW_DAYS, 2]
    return read(EARLIEST_MS), EARLIEST_MS


def _find_start(session: Session, process_key: int, table: Floats, now_ms: int) -> int | None:
    """When the first run of the latest regime started, if there has been more than one."""
    if len(table) < LEAST_DAYS_BEFORE + LEAST_DAYS_AFTER:
        return None
    # Of the cases that began lately, only the quick ones have finished. Where cases take days, that mimics a change.
    settling_ms = np.quantile(table[:, 3] - table[:, 2], 0.9)
    day_numbers, log_net, first_started_ms, _ = table[table[:, 2] + settling_ms <= table[:, 3].max() + DAY_MS].T
    days = day_numbers.astype(np.int64)
    effects = weekday_effects(days, log_net)
    change = latest_change(log_net - effects[days % 7])
    if change is None:
        return None
    # A process with many runs a day may have changed at any hour of that day or the one before.
    from_ms, to_ms = (int(first_started_ms[change.index + offset]) for offset in (-1, 1))
    runs = session.rows("anomalies/regimes#runs", process_key=process_key, now_ms=now_ms, from_ms=from_ms, to_ms=to_ms)
    values = np.array([run.log_net - effects[run.local_day % 7] for run in runs])
    return int(runs[best_split(values[:-1], change.old_level, change.new_level)].started_ms)
