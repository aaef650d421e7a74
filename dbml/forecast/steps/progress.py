"""How far a run's steps had got at a moment."""

from collections.abc import Mapping
from typing import NamedTuple

from dbml.database.session import Session


class StepProgress(NamedTuple):
    """A step that has started, as its latest attempt stands. Times count back from the moment."""

    # running, failed or finished
    state: str
    first_started_ms: int
    seconds_since_start: float
    seconds_since_end: float


Progress = Mapping[int, StepProgress]


def read_progress(session: Session, case_key: int, now_ms: int) -> Progress:
    """By activity key."""
    steps: dict[int, StepProgress] = {}
    for key, started_ms, ended_ms, outcome in session.rows("forecast/steps#attempts", case_key=case_key, now_ms=now_ms):
        state = "running" if ended_ms is None else "finished" if outcome == "complete" else "failed"
        first_ms = steps[key].first_started_ms if key in steps else started_ms
        steps[key] = StepProgress(state, first_ms, (now_ms - started_ms) / 1000, (now_ms - (ended_ms or now_ms)) / 1000)
    return steps
