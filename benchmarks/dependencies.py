"""What dbml learns from a bare log, and what that does for the forecast, on estates whose truth is known.

    python -m benchmarks.dependencies [--seeds 101 102 103] [--edge-seeds 10] [--nights 16]

Edges are judged on one estate per edge seed. The forecast is judged by real ticks through the last nights of each
estate, once with the log alone and once with the true dependencies declared, on every run of the night that had not
started. `foresight` knows the true graph and when each open run will end, which no forecast can.
The method was developed on seeds under 100. `python -m benchmarks.dependencies_speed` times the learning.
"""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import pandas as pd

import dbml
from benchmarks.harness import print_table, throwaway_database
from dbml.schedules.runs import learn_as_of
from dbml.simulation.nights import DAY, FIRST_MIDNIGHT, HOUR, NightlyEstate, TrueRun

HISTORY_NIGHTS = 90
# Each night's ticks come this far apart, from midnight on, and the first at a random time.
TICK_EVERY, NIGHT_TICKS = 2 * HOUR, 4
BASELINE_WINDOWS = (5, 10, 30, 90)
LEAST_LAST_SHARE = 0.2
FIRST_EDGE_SEED = 200
ETAS = ["eta_at", "eta_low_at", "eta_high_at"]


@contextmanager
def loaded(estate: NightlyEstate) -> Iterator[dbml.Connection]:
    with throwaway_database("sqlite") as url, dbml.connect(url) as db:
        db.load(estate.log())
        yield db


def judge_edges(estates: Sequence[NightlyEstate]) -> dict[str, object]:
    found_count = true_count = wanted_count = recalled_count = 0
    for estate in estates:
        with loaded(estate) as db:
            learn_as_of(db.database, None)
            found = set(db.read("dbml_dependencies").set_index(["process", "depends_on"]).index)
        shares = estate.dependencies().set_index(["process", "depends_on"])["last_share"]
        wanted = set(shares[shares >= LEAST_LAST_SHARE].index)
        found_count, true_count = found_count + len(found), true_count + len(found & set(shares.index))
        wanted_count, recalled_count = wanted_count + len(wanted), recalled_count + len(found & wanted)
    return {
        "estates": len(estates),
        "nights": estates[0].nights,
        "edges found": found_count,
        "false": found_count - true_count,
        "precision": f"{true_count / found_count:.3f}",
        "edges wanted": wanted_count,
        "recall": f"{recalled_count / wanted_count:.3f}",
    }


def forecasts(estate: NightlyEstate, *, declared: bool) -> pd.DataFrame:
    """A row per tick and nightly run yet to start, with its true end and dbml's times, in seconds."""
    runs = pd.DataFrame([run for run in estate.runs if estate.is_nightly(run.process)], columns=TrueRun._fields)
    rng, frames = np.random.default_rng(0), []
    with loaded(estate) as db:
        if declared:
            lists = [(name, ",".join(process.parents)) for name, process in estate.processes.items()]
            db.load(pd.DataFrame(lists, columns=["process", "depends_on"]), kind="dependencies")
        db.train(until=FIRST_MIDNIGHT + timedelta(days=HISTORY_NIGHTS), next_steps=False)
        for night in range(HISTORY_NIGHTS, estate.nights):
            for now in (night * DAY + rng.integers(TICK_EVERY) + TICK_EVERY * np.arange(NIGHT_TICKS)).tolist():
                db.score(as_of=FIRST_MIDNIGHT + timedelta(seconds=now))
                rows = db.read("dbml_forecast").sort_values("scheduled_at")
                rows = rows[rows["case_id"].isna()].drop_duplicates("process").set_index("process")
                seconds = rows[ETAS].apply(lambda times: (times - FIRST_MIDNIGHT).dt.total_seconds())
                waiting = runs.loc[(runs["night"] == night) & (runs["started"] > now), ["process", "night", "ended"]]
                known = with_foresight(estate, runs, night, now)
                frames.append(waiting.join(seconds, on="process").join(known, on="process").assign(now=now))
    return with_usual_finishes(pd.concat(frames, ignore_index=True), runs)


