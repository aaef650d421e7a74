"""The forecast as a stage of the tick."""

from collections.abc import Sequence
from functools import cache

import pyarrow as pa
from threadpoolctl import ThreadpoolController

from dbml import times
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.forecast.computing import compute_forecast, read_inputs
from dbml.forecast.fits import FitReader, Fits, store_fits
from dbml.forecast.steps.estimates import StepForecast
from dbml.forecast.verdicts import RunForecast
from dbml.schedules.links import learn_dependencies
from dbml.schedules.runs import update_runs
from dbml.times import HOUR_MS

TYPES = {
    **dict.fromkeys(("state", "waiting_on", "reason"), pa.string()),
    **dict.fromkeys(("miss_probability", "run_probability"), pa.float64()),
}


def forecast(database: Database, now_ms: int) -> None:
    """Replace the forecast with one as of the tick's time, from the scores that the tick has just written."""
    # Its matrices are so small that more threads would only wait for each other, at twice the cost.
    with _thread_pools().limit(limits=1, user_api="blas"):
        _replace_forecast(database, now_ms)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _replace_forecast(database: Database, now_ms: int) -> None:
    learn_dependencies(database, now_ms)
    with database.writing() as session:
        update_runs(session, now_ms)
    # Fitting, sampling, and a file share that is slow to answer, hold up no writer.
    fits = Fits()
    with database.reading() as session:
        inputs = read_inputs(session, now_ms, fits=fits)
        FitReader(session, now_ms, fits).learn_other_steps()
    result = compute_forecast(inputs)
    with database.writing() as session:
        if session.value("forecast/publish#is_overtaken", now_ms=now_ms):
            return
        store_fits(session, fits)
        session.run_each(
            "forecast/publish#file_arrived",
            [
                {"process_key": r.process_key, "scheduled_ms": r.scheduled_ms, "at_ms": r.file_arrived_ms}
                for r in inputs.arrived
            ],
        )
        session.run("forecast/publish#begin", now_ms=now_ms, is_live=int(abs(times.now_ms() - now_ms) < HOUR_MS))
        _insert(session, "dbml_run_forecasts", result.runs)
        _insert(session, "dbml_latest_steps", result.steps)
        session.run("forecast/history#record", now_ms=now_ms)


def _insert(session: Session, table: str, rows: Sequence[RunForecast] | Sequence[StepForecast]) -> None:
    if rows:
        schema = pa.schema([(name, TYPES.get(name, pa.int64())) for name in rows[0]._fields])
        session.insert(table, pa.table(list(map(list, zip(*rows, strict=True))), schema=schema))
