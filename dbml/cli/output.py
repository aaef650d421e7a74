"""Tables, JSON and figures, as the commands print them."""

import math
import sys
from collections.abc import Iterable, Sequence

from dbml.terminal import printable

# Unit, its seconds, how many of it are still readable, and decimals.
DURATION_SCALES = (("s", 1, 60, 0), ("min", 60, 120, 0), ("h", 3600, 48, 1), ("days", 86400, float("inf"), 1))


def print_json(result: object) -> None:
    """Print dataclasses, lists, dicts and times. A missing number is null."""
    from pydantic_core import to_json

    sys.stdout.write(to_json(result, indent=2, inf_nan_mode="null").decode() + "\n")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(printable(header)), overflow="fold") for header in headers]
    table = Table(*columns, box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(cell)) for cell in row))
    # In a pipe or a file, one row stays on one line.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def duration(seconds: float | None, digits: int | None = None) -> str:
    """A duration for people to read, such as "45 s", "14 min" or "3.5 h"."""
    if seconds is None:
        return ""
    unit, length, _, usual_digits = next(scale for scale in DURATION_SCALES if abs(seconds) < scale[1] * scale[2])
    return f"{seconds / length:.{usual_digits if digits is None else digits}f} {unit}"


def figure(value: float | None, form: str) -> str:
    return "" if value is None or math.isnan(value) else format(value, form)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
