"""Judges the cases of files with no closing rows (`--closed`), by where the runs around each one ended."""

from bisect import bisect_left, bisect_right
from itertools import pairwise

from dbml.database.session import Session
from dbml.history.logged_runs import LoggedRun, read_runs
from dbml.history.usual_end import FAR_RUNS, NEAR_RUNS, Neighbours, steps_not_reached
from dbml.times import DAY_MS, HOUR_MS, now_ms

# Where failed steps are routine, a run may lack this share of its steps.
SPARE_SHARE = 0.05


def note_closed_file(session: Session, source_key: int, last_row_ms: int) -> None:
    """Have the next refresh judge the processes of a file that was just stored."""
    # One row from the future must not make every running step look old.
    session.run("cases/closed#note_file", source_key=source_key, exported_ms=min(last_row_ms, now_ms()))


def judge_closed_cases(session: Session) -> bool:
    """Judge the queued processes, whose caches must be fresh. Return whether any case needs another refresh."""
    changes = []
    for (process_key,) in session.rows("cases/closed#processes"):
        runs = read_runs(session, process_key)
        for run, state in judge(runs).items():
            if state != (run.closed_as or "finished"):
                changes.append({"case_key": run.case_key, "closed_as": None if state == "finished" else state})
    session.run_each("cases/closed#store_state", changes)
    session.run("cases/closed#done")
    return bool(changes)


def judge(runs: list[LoggedRun]) -> dict[LoggedRun, str]:
    """finished, failed, abandoned or open, for each run that its log leaves unsaid."""
    unsaid = {place: run for place, run in enumerate(runs) if run.exported_ms is not None and not run.logged_state}
    if not unsaid:
        return {}
    process = ProcessHistory(runs)
    if process.has_many_ends():
        return {run: process.business_state(run) for run in unsaid.values()}
    return {run: process.chain_state(run, place) for place, run in unsaid.items()}


class ProcessHistory:
    def __init__(self, runs: list[LoggedRun]) -> None:
        self.runs = runs
        # A later file shows that a case which an earlier one left open went no further.
        self.exported_ms = max(run.exported_ms or 0 for run in runs)
        lengths = (a.ended_ms - a.started_ms for run in runs for a in run.attempts if a.is_start_logged and a.ended_ms)
        self.longest_step_ms = max(DAY_MS, max(lengths, default=0))
        self.ended = [
            place
            for place, run in enumerate(runs)
            if (run.logged_state == "finished" or (run.exported_ms is not None and not run.logged_state))
            and run.running_since_ms is None
        ]
        gaps = sorted(max(runs[place].idle_gaps_ms, default=0) for place in self.ended) or [0]
        self.longest_pause_ms = max(HOUR_MS, 3 * gaps[len(gaps) * 9 // 10])
        # The best witnesses of where a run should end are those that were not cut short themselves.
        went_on = [place for place in self.ended if runs[place].shrugs_off_failures or not runs[place].ends_at_failure]
        self.witnesses = [place for place in went_on if not self.may_go_on(runs[place])]
        if len(self.witnesses) < NEAR_RUNS:
            self.witnesses = went_on

    def has_many_ends(self) -> bool:
        """A business process: cases often take days, mostly of waiting, and differ in their steps."""
        cases = [self.runs[place] for place in self.ended]
        lengths = [case.last_row_ms - case.started_ms for case in cases]
        return (
            10 * sum(length > DAY_MS for length in lengths) > len(cases)
            and 2 * sum(sum(case.idle_gaps_ms) for case in cases if not case.has_error) > sum(lengths)
            and 4 * sum(one.ended_steps != other.ended_steps for one, other in pairwise(cases)) > len(cases)
        )

    def is_at_work(self, run: LoggedRun) -> bool:
        return run.running_since_ms is not None and run.running_since_ms > self.exported_ms - self.longest_step_ms

    def may_go_on(self, run: LoggedRun) -> bool:
        """Whether it could have been between two steps when the file was written."""
        return run.last_row_ms >= self.exported_ms - self.longest_pause_ms

    def business_state(self, run: LoggedRun) -> str:
        if self.is_at_work(run):
            return "open"
        has_failed = run.ends_in_error or run.ends_at_cancellation or run.last_step in run.failures
        return "failed" if has_failed else "finished"

    def chain_state(self, run: LoggedRun, place: int) -> str:
        if self.is_at_work(run):
            return "open"
        before, after = bisect_left(self.witnesses, place), bisect_right(self.witnesses, place)
        around = Neighbours(
            before=[self.runs[other] for other in reversed(self.witnesses[max(0, before - FAR_RUNS) : before])],
            after=[self.runs[other] for other in self.witnesses[after : after + FAR_RUNS]],
            everyone=self.runs[max(0, place - FAR_RUNS) : place] + self.runs[place + 1 : place + 1 + FAR_RUNS],
        )
        near = around.near
        if run.running_since_ms is not None and _is_left_hanging(run, near):
            return "abandoned"
        # Where failed steps are routine, as among many downloads, the last few matter no more than the rest.
        is_routine = run.shrugs_off_failures and 2 * sum(bool(other.failures) for other in near) > len(near)
        if run.ends_in_error or run.ends_at_cancellation or (_has_failed_last_step(run, near) and not is_routine):
            return "failed"
        has_failed = run.ends_at_failure and not is_routine
        may_go_on = self.may_go_on(run)
        spare_count = SPARE_SHARE * len(run.steps) if is_routine and not may_go_on else 0
        if len(steps_not_reached(run, around, has_failed=has_failed, may_go_on=may_go_on)) <= spare_count:
            return "finished"
        if run.ends_at_failure:
            return "failed"
        if may_go_on or (run is self.runs[-1] and run.last_row_ms > self.exported_ms - DAY_MS):
            return "open"
        return "failed" if run.failures and not is_routine else "abandoned"


def _is_left_hanging(run: LoggedRun, near: list[LoggedRun]) -> bool:
    """A step with no end is forgiven only if the run did steps that always follow it: its end row was lost."""
    for key in run.steps.keys() - run.ended_steps:
        knowing = [other for other in near if key in other.steps]
        if not knowing or any(key in other.steps_after(run.ended_steps) for other in knowing):
            return True
    return bool(run.ends_in_start)


def _has_failed_last_step(run: LoggedRun, near: list[LoggedRun]) -> bool:
    """The one that it ended on, or that its process usually ends on."""
    return any(
        at_ms == run.last_moment_ms or 2 * sum(other.last_step == key for other in near) > len(near)
        for key, at_ms in run.failures.items()
    )
