"""The fixed traits of a set of chains: steps, calendars, dependencies and what moves their durations."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Frequency = Literal["hourly", "daily", "weekly", "monthly"]

HOUR = 3600
DAY = 24 * HOUR
FEWEST_STEPS = 4
MOST_HOURLY_STEPS = 12
# Of every twenty chains, these three are not daily.
OTHER_FREQUENCIES: dict[int, Frequency] = {7: "hourly", 11: "weekly", 18: "monthly"}
SUBJECTS = ("orders", "customers", "payments", "stock", "invoices", "claims", "shipments", "prices", "ledger", "risk")
LAYERS = ("staging", "cleansing", "warehouse", "mart", "cube", "report")
VERBS = ("extract", "validate", "transform", "merge", "load", "publish")


@dataclass(frozen=True)
class Stage:
    """Branches that run side by side. The next stage starts when the last of them ends."""

    first_step: int
    branch_count: int
    branch_length: int

    @property
    def steps(self) -> slice:
        return slice(self.first_step, self.first_step + self.branch_count * self.branch_length)


@dataclass(frozen=True, eq=False)
class Chain:
    name: str
    frequency: Frequency
    earliest_start: int  # seconds into the UTC day, or into the hour
    weekday: int  # of a weekly chain; Monday is 0
    level: int
    depends_on: tuple[str, ...]
    stages: tuple[Stage, ...]
    activities: tuple[str, ...]
    step_seconds: Floats  # medians, at the usual volume
    step_rows: Floats
    step_spread: Floats  # spreads are standard deviations of a logarithm
    volume_exponent: Floats  # 1 if a step's time is proportional to its rows, 0 if it ignores them
    weekday_volume: Floats
    month_end_volume: float
    volume_spread: float
    pace_spread: float
    drift: float  # amplitude of a slow wave in the durations
    drift_phase: float
    lag_seconds: float  # median time from being ready to starting
    error_rate: float  # per run

    def scheduled_seconds(self, days: Integers) -> Integers:
        """Return the earliest starts of its runs on these days, both counted from the Unix epoch."""
        if self.frequency == "hourly":
            return (days[:, None] * DAY + np.arange(24) * HOUR).ravel() + self.earliest_start
        if self.frequency == "weekly":
            days = days[weekdays(days) == self.weekday]
        if self.frequency == "monthly":
            dates = days.astype("datetime64[D]")
            days = days[dates == np.busday_offset(dates.astype("datetime64[M]"), 0, roll="forward")]
        return days * DAY + self.earliest_start

    @property
    def calendar(self) -> str:
        hour, minute = divmod(self.earliest_start // 60, 60)
        return {
            "hourly": f"{minute} * * * *",
            "daily": f"{minute} {hour} * * *",
            "weekly": f"{minute} {hour} * * {(self.weekday + 1) % 7}",
            "monthly": f"workday 1 {hour:02}:{minute:02}",
        }[self.frequency]


def weekdays(days: Integers) -> Integers:
    return (days + 3) % 7  # the epoch was a Thursday


def build_estate(rng: np.random.Generator, chain_count: int, most_steps: int, most_parents: int) -> list[Chain]:
    """Return chains in an order that puts each after those it waits for."""
    frequencies = [OTHER_FREQUENCIES.get(number % 20, "daily") for number in range(chain_count)]
    daily_count = frequencies.count("daily")
    daily_sizes = rng.permutation(np.geomspace(most_steps, FEWEST_STEPS, daily_count).round())
    daily: list[Chain] = []
    chains: list[Chain] = []
    for number, frequency in enumerate(frequencies):
        level = 0 if frequency == "hourly" else len(daily) * min(len(LAYERS), daily_count) // daily_count
        level = min(level, len(LAYERS) - 1)
        if frequency == "daily":
            step_count = int(daily_sizes[len(daily)])
        else:
            limit = min(most_steps, MOST_HOURLY_STEPS) if frequency == "hourly" else most_steps
            step_count = round(FEWEST_STEPS * (limit / FEWEST_STEPS) ** rng.random())
        name = f"{SUBJECTS[number % len(SUBJECTS)]}_{LAYERS[level]}_{number + 1}"
        parents = _choose_parents(rng, daily, level, most_parents)
        chains.append(_build_chain(rng, name, frequency, level, parents, step_count))
        if frequency == "daily":
            daily.append(chains[-1])
    return chains


def _choose_parents(rng: np.random.Generator, daily: list[Chain], level: int, most_parents: int) -> list[Chain]:
    if level == 0:
        return []
    above = [chain for chain in daily if chain.level < level]
    just_above = [chain for chain in above if chain.level == above[-1].level]
    others = rng.integers(len(above), size=rng.integers(most_parents))
    return list(dict.fromkeys([just_above[rng.integers(len(just_above))], *(above[other] for other in others)]))


def _build_stages(rng: np.random.Generator, step_count: int) -> list[Stage]:
    """Start and end with a sequence; the stages between may branch."""
    stage_count = min(len(VERBS), 2 + step_count // 4)
    stages: list[Stage] = []
    used = 0
    for number in range(stage_count - 1):
        share = (step_count - used) // (stage_count - number)
        branch_count = min(share, int(rng.choice([1, 1, 2, 3, 5]))) if number else 1
        stages.append(Stage(used, branch_count, share // branch_count))
        used = stages[-1].steps.stop
    return [*stages, Stage(used, 1, step_count - used)]


def _build_chain(
    rng: np.random.Generator, name: str, frequency: Frequency, level: int, parents: list[Chain], step_count: int
) -> Chain:
    stages = _build_stages(rng, step_count)
    weights = rng.lognormal(0, 1, step_count)
    longest_path = sum(weights[stage.steps].reshape(stage.branch_count, -1).sum(axis=1).max() for stage in stages)
    minutes = rng.uniform(4, 15) if frequency == "hourly" else 8 * step_count**0.33 * rng.lognormal(0, 0.35)
    # A chain is never due before its parents, so "the parent's latest run by then" is the same day's.
    after = max((parent.earliest_start for parent in parents), default=0)
    spare_minutes = 60 if frequency == "hourly" else 90 if parents else 180
    return Chain(
        name=name,
        frequency=frequency,
        earliest_start=after + 300 * int(rng.integers(spare_minutes // 5)),
        weekday=int(rng.integers(7)),
        level=level,
        depends_on=tuple(parent.name for parent in parents),
        stages=tuple(stages),
        activities=tuple(
            f"{verb}_{SUBJECTS[step % len(SUBJECTS)]}_{step + 1}"
            for verb, stage in zip((*VERBS[: len(stages) - 1], VERBS[-1]), stages, strict=True)
            for step in range(stage.steps.start, stage.steps.stop)
        ),
        step_seconds=weights * minutes * 60 / longest_path,
        step_rows=rng.lognormal(10, 1.5, step_count),
        step_spread=rng.uniform(0.05, 0.3, step_count),
        volume_exponent=rng.uniform(0, 1, step_count),
        weekday_volume=rng.lognormal(0, 0.12, 7) * [rng.uniform(1, 1.6), 1, 1, 1, 1, *[rng.uniform(0.4, 1)] * 2],
        month_end_volume=rng.uniform(1.5, 2.5) if rng.random() < 0.4 else 1,
        volume_spread=rng.uniform(0.1, 0.35),
        pace_spread=rng.uniform(0.02, 0.1),
        drift=rng.uniform(0, 0.2),
        drift_phase=rng.uniform(0, 2 * np.pi),
        lag_seconds=rng.uniform(10, 120),
        error_rate=rng.uniform(0, 0.06),
    )
