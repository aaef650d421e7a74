"""The forecast as of any moment, from what was known then. Ticks, what-ifs and replays all come this way.

Nothing here writes to a lasting table.
"""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.stored_settings import stored_interval_level
from dbml.forecast.files import find_arrivals
from dbml.forecast.fits import FitReader, Fits
from dbml.forecast.graph import Graph, Run, ScoreSource, read_graph
from dbml.forecast.habits import Habits
from dbml.forecast.propagation import Suppositions, propagate
from dbml.forecast.steps.estimates import StepForecast
from dbml.forecast.steps.runs import StepInputs, forecast_steps, read_steps
from dbml.forecast.verdicts import RunForecast, judge
from dbml.models.features import moments_at_times
from dbml.models.replay import replay
from dbml.models.storage import active_model
from dbml.times import to_ms


@dataclass(frozen=True)
class ForecastInputs:
    graph: Graph
    habits: dict[int, Habits]
    steps: dict[Run, StepInputs]
    interval_level: float
    # The runs whose file has just been seen, for a tick to store.
    arrived: list[Run]


@dataclass(frozen=True)
class Forecast:
    graph: Graph
    # In the order of `graph.runs`.
    runs: list[RunForecast]
    steps: list[StepForecast]


def read_inputs(
    session: Session, now_ms: int, scores: ScoreSource = "latest", fits: Fits | None = None
) -> ForecastInputs:
    """`fits` gathers what is fitted on the way, to store it or to use it at the next moment."""
    graph, reader = read_graph(session, now_ms, scores), FitReader(session, now_ms, fits or Fits())
    habits = reader.habits({run.process_key for run in graph.runs})
    last_starts = session.rows("forecast/graph#last_starts", now_ms=now_ms) if graph.files else []
    arrived = find_arrivals(graph, {row.process_key: row.started_ms for row in last_starts})
    return ForecastInputs(graph, habits, read_steps(session, graph, reader), stored_interval_level(session), arrived)


def compute_forecast(inputs: ForecastInputs, supposed: Suppositions | None = None) -> Forecast:
    graph, level = inputs.graph, inputs.interval_level
    estimates, samples = propagate(graph, inputs.habits, level, supposed or Suppositions())
    steps = [
        step
        for number, run in enumerate(graph.runs)
        if run in inputs.steps
        for step in forecast_steps(number, run, samples.get(run), inputs.steps[run], graph.now_ms, level)
    ]
    return Forecast(graph, judge(graph, estimates), steps)


def forecast_as_of(database: Database, moment: datetime) -> Forecast:
    """What a tick would have forecast at a past moment, with the model that is in use now."""
    now_ms = to_ms(moment)
    with database.reading() as session:
        keys = np.fromiter(session.result("forecast/graph#open_cases", now_ms=now_ms).scalars(), np.int64)
        replay(session, active_model(session), [moments_at_times(keys, np.full_like(keys, now_ms))])
        session.run("backtest/replay#profiles")
        return compute_forecast(read_inputs(session, now_ms, "replayed"))
