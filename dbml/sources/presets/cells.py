"""A system's rows as a preset sees them, and the few column operations that presets share."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.sources.files.header import plain_name
from dbml.sources.files.text import NO_TEXT, Flags, TextBatch, flags

SQL_NULLS = pa.array(["NULL", "null", "(null)", "\\N"])


def plain_names(names: Iterable[str]) -> dict[str, str]:
    """Each plain name to its column. A header's second use, as in a join, is "status2"."""
    seen: Counter[str] = Counter()
    found = {}
    for name in names:
        seen[plain := plain_name(name)] += 1
        found[plain if seen[plain] == 1 else f"{plain}{seen[plain]}"] = name
    return found


class Cells:
    """Columns go by their names in any case and punctuation. "run_id id" is the first of the two that is there."""

    def __init__(self, batch: TextBatch) -> None:
        self.batch, self.names = batch, plain_names(batch.cells.column_names)

    def __len__(self) -> int:
        return len(self.batch.positions)

    def __contains__(self, names: str) -> bool:
        return bool(self._header(names))

    def __getitem__(self, names: str) -> pa.Array:
        """All null if there is no such column."""
        texts = self.batch.column(self._header(names))
        is_null = pc.is_in(texts, SQL_NULLS)
        return pc.if_else(is_null, NO_TEXT, texts) if is_null.true_count else texts

    def whole(self, names: str) -> pa.Array:
        """An id or a code. pandas writes those as 7.0 beside a gap, and a spreadsheet may group their digits."""
        texts = pc.replace_substring_regex(self[names], r"^(\d+)\.00?$", r"\1")
        is_grouped = matches(texts, r"^\d{1,3}([,.\pZ]\d{3})+$")
        return choose(is_grouped, pc.replace_substring_regex(texts, r"\D", ""), texts) if is_grouped.any() else texts

    def rows(self, where: Flags | None = None, **columns: pa.Array | str | None) -> pa.Table:
        """A row of dbml's own for each of these rows. A column that is no field becomes an attribute."""
        filled = {
            name: cells if isinstance(cells, pa.Array) else pa.repeat(pa.scalar(cells, pa.string()), len(self))
            for name, cells in columns.items()
        }
        table = pa.table({"position": self.batch.positions, **filled})
        return table if where is None else table.filter(where)

    def _header(self, names: str) -> str:
        return next((self.names[name] for name in map(plain_name, names.split()) if name in self.names), "")


def has(texts: pa.Array) -> Flags:
    return flags(texts.is_valid())


def is_any(texts: pa.Array, *words: str) -> Flags:
    return flags(pc.is_in(texts, pa.array(words)))


def matches(texts: pa.Array, pattern: str) -> Flags:
    return flags(pc.match_substring_regex(texts, pattern))


def choose(condition: Flags, then: Any, otherwise: Any = None) -> pa.Array:
    """Each side is a column, a text or None."""
    return pc.if_else(condition, *(NO_TEXT if side is None else side for side in (then, otherwise)))


def joined(*parts: pa.Array, by: str) -> pa.Array:
    """Empty parts are left out, but the last is needed."""
    prefixes = [pc.binary_join_element_wise(part, by, "").fill_null("") for part in parts[:-1]]
    return pc.binary_join_element_wise(*prefixes, parts[-1], "")


def is_first(keys: pa.Array) -> Flags:
    return np.asarray(pc.index_in(keys, keys).to_numpy() == np.arange(len(keys)))


def utc_texts(ms: Any) -> pa.Array:
    """To the second, as in 2026-02-09T06:05:00Z."""
    texts = pa.array(np.asarray(ms, np.int64) // 1000, pa.timestamp("s")).cast(pa.string())
    return pc.binary_join_element_wise(pc.replace_substring(texts, " ", "T"), "Z", "")
