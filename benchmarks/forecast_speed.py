"""Time what the forecast and the alerts add to a tick, on 100 chains and on 1,000 with 5,000 dependencies.

    python -m benchmarks.forecast_speed [--dialect sqlite] [--chains 1000]

Each tick follows a minute of new log rows in the busiest hour. The first also fits every process's habits.
"""

import argparse
from datetime import timedelta
from functools import partial
from statistics import median
from unittest.mock import patch

from sqlalchemy import text

from benchmarks.forecast import load_plans
from benchmarks.harness import DIALECTS, describe_machine, print_table, throwaway_database, timed
from dbml.alerts.stage import alert
from dbml.database.connection import Database
from dbml.forecast.stage import forecast
from dbml.monitoring import tick
from dbml.simulation.history import Simulation
from dbml.sources.load import load_table

MOST_PARENTS = {100: 3, 1000: 12}


def timed_stages(seconds: list[float], database: Database, now_ms: int) -> None:
    """A tick as of the past raises no alerts by itself, so they are raised here. No target is set."""
    seconds.append(timed(forecast, database, now_ms)[1] + timed(alert, database, now_ms)[1])


def time_ticks(dialect: str, chain_count: int, days: int, tick_count: int) -> dict[str, object]:
    # The forecast's cost does not depend on the number of steps.
    simulation = Simulation(chain_count=chain_count, days=days, most_steps=4, most_parents=MOST_PARENTS[chain_count])
    first = simulation.end - timedelta(hours=21)
    moments = [first + timedelta(minutes=minute) for minute in range(tick_count + 1)]
    seconds: list[float] = []
    with (
        throwaway_database(dialect) as url,
        Database(url) as database,
        patch.dict(tick.STAGES_AFTER, forecast=partial(timed_stages, seconds)),
        patch.dict("os.environ", DBML_ALERT_URL=""),
    ):
        load_table(database, simulation.events(until=first), "history")
        load_plans(database, simulation)
        tick.score(database, first)
        for moment in moments[1:]:
            rows = simulation.events(moment - timedelta(minutes=1), moment)
            # As for an attached table, matching the new cases to their runs is left to the tick.
            with patch("dbml.sources.load.update_runs"):
                load_table(database, rows, "live")
            tick.score(database, moment)
        with database.connect() as connection:
            run_count = connection.execute(text("select count(*) from dbml_forecast")).scalar()
    assert len(seconds) == len(moments), "A stage failed."
    return {
        "database": dialect,
        "processes": chain_count,
        "dependencies": len(simulation.dependencies()),
        "runs forecast": run_count,
        "first tick, s": seconds[0],
        "later ticks, median s": median(seconds[1:]),
        "slowest, s": max(seconds[1:]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialect", choices=DIALECTS)
    parser.add_argument("--chains", type=int, choices=MOST_PARENTS)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--ticks", type=int, default=7)
    arguments = parser.parse_args()
    print(describe_machine())
    print_table(
        [
            time_ticks(dialect, chain_count, arguments.days, arguments.ticks)
            for dialect in ([arguments.dialect] if arguments.dialect else DIALECTS)
            for chain_count in ([arguments.chains] if arguments.chains else MOST_PARENTS)
        ]
    )


if __name__ == "__main__":
    main()
