"""XES (IEEE 1849), streamed. A row is an event, with its trace's attributes as `case:...` columns."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count
from typing import IO
from xml.parsers import expat

import numpy as np

from dbml.errors import DbmlError
from dbml.sources.files.text import BATCH_CELLS, TextBatch, records_table, row_too_long, text_batch
from dbml.sources.limits import MAX_ROW_BYTES

BLOCK_BYTES = MAX_ROW_BYTES // 4
MAX_DEPTH = 100


def xes_batches(stream: IO[bytes], encoding: str | None) -> Iterator[TextBatch]:
    log = _Log()
    parser = expat.ParserCreate(encoding, intern=None)
    parser.StartElementHandler, parser.EndElementHandler = log.start, log.end
    parser.EntityDeclHandler = _refuse_entity
    fed = 0
    try:
        while block := stream.read(BLOCK_BYTES):
            # Blank lines before the XML declaration are harmless, though XML forbids them.
            block = block if fed else block.lstrip()
            parser.Parse(block)
            fed += len(block)
            if fed - parser.CurrentByteIndex > 2 * MAX_ROW_BYTES:
                raise row_too_long()
            if len(log.open) > MAX_DEPTH:
                raise DbmlError(f"its XML is nested over {MAX_DEPTH} deep, which is the limit. Export it again.")
            if log.cell_count > BATCH_CELLS // 2:
                yield log.take_batch()
        parser.Parse(b"", True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise DbmlError(
            f"it is not well-formed XML ({error}). Export it again, or name its encoding with --encoding."
        ) from None
    yield log.take_batch()


class _Log:
    """Collects whole traces, since a trace's attributes may follow its events."""

    def __init__(self) -> None:
        self.rows: list[dict[str, str]] = []
        self.repeats: list[int] = []
        self.cell_count = 0
        self.next_position = 1
        self.events: list[dict[str, str]] = []
        # For each open element, where its child attributes go. Nested attributes and globals go nowhere.
        self.open: list[dict[str, str] | None] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if "key" in attributes and self.open:
            holder = self.open[-1]
            if holder is not None and "value" in attributes:
                holder[attributes["key"]] = attributes["value"]
            self.open.append(None)
            return
        name = tag.rpartition(":")[2]
        if not self.open and name != "log":
            raise DbmlError(f"it is XML, but not XES: it starts with <{tag}>, not <log>. Export it as XES or CSV.")
        holder = {} if name in ("event", "trace") else None
        if holder is not None and name == "event":
            self.events.append(holder)
        self.open.append(holder)

    def end(self, tag: str) -> None:
        holder = self.open.pop()
        if holder is not None and len(self.open) == 1:
            self._close_trace(holder if tag.endswith("trace") else {})

    def _close_trace(self, trace: dict[str, str]) -> None:
        shared = {f"case:{key}": value for key, value in trace.items()}
        self.repeats += _repeats(self.events)
        for event in self.events:
            event.update(shared)
        self.cell_count += sum(map(len, self.events), len(self.events))
        self.rows += self.events
        self.events = []

    def take_batch(self) -> TextBatch:
        positions = np.arange(len(self.rows), dtype=np.int64) + self.next_position
        batch = text_batch(records_table(self.rows), positions, repeats=np.array(self.repeats, np.int64))
        self.next_position += len(self.rows)
        self.rows, self.repeats, self.cell_count = [], [], 0
        return batch


def _repeats(events: list[dict[str, str]]) -> list[int]:
    """How many equal events come before each one. Only those that share a time need comparing."""
    times = Counter(event.get("time:timestamp") for event in events)
    seen: dict[frozenset[tuple[str, str]], Iterator[int]] = defaultdict(count)
    return [next(seen[frozenset(event.items())]) if times[event.get("time:timestamp")] > 1 else 0 for event in events]


def _refuse_entity(name: str, *_: object) -> None:
    raise DbmlError(f"it declares the XML entity {name!r}. XES needs none, so the limit is 0. Remove the DOCTYPE.")
