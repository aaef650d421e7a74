"""Writes changes of state to the outbox, as one message per root cause."""

import re
import uuid
from collections import defaultdict
from collections.abc import Sequence

from dbml.alerts.conditions import Condition
from dbml.alerts.kinds import KINDS, RECOVERED
from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.times import HOUR_MS, from_ms

# More causes than this in one tick have a common one that the log does not show, and make a single message.
MOST_MESSAGES = 10
SHOWN_LINES = 25
NO_MESSAGE = 0
# Four bytes a character still fit Oracle's 4,000.
TEXT_LENGTH, TITLE_LENGTH = 1000, 200
# An alert raised while no target was set still goes out if a tick with a target follows soon.
UNADDRESSED_MS = HOUR_MS
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def post(session: Session, changes: Sequence[Condition], now_ms: int, *, is_addressed: bool) -> None:
    """A change with a topic stays open until that is closed. One that is no news is kept, but is in no message."""
    if untold := [change for change in changes if not change.is_news]:
        _add_items(session, untold, NO_MESSAGE, session.value("alerts/outbox#last_untold_number") + 1)
    groups: dict[tuple[bool, str], list[Condition]] = defaultdict(list)
    for change in (change for change in changes if change.is_news):
        groups[change.kind == RECOVERED, change.cause].append(change)
    for is_recovery in (False, True):
        messages = [group for (recovers, _), group in groups.items() if recovers == is_recovery]
        if len(messages) > MOST_MESSAGES:
            messages = [[change for group in messages for change in group]]
        for message in messages:
            ordered = sorted(message, key=lambda change: (change.subject != change.cause, [*KINDS].index(change.kind)))
            _write(session, ordered, now_ms, None if is_addressed else now_ms + UNADDRESSED_MS)


def _write(session: Session, changes: Sequence[Condition], now_ms: int, expires_ms: int | None) -> None:
    first, message_id = changes[0], uuid.uuid4().hex
    title = f"{_words(first.kind)}: {first.subject}"
    if len(causes := {change.cause for change in changes}) > 1:
        title = f"{len(changes):,} alerts with {len(causes):,} causes, such as {title}"
    elif len(changes) > 1:
        title += f" and {len(changes) - 1:,} more"
    if len(causes) == 1 and first.cause != first.subject and first.kind != RECOVERED:
        title += f", behind {first.cause}"
    lines = [_one_line(f"{_words(c.kind)}: {c.subject}: {c.detail}") for c in changes[:SHOWN_LINES]]
    if len(changes) > SHOWN_LINES:
        lines.append(f"And {len(changes) - SHOWN_LINES:,} more, in the view dbml_alerts.")
    zone = stored_zone(session)
    lines += ["", f"Raised {from_ms(now_ms).astimezone(zone):%Y-%m-%d %H:%M} ({zone.key}). Id {message_id}"]
    key = session.value("alerts/outbox#next_key")
    session.run(
        "alerts/outbox#add_message",
        message_key=key,
        message_id=message_id,
        now_ms=now_ms,
        kind=first.kind,
        title=_one_line(f"[dbml] {title}")[:TITLE_LENGTH],
        body="\n".join(lines),
        expires_ms=expires_ms,
    )
    _add_items(session, changes, key, 1)


def _add_items(session: Session, changes: Sequence[Condition], key: int, first_number: int) -> None:
    items = [
        {**vars(change), "message_key": key, "item_number": number}
        | {name: _one_line(getattr(change, name) or "") or "-" for name in ("subject", "cause", "detail")}
        for number, change in enumerate(changes, first_number)
    ]
    session.run_each("alerts/outbox#add_item", items)


def _words(kind: str) -> str:
    return kind.replace("_", " ").capitalize()


def _one_line(text: str) -> str:
    """A line break in a log's text could forge a line of the message, or a mail header."""
    return CONTROL_CHARACTERS.sub(" ", text)[:TEXT_LENGTH]
