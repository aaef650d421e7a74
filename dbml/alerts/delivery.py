"""Sends the outbox through Apprise, at least once, while holding no lock.

The targets' URLs hold secrets. A target is known by its position alone, and nothing that Apprise says is passed on.
"""

import logging
import os
import re
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dbml import times
from dbml.alerts.conditions import ANOMALY, AT_RISK, FAILURE_RISK, INCIDENT_RISK, RECOVERED
from dbml.database.connection import Database
from dbml.errors import DbmlError

if TYPE_CHECKING:
    from apprise import Apprise

URL_VARIABLE = "DBML_ALERT_URL"
SECONDS_PER_TARGET = 20
# If the sender dies, another takes over its messages after this long for each target.
CLAIM_MS_PER_TARGET = 60_000
TONES = {RECOVERED: "success"} | dict.fromkeys((AT_RISK, ANOMALY, INCIDENT_RISK, FAILURE_RISK), "warning")
# Chat services act on @mentions, <!commands>, <tags> and [links](...), whatever format a message claims.
MARKUP = re.compile(r"(?<=[@<])(?=\S)|(?<=\])(?=\()")
# Mail and webhooks take the text exactly as it is.
LITERAL_TARGET = re.compile(r"(mailto|json|xml|form)s?://")
ZERO_WIDTH_SPACE = "\u200b"


@dataclass
class Message:
    message_key: int
    kind: str
    title: str
    body: str
    attempt_count: int
    # Positions of the targets that have it, as in "1 3".
    reached_targets: str | None
    last_error: str | None = None

    @property
    def reached(self) -> list[str]:
        return (self.reached_targets or "").split()


def alert_urls() -> list[str]:
    return [url for part in os.environ.get(URL_VARIABLE, "").split() if (url := part.rstrip(","))]


def deliver(database: Database, urls: list[str]) -> None:
    """Try what is due, and raise DbmlError if any of it has to wait for the next tick."""
    with database.writing() as session:
        now_ms = times.now_ms()
        messages = session.records(Message, "alerts/outbox#due", now_ms=now_ms)
        if not messages:
            return
        session.run("alerts/outbox#claim", now_ms=now_ms, until_ms=now_ms + len(urls) * CLAIM_MS_PER_TARGET)
    problems = [problem for number, url in enumerate(urls, 1) if (problem := _send_all(messages, str(number), url))]
    targets = {str(number) for number in range(1, len(urls) + 1)}
    undelivered = {message.message_key for message in messages if not targets <= set(message.reached)}
    with database.writing() as session:
        now_ms = times.now_ms()
        outcomes = [
            {**vars(message), "due_ms": now_ms, "delivered_ms": None}
            if message.message_key in undelivered
            else {**vars(message), "due_ms": None, "delivered_ms": now_ms, "last_error": None}
            for message in messages
        ]
        session.run_each("alerts/outbox#record", outcomes)
    if problems:
        raise DbmlError(f"{' '.join(problems)} Messages that wait for the next tick: {len(undelivered):,}.")


def _send_all(messages: list[Message], target: str, url: str) -> str | None:
    """Send in order what this target lacks, and return what went wrong, if anything did."""
    waiting = [message for message in messages if target not in message.reached]
    if not waiting:
        return None
    name = f"Target {target} of {URL_VARIABLE}"
    sender = open_sender(url)
    if sender is None:
        return f"{name} is not a URL that Apprise knows. Write it like mailtos://, slack://, workflows:// or jsons://."
    problem, has_just_failed, stop = None, False, time.monotonic() + SECONDS_PER_TARGET
    while waiting and time.monotonic() < stop:
        # After a failure, the least tried message tells a target that is down from one that refuses that message.
        message = min(waiting, key=lambda other: other.attempt_count) if has_just_failed else waiting[0]
        waiting.remove(message)
        message.attempt_count += 1
        if _send(sender, message):
            message.reached_targets, has_just_failed = " ".join([*message.reached, target]), False
            continue
        problem = message.last_error = f"{name} did not take the message. Check that it is up, and its URL."
        if has_just_failed:
            break
        has_just_failed = True
    return problem


def open_sender(url: str) -> Apprise | None:
    import apprise

    # Their records quote URLs.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="dbml", app_desc="dbml"))
    try:
        # A web address that belongs to no known service is a plain webhook.
        return sender if sender.add(url) or sender.add(re.sub(r"^http(s?)://", r"json\1://", url)) else None
    except Exception:
        return None


def _send(sender: Apprise, message: Message) -> bool:
    title, body = message.title, message.body
    try:
        if not all(LITERAL_TARGET.match(service.url(privacy=True)) for service in sender):  # type: ignore[no-untyped-call]
            title, body = MARKUP.sub(ZERO_WIDTH_SPACE, title), MARKUP.sub(ZERO_WIDTH_SPACE, body)
        return bool(sender.notify(body, title, TONES.get(message.kind, "failure"), body_format="text"))
    except Exception:
        return False
