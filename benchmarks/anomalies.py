"""Count the faults that real ticks catch and the false alarms that they raise, beside the thesis's two rules.

Simulated chains get injected faults, and are ticked through every minute at which a case is open. The real chain logs
have no labels, so they give only the share of cases flagged. Thresholds were chosen on seed 0 and the first 70% of each
real log; the defaults use neither. Run it as `python -m benchmarks.anomalies DATA_FOLDER`.
"""

import argparse
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from rich.progress import track
from scipy import stats
from sklearn.neighbors import LocalOutlierFactor

from benchmarks import harness
from dbml.database.connection import Database
from dbml.monitoring.tick import score
from dbml.simulation.history import Simulation
from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions

CASE = ["process", "case_id"]
SLOWDOWNS = ["slow_run", "slow_step"]
# The flags that count as catching each fault. A step's flag must name the right step, unless the whole run was slow.
CATCHES = {
    "slow_run": ["slow", "step_overrun"],
    "slow_step": ["slow", "step_overrun"],
    "skipped_step": ["skipped_step"],
    "few_rows": ["few_rows"],
}
HISTORY_DAYS = 56
THESIS_LEVEL, THESIS_NEIGHBOURS = 0.9, 20
TUNING_SHARE = 0.7


def read_view(database: Database, view: str) -> pd.DataFrame:
    with database.connect() as connection:
        frame = pd.read_sql_table(view, connection)
    times = {name: pd.to_datetime(frame[name], utc=True) for name in frame if name.endswith("_at")}
    return frame.assign(**times)


def tick_through(database: Database, moments: list[pd.Timestamp], description: str) -> None:
    for moment in track(moments, description, transient=True):
        score(database, moment.to_pydatetime())


def open_moments(cases: pd.DataFrame, every: timedelta) -> list[pd.Timestamp]:
    """Each multiple of `every` at which a case is open, and the first after each has ended."""
    spans = zip(cases["started_at"].dt.ceil(every), cases["ended_at"].dt.ceil(every), strict=True)
    return sorted({moment for first, last in spans for moment in pd.date_range(first, last, freq=every)})


