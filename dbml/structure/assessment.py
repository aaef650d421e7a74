"""Has a next-step model learned a process? Holds out variants, trains, simulates a log, and compares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.export import write_csv
from dbml.history.refresh import refresh
from dbml.learning.families.family import Parameters
from dbml.models.output_files import check_output_files
from dbml.schedules.store import listed
from dbml.structure.families import DEFAULT_FAMILY, MOST_ACTIVITIES, require_family
from dbml.structure.log import VariantLog
from dbml.structure.scores import SCORE_NAMES, Fold, hold_out, run_fold
from dbml.structure.search import DEFAULT_TRIALS, RankedSettings, mean_ranking, rank_grid
from dbml.structure.traces import History, TracedProcess, list_processes, read_history
from dbml.structure.trust import Trust, judge_trust

MOST_EVENTS = 2_000_000
SHARE_FOLDS = 3
MOST_ONE_OUT_FOLDS, MOST_NETWORK_ONE_OUT_FOLDS = 200, 10
# Scores mean little with fewer repeated variants than this, or with more of the cases alone in their variant.
LEAST_REPEATED, MOST_LONE_SHARE = 5, 0.25


@dataclass(frozen=True)
class Spread:
    """A score over the folds. `ceiling` is what the true process would get, given the noise of sampling."""

    mean: float
    stddev: float | None
    ceiling: float
    folds: list[float]


@dataclass(frozen=True)
class Assessment:
    """`caution` says why the scores mean little, if so. There are none where no variant can be held out."""

    process: str
    model: str
    leave_out: float | Literal["one"]
    case_count: int
    variant_count: int
    repeated_variant_count: int
    fold_count: int
    scores: dict[str, Spread]
    caution: str | None
    trust: Trust
    settings: Parameters
    search: list[RankedSettings]


def assess(
    database: Database,
    process: str | None = None,
    *,
    model: str = DEFAULT_FAMILY,
    leave_out: float | Literal["one"] = 0.2,
    folds: int | None = None,
    search: bool = False,
    trials: int = DEFAULT_TRIALS,
    seed: int = 0,
    out: Path | None = None,
    track: Callable[[Sequence[int]], Iterator[int]] = iter,
) -> Assessment:
    """Stores nothing. `process` may be left out if there is only one, and `track` can show progress over the folds."""
    require_family(model)
    check_output_files(database, out)
    if leave_out != "one" and not 0 < leave_out < 1:
        raise DbmlError(
            f"Cannot leave out {leave_out} of the variants. Give a share between 0 and 1, such as 0.2, or one."
        )
    chosen, history, names, training_count = _read(database, process)
    log = VariantLog.of(history.traces, history.token_count)
    variant_count = len(log.counts)
    if search and variant_count < 3:
        raise DbmlError(f"A search needs 3 variants, and {chosen.process} has {variant_count}. Leave out --search.")
    share = None if leave_out == "one" else leave_out
    fold_count = folds or (1 if search else _usual_fold_count(model, share))
    splits = hold_out(variant_count, share, fold_count, np.random.default_rng(seed)) if variant_count > 1 else []
    done, rankings = [], []
    for number in track(range(len(splits))):
        # Each fold searches among its own training variants, so no choice has seen what it is tested on.
        rankings += [rank_grid(log.subset(~splits[number]), model, trials, seed + number)] if search else []
        done.append(run_fold(log, splits[number], model, rankings[-1][0].settings if search else {}, seed + number))
    if out:
        write_csv(out, [_counts_table(log, done, names)])
    ranking = mean_ranking(rankings)
    settings = ranking[0].settings if ranking else {}
    return Assessment(
        chosen.process,
        model,
        leave_out,
        len(history.traces),
        variant_count,
        int((log.counts > 1).sum()),
        len(done),
        {name: _spread(done, name) for name in SCORE_NAMES} if done else {},
        _caution(log),
        judge_trust(history.traces[-training_count:], history.token_count, model, settings, with_accuracy=True),
        settings,
        ranking,
    )


def _read(database: Database, name: str | None) -> tuple[TracedProcess, History, list[str], int]:
    """The process, its cases, the name of each token, and how many of the cases training would read."""
    refresh(database)
    with database.reading() as session:
        processes = list_processes(session)
        process = _choose(processes, name)
        history = read_history(session, process.process_key, max(int(MOST_EVENTS / process.mean_events), 1))
        activities = session.rows("structure/traces#activities", process_key=process.process_key)
    names = {row.activity_key: row.activity for row in activities}
    if not history.traces:
        raise DbmlError(f"The cases of {process.process} have no steps. Load the log with --map activity=COLUMN.")
    if len(history.activity_keys) > MOST_ACTIVITIES:
        raise DbmlError(
            f"{process.process} has {len(history.activity_keys):,} activities, and a next-step model takes up to "
            f"{MOST_ACTIVITIES:,}. If their names hold ids or dates, load the log without those."
        )
    token_names = ["", *(names[key] for key in history.activity_keys)]
    return process, history, token_names, process.training_case_count(len(processes))


def _choose(processes: list[TracedProcess], name: str | None) -> TracedProcess:
    if not processes:
        raise DbmlError("There is no finished case to assess. If the log has no case_end rows, load it with --closed.")
    matching = [process for process in processes if name in (None, process.process)]
    if len(matching) == 1:
        return matching[0]
    fault = f"No process named {name!r} has a finished case" if name else f"There are {len(processes):,} processes"
    raise DbmlError(f"{fault}. Choose one with --process: {listed([process.process for process in processes])}")


def _usual_fold_count(model: str, share: float | None) -> int:
    if share is not None:
        return SHARE_FOLDS
    return MOST_ONE_OUT_FOLDS if model == DEFAULT_FAMILY else MOST_NETWORK_ONE_OUT_FOLDS


def _spread(folds: list[Fold], name: str) -> Spread:
    values = [getattr(fold.scores, name) for fold in folds]
    stddev = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return Spread(
        float(np.mean(values)), stddev, float(np.mean([getattr(fold.ceiling, name) for fold in folds])), values
    )


def _caution(log: VariantLog) -> str | None:
    repeated, lone_share = int((log.counts > 1).sum()), (log.counts == 1).sum() / log.counts.sum()
    too_few = "Too few repeated variants for the scores to mean anything"
    if len(log.counts) == 1:
        return f"{too_few}: every case takes the same steps in the same order, so no variant can be held out."
    if lone_share > MOST_LONE_SHARE:
        return f"{too_few}: {lone_share:.0%} of the cases have an order that no other case has."
    if repeated < LEAST_REPEATED:
        return f"{too_few}: there are {repeated}, and they need {LEAST_REPEATED}."
    return None


def _counts_table(log: VariantLog, folds: list[Fold], names: list[str]) -> pd.DataFrame:
    rows = []
    for number, fold in enumerate(folds, 1):
        counts = dict(
            zip(
                log.variants,
                zip(log.counts * ~fold.is_held_out, log.counts * fold.is_held_out, strict=True),
                strict=True,
            )
        )
        for variant in dict.fromkeys([*counts, *fold.simulated]):
            text = " > ".join(names[token] for token in variant)
            rows.append((number, text, *counts.get(variant, (0, 0)), fold.simulated[variant]))
    return pd.DataFrame(rows, columns=["fold", "variant", "train_count", "test_count", "simulated_count"])
