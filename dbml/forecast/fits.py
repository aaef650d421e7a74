"""Fits each process's history when it has changed, and otherwise reads what was fitted before."""

from collections.abc import Collection
from dataclasses import dataclass, field

import pyarrow as pa

from dbml.database.session import Session
from dbml.forecast.habits import Habits, fit_habits
from dbml.forecast.steps.history import StepDependency, StepHistory, fit_steps
from dbml.times import DAY_MS

# Beyond the processes that it forecasts, a tick learns the steps of others until it has read about this many rows.
LEARNING_ROWS, LEAST_ROWS_OF_A_FIT = 200_000, 500


@dataclass
class Fits:
    """By process key, each with the moment of the log that it was fitted to. A replay keeps one throughout."""

    habits: dict[int, tuple[int, Habits]] = field(default_factory=dict)
    steps: dict[int, tuple[int, StepHistory | None]] = field(default_factory=dict)
    # What is not stored yet.
    new_habits: set[int] = field(default_factory=set)
    new_dependencies: dict[int, list[StepDependency]] = field(default_factory=dict)


class FitReader:
    def __init__(self, session: Session, now_ms: int, fits: Fits) -> None:
        self.session, self.now_ms, self.fits = session, now_ms, fits
        self.moments = {row.process_key: row for row in session.rows("forecast/fits#moments", now_ms=now_ms)}

    def habits(self, process_keys: Collection[int]) -> dict[int, Habits]:
        """Of these processes, and of all that have finished a run within a day, which show how the night is going."""
        if not process_keys:
            return {}
        wanted = {
            key: max(row.ended_ms or 0, row.finished_ms or 0)
            for key, row in self.moments.items()
            if key in process_keys or (row.finished_ms or 0) > self.now_ms - DAY_MS
        }
        known = self.fits.habits
        if stale := {key for key, moment_ms in wanted.items() if key not in known or known[key][0] != moment_ms}:
            for key, fitted_ms, content in self.session.rows("forecast/fits#runs"):
                if key in stale and fitted_ms == wanted[key]:
                    known[key] = fitted_ms, Habits.from_bytes(bytes(content))
                    stale.remove(key)
        for key in stale:
            known[key] = wanted[key], fit_habits(self.session, key, wanted[key])
        self.fits.new_habits |= stale
        return {key: known[key][1] for key in sorted(wanted)}

    def steps(self, process_key: int) -> StepHistory | None:
        finished_ms, known = self.moments[process_key].finished_ms, self.fits.steps
        if finished_ms is None:
            return None
        if process_key not in known or known[process_key][0] != finished_ms:
            if self.moments[process_key].steps_fitted_ms == finished_ms:
                content = self.session.value("forecast/fits#steps", process_key=process_key, fitted_ms=finished_ms)
                history = StepHistory.from_bytes(bytes(content)) if content else None
            else:
                history, self.fits.new_dependencies[process_key] = fit_steps(self.session, process_key, self.now_ms)
            known[process_key] = finished_ms, history
        return known[process_key][1]

    def learn_other_steps(self) -> None:
        """Those that have waited longest come first."""
        stale = [row for row in self.moments.values() if row.finished_ms not in {None, row.steps_fitted_ms}]
        rows_left = LEARNING_ROWS
        for row in sorted(stale, key=lambda row: (row.steps_fitted_ms or 0, row.process_key)):
            if row.process_key not in self.fits.steps and rows_left > 0:
                history = self.steps(row.process_key)
                rows_left -= max(history.durations.size if history else 0, LEAST_ROWS_OF_A_FIT)


def store_fits(session: Session, fits: Fits) -> None:
    """Inside a writing transaction."""
    runs = [(key, "runs", *fits.habits[key]) for key in sorted(fits.new_habits)]
    steps = [(key, "steps", *fits.steps[key]) for key in fits.new_dependencies]
    session.run_each(
        "forecast/fits#store",
        [
            {"process_key": key, "kind": kind, "fitted_ms": fitted_ms, "content": fit.to_bytes() if fit else None}
            for key, kind, fitted_ms, fit in runs + steps
        ],
    )
    session.run_each("forecast/steps#clear_learned", [{"process_key": key} for key in fits.new_dependencies])
    links = [
        {"process_key": key, "origin": "learned", **link._asdict()}
        for key, learned in fits.new_dependencies.items()
        for link in learned
    ]
    session.insert("dbml_step_links", pa.Table.from_pylist(links))
