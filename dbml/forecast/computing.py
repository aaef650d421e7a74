"""The forecast as of any moment, from what was known then. Ticks, what-ifs and replays all come this way.

Nothing here writes to a lasting table.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.stored_settings import stored_interval_level
from dbml.forecast.files import find_arrivals
from dbml.forecast.graph import Graph, Run, ScoreSource, read_graph
from dbml.forecast.habits import Estate, Habits, read_habits
from dbml.forecast.propagation import propagate
from dbml.forecast.verdicts import RunForecast, judge
from dbml.models.features import moments_at_times
from dbml.models.replay import replay
from dbml.models.storage import active_model
from dbml.times import to_ms


@dataclass(frozen=True)
class ForecastInputs:
    graph: Graph
    habits: dict[int, Habits]
    interval_level: float
    # What was newly learned, for a tick to store: habits as text, and runs whose file has come.
    fitted: dict[int, str]
    arrived: list[Run]


@dataclass(frozen=True)
class Forecast:
    graph: Graph
    # In the order of `graph.runs`.
    runs: list[RunForecast]


def read_inputs(session: Session, now_ms: int, scores: ScoreSource = "latest") -> ForecastInputs:
    graph = read_graph(session, now_ms, scores)
    habits, fitted = read_habits(session, {run.process_key for run in graph.runs}, now_ms)
    last_starts = session.rows("forecast/graph#last_starts", now_ms=now_ms) if graph.files else []
    arrived = find_arrivals(graph, {row.process_key: row.started_ms for row in last_starts})
    return ForecastInputs(graph, habits, stored_interval_level(session), fitted, arrived)


def compute_forecast(inputs: ForecastInputs, delays: Mapping[Run, float] | None = None) -> Forecast:
    estimates = propagate(inputs.graph, Estate(inputs.habits), inputs.interval_level, delays or {})
    return Forecast(inputs.graph, judge(inputs.graph, estimates))


def forecast_as_of(database: Database, moment: datetime) -> Forecast:
    """What a tick would have forecast at a past moment, with the model that is in use now."""
    now_ms = to_ms(moment)
    with database.reading() as session:
        keys = np.fromiter(session.result("forecast/graph#open_cases", now_ms=now_ms).scalars(), np.int64)
        replay(session, active_model(session), [moments_at_times(keys, np.full_like(keys, now_ms))])
        return compute_forecast(read_inputs(session, now_ms, "replayed"))
