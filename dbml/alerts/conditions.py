"""What is wrong now, read from the forecast, the flags and the jobs' health."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Row

from dbml.alerts.kinds import ANOMALY, AT_RISK, BLOCKED, JOB_FAILED, MISSED, OVERDUE
from dbml.database.session import Session
from dbml.database.stored_settings import stored_alert_probability, stored_zone
from dbml.schedules.clock import spoken_time
from dbml.times import DAY_MS, HOUR_MS, from_ms

# Trouble older than this came in with a log's history, and is no news.
NEWS_MS = DAY_MS
# Rows may reach the log this long after their time, and still be live.
LOG_DELAY_MS = HOUR_MS
# A deadline stays at risk until the probability falls under this share of what raised the alert.
CLEARING_SHARE = 0.5
SHOWN_WAITING = 10


@dataclass(frozen=True)
class Condition:
    kind: str
    subject: str
    # The subject of the root cause, under which it is grouped.
    cause: str
    detail: str
    process_key: int | None = None
    scheduled_ms: int | None = None
    case_key: int | None = None
    # Names a state that lasts, and from which there is a recovery. An event has none.
    topic: str | None = None
    # If not, it only keeps an earlier alert open.
    is_news: bool = True
    # The step, if it is about a step's deadline.
    activity_key: int | None = None


def run_topic(kind: str, process_key: int | None, scheduled_ms: int | None) -> str:
    return f"{kind}:{process_key}:{scheduled_ms}"


def job_conditions(session: Session) -> list[Condition]:
    return [
        Condition(
            JOB_FAILED,
            f"dbml job {row.job}",
            f"dbml job {row.job}",
            row.last_error or "",
            topic=f"{JOB_FAILED}:{row.job}",
        )
        for row in session.rows("alerts/conditions#failing_jobs")
    ]


class RunConditions:
    """Reads the forecast of `now_ms`. `since_ms` is the last time that anyone looked, if anyone has."""

    def __init__(self, session: Session, now_ms: int, since_ms: int | None) -> None:
        self.session, self.now_ms, self.since_ms = session, now_ms, since_ms
        self.now = from_ms(now_ms).astimezone(stored_zone(session))
        self.threshold = stored_alert_probability(session)

    def __iter__(self) -> Iterator[Condition]:
        rows = self.session.rows("alerts/conditions#runs", least_probability=self.threshold * CLEARING_SHARE)
        by_number = {row.run_number: row for row in rows}
        behind: dict[int, list[str]] = {}
        for row in rows:
            if row.cause_number != row.run_number:
                behind.setdefault(row.cause_number, []).append(row.process)
        for row in rows:
            yield from self._of_run(row, self._subject(by_number[row.cause_number]), behind.get(row.run_number, []))
        for row in self.session.rows("alerts/conditions#steps", least_probability=self.threshold * CLEARING_SHARE):
            cause = self._subject(by_number.get(row.cause_number, row))
            yield from (self._for_step(row, condition) for condition in self._of_run(row, cause, []))
        yield from self._events()

    def _for_step(self, row: Row[Any], condition: Condition) -> Condition:
        topic = condition.topic and f"{condition.topic}:{row.activity_key}"
        subject = f"{condition.subject}, step {row.activity}"
        return replace(condition, subject=subject, topic=topic, activity_key=row.activity_key)

    def _of_run(self, row: Row[Any], cause: str, behind: list[str]) -> Iterator[Condition]:
        def condition(kind: str, detail: str, *, is_news: bool, topic: str | None = None) -> Condition:
            topic = topic or run_topic(kind, row.process_key, row.scheduled_ms or -row.case_key)
            place = row.process_key, row.scheduled_ms, row.case_key
            return Condition(kind, self._subject(row), cause, detail, *place, topic, is_news)

        if row.trouble_ms is not None:
            names = list(dict.fromkeys(behind))
            more = f" and {len(names) - SHOWN_WAITING:,} more" * (len(names) > SHOWN_WAITING)
            waiting = f" Waiting behind it: {', '.join(names[:SHOWN_WAITING])}{more}." * bool(names)
            detail = f"since {self._clock(row.trouble_ms)}: {row.reason}.{waiting}"
            is_news = row.trouble_ms > self.now_ms - NEWS_MS
            if row.is_down:
                yield condition(BLOCKED, detail, is_news=is_news)
            else:
                # An hourly process that has stopped is one problem, not one an hour.
                yield condition(OVERDUE, detail, is_news=is_news, topic=f"{OVERDUE}:{row.process_key}")
        if row.miss_probability is None:
            return
        outlook = f"deadline {self._clock(row.deadline_ms)}, ETA {self._clock(row.eta_ms)}; {row.reason}."
        if row.deadline_ms < self.now_ms:
            yield condition(MISSED, outlook, is_news=row.deadline_ms > self.now_ms - NEWS_MS)
        elif row.miss_probability >= self.threshold * CLEARING_SHARE:
            detail = f"{row.miss_probability:.0%} likely to miss; {outlook}"
            yield condition(AT_RISK, detail, is_news=row.miss_probability >= self.threshold)

    def _events(self) -> Iterator[Condition]:
        """What came and went since the last look. A first look has only the open cases' flags to report."""
        since_ms = self.now_ms - 1 if self.since_ms is None else max(self.since_ms, self.now_ms - NEWS_MS)
        span = {"since_ms": since_ms, "now_ms": self.now_ms}
        missed_steps = self.session.rows("alerts/conditions#steps_missed_meanwhile", **span)
        for row in (*self.session.rows("alerts/conditions#missed_meanwhile", **span), *missed_steps):
            ending = "it did not finish" if row.ended_ms is None else f"it finished at {self._clock(row.ended_ms)}"
            detail, subject = f"deadline {self._clock(row.deadline_ms)}; {ending}.", self._subject(row)
            missed = Condition(MISSED, subject, subject, detail, row.process_key, row.scheduled_ms, row.case_key)
            yield self._for_step(row, missed) if row.activity_key else missed
        after_ms = since_ms - LOG_DELAY_MS * (self.since_ms is not None)
        for row in self.session.rows(
            "alerts/conditions#flags", since_ms=since_ms, after_ms=after_ms, now_ms=self.now_ms
        ):
            subject = self._subject(row)
            yield Condition(ANOMALY, subject, subject, f"{row.reason}.", row.process_key, None, row.case_key)

    def _subject(self, row: Row[Any]) -> str:
        if row.case_id is not None:
            return f"{row.process} {row.case_id}"
        return f"{row.process} due {from_ms(row.scheduled_ms).astimezone(self.now.tzinfo):%b %d %H:%M}"

    def _clock(self, ms: int | None) -> str:
        return spoken_time(None if ms is None else from_ms(ms), self.now)
