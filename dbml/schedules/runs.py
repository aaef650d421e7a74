"""Keeps scheduled runs, and the cases that belong to them, up to date. It costs what changed."""

from datetime import UTC, datetime

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.schedules.deadlines import apply_deadlines
from dbml.schedules.evidence import follows_parents
from dbml.schedules.inference import FEWEST_STARTS, fit, infer_calendar
from dbml.schedules.learning import read_endings, read_starts
from dbml.schedules.links import learn_dependencies, parents_by_process, read_watched, stored_links
from dbml.schedules.matching import rematch
from dbml.schedules.planning import INFERRED, LOOK_AHEAD_MS, Rule, plan_runs, present_ms, read_holidays
from dbml.schedules.store import replace_rule
from dbml.schedules.triggers import lay_out_triggered
from dbml.times import DAY_MS, find_zone, to_ms

INFERRING_RUNS = 72


def learn_as_of(database: Database, moment: datetime | None) -> None:
    """Learn the dependencies outside a tick, by default from all that the log holds."""
    learn_dependencies(database, to_ms(moment or datetime.now(UTC)))


def update_runs(session: Session, now_ms: int | None = None) -> None:
    """Inside a writing transaction, after a refresh. Only a tick gives `now_ms`, and only a tick infers schedules."""
    session.run("schedules/runs#start_update")
    if now_ms is None:
        now_ms = present_ms(session)
    else:
        _infer_schedules(session, now_ms)
    rules = session.records(Rule, "schedules/runs#rules_to_plan", now_ms=now_ms, reach_ms=now_ms + LOOK_AHEAD_MS)
    changes = plan_runs(session, rules, now_ms)
    for row in session.rows("schedules/runs#rules_to_match"):
        rematch(session, Rule(*list(row)[:-2]), row.from_ms, queues=bool(row.queues))
    for key, from_ms in session.rows("schedules/runs#changes"):
        changes[key] = min(from_ms, changes.get(key, from_ms))
    if changes:
        lay_out_triggered(session, changes, now_ms)
        apply_deadlines(session, changes)
    session.run("schedules/runs#finish_update", now_ms=now_ms)
    if session.value("schedules/runs#has_changed_statistics"):
        session.run("statistics/refresh")


def _infer_schedules(session: Session, now_ms: int) -> None:
    keys = list(session.result("schedules/inference#due", now_ms=now_ms).scalars())
    if not keys:
        return
    zone, holidays = stored_zone(session), read_holidays(session)
    rules = {rule.process_key: rule for rule in session.records(Rule, "schedules/rules#all")}
    parents = parents_by_process(stored_links(session))
    watched = read_watched(session, parents)
    for key in keys:
        started_ms, old = read_starts(session, key, now_ms, INFERRING_RUNS), rules.get(key)
        starts = started_ms.tolist()
        if key in parents and len(starts) >= FEWEST_STARTS:
            endings = [read_endings(session, parent, starts[0] - DAY_MS, starts[-1]) for parent in parents[key]]
            if follows_parents(started_ms, endings):
                if old:
                    session.run("schedules/rules#forget", process_key=key)
                continue
        # A silent process that a deadline hangs on is missing its runs, so its calendar does not lapse.
        judged_ms = starts[-1] if starts and key in watched else now_ms
        # A calendar stands while it fits, so that its runs do not wander by a minute every day.
        if old and fit(old.calendar, starts, judged_ms, find_zone(old.timezone or zone.key), holidays):
            continue
        if found := infer_calendar(starts, judged_ms, zone, holidays):
            session.run("schedules/inference#drop_triggered", process_key=key, now_ms=now_ms)
            replace_rule(session, old, Rule(key, found[0], None, found[1].key, None, INFERRED), now_ms)
        elif old:
            session.run("schedules/inference#lapse", process_key=key, now_ms=now_ms)
    session.run_each("schedules/inference#done", [{"process_key": key, "now_ms": now_ms} for key in keys])
