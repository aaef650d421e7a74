"""Sends the outbox to each target, at least once, while holding no lock."""

import os
import secrets
import time
from dataclasses import dataclass, field
from functools import partial

from dbml import times
from dbml.alerts.kinds import KINDS
from dbml.alerts.targets import URL_VARIABLE, Target, open_targets
from dbml.cluster.executor import in_threads
from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.times import DAY_MS

SECONDS_PER_TARGET = 20
# If the sender dies, another takes over its messages after this long.
CLAIM_MS = 120_000
# A refusal looks like an outage. Once it has lasted so many ticks, a target that takes less is known to be up.
PATIENT_TICKS = 2
SHORT_LENGTH = 300
# A target may be down for a long weekend, and lose nothing.
GIVE_UP_DAYS = 3


@dataclass
class Message:
    message_key: int
    message_id: str
    kind: str
    title: str
    body: str
    attempt_count: int
    # The keys of the targets that have it or have refused it for good. Older rows have positions, as in "1 3".
    settled_targets: str | None
    failed_tick_count: int | None
    failing_since_ms: int | None
    given_up_ms: int | None
    last_error: str | None


@dataclass
class Round:
    """What one tick did for one target. The lists hold the keys of messages."""

    tried: list[int] = field(default_factory=list)
    taken: list[int] = field(default_factory=list)
    refused: list[int] = field(default_factory=list)
    problem: str | None = None


def alert_urls() -> list[str]:
    return [url for part in os.environ.get(URL_VARIABLE, "").split() if (url := part.rstrip(","))]


def deliver(database: Database, urls: list[str]) -> None:
    """Try what is due, and raise DbmlError if any of it has to wait for the next tick, or is given up."""
    targets = open_targets(urls)
    with database.writing() as session:
        now_ms = times.now_ms()
        messages = session.records(Message, "alerts/outbox#due", now_ms=now_ms)
        if not messages:
            return
        salt = session.value("alerts/outbox#claim", now_ms=now_ms, until_ms=now_ms + CLAIM_MS, salt=secrets.token_hex())
    keyed = {target.key(salt): target for target in targets}
    for message in messages:
        _replace_positions(message, keyed)
    rounds = dict(zip(keyed, in_threads(partial(_send_all, messages), keyed.items(), len(keyed)), strict=True))
    now_ms = times.now_ms()
    outcomes = [_outcome(message, rounds, now_ms) for message in messages]
    with database.writing() as session:
        session.run_each("alerts/outbox#record", outcomes)
    if problems := [each.problem for each in rounds.values() if each.problem]:
        waiting_count = sum(outcome["due_ms"] is not None for outcome in outcomes)
        given_up_count = sum(message.given_up_ms == now_ms for message in messages)
        given_up = f" Given up, and listed in dbml_alerts: {given_up_count:,}." * bool(given_up_count)
        raise DbmlError(f"{' '.join(problems)} Messages that wait for the next tick: {waiting_count:,}.{given_up}")


def _replace_positions(message: Message, targets: dict[str, Target]) -> None:
    stored = (message.settled_targets or "").split()
    keys = [key for key, target in targets.items() if str(target.position) in stored]
    if keys:
        # Some target lacked it. If none does now, the list has changed, and a repeat is better than a loss.
        message.settled_targets = " ".join(keys) if len(keys) < len(targets) else None


def _send_all(messages: list[Message], keyed: tuple[str, Target]) -> Round:
    """Send in order what this target lacks."""
    (key, target), done = keyed, Round()
    waiting = [message for message in messages if key not in (message.settled_targets or "")]
    if waiting and target.service is None:
        advice = "Write it like mailtos://, slack://, workflows:// or jsons://."
        return Round(problem=f"{target.name} is not a URL that Apprise knows. {advice}")
    failure_count, stop = 0, time.monotonic() + SECONDS_PER_TARGET
    while waiting and time.monotonic() < stop:
        # After a failure, the least tried message tells a target that is down from one that refuses that message.
        message = min(waiting, key=lambda other: other.attempt_count) if failure_count else waiting[0]
        if failure_count > 1 and message.attempt_count:
            break
        waiting.remove(message)
        failure_count = 0 if _send(target, message, done) else failure_count + 1
    return done


def _send(target: Target, message: Message, done: Round) -> bool:
    """Whether the target is up."""
    done.tried.append(message.message_key)
    send = partial(target.send, tone=KINDS[message.kind].tone)
    has_waited = (message.failed_tick_count or 0) >= PATIENT_TICKS
    if send(message.title, message.body) or (has_waited and send(message.title, message.body, most=SHORT_LENGTH)):
        done.taken.append(message.message_key)
        return True
    notice = f"This service refused an alert ({message.kind}). Read it in dbml_alerts.\nId {message.message_id}"
    if has_waited and send("[dbml] An alert was refused", notice):
        done.refused.append(message.message_key)
        done.problem = done.problem or f"{target.name} refused the message's text, and got only a notice of it."
        return True
    done.problem = f"{target.name} did not take the message. Check that it is up, and its URL."
    return False


def _outcome(message: Message, rounds: dict[str, Round], now_ms: int) -> dict[str, object]:
    """Updates `message`, and returns its row."""
    settled, problems, is_refused = set((message.settled_targets or "").split()), [], False
    for key, done in rounds.items():
        message.attempt_count += message.message_key in done.tried
        is_refused |= message.message_key in done.refused
        if done.problem and key not in settled and message.message_key not in done.taken:
            problems.append(done.problem)
        if message.message_key in done.taken or message.message_key in done.refused:
            settled.add(key)
    is_over = settled >= rounds.keys()
    if problems:
        message.failed_tick_count = (message.failed_tick_count or 0) + 1
        message.failing_since_ms = message.failing_since_ms or now_ms
        is_old = now_ms - message.failing_since_ms > GIVE_UP_DAYS * DAY_MS and message.failed_tick_count > PATIENT_TICKS
        if is_refused or is_old:
            message.given_up_ms, message.last_error = now_ms, f"Given up. {problems[0]}"
        elif not message.given_up_ms:
            message.last_error = problems[0]
        is_over |= is_old
    is_delivered = is_over and not message.given_up_ms
    return vars(message) | {
        "settled_targets": " ".join(sorted(settled)) or None,
        "due_ms": None if is_over else now_ms,
        "delivered_ms": now_ms if is_delivered else None,
        "last_error": None if is_delivered else message.last_error,
    }
