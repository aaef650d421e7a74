"""Where alerts go, through Apprise. The URLs hold secrets, so neither they nor what Apprise says is passed on."""

import hashlib
import logging
import os
import re
from functools import cache
from typing import Any

URL_VARIABLE = "DBML_ALERT_URL"
# Chat services act on @mentions, <!commands>, <tags> and [links](...), whatever format a message claims.
MARKUP = re.compile(r"(?<=[@<])(?=\S)|(?<=\])(?=\()")
# Mail and webhooks take the text exactly as it is.
LITERAL_TARGET = re.compile(r"(mailto|json|xml|form)s?://")
ZERO_WIDTH_SPACE = "\u200b"
SHORTENED = "...\nMore in dbml_alerts."
# For what a service puts between a title and a body.
JOINT_LENGTH = 16


def open_targets(urls: list[str]) -> list[Target]:
    """One for each URL, however often it is listed. Commas may part them too."""
    positions = {url: number for number, part in enumerate(urls, 1) for url in re.split(r",+(?=\w+://)", part)}
    return [Target(url, position) for url, position in positions.items()]


class Target:
    """`service` is None if Apprise cannot read the URL."""

    def __init__(self, url: str, position: int) -> None:
        import apprise

        self._url, self.position, self.name = url, position, f"Target {position} of {URL_VARIABLE}"
        # Their records quote URLs.
        for name in ("apprise", "urllib3"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        self._sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="dbml", app_desc="dbml"))
        self.service: Any = None
        try:
            # A web address that belongs to no known service is a plain webhook.
            if self._sender.add(url) or self._sender.add(re.sub(r"^http(s?)://", r"json\1://", url)):
                self.service = self._sender[0]
        except Exception:
            return
        if self.service is not None and self.service.overflow_mode == apprise.OverflowMode.UPSTREAM:
            # A service's own markup may still take a shortened message past its limit.
            self.service.overflow_mode = apprise.OverflowMode.TRUNCATE

    def key(self, salt: str) -> str:
        """Tells it from any other, wherever it stands in the list."""
        return _slow_hash(self._url, salt)

    def send(self, title: str, body: str, tone: str, most: int | None = None) -> bool:
        """Whether it took the message, shortened to its own limits and to `most` characters."""
        try:
            if not LITERAL_TARGET.match(self.service.url(privacy=True)):
                title, body = MARKUP.sub(ZERO_WIDTH_SPACE, title), MARKUP.sub(ZERO_WIDTH_SPACE, body)
            if most or self.service.overflow_mode == "truncate":
                title, body = self._fit(title, body, min(most or self.service.body_maxlen, self.service.body_maxlen))
            return bool(self._sender.notify(body, title, tone, body_format="text"))
        except Exception:
            return False

    def _fit(self, title: str, body: str, room: int) -> tuple[str, str]:
        """The last line stays, since it has the message's id."""
        from apprise import NotifyFormat
        from apprise.conversion import convert_between

        def size(text: str) -> int:
            sent = convert_between(NotifyFormat.TEXT, self.service.resolve_format(NotifyFormat.TEXT), text)  # type: ignore[no-untyped-call]
            return len(sent.encode() if self.service.maxlen_in_bytes else sent)

        if self.service.title_maxlen > 0:
            title = title[: self.service.title_maxlen]
        if self.service.title_maxlen <= 0 or self.service.overflow_amalgamate_title:
            title = title[: room // 3]
            room -= size(title) + JOINT_LENGTH
        kept, _, last_line = body.rpartition("\n")
        while kept and size(body) > room:
            kept = kept[: len(kept) * 9 // 10]
            body = f"{kept}{SHORTENED}\n{last_line}"
        return title, body if size(body) <= room else last_line[-room:]


@cache
def _slow_hash(url: str, salt: str) -> str:
    """The hash is stored, and a quick one would let its reader try guesses at the URL's password."""
    return hashlib.scrypt(os.fsencode(url), salt=salt.encode(), n=2**15, r=8, p=1, maxmem=2**26, dklen=8).hex()
