"""How good the forecast is on the simulated estate, beside the floor and a rule that adds up mean durations.

    python -m benchmarks.forecast [--seed 0] [--history-days 70] [--days 14]

The whole log is loaded, a model is trained on the history, and real ticks then run as of times through each night.
The simulator shares the forecast's assumptions, so these figures are a best case.
The forecast was developed on seed 1. `python -m benchmarks.forecast_speed` times it.
"""

import argparse
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import pandas as pd
from sqlalchemy import text

from benchmarks.harness import print_table, simulated_log, throwaway_database
from dbml.database.connection import Database
from dbml.models.training import train
from dbml.monitoring.tick import score
from dbml.simulation.floor import draw_finishes
from dbml.simulation.history import Simulation
from dbml.sources.load import load_files, load_table
from dbml.sources.options import LoadOptions

TICK_EVERY = timedelta(minutes=30)
# From an hour before the first daily chain is due until most have long finished.
NIGHT_START, NIGHT_TICKS = timedelta(hours=-1), 22
FLOOR_EVERY_TICKS = 5
CALIBRATION_BINS = 10
TIMES = ["scheduled_at", "eta_at", "eta_low_at", "eta_high_at"]
RUN = ["process", "scheduled_at"]
MINUTE = pd.Timedelta(minutes=1)
METHODS = {
    "floor_at": "floor",
    "eta_at": "dbml",
    "means_at": "means",
}


def load_plans(database: Database, simulation: Simulation) -> None:
    load_table(database, simulation.schedules(), "schedules", LoadOptions(kind="schedules"))
    load_table(database, simulation.dependencies(), "dependencies", LoadOptions(kind="dependencies"))


def tick_times(first_day: datetime, days: int) -> Iterator[datetime]:
    rng = np.random.default_rng(0)
    for day in range(days):
        start = first_day + timedelta(days=day, seconds=int(rng.integers(TICK_EVERY.seconds))) + NIGHT_START
        yield from (start + number * TICK_EVERY for number in range(NIGHT_TICKS))


def replay(database: Database, simulation: Simulation, first_day: datetime, days: int) -> pd.DataFrame:
    """A row per tick and forecast run, with what really happened, and at some ticks what the others would say."""
    truth = simulation.truth()
    frames = []
    for number, now in enumerate(tick_times(first_day, days)):
        score(database, now)
        with database.connect() as connection:
            assert not connection.execute(text("select last_error from dbml_health where is_failing = 1")).all()
            frame = pd.read_sql(text("select * from dbml_forecast where scheduled_at is not null"), connection)
        frame[TIMES] = frame[TIMES].apply(pd.to_datetime, utc=True)
        frame = frame[[*TIMES, "process", "state", "miss_probability"]].assign(tick_at=now)
        frame = frame.merge(truth.rename(columns={"state": "outcome"}), on=RUN)
        if number % FLOOR_EVERY_TICKS == 0:
            frame = with_floor(with_means(frame, simulation, truth, now), simulation, now)
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


def with_floor(frame: pd.DataFrame, simulation: Simulation, now: datetime) -> pd.DataFrame:
    finishes = draw_finishes(simulation, now, samples=200)
    never = np.array([np.inf])
    samples = [finishes.get(key, never) for key in zip(frame["process"], frame["case_id"], strict=True)]
    medians = [np.median(ends[np.isfinite(ends)]) if np.isfinite(ends).any() else np.nan for ends in samples]
    misses = [
        (ends > deadline.timestamp()).mean() for ends, deadline in zip(samples, frame["deadline_at"], strict=True)
    ]
    return frame.assign(floor_at=pd.to_datetime(medians, unit="s", utc=True), floor_probability=misses)


