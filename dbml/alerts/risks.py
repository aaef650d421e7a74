"""Announces each entity or step whose risk has passed the threshold, once."""

from collections.abc import Container

from dbml.alerts.conditions import CLEARING_SHARE, NEWS_MS, Condition
from dbml.alerts.delivery import alert_urls
from dbml.alerts.kinds import FAILURE_RISK, INCIDENT_RISK
from dbml.alerts.outbox import post
from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.schedules.clock import spoken_time
from dbml.times import from_ms

# Steps that always fail leave room within the wanted precision for a threshold too low to wake anyone for.
LIKELY = 0.5


def announce_risks(session: Session, task: str, now_ms: int, news: Container[int]) -> int:
    """Put the alerts in the outbox, in the transaction that stored the scores, and return how many there were.

    A risk whose subject is not among `news` is only noted, so that it raises no alert for as long as it lasts.
    """
    levels = {"least_probability": 0.0 if task == INCIDENT_RISK else LIKELY, "clearing_share": CLEARING_SHARE}
    fallen = session.rows("alerts/risks#fallen", task=task, **levels)
    session.run_each("alerts/states#close", [row._asdict() for row in fallen])
    now = from_ms(now_ms).astimezone(stored_zone(session))
    conditions = []
    for row in session.rows("alerts/risks#risen", task=task, now_ms=now_ms, **levels):
        chance, how = f"{row.probability:.0%} likely to", f"most likely {row.kind} ({row.kind_probability:.0%})."
        state = {"topic": row.topic, "is_news": row.subject_key in news}
        if task == INCIDENT_RISK:
            detail = f"{chance} have an incident by {spoken_time(from_ms(row.valid_until_ms), now)}; {how}"
            conditions.append(Condition(INCIDENT_RISK, row.subject, row.subject, detail, **state))
        else:
            subject = f"{row.process} {row.subject}" if row.subject else row.process
            detail = f"{chance} fail in its next run; {how}"
            state["is_news"] = state["is_news"] and row.moment_ms > now_ms - NEWS_MS
            conditions.append(Condition(FAILURE_RISK, subject, row.process, detail, row.process_key, **state))
    post(session, conditions, now_ms, is_addressed=bool(alert_urls()))
    return sum(condition.is_news for condition in conditions)
