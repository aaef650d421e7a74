"""Which runs are forecast step by step, and the rows that each gets."""

from collections.abc import Mapping
from dataclasses import dataclass

from dbml.database.session import Session
from dbml.forecast.fits import FitReader
from dbml.forecast.graph import Graph, Run
from dbml.forecast.propagation import RunSamples
from dbml.forecast.steps.estimates import StepForecast, estimate_steps
from dbml.forecast.steps.history import MOST_STEPS, StepHistory
from dbml.forecast.steps.progress import read_progress
from dbml.forecast.steps.sampling import Situation, sample_steps
from dbml.times import DAY_MS

# The steps of one forecast, over all runs. A run counts as at least LEAST_STEPS_OF_A_RUN.
MOST_FORECAST_STEPS, LEAST_STEPS_OF_A_RUN = 50_000, 50
THURSDAY = 3


@dataclass(frozen=True)
class StepInputs:
    history: StepHistory | None
    situation: Situation
    # The seconds that a what-if adds to some steps, by activity key.
    longer: Mapping[int, float] | None = None


def read_steps(session: Session, graph: Graph, fits: FitReader) -> dict[Run, StepInputs]:
    """Open runs, and others with a deadline on a step. At the limit, deadlines come first, and then the latest."""
    wanted = [run for run in graph.runs if run.score or run.step_deadlines]
    wanted.sort(key=lambda run: (not run.step_deadlines, run.deadline_ms is None, -(run.started_ms or 0)))
    inputs, steps_left = {}, MOST_FORECAST_STEPS
    for run in wanted:
        if steps_left <= 0 and not run.step_deadlines:
            break
        inputs[run] = steps = read_run_steps(session, graph.now_ms, run, fits)
        steps_left -= max(len(steps.history.activity_keys) if steps.history else 0, LEAST_STEPS_OF_A_RUN)
    return inputs


def read_run_steps(session: Session, now_ms: int, run: Run, fits: FitReader) -> StepInputs:
    situation = Situation(
        progress=read_progress(session, run.case_key, now_ms) if run.case_key else {},
        elapsed_seconds=run.score.elapsed_ms / 1000 if run.score else 0,
        weekday=(run.local_ms // DAY_MS + THURSDAY) % 7,
        is_stopped=run.outcome is not None or (run.score is not None and run.score.state == "blocked"),
        seed=abs(hash((run.process_key, run.scheduled_ms))),
    )
    if history := fits.steps(run.process_key):
        new = [key for key, step in situation.progress.items() if step.state != "finished" and key not in history.rows]
        history = history.with_steps(new[:MOST_STEPS])
    return StepInputs(history, situation)


def forecast_steps(
    number: int, run: Run, whole: RunSamples | None, inputs: StepInputs, now_ms: int, level: float
) -> list[StepForecast]:
    """`whole` is None where the run itself has no ETA."""
    progress, rows = inputs.situation.progress, {}
    sampled: list[int] = []
    if inputs.history and whole:
        steps = sample_steps(inputs.history, inputs.situation, inputs.longer)
        sampled = steps.activity_keys
        rows = {row.activity_key: row for row in estimate_steps(number, run, whole, steps, progress, now_ms, level)}
    # Steps with nothing to go by, and those that the run has left behind.
    for key in sorted((progress.keys() | run.step_deadlines.keys()).difference(sampled)):
        step, deadline_ms = progress.get(key), run.step_deadlines.get(key)
        row = StepForecast(number, key, step.state if step else "waiting", deadline_ms=deadline_ms)
        is_passed = inputs.history is not None and whole is not None and key in inputs.history.rows
        if step and step.state == "running":
            rows[key] = row._replace(start_ms=step.first_started_ms, run_probability=1.0)
        elif row.state == "finished":
            continue
        elif is_passed and deadline_ms is not None:
            rows[key] = row._replace(state=step.state if step else "skipped", run_probability=0.0, miss_probability=1.0)
        elif deadline_ms is not None or (inputs.situation.is_stopped and not is_passed):
            rows[key] = row
    return [
        row._replace(miss_probability=1.0) if row.deadline_ms is not None and row.deadline_ms < now_ms else row
        for row in rows.values()
        if run.score or row.deadline_ms is not None
    ]
