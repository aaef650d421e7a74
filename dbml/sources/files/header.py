"""Finds the header row below any titles and notes."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

HEADER_SEARCH_ROWS = 100


class Header(NamedTuple):
    """Of two candidates, the greater is the likelier."""

    known_names: int
    width: int
    row_index: int


def plain_name(name: str) -> str:
    """A name without its case, punctuation or a bracketed remark: "Start Time (UTC)" is "starttime"."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"(?<=\S)\s*[(\[].*[)\]]$|[\W_]", "", folded)


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> Header:
    """The first row with the most expected names; failing that, the first that is over half filled."""
    names = {plain_name(name) for name in expected}
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [len(names.intersection(plain_name(cell[:200]) for cell in row)) for row in rows]
    if not any(widths):
        return Header(0, 0, 0)
    if max(known) >= min(2, max(widths)):
        index = known.index(max(known))
    else:
        index = next(index for index, width in enumerate(widths) if 2 * width > max(widths))
    return Header(known[index], widths[index], index)
