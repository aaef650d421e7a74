"""Compares what is wrong now with what has been announced, so that each change of state is told once."""

from collections.abc import Sequence
from dataclasses import dataclass

from dbml.alerts.conditions import Condition, RunConditions, job_conditions
from dbml.alerts.kinds import AT_RISK, BLOCKED, JOB_FAILED, KINDS, MISSED, OVERDUE, RECOVERED
from dbml.database.session import Session
from dbml.times import MINUTE_MS

# Short of proof, such as a finish, a state must stay clear this long to count as over.
HOLD_MS = 5 * MINUTE_MS


@dataclass(frozen=True)
class OpenAlert:
    """An announced state that has not been announced as over."""

    topic: str
    kind: str
    subject: str
    cause: str
    process_key: int | None
    scheduled_ms: int | None
    case_key: int | None
    activity_key: int | None
    clear_since_ms: int | None


def find_changes(session: Session, now_ms: int) -> list[Condition]:
    """Close the alerts that are over, and return what has to be told. Posting that opens the new ones."""
    states = {state.topic: state for state in session.records(OpenAlert, "alerts/states#all")}
    conditions = job_conditions(session)
    times = session.row("alerts/states#times")
    if times and times.forecast_ms is not None and times.forecast_ms >= now_ms:
        conditions += RunConditions(session, times.forecast_ms, times.alerted_ms)
        session.run("alerts/states#looked")
    else:
        # The forecast is out of date, and says nothing new of any run.
        states = {topic: state for topic, state in states.items() if state.kind == JOB_FAILED}

    lasting = {condition.topic: condition for condition in reversed(conditions) if condition.topic}
    raised = [condition for topic, condition in lasting.items() if condition.is_news and topic not in states][::-1]
    relapsed = [topic for topic in lasting if topic in states and states[topic].clear_since_ms is not None]
    session.run_each("alerts/states#set_clear", [{"topic": topic, "since_ms": None} for topic in relapsed])
    cleared = [state for topic, state in states.items() if topic not in lasting]
    return [*raised, *(c for c in conditions if not c.topic), *_recoveries(session, cleared, conditions, now_ms)]


def _recoveries(
    session: Session, cleared: Sequence[OpenAlert], conditions: Sequence[Condition], now_ms: int
) -> list[Condition]:
    missed = {(c.process_key, c.scheduled_ms, c.activity_key) for c in conditions if c.kind == MISSED}
    recoveries: dict[tuple[object, ...], Condition] = {}
    for state in cleared:
        is_over, news = (True, None)
        if state.kind != AT_RISK or (state.process_key, state.scheduled_ms, state.activity_key) not in missed:
            is_over, news = _ending(session, state, now_ms)
        if is_over:
            session.run("alerts/states#close", topic=state.topic)
        elif state.clear_since_ms is None:
            session.run("alerts/states#set_clear", topic=state.topic, since_ms=now_ms)
        if news:
            place = state.process_key, state.scheduled_ms, state.case_key
            recovery = Condition(RECOVERED, state.subject, state.cause, news, *place, activity_key=state.activity_key)
            recoveries.setdefault(
                (state.process_key, state.scheduled_ms or state.subject, state.activity_key), recovery
            )
    return list(recoveries.values())


def _ending(session: Session, state: OpenAlert, now_ms: int) -> tuple[bool, str | None]:
    """Whether a state that is no longer seen is over, and the good news if there is any."""
    has_held = state.clear_since_ms is not None and now_ms - state.clear_since_ms >= HOLD_MS
    if state.kind == JOB_FAILED:
        return has_held, KINDS[JOB_FAILED].cleared if has_held else None
    (run,) = session.rows("alerts/states#outcome", now_ms=now_ms, topic=state.topic)
    if state.kind == OVERDUE:
        # Until it does start, the next run being not yet overdue is no recovery.
        return (True, "it has started.") if run.has_started else (not run.is_scheduled, None)
    if run.ended_ms is not None:
        late_minutes = -((run.deadline_ms or run.ended_ms) - run.ended_ms) / MINUTE_MS
        return (
            True,
            f"it has finished, {max(late_minutes, 1):,.0f} min late." if late_minutes > 0 else "it has finished.",
        )
    if not run.is_forecast or state.kind == MISSED:
        return True, None
    if has_held or (state.kind == BLOCKED and run.has_progressed):
        return True, KINDS[state.kind].cleared
    return False, None
