"""An estate of nightly runs that wait for each other, built to mislead whoever reads only its log.

It shares no assumption with the forecast. Steps run in parallel, with heavy tails; some nights are slow for all; steps
fail and wait for a restart; and runs start on a clock, on a file, at random or after their parents, at once or at the
next poll. Times are seconds from the first midnight.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

type Start = Literal["clock", "hourly", "file", "random", "parents", "clock_and_parents"]

MINUTE, HOUR, DAY = 60, 3600, 86_400
FIRST_MIDNIGHT = datetime(2024, 1, 1, tzinfo=UTC)
START_SHARES: dict[Start, float] = {
    "clock": 0.2,
    "hourly": 0.03,
    "file": 0.05,
    "random": 0.05,
    "parents": 0.45,
    "clock_and_parents": 0.22,
}
FAILURE_RATE = 0.015
# The share of runs that someone starts by hand, without waiting for the parents.
FORCED_RATE = 0.003


class Step(NamedTuple):
    usual_seconds: float
    spread: float
    # The numbers of the earlier steps that it waits for.
    after: tuple[int, ...]


@dataclass(frozen=True)
class Process:
    name: str
    start: Start
    # When it is due; or, with no clock, when it usually starts.
    clock_seconds: float
    steps: tuple[Step, ...]
    parents: tuple[str, ...]
    # It looks at its parents this often, or with 0, is told of their end.
    poll_seconds: int
    lag_seconds: float
    # How strongly a slow night slows it.
    sensitivity: float

    @property
    def usual_end(self) -> float:
        ends: list[float] = []
        for step in self.steps:
            ends.append(max((ends[earlier] for earlier in step.after), default=0) + step.usual_seconds)
        return self.clock_seconds + max(ends)


class Trouble(NamedTuple):
    """Added to one run, whose other draws stay as they were. A `slow_step` on each of many nights is creep."""

    kind: Literal["slow_step", "restart", "late_start", "late_file"]
    seconds: float
    step: int = 0


class Attempt(NamedTuple):
    step: int
    started: float
    ended: float
    status: str


class TrueRun(NamedTuple):
    process: str
    night: int
    case_id: str
    # The parent whose end it started on, if one did set its start.
    set_by: str | None
    started: float
    ended: float
    attempts: list[Attempt]


@dataclass(frozen=True)
class NightlyEstate:
    seed: int = 0
    process_count: int = 60
    nights: int = 90
    most_steps: int = 8
    # By process name and night.
    troubles: Mapping[tuple[str, int], Trouble] = field(default_factory=dict)

    @cached_property
    def processes(self) -> dict[str, Process]:
        """Parents come first."""
        rng, made = np.random.default_rng([self.seed, 0]), list[Process]()
        starts = rng.choice(np.array(list(START_SHARES)), self.process_count, p=list(START_SHARES.values())).tolist()
        kinds: list[Start] = ["hourly", "clock", "clock", "random", *starts]
        for number, start in enumerate(kinds[: self.process_count]):
            made.append(self._process(rng, f"job_{number:04}", start, made))
        return {process.name: process for process in made}

    @cached_property
    def runs(self) -> list[TrueRun]:
        rng, slowness = np.random.default_rng([self.seed, 1]), np.zeros(self.nights)
        for night in range(self.nights):
            slowness[night] = 0.4 * slowness[night - 1] + 0.1 * rng.standard_t(4) + 0.5 * (rng.random() < 0.04)
        by_night: dict[tuple[str, int], list[TrueRun]] = {}
        for number, process in enumerate(self.processes.values()):
            for night in range(self.nights):
                rng = np.random.default_rng([self.seed, 2, number, night])
                factor = math.exp(process.sensitivity * min(slowness[night], 1))
                by_night[process.name, night] = list(self._runs_of_night(rng, process, night, factor, by_night))
        return [run for runs in by_night.values() for run in runs]

    def log(self) -> pd.DataFrame:
        """A row per attempt at a step, and one that closes each run."""
        rows: list[tuple[object, ...]] = [
            (run.process, run.case_id, f"step_{attempt.step}", attempt.started, attempt.ended, attempt.status)
            for run in self.runs
            for attempt in run.attempts
        ]
        rows += [(run.process, run.case_id, None, run.ended, run.ended, "case_end") for run in self.runs]
        frame = pd.DataFrame(rows, columns=["process", "case_id", "activity", "started_at", "ended_at", "status"])
        return frame.assign(started_at=as_times(frame["started_at"]), ended_at=as_times(frame["ended_at"]))

    def dependencies(self) -> pd.DataFrame:
        """Each true edge, with the share of the child's runs whose start it set."""
        runs = pd.DataFrame(self.runs, columns=TrueRun._fields)
        set_counts, run_counts = runs.groupby(["process", "set_by"]).size(), runs.groupby("process").size()
        edges = [(name, parent) for name, process in self.processes.items() for parent in process.parents]
        rows = [(*edge, set_counts.get(edge, 0) / run_counts[edge[0]]) for edge in edges]
        return pd.DataFrame(rows, columns=["process", "depends_on", "last_share"])

    def _process(self, rng: np.random.Generator, name: str, start: Start, made: list[Process]) -> Process:
        step_count = 1 if start == "hourly" else int(rng.integers(1, self.most_steps + 1))
        total = rng.uniform(4, 14) * MINUTE if start == "hourly" else rng.lognormal(math.log(25 * MINUTE), 0.7)
        steps = tuple(
            Step(total * share, rng.uniform(0.05, 0.3), tuple({*rng.integers(0, max(n, 1), 2 * (n > 0)).tolist()}))
            for n, share in enumerate(rng.dirichlet(np.full(step_count, 2.0)).tolist())
        )
        clock, parents = rng.uniform(0.5, 5) * HOUR, list[Process]()
        if start in {"parents", "clock_and_parents"}:
            parents = _choose_parents(rng, made, start)
            nightly = [parent.usual_end for parent in parents if parent.start != "hourly"]
            clock = max(nightly, default=clock // HOUR * HOUR + parents[0].clock_seconds)
            clock += rng.uniform(-15, 10) * MINUTE * (start == "clock_and_parents" and bool(nightly))
        elif start == "clock" and made and rng.random() < 0.6:
            # Someone has put it just after another's usual end, and it does not wait.
            clock = made[rng.integers(len(made))].usual_end + rng.uniform(1, 12) * MINUTE
        if start in {"clock", "hourly", "clock_and_parents"}:
            clock = clock % (HOUR if start == "hourly" else DAY) // MINUTE * MINUTE
        poll_seconds = int(rng.choice([0, 0, 30, 60, 300])) * bool(parents)
        names = tuple(parent.name for parent in parents)
        return Process(name, start, clock, steps, names, poll_seconds, rng.lognormal(2, 1), rng.uniform(0.4, 1.4))

    def _runs_of_night(
        self,
        rng: np.random.Generator,
        process: Process,
        night: int,
        factor: float,
        earlier: Mapping[tuple[str, int], list[TrueRun]],
    ) -> Iterator[TrueRun]:
        trouble = self.troubles.get((process.name, night))
        for number, (due, set_by) in enumerate(self._triggers(rng, process, night, earlier)):
            ready = math.ceil(due / process.poll_seconds) * process.poll_seconds if process.poll_seconds else due
            started = ready + process.lag_seconds * math.exp(0.4 * min(rng.standard_t(3), 8))
            started += trouble.seconds if trouble and trouble.kind in {"late_start", "late_file"} else 0
            attempts = list(_attempts(rng, process, round(started), factor, trouble))
            ended = max(attempt.ended for attempt in attempts)
            yield TrueRun(process.name, night, f"{night}-{number}", set_by, round(started), ended, attempts)

    def _triggers(
        self, rng: np.random.Generator, process: Process, night: int, earlier: Mapping[tuple[str, int], list[TrueRun]]
    ) -> list[tuple[float, str | None]]:
        due = night * DAY + process.clock_seconds
        match process.start:
            case "clock":
                return [(due, None)]
            case "hourly":
                return [(due + hour * HOUR, None) for hour in range(24)]
            case "file":
                return [(due + 20 * MINUTE * rng.lognormal(0, 0.7), None)]
            case "random":
                return [((night + share) * DAY, None) for share in np.sort(rng.random(rng.poisson(1.2))).tolist()]
        waits: list[list[tuple[float, str | None]]] = []
        for name in process.parents:
            runs, parent = earlier[name, night], self.processes[name]
            hour = int((process.clock_seconds - parent.clock_seconds) // HOUR) % 24
            waits.append([(run.ended, name) for run in ([runs[hour]] if parent.start == "hourly" else runs)])
        if process.start == "clock_and_parents":
            waits.append([(due, None)])
        is_forced = rng.random() < FORCED_RATE and len(waits[0]) == 1 and waits[0][0][0] - due < HOUR
        return [(due, None)] if is_forced else [max(ends, key=lambda end: end[0]) for ends in zip(*waits, strict=True)]

    def is_nightly(self, name: str) -> bool:
        process = self.processes[name]
        return process.start != "hourly" and all(self.processes[n].start != "random" for n in (name, *process.parents))


def as_times(seconds: pd.Series[float]) -> pd.Series[pd.Timestamp]:
    return pd.to_datetime(seconds + FIRST_MIDNIGHT.timestamp(), unit="s", utc=True)


def _choose_parents(rng: np.random.Generator, made: list[Process], start: Start) -> list[Process]:
    """From among the latest processes, as teams build on their own work."""
    near = [*made[:4], *made[4:][-60:]]
    hourly, at_random = ([process for process in near if process.start == kind] for kind in ("hourly", "random"))
    random_names = {process.name for process in made if process.start == "random"}
    nightly = [
        process
        for process in near
        if process.start not in {"hourly", "random"}
        and random_names.isdisjoint(process.parents)
        and (process.usual_end < 9 * HOUR or process in made[:4])
    ]
    if rng.random() < 0.12:
        pool = at_random if start == "parents" else hourly
        return [pool[rng.integers(len(pool))]]
    first = nightly[rng.integers(len(nightly))]
    # Half of the further parents end at about the same time as the first, and the rest are seldom the last.
    rivals = sorted(nightly, key=lambda process: abs(process.usual_end - first.usual_end))
    places = {int(rng.integers(min(len(rivals), int(rng.choice([5, 60]))))) for _ in range(rng.choice([0, 0, 1, 1, 2]))}
    return [rivals[place] for place in sorted({0, *places})]


def _attempts(
    rng: np.random.Generator, process: Process, started: float, factor: float, trouble: Trouble | None
) -> Iterator[Attempt]:
    ends: list[float] = []
    factor *= math.exp(0.06 * rng.standard_normal())
    failing = int(rng.integers(len(process.steps))) if rng.random() < FAILURE_RATE else None
    wait = 0 if process.start == "hourly" else min(20 * MINUTE * (0.3 + rng.pareto(2)), 4 * HOUR)
    for number, step in enumerate(process.steps):
        start = max((ends[earlier] for earlier in step.after), default=started)
        seconds = step.usual_seconds * factor * math.exp(min(step.spread * rng.standard_t(3), 1.5))
        own = trouble if trouble and trouble.step == number else None
        if number == failing or (own and own.kind == "restart"):
            failed = start + math.ceil(seconds / 2)
            yield Attempt(number, start, failed, "error")
            start = failed + math.ceil(own.seconds if own and own.kind == "restart" else wait + 1)
        ends.append(start + math.ceil(seconds + (own.seconds if own and own.kind == "slow_step" else 0)))
        yield Attempt(number, start, ends[-1], "success")
