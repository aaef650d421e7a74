"""What a delay or a late restart would do to the latest forecast. Nothing is written."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from dbml.database.connection import Database
from dbml.database.stored_settings import stored_zone
from dbml.errors import DbmlError
from dbml.forecast.computing import compute_forecast, read_inputs
from dbml.forecast.verdicts import DOWN
from dbml.schedules.store import find_process
from dbml.times import from_ms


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
class WhatIf:
    scored_at: datetime
    timezone: str
    # Each delay in words.
    suppositions: list[str]
    # The delayed runs and all that wait behind them, parents first.
    effects: list[Effect]


def what_if(database: Database, delays: Mapping[str, timedelta], only: str | None = None) -> WhatIf:
    """Delay each process's first run in the forecast, and list the effects on all processes, or on `only` one.

    One that is blocked or failed restarts that long from now, one that is running takes that much longer, and one that
    waits starts that much later.
    """
    with database.reading() as session:
        now_ms = session.value("health/jobs#last_success", job="score")
        if now_ms is None:
            raise DbmlError("There is no forecast to change yet. Run `dbml score` first.")
        inputs, zone = read_inputs(session, now_ms), stored_zone(session)
    graph = inputs.graph
    keys = {name: key for key, name in graph.names.items()}
    delayed = {}
    for process, delay in delays.items():
        key = find_process(keys, process)
        if (run := next((run for run in graph.runs if run.process_key == key), None)) is None:
            raise DbmlError(
                f"{process} has no scheduled run that is open or due within a day, and nothing waits for it. "
                "So a delay would change no forecast."
            )
        delayed[run] = delay.total_seconds()

    affected, effects, suppositions = set(delayed), [], []
    for run, old, new in zip(
        graph.runs, compute_forecast(inputs).runs, compute_forecast(inputs, delayed).runs, strict=True
    ):
        process = graph.names[run.process_key]
        if run in delayed:
            how = {"running": "takes {} longer", **dict.fromkeys(DOWN, "is restarted in {}")}.get(
                old.state, "starts {} later"
            )
            suppositions.append(f"{process} {how.format(f'{delayed[run] / 60:g} min')}")
        elif affected.isdisjoint(run.parents):
            continue
        affected.add(run)
        times = _time(old.deadline_ms), _time(old.eta_ms), _time(new.eta_ms)
        effects.append(
            Effect(
                process,
                _time(old.scheduled_ms),
                run.case_id,
                old.state,
                *times,
                old.miss_probability,
                new.miss_probability,
            )
        )
    if only is not None:
        find_process(keys, only)
        effects = [effect for effect in effects if effect.process == only]
    return WhatIf(from_ms(now_ms), zone.key, suppositions, effects)


def _time(ms: int | None) -> datetime | None:
    return None if ms is None else from_ms(ms)
