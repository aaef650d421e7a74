"""A case as the judgement of `--closed` sees it: which steps it did, and how each of them ended."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dbml.database.session import Session

# A row that did not run is stored as progress, with its spelling among the attributes.
SKIPPED_MARK = '%"logged_as":"skip%'


class LoggedAttempt(NamedTuple):
    activity_key: int
    started_ms: int
    # None while it is running.
    ended_ms: int | None
    outcome: str | None
    is_start_logged: int


@dataclass(eq=False)
class LoggedRun:
    case_key: int
    started_ms: int
    last_row_ms: int
    # The stored judgement. None is finished.
    closed_as: str | None
    # None unless its last row was loaded with --closed.
    exported_ms: int | None
    last_moment_ms: int
    cancelled_ms: int | None
    # What a closing row says, if it has one.
    logged_state: str | None
    # Its last moment is an error, or a start, that names no step.
    ends_in_error: int
    ends_in_start: int
    attempts: list[LoggedAttempt]
    # Those that its log calls skipped, unlike the ones that only never got their turn.
    skipped_steps: set[int]

    @cached_property
    def steps(self) -> dict[int, LoggedAttempt]:
        """The last attempt at each step."""
        return {attempt.activity_key: attempt for attempt in self.attempts}

    @cached_property
    def ended_steps(self) -> set[int]:
        return {key for key, step in self.steps.items() if step.ended_ms is not None}

    @cached_property
    def failures(self) -> dict[int, int]:
        """When each step failed that no retry made good."""
        return {key: step.ended_ms or 0 for key, step in self.steps.items() if step.outcome == "error"}

    @property
    def has_error(self) -> bool:
        return any(attempt.outcome == "error" for attempt in self.attempts)

    @cached_property
    def ends_at_failure(self) -> bool:
        return bool(self.ends_in_error or (self.failures and not self.went_on_after(max(self.failures.values()))))

    @property
    def ends_at_cancellation(self) -> bool:
        return self.cancelled_ms in self.failures.values() and not self.went_on_after(self.cancelled_ms or 0)

    @cached_property
    def shrugs_off_failures(self) -> bool:
        """Whether it carried on past several failed steps."""
        return sum(at_ms <= self.last_start_ms and key != self.last_step for key, at_ms in self.failures.items()) > 1

    @cached_property
    def running_since_ms(self) -> int | None:
        starts = [step.started_ms for step in self.steps.values() if step.ended_ms is None]
        return self.last_moment_ms if self.ends_in_start else max(starts, default=None)

    @cached_property
    def last_start_ms(self) -> int:
        return max((attempt.started_ms for attempt in self.attempts), default=self.started_ms)

    @cached_property
    def last_step(self) -> int | None:
        ends = [(step.ended_ms, step.started_ms, key) for key, step in self.steps.items() if step.ended_ms is not None]
        return max(ends)[-1] if ends else None

    @cached_property
    def idle_gaps_ms(self) -> list[int]:
        """The stretches in which no step was known to be at work."""
        gaps, busy_until_ms = [], self.started_ms
        for attempt in sorted(self.attempts, key=lambda attempt: attempt.started_ms):
            ended_ms = self.last_row_ms if attempt.ended_ms is None else attempt.ended_ms
            gaps.append(max(0, (attempt.started_ms if attempt.is_start_logged else ended_ms) - busy_until_ms))
            busy_until_ms = max(busy_until_ms, ended_ms)
        return gaps

    def went_on_after(self, moment_ms: int) -> bool:
        """Whether a step began at or after a failure then. The failed attempt itself may have taken no time."""
        return self.last_start_ms > moment_ms or any(
            attempt.started_ms == moment_ms and (attempt.outcome != "error" or attempt.ended_ms != moment_ms)
            for attempt in self.attempts
        )

    def steps_after(self, done: set[int]) -> set[int]:
        """Its other steps that none of `done` waited for: what lay ahead of a run that did only those."""
        reached_ms = max((self.steps[key].started_ms for key in done & self.ended_steps), default=self.started_ms)
        return {
            key
            for key, step in self.steps.items()
            if key not in done and (step.started_ms >= reached_ms or (step.ended_ms or 0) > reached_ms)
        }

    def waited_for_all(self, key: int, done: set[int]) -> bool:
        """Whether it began a step only once those of `done` had ended."""
        ends = (self.steps[other].ended_ms or 0 for other in done & self.ended_steps)
        return all(ended_ms <= self.steps[key].started_ms for ended_ms in ends)


def read_runs(session: Session, process_key: int) -> list[LoggedRun]:
    """A process's cases that still have their events, in the order that they started."""
    attempts = defaultdict(list)
    for case_key, *attempt in session.result("cases/closed#attempts", process_key=process_key):
        attempts[case_key].append(LoggedAttempt(*attempt))
    skipped = defaultdict(set)
    for case_key, activity_key in session.result("cases/closed#skipped", process_key=process_key, mark=SKIPPED_MARK):
        skipped[case_key].add(activity_key)
    cases = session.result("cases/closed#cases", process_key=process_key).mappings()
    return [
        LoggedRun(**case, attempts=attempts[case["case_key"]], skipped_steps=skipped[case["case_key"]])
        for case in cases
    ]
