"""Time default training beside the thesis's Transformer, on the real chain logs and the chain protocol's cut.

The thesis trains for 40 epochs, on one padded prefix a step. Here a few epochs are timed, and scaled to 40. It is also
given a quicker form that the thesis does not have, where all the steps of a case share one pass.
Run it as `python -m benchmarks.training_speed DATA_FOLDER`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import harness, thesis_models
from benchmarks.accuracy_chains import LOGS, TEST_SHARES
from benchmarks.accuracy_steps import cases_between, cases_by_start, loaded, timed_training
from dbml.learning.families.descent import SequenceExamples, fit_network
from dbml.learning.families.networks import Design
from dbml.learning.sequences import Sequences
from dbml.settings import Settings
from dbml.times import from_ms

EPOCHS = 40
TIMED_ROWS = 300_000
MOST_PREFIXES = 5000


def apart(shared: Sequences) -> Sequences:
    """Each moment with its own copy of the rows before it. The thesis also pads them all to the longest."""
    lengths = shared.lasts - shared.firsts + 1
    rows = np.concatenate([np.arange(first, last + 1) for first, last in zip(shared.firsts, shared.lasts, strict=True)])
    ends = np.cumsum(lengths)
    return replace(
        shared,
        activities=shared.activities[rows],
        measures=shared.measures[rows],
        firsts=ends - lengths,
        lasts=ends - 1,
    )


def seconds_for(sequences: Sequences, remaining: np.ndarray, row_count: int) -> float:
    """How long the Transformer takes to read `row_count` log rows, going by a stretch of them."""
    examples = SequenceExamples(sequences, (remaining / remaining.mean()).astype(np.float32), np.ones(len(remaining)))
    few = SequenceExamples(sequences.of_moments(np.arange(10)), examples.targets[:10], examples.weights[:10])
    design = Design("transformer", *thesis_models.NETWORKS["transformer"][0])

    def fit(rows: int) -> None:
        fit_network(
            design, examples, few, lambda a, b: (a - b)[:, 0].abs(), lambda read: read / rows, outputs=1, seed=0
        )

    fit(5000)  # to load what torch loads on first use
    return harness.timed(fit, TIMED_ROWS)[1] * row_count / TIMED_ROWS


def race(file: Path) -> dict[str, object]:
    with loaded(file, "sqlite", Settings()) as database:
        until = from_ms(int(cases_between(cases_by_start(database), *TEST_SHARES)["started_ms"].min()))
        ours = timed_training(database, until=until)["training s"]
        steps = thesis_models.read_steps(database)
    rows = thesis_models.split_by_time(steps, until, np.empty(0)).fitting
    shared = thesis_models.as_sequences(steps, "full").of_moments(rows)
    remaining, some = (
        steps["remaining"].to_numpy()[rows],
        np.random.default_rng(0).permutation(len(rows))[:MOST_PREFIXES],
    )
    prefix_rows = int((shared.lasts - shared.firsts + 1).sum())
    published = seconds_for(apart(shared.of_moments(some)), remaining[some], EPOCHS * prefix_rows)
    quick = seconds_for(shared, remaining, EPOCHS * int(shared.read_rows().sum()))
    return {
        "log": file.name.partition(".")[0],
        "dbml, s": ours,
        "a prefix a step, s": published,
        "... over dbml": published / ours,
        "a pass a case, s": quick,
        "... over dbml ": quick / ours,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "chains"
    print(harness.describe_machine())
    harness.print_table([race(folder / f"{name}.csv.gz") for name in LOGS])


if __name__ == "__main__":
    main()
