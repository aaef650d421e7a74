"""Measure the default model on public logs, through load, train and backtest, beside the baselines.

Run it as `python -m benchmarks.accuracy DATA_FOLDER`. The folder has chains/NAME.csv.gz and eventlogs/NAME.xes.gz.
benchmarks/accuracy_chains.py and benchmarks/accuracy_business.py each describe their protocol.
"""

import argparse
from pathlib import Path
from statistics import geometric_mean

from benchmarks import accuracy_business, accuracy_chains, harness


def main() -> None:
    logs = [*accuracy_chains.LOGS, *accuracy_business.PGTNET_DAYS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--logs", nargs="+", choices=logs, default=logs, metavar="LOG", help=", ".join(logs))
    parser.add_argument("--dialect", choices=harness.DIALECTS, default="sqlite")
    parser.add_argument("--splits", nargs="+", choices=accuracy_business.SPLITS, default=accuracy_business.SPLITS)
    parser.add_argument(
        "--baseline-seconds", type=float, default=20, help="CPU time for each of the thesis's models; 0 leaves them out"
    )
    parser.add_argument(
        "--validation", action="store_true", help="leave out the test cases and split the rest, to try a change on"
    )
    options = parser.parse_args()
    files = {
        name: options.data / (f"chains/{name}.csv.gz" if name in accuracy_chains.LOGS else f"eventlogs/{name}.xes.gz")
        for name in options.logs
    }
    if missing := [str(file) for file in files.values() if not file.is_file()]:
        parser.error(f"there is no {', '.join(missing)}. Give the folder that holds them, or choose with --logs.")

    print(harness.describe_machine(), "VALIDATION CASES" if options.validation else "", flush=True)
    chains, business = [], []
    for name, file in files.items():
        if name in accuracy_chains.LOGS:
            chains.append(
                accuracy_chains.run(name, file, options.dialect, options.baseline_seconds, options.validation)
            )
            print(chains[-1], flush=True)
        else:
            for split in options.splits:
                business.append(accuracy_business.run(name, file, options.dialect, split, options.validation))
                print(business[-1], flush=True)

    if chains:
        print("\nChain logs, in minutes")
        harness.print_table([{"": key, **{row["log"]: row[key] for row in chains}} for key in list(chains[0])[1:]])
    for split in options.splits if business else ():
        rows = [row for row in business if row["split"] == split]
        print(f"\nBusiness logs, {split} split, in days")
        harness.print_table(rows)
        if not options.validation:
            print(f"Geometric mean of MAE over PGTNet's: {geometric_mean(row['over PGTNet'] for row in rows):.3f}")


if __name__ == "__main__":
    main()
