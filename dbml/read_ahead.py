"""Keeps a bounded amount of work running ahead of its reader."""

from collections import deque
from collections.abc import Iterable, Iterator


def read_ahead[Value](values: Iterable[Value], count: int) -> Iterator[Value]:
    """Each value, once `count` more have been drawn. Where drawing one starts its work, that many run meanwhile."""
    ahead = deque[Value]()
    for value in values:
        ahead.append(value)
        if len(ahead) > count:
            yield ahead.popleft()
    while ahead:
        yield ahead.popleft()
