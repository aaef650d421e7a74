"""Does the next-step model learn the process? Accuracy only; `benchmarks.structure_speed` has the timing.

python -m benchmarks.structure DATA_FOLDER [--model race|lstm|gru|transformer] [--only published one-out ...]
"""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.process_trees import random_log
from benchmarks.structure_flags import loaded, real_runs, swapped_steps
from benchmarks.structure_logs import CASE_COUNT, PUBLISHED, as_log, published_cases
from dbml.simulation.history import Simulation
from dbml.structure.families import DEFAULT_FAMILY, FAMILIES
from dbml.structure.log import VariantLog
from dbml.structure.scores import hold_out, run_fold
from dbml.structure.traces import list_processes, read_history
from dbml.structure.trust import judge_trust

Rows = Iterator[dict[str, object]]

# The model was developed on seeds 0 to 23 and 1000 to 1019, and on the estate with seed 1.
FRESH_TREES = range(2000, 2020)
FRESH_ESTATE = Simulation(seed=7, chain_count=30, days=90, most_steps=300)
LONG_RANGE_PROCESS = 3


def scores(log: VariantLog, share: float | None, fold_count: int, model: str, settings: dict) -> dict[str, object]:
    splits = hold_out(len(log.counts), share, fold_count, np.random.default_rng(0))
    folds = [run_fold(log, split, model, settings, seed) for seed, split in enumerate(splits)]
    fitness, precision, generalisation = np.mean([astuple(fold.scores) for fold in folds], axis=0).tolist()
    return {
        "variants": len(log.counts),
        "folds": len(folds),
        "fitness": fitness,
        "precision": precision,
        "generalisation": generalisation,
        "lowest fold": min(fold.scores.generalisation for fold in folds),
        "ceiling": float(np.mean([fold.ceiling.generalisation for fold in folds])),
    }


def six_processes(options: argparse.Namespace, share: float | None, fold_count: int) -> Rows:
    for number, published in PUBLISHED.items():
        log = as_log(published_cases(options.folder, number))
        # The authors let their network read whole cases where ten steps would not reach the dependency.
        is_whole = options.model != DEFAULT_FAMILY and number == LONG_RANGE_PROCESS
        settings = options.settings | ({"window": max(map(len, log.variants))} if is_whole else {})
        found = scores(log, share, options.folds or fold_count, options.model, settings)
        yield {"process": number, **found, "published": " / ".join(f"{each:.2f}" for each in published[share or "one"])}


def random_trees(options: argparse.Namespace) -> Rows:
    rows = [
        {"seed": str(seed), **scores(as_log(random_log(seed, CASE_COUNT)), 0.2, 3, options.model, options.settings)}
        for seed in FRESH_TREES
    ]
    yield from rows
    yield {"seed": "mean", **{name: float(np.mean([row[name] for row in rows])) for name in list(rows[0])[1:]}}


def accuracy(options: argparse.Namespace) -> Rows:
    for name in ("helpdesk", "BPI_Challenge_2012_A"):
        with loaded(options.folder / "eventlogs" / f"{name}.xes.gz") as database, database.reading() as session:
            (process,) = list_processes(session)
            history = read_history(session, process.process_key, process.case_count)
        trust = judge_trust(history.traces, history.token_count, options.model, options.settings, with_accuracy=True)
        yield {"log": name, "later cases": trust.validation_case_count, "accuracy %": f"{100 * trust.accuracy:.2f}"}


def flags(options: argparse.Namespace) -> Rows:
    return (real_runs(options.folder / "chains" / "bitcoin_ci.csv.gz", is_forced=each) for each in (False, True))


SECTIONS = {
    "published": lambda options: six_processes(options, 0.2, 3),
    "one-out": lambda options: six_processes(options, None, 200 if options.model == DEFAULT_FAMILY else 1),
    "trees": random_trees,
    "accuracy": accuracy,
    "flags": flags,
    "swaps": lambda _: swapped_steps(FRESH_ESTATE),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", choices=FAMILIES, default=DEFAULT_FAMILY)
    parser.add_argument("--only", nargs="+", choices=SECTIONS)
    parser.add_argument("--folds", type=int)
    parser.add_argument("--settings", type=json.loads, default={}, help="JSON that overrides the model's defaults")
    options = parser.parse_args()
    usual = SECTIONS if options.model == DEFAULT_FAMILY else ("published", "one-out", "accuracy")
    for name in options.only or usual:
        print(f"\n{name}, {options.model}", flush=True)
        rows = []
        for row in SECTIONS[name](options):
            print(row, file=sys.stderr, flush=True)
            rows.append(row)
        harness.print_table(rows)


if __name__ == "__main__":
    main()