def with_foresight(estate: NightlyEstate, runs: pd.DataFrame, night: int, now: int) -> pd.DataFrame:
    """Each earlier night is played from this moment on. Also says which runs have only parents that have started."""
    started, ended = (runs.pivot(index="night", columns="process")[name].astype(float) for name in ("started", "ended"))
    ends: dict[str, np.ndarray] = {}
    rows = {}
    for name in started.columns:
        process, past = estate.processes[name], started[name].to_numpy()[:night]
        parents = [parent for parent in process.parents if parent in ends]
        starts = past + (night - np.arange(night)) * DAY
        if parents:
            due = night * DAY + process.clock_seconds * (process.start != "parents")
            ready = np.maximum(np.max([ends[parent] for parent in parents], axis=0), due)
            starts = ready + process.lag_seconds + process.poll_seconds / 2
        ends[name] = np.maximum(starts, now) + ended[name].to_numpy()[:night] - past
        if started[name][night] <= now:
            ends[name][:] = ended[name][night]
        rows[name] = np.median(ends[name]), bool(parents) and all(started[p][night] <= now for p in parents)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["foresight", "is_next"])


def with_usual_finishes(rows: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """The median time of day at which the latest runs finished, and never a time that has passed."""
    finishes = runs.assign(finish=runs["ended"] - runs["night"] * DAY).pivot(index="night", columns="process")["finish"]
    for window in BASELINE_WINDOWS:
        usual = finishes.astype(float).rolling(window).median().shift().stack().rename("usual")
        times = rows.join(usual, on=["night", "process"])["usual"] + rows["night"] * DAY
        rows[f"usual_{window}"] = np.maximum(times, rows["now"])
    return rows


def judge_forecasts(name: object, learned: pd.DataFrame, declared: pd.DataFrame) -> dict[str, object]:
    """The baseline has its best window. Where dbml has no ETA, it gets the baseline's, and its interval has missed."""

    def error(times: pd.Series[float]) -> float:
        return float((times - learned["ended"]).abs().mean() / 60)

    usual = min((learned[f"usual_{window}"] for window in BASELINE_WINDOWS), key=error)
    own, told = (error(rows["eta_at"].fillna(usual)) for rows in (learned, declared))
    return {
        "seed": name,
        "forecasts": len(learned),
        "with no ETA": int(learned["eta_at"].isna().sum()),
        "MAE, min": own,
        "usual finish": error(usual),
        "declared": told,
        "of usual finish": f"{own / error(usual):.3f}",
        "foresight's": f"{error(learned['foresight']) / error(usual):.3f}",
        "of declared": f"{own / told:.3f}",
        "held": f"{learned['ended'].between(learned['eta_low_at'], learned['eta_high_at']).mean():.1%}",
    }


def print_forecasts(pairs: dict[int, list[pd.DataFrame]]) -> None:
    pooled = [pd.concat(frames, ignore_index=True) for frames in zip(*pairs.values(), strict=True)]
    groups = {**pairs, "all": pooled, "parents all started": [rows[rows["is_next"]] for rows in pooled]}
    print_table([judge_forecasts(name, *pair) for name, pair in groups.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=[101, 102, 103])
    parser.add_argument("--edge-seeds", type=int, default=10, help="how many estates the edges are judged on")
    parser.add_argument("--nights", type=int, default=16)
    options = parser.parse_args()
    if seeds := range(FIRST_EDGE_SEED, FIRST_EDGE_SEED + options.edge_seeds):
        print_table([judge_edges([NightlyEstate(seed, nights=nights) for seed in seeds]) for nights in (90, 30)])
    estates = {seed: NightlyEstate(seed, nights=HISTORY_NIGHTS + options.nights) for seed in options.seeds}
    pairs = {seed: [forecasts(estate, declared=told) for told in (False, True)] for seed, estate in estates.items()}
    if pairs:
        print_forecasts(pairs)


if __name__ == "__main__":
    main()
