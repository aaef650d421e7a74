"""Writes to the terminal. Text from a log stays text: it is never read as markup or as control codes."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    return CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", str(text))


def say(text: str = "") -> None:
    sys.stdout.write(printable(text) + "\n")


def warn(text: str) -> None:
    sys.stderr.write(printable(text) + "\n")


def is_confirmed(question: str) -> bool:
    """With nobody there to answer, it is not."""
    sys.stderr.write(f"{printable(question)} [y/N]: ")
    sys.stderr.flush()
    try:
        return input().strip().lower() in {"y", "yes"}
    except EOFError, OSError:
        return False


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Gives a function that takes a stage and the share of it that is done. Only a terminal shows it."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Checking", total=1)
        # A finished bar would stop its clock.
        yield lambda stage, share: bar.update(task, description=printable(stage), completed=min(share, 0.99))


def tracked(folds: Sequence[int]) -> Iterator[int]:
    with progress_bar() as show:
        for done_count, fold in enumerate(folds):
            show("Folds", done_count / len(folds))
            yield fold
