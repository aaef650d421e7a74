"""Keeps scheduled runs, and the cases that belong to them, up to date. It costs what changed."""

from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.schedules.inference import fit, infer_calendar
from dbml.schedules.matching import rematch
from dbml.schedules.planning import INFERRED, LOOK_AHEAD_MS, Rule, plan_runs, present_ms, read_holidays
from dbml.schedules.store import replace_rule
from dbml.times import find_zone


def update_runs(session: Session, now_ms: int | None = None) -> None:
    """Inside a writing transaction, after a refresh. Only a tick gives `now_ms`, and only a tick infers schedules."""
    session.run("schedules/runs#start_update")
    if now_ms is None:
        now_ms = present_ms(session)
    else:
        _infer_schedules(session, now_ms)
    rules = session.records(Rule, "schedules/runs#rules_to_plan", now_ms=now_ms, reach_ms=now_ms + LOOK_AHEAD_MS)
    plan_runs(session, rules, now_ms)
    for row in session.rows("schedules/runs#rules_to_match"):
        rematch(session, Rule(*list(row)[:-2]), row.from_ms, queues=bool(row.queues))
    session.run("schedules/runs#finish_update", now_ms=now_ms)
    if session.value("schedules/runs#has_changed_statistics"):
        session.run("statistics/refresh")


def _infer_schedules(session: Session, now_ms: int) -> None:
    keys = list(session.result("schedules/inference#due", now_ms=now_ms).scalars())
    if not keys:
        return
    zone, holidays = stored_zone(session), read_holidays(session)
    rules = {rule.process_key: rule for rule in session.records(Rule, "schedules/rules#all")}
    for key in keys:
        starts = sorted(session.result("schedules/inference#starts", process_key=key, now_ms=now_ms).scalars())
        old = rules.get(key)
        # A calendar stands while it fits, so that its runs do not wander by a minute every day.
        if old and fit(old.calendar, starts, now_ms, find_zone(old.timezone or zone.key), holidays):
            continue
        if found := infer_calendar(starts, now_ms, zone, holidays):
            replace_rule(session, old, Rule(key, found[0], None, found[1].key, None, INFERRED), now_ms)
        elif old:
            session.run("schedules/inference#lapse", process_key=key, now_ms=now_ms)
    session.run_each("schedules/inference#done", [{"process_key": key, "now_ms": now_ms} for key in keys])
