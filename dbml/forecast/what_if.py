"""What a delay, a late restart or a faster step would do to the latest forecast. Nothing is written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from difflib import get_close_matches

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.errors import DbmlError
from dbml.forecast.computing import Forecast, compute_forecast, read_inputs
from dbml.forecast.draws import SAMPLE_COUNT, ZEROS, Samples
from dbml.forecast.fits import FitReader, Fits
from dbml.forecast.graph import Graph, Run
from dbml.forecast.propagation import Suppositions
from dbml.forecast.steps.runs import StepInputs, read_run_steps
from dbml.forecast.steps.sampling import STEP_SAMPLE_COUNT, sample_steps
from dbml.forecast.verdicts import DOWN
from dbml.schedules.store import find_process
from dbml.times import from_ms

DELAYS = {"running": "takes {} longer", **dict.fromkeys(DOWN, "is restarted in {}")}


@dataclass(frozen=True)
class Effect:
    process: str
    scheduled_at: datetime | None
    case_id: str | None
    state: str
    deadline_at: datetime | None
    eta_at: datetime | None
    new_eta_at: datetime | None
    miss_probability: float | None
    new_miss_probability: float | None


@dataclass(frozen=True)
class StepEffect(Effect):
    activity: str


@dataclass(frozen=True)
class WhatIf:
    scored_at: datetime
    timezone: str
    # Each delay in words.
    suppositions: list[str]
    # The delayed runs and all that wait behind them, parents first.
    effects: list[Effect]
    # Their steps that have a deadline.
    step_effects: list[StepEffect]


def what_if(database: Database, delays: Mapping[str, timedelta], only: str | None = None) -> WhatIf:
    """Change each process's first run in the forecast, and list the effects on all processes, or on `only` one.

    One that is blocked or failed restarts that long from now, one that is running takes that much longer, and one that
    waits starts that much later. With a negative amount, its work takes that much less. A name of the form
    `process/step` makes that step take longer, or less.
    """
    with database.reading() as session:
        now_ms = session.value("health/jobs#last_success", job="score")
        if now_ms is None:
            raise DbmlError("There is no forecast to change yet. Run `dbml score` first.")
        fits = Fits()
        inputs, zone = read_inputs(session, now_ms, fits=fits), stored_zone(session)
        graph, before = inputs.graph, compute_forecast(inputs)
        keys = {name: key for key, name in graph.names.items()}
        later: dict[Run, float] = {}
        added: dict[Run, Samples] = {}
        steps: dict[Run, dict[str, float]] = {}
        suppositions = []
        for name, delay in delays.items():
            process, activity = _split(keys, name)
            run, seconds = _first_run(graph, keys, process), delay.total_seconds()
            how = "takes {} less" if seconds < 0 else "takes {} longer"
            if activity is not None:
                steps.setdefault(run, {})[activity] = seconds
            elif seconds < 0:
                added[run] = ZEROS + seconds
            else:
                later[run], how = seconds, DELAYS.get(before.runs[graph.runs.index(run)].state, "starts {} later")
            suppositions.append(f"{name} {how.format(f'{abs(seconds) / 60:g} min')}")
        changed_steps = dict(inputs.steps)
        for run, longer in steps.items():
            changed_steps[run], seconds_added = _change_steps(session, graph, run, longer, fits)
            added[run] = added.get(run, ZEROS) + seconds_added
        activities = {
            (key, row.activity_key): row.activity
            for key in {run.process_key for run in graph.runs if run.step_deadlines}
            for row in session.rows("forecast/steps#activities", process_key=key)
        }

    after = compute_forecast(replace(inputs, steps=changed_steps), Suppositions(later, added))
    affected, effects = {*later, *added}, {}
    for run, old, new in zip(graph.runs, before.runs, after.runs, strict=True):
        if run in affected or not affected.isdisjoint(run.parents):
            affected.add(run)
            times = _time(old.deadline_ms), _time(old.eta_ms), _time(new.eta_ms)
            place = graph.names[run.process_key], _time(old.scheduled_ms), run.case_id
            effects[run] = Effect(*place, old.state, *times, old.miss_probability, new.miss_probability)
    if only is not None:
        find_process(keys, only)
        effects = {run: effect for run, effect in effects.items() if effect.process == only}
    step_effects = list(_step_effects(before, after, effects, activities))
    return WhatIf(from_ms(now_ms), zone.key, suppositions, list(effects.values()), step_effects)


def _step_effects(
    before: Forecast, after: Forecast, effects: Mapping[Run, Effect], activities: Mapping[tuple[int, int], str]
) -> Iterator[StepEffect]:
    changed = {(step.run_number, step.activity_key): step for step in after.steps}
    for old in before.steps:
        run = before.graph.runs[old.run_number]
        if old.deadline_ms is not None and (whole := effects.get(run)):
            new, activity = changed[old.run_number, old.activity_key], activities[run.process_key, old.activity_key]
            place = whole.process, whole.scheduled_at, whole.case_id
            times = _time(old.deadline_ms), _time(old.eta_ms), _time(new.eta_ms)
            yield StepEffect(*place, old.state, *times, old.miss_probability, new.miss_probability, activity)


def _split(processes: Mapping[str, int], name: str) -> tuple[str, str | None]:
    """A process and maybe a step. Either name may itself hold a slash."""
    if name in processes or "/" not in name:
        return name, None
    known = [process for process in processes if name.startswith(f"{process}/")]
    process = max(known, key=len, default=name.partition("/")[0])
    return process, name[len(process) + 1 :]


def _first_run(graph: Graph, keys: Mapping[str, int], process: str) -> Run:
    key = find_process(keys, process)
    runs = [run for run in graph.runs if run.process_key == key]
    if not runs:
        raise DbmlError(f"{process} has no run that is open or due within a day. So a delay would change no forecast.")
    # Of its cases that belong to no run, the latest is the one that others wait for.
    return next((run for run in runs if run.is_scheduled), runs[-1])


def _change_steps(
    session: Session, graph: Graph, run: Run, longer: Mapping[str, float], fits: Fits
) -> tuple[StepInputs, Samples]:
    """The run's steps with these changed, and what that adds to its work. One with slack adds less than its delay."""
    process = graph.names[run.process_key]
    keys = {
        row.activity: row.activity_key for row in session.rows("forecast/steps#activities", process_key=run.process_key)
    }
    inputs = read_run_steps(session, graph.now_ms, run, FitReader(session, graph.now_ms, fits))
    if inputs.history is None:
        raise DbmlError(f"{process} has no finished run to show its steps. Name the process alone.")
    before = sample_steps(inputs.history, inputs.situation)
    for activity in longer:
        if activity not in keys:
            advice = " or ".join(get_close_matches(activity, keys, 3))
            raise DbmlError(
                f"{process} has no step {activity!r}. "
                + (f"Did you mean {advice}?" if advice else "The view dbml_steps has the names.")
            )
        if keys[activity] not in before.activity_keys:
            raise DbmlError(
                f"{process}/{activity} has ended, is not expected in this run, or has never finished before. "
                "Name a step that has an ETA in dbml_step_forecast, or the process alone."
            )
    by_key = {keys[name]: seconds for name, seconds in longer.items()}
    added = sample_steps(inputs.history, inputs.situation, by_key).run_ends - before.run_ends
    return replace(inputs, longer=by_key), added[before.run_ends.argsort()].repeat(SAMPLE_COUNT // STEP_SAMPLE_COUNT)


def _time(ms: int | None) -> datetime | None:
    return None if ms is None else from_ms(ms)
