"""Shows results in a notebook as tables. The text of a log is escaped."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from html import escape
from typing import Any

SHOWN_ROWS = 60


class Rows(list[Any]):
    """A list of results that a notebook shows as one table."""

    def _repr_html_(self) -> str:
        return as_html(self)


def readable[Result](result: Result) -> Result:
    """The library's results are plain dataclasses, which know nothing of notebooks until they pass through here."""
    if is_dataclass(result):
        type(result)._repr_html_ = as_html  # type: ignore[attr-defined]
    return Rows(result) if isinstance(result, list) else result  # type: ignore[return-value]


def as_html(value: Any) -> str:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return _table([[f"<b>{as_html(name)}</b>", as_html(part)] for name, part in value.items() if part is not None])
    if isinstance(value, list | tuple) and value and is_dataclass(value[0]):
        names = [field.name for field in fields(value[0])]
        rows = [[as_html(getattr(row, name)) for name in names] for row in value[:SHOWN_ROWS]]
        more = f"{len(value) - SHOWN_ROWS:,} more" * (len(value) > SHOWN_ROWS)
        return _table([[f"<b>{name}</b>" for name in names], *rows]) + more
    if isinstance(value, list | tuple):
        return "<br>".join(map(as_html, value))
    return "" if value is None else escape(f"{value:,.6g}" if isinstance(value, float) else str(value))


def _table(rows: list[list[str]]) -> str:
    lines = ("".join(f'<td style="text-align: left">{cell}</td>' for cell in row) for row in rows)
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
