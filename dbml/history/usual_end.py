"""Tells a run that stopped short from one that had no more to do, by the runs around it."""

from dataclasses import dataclass
from statistics import fmean

from dbml.history.logged_runs import LoggedRun
from dbml.times import DAY_MS, HOUR_MS

# Chains change, so a run is compared with this many on either side. More are needed to see that a step is optional.
NEAR_RUNS = 10
FAR_RUNS = 50
# A step has joined the chain, or left it, once this many runs show it.
SETTLING_RUNS = 3
# The share of runs that must have a step for it to be expected. Less will do if the run shows why it stopped.
USUAL_SHARE = 0.8
LIKELY_SHARE = 0.6
OPTIONAL_SHARE = 0.05
# A chain gains, loses or leaves out at most one in this many of its steps at a time.
CHANGING_ONE_IN = 3
# Of many jobs that run side by side, one in this many may be left out with no precedent.
SIDE_JOB_ONE_IN = 10
WEEK_MS = 7 * DAY_MS
SAME_TIME_MS = 3 * HOUR_MS


@dataclass
class Neighbours:
    # Those that were not cut short by a failure, nearest first.
    before: list[LoggedRun]
    after: list[LoggedRun]
    # However they ended.
    everyone: list[LoggedRun]

    @property
    def sides(self) -> list[list[LoggedRun]]:
        return [side for side in (self.before, self.after) if side]

    @property
    def near(self) -> list[LoggedRun]:
        return self.before[:NEAR_RUNS] + self.after[:NEAR_RUNS]


def steps_not_reached(run: LoggedRun, around: Neighbours, *, has_failed: bool, may_go_on: bool) -> set[int]:
    """The steps that the runs around it went on to, from where it stopped, and that it should have done too."""
    nearest = (around.before or around.after)[: NEAR_RUNS // 2]
    missing = {key for other in nearest for key in other.ended_steps - run.steps.keys()}
    ahead = {other: other.steps_after(run.ended_steps) for other in nearest if missing}
    left = {key for key in missing if fmean(key in ahead[other] for other in nearest if key in other.steps) > 1 / 2}
    are_few = _are_few(left, run)
    if left and not run.failures:
        if _is_weekly(run, left, around) or (_were_added_later(run, left, around) and not may_go_on):
            return set()
        left -= run.skipped_steps | _replaced(run, left, around)
        if are_few and len(around.before) >= SETTLING_RUNS:
            left &= {key for other in around.before[:SETTLING_RUNS] for key in other.steps}
    if left and not has_failed and not may_go_on and _may_lack_side_jobs(run, left, nearest):
        left = {
            key
            for key in left
            if fmean(other.waited_for_all(key, run.ended_steps) for other in nearest if key in other.steps) > 1 / 2
        }
    return {
        key
        for key in left
        if _is_expected(key, around.sides, has_cause=has_failed or may_go_on)
        or (not are_few and _is_seldom_lacked(key, around))
    }


def _are_few(left: set[int], run: LoggedRun, one_in: int = CHANGING_ONE_IN) -> bool:
    return len(left) * one_in <= len(left) + len(run.steps)


def _were_added_later(run: LoggedRun, left: set[int], around: Neighbours) -> bool:
    """Whether it is the log's first run, and the next one did only a little more."""
    return (
        not around.before and len(around.after) >= SETTLING_RUNS and _are_few(left & around.after[0].steps.keys(), run)
    )


def _may_lack_side_jobs(run: LoggedRun, left: set[int], nearest: list[LoggedRun]) -> bool:
    """If they are very few, or if it is another edition of the chain, with jobs of its own in their place."""
    own = [key for key in run.ended_steps if 2 * sum(key in other.steps for other in nearest) < len(nearest)]
    return 2 * len(own) >= max(len(left), SETTLING_RUNS) or (not run.failures and _are_few(left, run, SIDE_JOB_ONE_IN))


def _is_weekly(run: LoggedRun, left: set[int], around: Neighbours) -> bool:
    """Whether the runs at that time of the week do the same steps, and not just from before `left` were added."""
    before = list(around.before)
    while before and not left & before[-1].steps.keys():
        before.pop()
    twins = [
        other
        for other in before + around.after
        if abs(apart_ms := other.started_ms - run.started_ms) > DAY_MS
        and (apart_ms + SAME_TIME_MS) % WEEK_MS <= 2 * SAME_TIME_MS
    ]
    return 2 * sum(other.ended_steps == run.ended_steps for other in twins) > len(twins)


def _replaced(run: LoggedRun, left: set[int], around: Neighbours) -> set[int]:
    """The steps in whose place its last one runs, being renamed or another way to end."""
    alike = [other for other in around.everyone if run.last_step in other.steps]
    if not alike or any(other.last_step != run.last_step or other.failures for other in alike):
        return set()
    return left.difference(*(other.steps for other in alike))


def _is_seldom_lacked(key: int, around: Neighbours) -> bool:
    """A few runs that all stop early, even in a row, do not make most of a chain optional."""
    was_known = not around.before or any(key in other.steps for other in around.before)
    return was_known and fmean(key in other.steps for other in around.before + around.after) >= USUAL_SHARE


def _is_expected(key: int, sides: list[list[LoggedRun]], *, has_cause: bool) -> bool:
    """Whether runs had a step as a rule, in the time that it was part of the chain."""
    had_it = [[key in other.steps for other in side] for side in sides]
    if not all(map(any, had_it)) or sum(map(sum, had_it)) < min(SETTLING_RUNS, sum(map(len, sides))):
        return False
    in_use = [side[: len(side) - side[::-1].index(True)] for side in had_it]
    share = LIKELY_SHARE if has_cause else USUAL_SHARE
    if any(fmean(side[:NEAR_RUNS]) < share for side in in_use):
        return False
    is_optional = sum(side.count(False) for side in in_use) >= max(2, OPTIONAL_SHARE * sum(map(len, in_use)))
    return has_cause or not is_optional