def outside_t_interval(past: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    """The thesis's first rule: the cases outside the t interval of the mean of their process and weekday."""
    past = past[past["excluded_reason"].isna()]
    usual = past.groupby(["process", "weekday"])["net_seconds"].agg(["mean", "sem", "count"])
    judged = cases[cases["state"] == "finished"].join(usual, on=["process", "weekday"])
    margin = stats.t.ppf((1 + THESIS_LEVEL) / 2, judged["count"] - 1) * judged["sem"]
    return judged.loc[(judged["net_seconds"] - judged["mean"]).abs() > margin, CASE]


def local_outliers(steps: pd.DataFrame) -> pd.DataFrame:
    """The thesis's second rule: steps that LOF finds odd in duration, end time and weekday, by activity."""
    ended = steps["ended_at"].dt
    steps = steps.assign(end_seconds=ended.hour * 3600 + ended.minute * 60 + ended.second, weekday=ended.day_of_week)
    found = []
    for _, group in steps.dropna(subset="net_seconds").groupby(["process", "activity"]):
        points, is_new = group[["net_seconds", "end_seconds", "weekday"]].to_numpy(), group["is_new"].to_numpy()
        if is_new.any() and (~is_new).sum() > THESIS_NEIGHBOURS:
            points = points / np.maximum(points[~is_new].std(axis=0), 1)
            model = LocalOutlierFactor(THESIS_NEIGHBOURS, novelty=True).fit(points[~is_new])
            found.append(group.loc[is_new, CASE][model.predict(points[is_new]) < 0])
    return pd.concat(found)


def caught(faults: pd.DataFrame, flags: pd.DataFrame) -> pd.DataFrame:
    """Per fault: whether a fitting flag was raised at all, and whether it was before the case ended."""
    pairs = faults.merge(flags, on=CASE, how="left")
    is_right_step = (
        pairs["activity"].isna() | pairs["fault_activity"].isna() | (pairs["activity"] == pairs["fault_activity"])
    )
    is_right_kind = [kind in CATCHES[fault] for kind, fault in zip(pairs["kind"], pairs["fault"], strict=True)]
    pairs["ever"] = is_right_step & np.array(is_right_kind)
    pairs["in_time"] = pairs["ever"] & (pairs["flagged_at"] < pairs["ended_at"])
    return pairs.groupby([*CASE, "fault"], as_index=False)[["ever", "in_time"]].any()


def share(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({count / max(total, 1):.1%})"


def simulated(simulation: Simulation, every: timedelta, dialect: str) -> None:
    first_day = simulation.start + timedelta(days=HISTORY_DAYS)
    truth = simulation.truth().query("scheduled_at >= @first_day and ended_at <= @simulation.end")
    with harness.throwaway_database(dialect) as url, Database(url) as database:
        load_files(database, [harness.simulated_log(simulation)])
        moments = open_moments(truth, every)
        tick_through(database, moments, "simulated chains")
        flags, cases, steps = (read_view(database, f"dbml_{view}") for view in ("anomalies", "cases", "steps"))

    print(f"\n{len(truth):,} simulated cases, {len(moments):,} ticks\n")
    found = caught(truth.dropna(subset="fault"), flags)
    groups = {fault: [fault] for fault in CATCHES} | {"all threefold slowdowns": SLOWDOWNS}
    harness.print_table(
        [
            {
                "fault": name,
                "flagged before the case ended": share(part["in_time"].sum(), len(part)),
                "flagged": share(part["ever"].sum(), len(part)),
            }
            for name, faults in groups.items()
            for part in [found[found["fault"].isin(faults)]]
        ]
    )

    cases = cases.assign(weekday=cases["started_at"].dt.day_of_week)
    is_past = cases["ended_at"] < first_day
    rules = {
        "dbml, any flag": flags,
        "dbml, slow or fast": flags[flags["kind"].isin(["slow", "fast"])],
        "thesis: t interval of the mean": outside_t_interval(cases[is_past], cases[~is_past]),
        "thesis: LOF, k = 20": local_outliers(steps.assign(is_new=steps["ended_at"] >= first_day)),
    }
    sound, slowed = truth.loc[truth["fault"].isna(), CASE], truth.loc[truth["fault"].isin(SLOWDOWNS), CASE]
    print()
    harness.print_table(
        [
            {
                "rule": name,
                "sound cases flagged": share(len(alarms[CASE].drop_duplicates().merge(sound)), len(sound)),
                "false flags": len(alarms.merge(sound)),
                "slowed cases flagged in any way": share(
                    len(alarms[CASE].drop_duplicates().merge(slowed)), len(slowed)
                ),
            }
            for name, alarms in rules.items()
        ]
    )


def lasting_changes(seed: int, dialect: str) -> dict[str, object]:
    """Half the chains halve or double for good on some day. One tick a day is all that looks for it."""
    simulation = Simulation(seed, 60, HISTORY_DAYS + 42, most_steps=10, change_rate=0.5, faults_from_day=HISTORY_DAYS)
    noticed: dict[str, timedelta] = {}
    false_changes = set()
    with harness.throwaway_database(dialect) as url, Database(url) as database:
        load_files(database, [harness.simulated_log(simulation)])
        for day in range(HISTORY_DAYS, simulation.days):
            now = simulation.start + timedelta(days=day, hours=23)
            score(database, now)
            for process in read_view(database, "dbml_regimes")["process"]:
                changed_at, _ = simulation.changes.get(process, (simulation.end, 1))
                if changed_at <= now:
                    noticed.setdefault(process, now - changed_at)
                else:
                    false_changes.add(process)
    frequent = {chain.name for chain in simulation.chains if chain.frequency in {"hourly", "daily"}}
    changed = frequent & set(simulation.changes)
    return {
        "lasting changes found, in hourly and daily chains": share(len(changed & set(noticed)), len(changed)),
        "median days to notice": float(np.median([delay / timedelta(days=1) for delay in noticed.values()])),
        "chains with a false change": share(len(false_changes), simulation.chain_count),
    }


def real(log: Path, dialect: str, *, is_tuning: bool) -> dict[str, object]:
    """Tick a second before each case ends, when it looks its slowest, and once after the last."""
    with harness.throwaway_database(dialect) as url, Database(url) as database:
        load_files(database, [log], LoadOptions(closed=True))
        cases = read_view(database, "dbml_cases").sort_values("started_at")
        cut = int(len(cases) * TUNING_SHARE)
        cases = cases[:cut] if is_tuning else cases[cut:]
        ends = cases["ended_at"].dropna()
        moments = [*sorted(set(ends - timedelta(seconds=1))), ends.max() + timedelta(seconds=1)]
        tick_through(database, moments, log.name)
        flags = read_view(database, "dbml_anomalies").merge(cases[CASE])
    is_of_case = flags["activity"].isna()
    return {
        "log": log.name.partition(".")[0],
        "cases flagged slow or fast": share(flags.loc[is_of_case, "case_key"].nunique(), len(cases)),
        "cases with a step flag": share(flags.loc[~is_of_case, "case_key"].nunique(), len(cases)),
        "flags": ", ".join(f"{count} {kind}" for kind, count in flags["kind"].value_counts().items()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", help="the folder that holds chains/; without it, only the simulation runs"
    )
    parser.add_argument("--dialect", choices=harness.DIALECTS, default="sqlite")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--chains", type=int, default=100, help="0 skips the simulation")
    parser.add_argument("--most-steps", type=int, default=750)
    parser.add_argument("--days", type=int, default=2, help="with faults, after eight weeks without")
    parser.add_argument("--fault-rate", type=float, default=0.3)
    parser.add_argument("--every", type=int, default=1, help="minutes between ticks")
    parser.add_argument("--tuning", action="store_true", help="use the first 70%% of the real logs, not the rest")
    options = parser.parse_args()
    if options.chains:
        simulation = Simulation(
            options.seed,
            options.chains,
            HISTORY_DAYS + options.days,
            options.most_steps,
            fault_rate=options.fault_rate,
            faults_from_day=HISTORY_DAYS,
        )
        simulated(simulation, timedelta(minutes=options.every), options.dialect)
        print()
        harness.print_table([lasting_changes(options.seed, options.dialect)])
    if options.data:
        logs = sorted((options.data / "chains").glob("*.csv.gz"))
        if not logs:
            parser.error(f"{options.data} has no chains/*.csv.gz")
        print()
        harness.print_table([real(log, options.dialect, is_tuning=options.tuning) for log in logs])


if __name__ == "__main__":
    main()
