"""The ETAs of steps on the real chain logs, beside step medians.

    python -m benchmarks.step_forecast DATA [--validation] [--logs bitcoin_ci]

By the protocol for chain logs: at every full minute of each finished case after the cut, the forecast's own code gives
every step yet to end an ETA. A step that the forecast did not list is counted apart, and scored for neither side.
The method was chosen with --validation, which stays within the first 70% of each log.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy_chains import LOGS, TEST_SHARES, VALIDATION_SHARES
from benchmarks.accuracy_steps import cases_between, cases_by_start, loaded
from benchmarks.harness import print_table
from benchmarks.step_medians import step_end_medians
from dbml.database.connection import Database
from dbml.forecast.computing import compute_forecast, read_inputs
from dbml.forecast.fits import Fits
from dbml.models.features import in_batches, moments_at_times
from dbml.models.replay import replay
from dbml.models.storage import active_model
from dbml.models.training import train
from dbml.settings import Settings
from dbml.times import MINUTE_MS, from_ms

NODE = ["case_key", "at_ms", "activity_key"]
FIGURES = ["eta_ms", "low_ms", "high_ms"]


def every_minute(cases: pd.DataFrame) -> pd.DataFrame:
    minutes = [
        (case.case_key, at_ms)
        for case in cases.itertuples()
        for at_ms in range(-(-case.started_ms // MINUTE_MS) * MINUTE_MS, int(case.ended_ms), MINUTE_MS)
    ]
    return pd.DataFrame(minutes, columns=NODE[:2])


def replay_steps(database: Database, moments: pd.DataFrame) -> pd.DataFrame:
    rows, fits = [], Fits()
    with database.reading() as session:
        batches = in_batches(moments_at_times(*(moments[column].to_numpy(np.int64) for column in NODE[:2])))
        replay(session, active_model(session), batches)
        session.run("backtest/replay#profiles")
        for at_ms in sorted(set(moments["at_ms"])):
            forecast = compute_forecast(read_inputs(session, at_ms, "replayed", fits))
            rows += [
                (
                    forecast.runs[step.run_number].case_key,
                    at_ms,
                    step.activity_key,
                    step.eta_ms,
                    step.low_ms,
                    step.high_ms,
                )
                for step in forecast.steps
            ]
    return pd.DataFrame(rows, columns=NODE + FIGURES).dropna()


def judge(name: str, file: Path, shares: tuple[float, float]) -> dict[str, object]:
    with loaded(file, "sqlite", Settings()) as database:
        cases = cases_by_start(database)
        scored = cases_between(cases, *shares)
        train(database, until=from_ms(int(scored["started_ms"].min())))
        moments = every_minute(scored[scored["state"] == "finished"])
        medians = step_end_medians(database, cases, moments)
        rows = medians.merge(replay_steps(database, moments), on=NODE)
    errors = {
        column: (rows[column] - rows["ended_ms"]).abs().mean() / MINUTE_MS
        for column in ["eta_ms", *medians.columns.difference([*NODE, "ended_ms"])]
    }
    error = errors.pop("eta_ms")
    best = min(errors, key=errors.__getitem__)
    return {
        "log": name,
        "step ETAs": len(rows),
        "not listed %": 100 * (1 - len(rows) / len(medians)),
        "MAE": error,
        "MAE, step medians": errors[best],
        "their best form": best,
        "ratio": error / errors[best],
        "coverage %": 100 * rows["ended_ms"].between(rows["low_ms"], rows["high_ms"]).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds chains/.")
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=LOGS)
    parser.add_argument("--validation", action="store_true")
    arguments = parser.parse_args()
    shares = VALIDATION_SHARES if arguments.validation else TEST_SHARES
    print_table([judge(name, arguments.data / "chains" / f"{name}.csv.gz", shares) for name in arguments.logs])


if __name__ == "__main__":
    main()
