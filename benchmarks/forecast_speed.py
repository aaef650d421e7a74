"""Time what the forecast and the alerts add to a tick, on 100 chains and on 1,000 with 5,000 dependencies.

    python -m benchmarks.forecast_speed [--dialect sqlite] [--chains 1000]
    python -m benchmarks.forecast_speed --steps [--chains 1000]

Each tick follows a minute of new log rows in the busiest hour. The first also fits every process's history.
With --steps, every process has 50 steps, and about 100 runs are open at any time of day.
"""

import argparse
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median
from unittest.mock import patch

import numpy as np
import pandas as pd
from sqlalchemy import text

from benchmarks.forecast import load_plans
from benchmarks.harness import DIALECTS, describe_machine, print_table, throwaway_database, timed
from dbml.alerts.stage import alert
from dbml.database.connection import Database
from dbml.forecast.stage import forecast
from dbml.monitoring import tick
from dbml.simulation.history import Simulation
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions

MOST_PARENTS = {100: 3, 1000: 12}
STEP_COUNT, OPEN_RUNS = 50, 100
COUNTED = {
    "processes": "processes",
    "dependencies": "dependencies",
    "open runs": "predictions",
    "runs forecast": "forecast",
    "steps forecast": "step_forecast",
}
FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)


def timed_stages(seconds: list[float], database: Database, now_ms: int) -> None:
    """A tick as of the past raises no alerts by itself, so they are raised here. No target is set."""
    seconds.append(timed(forecast, database, now_ms)[1] + timed(alert, database, now_ms)[1])


def time_chains(dialect: str, chain_count: int, days: int, tick_count: int) -> dict[str, object]:
    simulation = Simulation(chain_count=chain_count, days=days, most_steps=4, most_parents=MOST_PARENTS[chain_count])
    first = simulation.end - timedelta(hours=21)
    return time_ticks(dialect, simulation.events, partial(load_plans, simulation=simulation), first, tick_count)


def time_steps(dialect: str, chain_count: int, days: int, tick_count: int) -> dict[str, object]:
    """Daily processes start evenly through the day. Each is pairs of parallel steps, one pair after the other."""
    rng = np.random.default_rng(0)
    due = np.arange(chain_count) * 1440 // chain_count
    minutes = rng.lognormal(0, 0.2, (chain_count, days, STEP_COUNT // 2, 2))
    minutes *= 0.9 * 1440 * OPEN_RUNS / chain_count / minutes.shape[2]
    longest = minutes.max(axis=3, keepdims=True)
    starts = due[:, None, None, None] + 1440 * np.arange(days)[:, None, None] + longest.cumsum(axis=2) - longest
    runs = pd.MultiIndex.from_product(
        [[f"chain_{number}" for number in range(chain_count)], [f"day_{day}" for day in range(days)]],
        names=["process", "case_id"],
    ).to_frame(index=False)
    steps = runs.merge(pd.DataFrame({"activity": [f"step_{number}" for number in range(STEP_COUNT)]}), how="cross")
    log = pd.concat(
        [
            steps.assign(event_type="start", minute=np.broadcast_to(starts, minutes.shape).ravel()),
            steps.assign(event_type="complete", minute=(starts + minutes).ravel()),
            runs.assign(event_type="case_end", minute=(starts + longest)[:, :, -1].ravel()),
        ]
    )
    log["occurred_at"] = FIRST_DAY + pd.to_timedelta((60 * log.pop("minute")).round(), unit="s")
    calendars = [f"{minute % 60} {minute // 60} * * *" for minute in due]
    schedules = pd.DataFrame({"process": runs["process"].unique(), "calendar": calendars, "deadline": "+4h"})

    def events(since: datetime = FIRST_DAY, until: datetime = FIRST_DAY) -> pd.DataFrame:
        return log[log["occurred_at"].between(since, until, inclusive="left")]

    def load_schedules(database: Database) -> None:
        load_table(database, schedules, "schedules", LoadOptions(kind="schedules"))

    return time_ticks(dialect, events, load_schedules, FIRST_DAY + timedelta(days=days - 0.5), tick_count)


def time_ticks(
    dialect: str, events: Callable[..., object], declare: Callable[[Database], None], first: datetime, tick_count: int
) -> dict[str, object]:
    moments = [first + timedelta(minutes=minute) for minute in range(tick_count + 1)]
    seconds: list[float] = []
    with (
        throwaway_database(dialect) as url,
        Database(url) as database,
        patch.dict(tick.STAGES_AFTER, forecast=partial(timed_stages, seconds)),
        patch.dict("os.environ", DBML_ALERT_URL=""),
    ):
        load_table(database, events(until=first), "history")
        declare(database)
        tick.score(database, first)
        for moment in moments[1:]:
            rows = events(moment - timedelta(minutes=1), moment)
            # As for an attached table, matching the new cases to their runs is left to the tick.
            with patch("dbml.sources.load.update_runs"):
                load_table(database, rows, "live")
            tick.score(database, moment)
        with database.connect() as connection:
            counts = {
                name: connection.execute(text(f"select count(*) from dbml_{table}")).scalar()
                for name, table in COUNTED.items()
            }
    assert len(seconds) == len(moments), "A stage failed."
    return {
        "database": dialect,
        **counts,
        "first tick, s": seconds[0],
        "later ticks, median s": median(seconds[1:]),
        "slowest, s": max(seconds[1:]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialect", choices=DIALECTS)
    parser.add_argument("--chains", type=int, choices=MOST_PARENTS)
    parser.add_argument("--steps", action="store_true")
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--ticks", type=int, default=7)
    arguments = parser.parse_args()
    print(describe_machine())
    print_table(
        [
            (time_steps if arguments.steps else time_chains)(dialect, chain_count, arguments.days, arguments.ticks)
            for dialect in ([arguments.dialect] if arguments.dialect else DIALECTS)
            for chain_count in ([arguments.chains] if arguments.chains else MOST_PARENTS)
        ]
    )


if __name__ == "__main__":
    main()
