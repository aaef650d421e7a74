"""The forecast as a stage of the tick."""

import pyarrow as pa

from dbml import times
from dbml.database.connection import Database
from dbml.forecast.computing import compute_forecast, read_inputs
from dbml.forecast.verdicts import RunForecast
from dbml.schedules.runs import update_runs
from dbml.times import HOUR_MS

TYPES = {"state": pa.string(), "waiting_on": pa.string(), "reason": pa.string(), "miss_probability": pa.float64()}
SCHEMA = pa.schema([(name, TYPES.get(name, pa.int64())) for name in RunForecast._fields])


def forecast(database: Database, now_ms: int) -> None:
    """Replace the forecast with one as of the tick's time, from the scores that the tick has just written."""
    with database.writing() as session:
        update_runs(session, now_ms)
    # Sampling, and a file share that is slow to answer, hold up no writer.
    with database.reading() as session:
        inputs = read_inputs(session, now_ms)
    runs = compute_forecast(inputs).runs
    with database.writing() as session:
        if session.value("forecast/publish#is_overtaken", now_ms=now_ms):
            return
        session.run_each(
            "forecast/habits#store",
            [{"process_key": key, "habits": text, "now_ms": now_ms} for key, text in inputs.fitted.items()],
        )
        session.run_each(
            "forecast/publish#file_arrived",
            [
                {"process_key": r.process_key, "scheduled_ms": r.scheduled_ms, "at_ms": r.file_arrived_ms}
                for r in inputs.arrived
            ],
        )
        session.run("forecast/publish#begin", now_ms=now_ms, is_live=int(abs(times.now_ms() - now_ms) < HOUR_MS))
        if runs:
            session.insert("dbml_run_forecasts", pa.table(list(map(list, zip(*runs, strict=True))), schema=SCHEMA))
        session.run("forecast/history#record", now_ms=now_ms)
