"""An estate of chains carried through time: its log, its schedules and the truth behind them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.simulation.estate import DAY, Chain, Floats, Integers, build_estate
from dbml.simulation.events import SCHEMA, write_log
from dbml.simulation.faults import LASTING_FACTORS, Fault, inject_faults
from dbml.simulation.runs import NO_STEP, Draws, Runs, draw_runs, lay_out

WEEK = 7 * DAY
PILOT_DAYS = 120
DEADLINE_QUANTILES = (0.7, 0.97)
DEADLINE_ROUNDING_SECONDS = 300


class Stream(IntEnum):
    """Each has its own random numbers, so that adding faults or days changes nothing else."""

    ESTATE, RUNS, FAULTS, CHANGES, ROWS, DEADLINES = range(6)


@dataclass(frozen=True)
class Simulation:
    """The same arguments always give the same history. The defaults make about four million rows.

    Everything is in UTC. A run waits for the same day's run of each parent, and never starts if one of them fails for
    good. History is drawn a week at a time, so memory does not grow with `days`.
    """

    seed: int = 0
    chain_count: int = 100
    days: int = 150
    most_steps: int = 750
    most_parents: int = 3
    first_day: date = date(2024, 1, 1)
    fault_rate: float = 0  # share of runs given a fault
    change_rate: float = 0  # share of chains whose durations halve or double for good
    faults_from_day: int = 0  # faults and changes spare this many days

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first_day, time(), UTC)

    @property
    def end(self) -> datetime:
        return self.start + timedelta(days=self.days)

    @cached_property
    def chains(self) -> list[Chain]:
        return build_estate(self._rng(Stream.ESTATE), self.chain_count, self.most_steps, self.most_parents)

    def events(self, since: datetime | None = None, until: datetime | None = None) -> pa.Table:
        """Return the log in time order, after `since` and up to and including `until` (by default, `end`)."""
        return pa.concat_tables([SCHEMA.empty_table(), *self.event_batches(since, until)])

    def event_batches(self, since: datetime | None = None, until: datetime | None = None) -> Iterator[pa.Table]:
        """Yield what `events` returns, a week at a time."""
        after = (since or self.start).timestamp()
        last = (until or self.end).timestamp()
        pending = SCHEMA.empty_table()
        # Late runs of the week before can still be writing.
        for week in range(max(0, self.week_of(after) - 1), self.week_of(last) + 1):
            fresh = write_log(self._rng(Stream.ROWS, week), list(self.week(week)[0].values()))
            pending = pa.concat_tables([pending, fresh]).sort_by("occurred_at")
            seconds = pending["occurred_at"].cast(pa.int64()).to_numpy() / 1000
            week_end = self.start.timestamp() + (week + 1) * WEEK - 1
            first, stop = np.searchsorted(seconds, [min(after, week_end), min(last, week_end)], side="right")
            if stop > first:
                yield pending.slice(first, stop - first)
            pending = pending.slice(stop)

    def schedules(self) -> pa.Table:
        def deadline(chain: Chain) -> str:
            allowed = self.allowed_seconds[chain.name]
            if chain.frequency == "hourly" or allowed >= DAY:
                return f"+{allowed // 60}m"
            return f"{self.start + timedelta(seconds=chain.earliest_start + allowed):%H:%M}"

        return pa.Table.from_pylist(
            [
                {"process": chain.name, "calendar": chain.calendar, "deadline": deadline(chain), "timezone": "UTC"}
                for chain in self.chains
            ]
        )

    def dependencies(self) -> pa.Table:
        pairs = [{"process": chain.name, "depends_on": parent} for chain in self.chains for parent in chain.depends_on]
        return pa.Table.from_pylist(pairs, pa.schema({"process": pa.string(), "depends_on": pa.string()}))

    def truth(self) -> pd.DataFrame:
        """Return a row per run scheduled before `end`, in hindsight. `state` is finished, failed or not_run."""
        parts = []
        for week in range(self.week_of(self.end.timestamp() - 1) + 1):
            all_runs, faults = self.week(week)
            parts += [self._describe(runs, faults[name]) for name, runs in all_runs.items()]
        truth = pd.DataFrame({column: np.concatenate([part[column] for part in parts]) for column in parts[0]})
        for column in ("scheduled_at", "deadline_at", "started_at", "ended_at"):
            truth[column] = pd.to_datetime(truth[column].replace(np.inf, np.nan), unit="s", utc=True).dt.as_unit("ms")
        return truth[truth["scheduled_at"] < self.end].sort_values(["scheduled_at", "process"], ignore_index=True)

    @cached_property
    def changes(self) -> dict[str, tuple[datetime, float]]:
        """For each process with a lasting change: runs scheduled from this time on take this many times as long."""
        rng = self._rng(Stream.CHANGES)
        changes = {}
        for number in rng.permutation(self.chain_count)[: round(self.change_rate * self.chain_count)]:
            # In the first half of the days left, so that there is time to notice it.
            day = self.faults_from_day + int(rng.random() * (self.days - self.faults_from_day) / 2)
            changes[self.chains[number].name] = (self.start + timedelta(days=day), float(rng.choice(LASTING_FACTORS)))
        return changes

    @cached_property
    def allowed_seconds(self) -> dict[str, int]:
        """From each chain's earliest start to its deadline: what 70 to 97% of separate trial runs needed."""
        rng = self._rng(Stream.DEADLINES)
        midnights = int(self.start.timestamp()) + np.arange(PILOT_DAYS) * DAY
        ends: dict[str, Floats] = {}
        allowed = {}
        for chain in self.chains:
            scheduled = midnights + chain.earliest_start
            draws = draw_runs(rng, chain, scheduled, np.ones(PILOT_DAYS))
            ready = np.max([scheduled, *(ends[parent] for parent in chain.depends_on)], axis=0)
            ends[chain.name] = Runs(chain, scheduled, ready, draws, lay_out(chain, draws)).ended
            needed = np.quantile(ends[chain.name] - scheduled, rng.uniform(*DEADLINE_QUANTILES))
            allowed[chain.name] = int(np.ceil(needed / DEADLINE_ROUNDING_SECONDS)) * DEADLINE_ROUNDING_SECONDS
        return allowed

    def draw(self, rng: np.random.Generator, chain: Chain, scheduled: Integers) -> Draws:
        """Draw from the true distribution of the runs at these times. Repeat a time for more samples of its run."""
        changed_at, factor = self.changes.get(chain.name, (self.start, 1))
        return draw_runs(rng, chain, scheduled, np.where(scheduled >= changed_at.timestamp(), factor, 1.0))

    def week_of(self, epoch_seconds: float) -> int:
        return int((epoch_seconds - self.start.timestamp()) // WEEK)

    def week(self, week: int) -> tuple[dict[str, Runs], dict[str, dict[int, Fault]]]:
        """Return the runs scheduled in a week (the first is 0), and their faults, by process."""
        rng, fault_rng = self._rng(Stream.RUNS, week), self._rng(Stream.FAULTS, week)
        days = int(self.start.timestamp()) // DAY + 7 * week + np.arange(7)
        faults_from = self.start.timestamp() + self.faults_from_day * DAY
        all_runs: dict[str, Runs] = {}
        faults = {}
        for chain in self.chains:
            scheduled = chain.scheduled_seconds(days)
            draws = self.draw(rng, chain, scheduled)
            is_chosen = (fault_rng.random(len(scheduled)) < self.fault_rate) & (scheduled >= faults_from)
            faults[chain.name] = inject_faults(fault_rng, chain, draws, is_chosen)
            parents = [all_runs[parent].succeeded[scheduled // DAY - days[0]] for parent in chain.depends_on]
            ready = np.max([scheduled.astype(float), *parents], axis=0)
            all_runs[chain.name] = Runs(chain, scheduled, ready, draws, lay_out(chain, draws))
        return all_runs, faults

    def _describe(self, runs: Runs, faults: dict[int, Fault]) -> dict[str, np.ndarray]:
        has_started = np.isfinite(runs.ready)
        kinds, activities = np.full((2, len(has_started)), None)
        for run, fault in faults.items():
            if has_started[run]:
                kinds[run], activities[run] = fault.kind, fault.activity
        gross, restart = np.where(has_started, [runs.layout.gross_seconds, runs.layout.restart_seconds], np.nan)
        return {
            "process": np.full(len(has_started), runs.chain.name),
            "case_id": np.array(runs.case_ids, str),
            "state": np.select([~has_started, runs.draws.is_fatal], ["not_run", "failed"], "finished"),
            "scheduled_at": runs.scheduled,
            "deadline_at": runs.scheduled + self.allowed_seconds[runs.chain.name],
            "started_at": runs.started,
            "ended_at": runs.ended,
            "gross_seconds": gross,
            "restart_seconds": restart,
            "net_seconds": gross - restart,
            "error_count": (has_started & (runs.draws.error_step != NO_STEP)).astype(int),
            "fault": kinds,
            "fault_activity": activities,
        }

    def _rng(self, stream: Stream, week: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream, week])