def with_means(frame: pd.DataFrame, simulation: Simulation, truth: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """A chain starts once it is due and its parents have ended, and takes its mean for the weekday.

    This is Di Nepi's rule, with the scheduled starts added. Running chains get dbml's own ETA.
    """
    past = truth[(truth["state"] == "finished") & (truth["ended_at"] <= now)]
    by_weekday = past.groupby(["process", past["scheduled_at"].dt.day_of_week])["net_seconds"].mean().to_dict()
    overall = past.groupby("process")["net_seconds"].mean().to_dict()
    chains = {chain.name: chain for chain in simulation.chains}
    rows = {(row.process, row.scheduled_at): row for row in frame.itertuples()}

    @cache
    def finish(process: str, scheduled: pd.Timestamp) -> datetime:
        row = rows.get((process, scheduled))
        if row is None or row.started_at <= now:
            return now if row is None or pd.isna(row.eta_at) else row.eta_at
        parents = [
            finish(parent, scheduled.normalize() + timedelta(seconds=chains[parent].earliest_start))
            for parent in chains[process].depends_on
        ]
        usual = by_weekday.get((process, scheduled.weekday()), overall.get(process, 0))
        return max([now, *parents, scheduled]) + timedelta(seconds=round(usual))

    return frame.assign(means_at=pd.to_datetime([finish(*run) for run in rows], utc=True))


def finish_errors(forecasts: pd.DataFrame) -> list[dict[str, object]]:
    runs = forecasts[(forecasts["started_at"] > forecasts["tick_at"]) & (forecasts["outcome"] == "finished")]
    runs = runs[runs["means_at"].notna()]
    groups = {
        "all not yet started": runs,
        "not hourly": runs[~runs["process"].isin(hourly(forecasts))],
        "due within two hours": runs[runs["scheduled_at"] <= runs["tick_at"] + timedelta(hours=2)],
        "already due": runs[runs["scheduled_at"] <= runs["tick_at"]],
    }
    return [
        {
            "runs": name,
            "forecasts": len(group),
            "without an ETA": int(group["eta_at"].isna().sum()),
            **{f"MAE min, {label}": mean_error(group, column) for column, label in METHODS.items()},
            "dbml / floor": mean_error(group, "eta_at") / mean_error(group, "floor_at"),
            "90% interval holds": group["ended_at"].between(group["eta_low_at"], group["eta_high_at"]).mean(),
        }
        for name, group in groups.items()
    ]


def hourly(forecasts: pd.DataFrame) -> list[str]:
    counts = forecasts.groupby(["process", "tick_at"]).size().groupby("process").max()
    return list(counts.index[counts > 12])


def mean_error(runs: pd.DataFrame, column: str) -> float:
    runs = runs.dropna(subset=list(METHODS))
    return float(((runs[column] - runs["ended_at"]).abs() / MINUTE).mean())


def is_missed(runs: pd.DataFrame) -> pd.Series:
    return (runs["outcome"] != "finished") | (runs["ended_at"] > runs["deadline_at"])


def calibration(forecasts: pd.DataFrame) -> list[dict[str, object]]:
    """Only forecasts made before the deadline count, since later ones are certain."""
    runs = forecasts[forecasts["tick_at"] < forecasts["deadline_at"]].dropna(subset="miss_probability")
    with_floor = runs.dropna(subset="floor_probability")
    rows = []
    for name, group, column in [
        ("dbml, every tick", runs, "miss_probability"),
        ("dbml, runs already due", runs[runs["scheduled_at"] <= runs["tick_at"]], "miss_probability"),
        ("dbml, the floor's ticks", with_floor, "miss_probability"),
        ("floor", with_floor, "floor_probability"),
    ]:
        errors = group[column] - is_missed(group)
        bins = np.minimum(group[column] * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        rows.append(
            {
                "miss probability": name,
                "forecasts": len(group),
                "mean": group[column].mean(),
                "observed": is_missed(group).mean(),
                "calibration error": errors.groupby(bins).sum().abs().sum() / len(group),
                "Brier score": (errors**2).mean(),
            }
        )
    return rows


def warnings(forecasts: pd.DataFrame) -> list[dict[str, object]]:
    """Runs that are not hourly, and whose deadline fell within a replayed night. Leads are known to half an hour."""
    runs = forecasts[(forecasts["tick_at"] < forecasts["deadline_at"]) & ~forecasts["process"].isin(hourly(forecasts))]
    is_watched = runs.groupby(RUN)["tick_at"].transform("max") + TICK_EVERY >= runs["deadline_at"]
    is_watched |= runs["ended_at"] <= runs.groupby(RUN)["tick_at"].transform("max") + TICK_EVERY
    runs = runs[is_watched]
    outcomes = runs.groupby(RUN).first()
    missed = is_missed(outcomes)
    rows = []
    for threshold in sorted({0.3, 0.4, 0.5, 0.7}):
        first_calls = runs[runs["miss_probability"] >= threshold].groupby(RUN)["tick_at"].min()
        leads = (outcomes["deadline_at"] - first_calls.reindex(outcomes.index)) / MINUTE
        rows.append(
            {
                "called at probability": threshold,
                "misses": int(missed.sum()),
                "called before the deadline": leads[missed].notna().mean(),
                "median lead, min": leads[missed].median(),
                "on-time runs": int((~missed).sum()),
                "of those, called": leads[~missed].notna().mean(),
                "calls that were false": (~missed)[leads.notna()].mean(),
            }
        )
    return rows


def report(forecasts: pd.DataFrame) -> None:
    for table in (finish_errors, calibration, warnings):
        print_table(table(forecasts))
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--history-days", type=int, default=70)
    parser.add_argument("--days", type=int, default=14)
    parser.add_argument("--most-steps", type=int, default=Simulation.most_steps)
    parser.add_argument("--out", help="Also write every forecast to this Parquet file.")
    arguments = parser.parse_args()
    simulation = Simulation(
        arguments.seed, days=arguments.history_days + arguments.days + 2, most_steps=arguments.most_steps
    )
    first_day = simulation.start + timedelta(days=arguments.history_days)
    with throwaway_database("sqlite") as url, Database(url) as database:
        load_files(database, [simulated_log(simulation)])
        load_plans(database, simulation)
        train(database, first_day + NIGHT_START)
        forecasts = replay(database, simulation, first_day, arguments.days)
    if arguments.out:
        forecasts.to_parquet(arguments.out)
    report(forecasts)


if __name__ == "__main__":
    main()
