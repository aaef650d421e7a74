"""How long it takes to learn every dependency, and how that grows with the number of processes.

    python -m benchmarks.dependencies_speed [--dialect sqlite] [--processes 1250 2500 5000]

The first estate has about four million rows. The others have few steps, so that their size is in their processes.
"""

import argparse

import dbml
from benchmarks.harness import describe_machine, print_table, throwaway_database, timed
from dbml.schedules.runs import learn_as_of
from dbml.simulation.nights import NightlyEstate


def time_learning(dialect: str, estate: NightlyEstate) -> dict[str, object]:
    log = estate.log()
    with throwaway_database(dialect) as url, dbml.connect(url) as db:
        db.load(log)
        seconds, again = (timed(learn_as_of, db.database, None)[1] for _ in range(2))
        found = set(db.read("dbml_dependencies").set_index(["process", "depends_on"]).index)
    true = set(estate.dependencies().set_index(["process", "depends_on"]).index)
    return {
        "processes": estate.process_count,
        "rows": len(log),
        "seconds": seconds,
        "ms a process": 1000 * seconds / estate.process_count,
        "with nothing new": again,
        "edges": len(found),
        "false": len(found - true),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialect", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--processes", type=int, nargs="*", default=[1250, 2500, 5000])
    options = parser.parse_args()
    print(describe_machine())
    rows = [time_learning(options.dialect, NightlyEstate(process_count=600, nights=120, most_steps=104))]
    for count in options.processes:
        rows.append(time_learning(options.dialect, NightlyEstate(process_count=count, most_steps=1)))
    print_table(rows)


if __name__ == "__main__":
    main()
