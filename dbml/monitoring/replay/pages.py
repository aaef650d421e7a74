"""Raises a replay's alerts at several thresholds, and judges them by what became of the deadlines."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from dbml.alerts.changes import find_changes
from dbml.alerts.kinds import AT_RISK, BLOCKED, OVERDUE
from dbml.alerts.outbox import post
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.stored_settings import stored_alert_probability
from dbml.times import DAY_MS

THRESHOLDS = (0.2, 0.4, 0.6, 0.8)
OWN_TABLES = "select name from sqlite_master where type = 'table' and (name glob 'dbml_alert_*' or name = 'dbml_state')"


@dataclass(frozen=True)
class Paging:
    """How one value of alert_probability would have done. A page is a message that is not a recovery.

    A miss is caught if, before its deadline, it was called at risk, or its run blocked or overdue. The lead is the time
    from the first such alert to the deadline. A false call is a deadline that was called at risk, and then met.
    """

    alert_probability: float
    is_in_use: bool
    page_count: int
    pages_per_week: float | None
    deadline_count: int
    miss_count: int
    caught_count: int
    median_lead_seconds: float | None
    least_lead_seconds: float | None
    false_call_count: int


@dataclass(frozen=True)
class Subject:
    process: str
    activity: str | None
    scheduled_at: datetime | None
    case_id: str | None

    def names(self, activity: str | None) -> list[tuple[object, ...]]:
        """A run is known by its time and, once it has started, by its case."""
        return [(self.process, activity, run) for run in (self.scheduled_at, self.case_id) if run is not None]


@dataclass(frozen=True)
class RaisedAlert(Subject):
    kind: str
    raised_at: datetime


@dataclass(frozen=True)
class JudgedDeadline(Subject):
    deadline_at: datetime
    outcome: str


class Pagers:
    """Each other threshold has a connection of its own, on which temporary tables hide the alerts and the state."""

    def __init__(self, scratch: Database, stack: ExitStack) -> None:
        self.scratch = scratch
        with scratch.reading() as session:
            self.in_use = stored_alert_probability(session)
            tables = session.execute([OWN_TABLES])[0].scalars().all()
        self.sessions = {}
        # The one in use comes last, since it notes in the real state that it has looked.
        for threshold in (*(other for other in THRESHOLDS if other != self.in_use), self.in_use):
            own = stack.enter_context(Database(scratch.url, scratch.settings))
            session = self.sessions[threshold] = Session(stack.enter_context(own.connect()), scratch.settings)
            session.run_text("pragma synchronous = off")
            for table in tables if threshold != self.in_use else ():
                session.run_text(f"create temp table {table} as select * from main.{table}")  # noqa: S608

    def look(self, now_ms: int) -> None:
        """The alerts' stage, without its delivery."""
        for threshold, session in self.sessions.items():
            if threshold != self.in_use:
                session.run_text("delete from temp.dbml_state")
                session.run_text("insert into temp.dbml_state select * from main.dbml_state")
                session.run("settings/stored#set_alert_probability", alert_probability=threshold)
            post(session, find_changes(session, now_ms), now_ms, is_addressed=False)

    def judge(self, from_ms: int, to_ms: int) -> list[Paging]:
        with self.scratch.reading() as session:
            deadlines = session.records(JudgedDeadline, "replay/scratch#deadlines", from_ms=from_ms, to_ms=to_ms)
        weeks = (to_ms - from_ms) / (7 * DAY_MS)
        return [self._judge(threshold, deadlines, weeks) for threshold in sorted(self.sessions)]

    def _judge(self, threshold: float, deadlines: list[JudgedDeadline], weeks: float) -> Paging:
        session, alerts = self.sessions[threshold], defaultdict(list)
        for alert in session.records(RaisedAlert, "replay/scratch#warnings"):
            if alert.kind in {AT_RISK, BLOCKED, OVERDUE}:
                for name in alert.names(alert.activity):
                    alerts[name].append(alert)
        leads, false_count = [], 0
        for deadline in deadlines:
            own = [alert for name in deadline.names(deadline.activity) for alert in alerts[name]]
            stops = [alert for name in deadline.names(None) for alert in alerts[name] if alert.kind != AT_RISK]
            if deadline.outcome == "on_time":
                false_count += any(alert.kind == AT_RISK for alert in own)
            elif times := [alert.raised_at for alert in own + stops if alert.raised_at < deadline.deadline_at]:
                leads.append((deadline.deadline_at - min(times)).total_seconds())
        page_count = session.value("replay/scratch#page_count")
        return Paging(
            alert_probability=threshold,
            is_in_use=threshold == self.in_use,
            page_count=page_count,
            pages_per_week=page_count / weeks if weeks else None,
            deadline_count=len(deadlines),
            miss_count=sum(deadline.outcome != "on_time" for deadline in deadlines),
            caught_count=len(leads),
            median_lead_seconds=median(leads) if leads else None,
            least_lead_seconds=min(leads, default=None),
            false_call_count=false_count,
        )
