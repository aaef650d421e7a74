"""What a preset says about its system."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

import pyarrow as pa

from dbml.database.session import Session
from dbml.sources.files.header import plain_name
from dbml.sources.files.json_lines import Document
from dbml.sources.files.text import Flags, Integers
from dbml.sources.options import LoadOptions
from dbml.sources.presets.cells import Cells, choose, plain_names
from dbml.sources.statuses import SPELLINGS, plain_status
from dbml.sources.times import TimeReader

# The case id of rows whose system gives runs none. See Preset.has_run_ids.
NO_RUN_ID = "?"
CLOSINGS = {"complete": "case_end", "warning": "case_end", "error": "case_failed", "cancelled": "case_failed"}


class Preset:
    """Turns a system's rows into dbml's own. One instance reads one file, or one read of a table."""

    title: ClassVar[str]
    # The columns or keys that show the system. Each entry lists alternatives.
    needs: ClassVar[tuple[str, ...]] = ()
    # The keys of a JSON document under which its rows lie.
    inside: ClassVar[tuple[str, ...]] = ()
    # What to take from a folder.
    file_patterns: ClassVar[tuple[str, ...]] = ()
    # A meaning, to the system's spellings of it. The usual spellings need no entry.
    statuses: ClassVar[Mapping[str, str]] = {}
    # Of a duration that is a bare number.
    duration_unit: ClassVar[str] = "seconds"
    # If not, a step belongs to the run whose own row spans its start. See run_spans.py.
    has_run_ids: ClassVar[bool] = True
    # Rows name their own run and, in parent_id and parent_process, the run that it is part of. See run_tree.py.
    has_parents: ClassVar[bool] = False
    # The rules of every log serve it, and `rows` is not asked.
    is_plain: ClassVar[bool] = False
    # For `attach`: a SQL preset, as docs/attach.md describes them, whose events are the system's rows as they are.
    sql: ClassVar[str] = ""

    def __init__(self, path: Path, options: LoadOptions, zone: ZoneInfo, shared: dict[str, Any] | None = None) -> None:
        self.path, self.options, self.zone = path, options, zone
        # It lasts through all the files of one load.
        self.shared = {} if shared is None else shared
        self.notes: list[str] = []
        # What each process waits for, and in each process, what each step waits for. They replace what was stored.
        self.process_parents: dict[str, set[str]] = {}
        self.step_parents: dict[str, dict[str, set[str]]] = {}
        self._times = TimeReader(zone, options.date_order)
        self._meanings = {
            **SPELLINGS,
            **{spelling: meaning for meaning, spellings in self.statuses.items() for spelling in spellings.split()},
            **{plain_status(text): SPELLINGS.get(plain_status(to), to) for text, to in options.statuses.items()},
        }

    @classmethod
    def fits(cls, names: Collection[str]) -> bool:
        """`names` are plain, as in "starttime"."""
        return bool(cls.needs) and all(any(plain_name(name) in names for name in need.split()) for need in cls.needs)

    @classmethod
    def fits_document(cls, document: Document) -> bool:
        """Of the first object of a JSON file."""
        return any(cls.fits(plain_names(record)) for record in cls._inside(document)[:1])

    def records(self, document: Document) -> Iterable[Document]:
        """The rows in one JSON object. Its numbers are text, and what stays nested in a row becomes JSON text."""
        return self._inside(document)

    def together(self, cells: Cells) -> pa.Array | None:
        """Neighbouring rows with one value of this come in one batch."""
        return None

    def rows(self, cells: Cells) -> list[pa.Table]:
        """Step attempts or events, from `cells.rows`. A run's own row has no activity, and one of `CLOSINGS`."""
        raise NotImplementedError

    def finish(self, session: Session) -> None:
        """Runs once the rows are stored, and before the dependencies are. For what must outlast one file."""

    def meanings(self, texts: pa.Array, closes: Flags | bool = False) -> pa.Array:
        """Where `closes`, an outcome is the run's. An unknown status stays as it is, and rejects its row."""
        encoded = texts.dictionary_encode()
        found = [self._meanings.get(plain_status(text), text) for text in encoded.dictionary.to_pylist()]
        of_step, of_run = (
            pa.array(words, pa.string()).take(encoded.indices) for words in (found, [CLOSINGS.get(m, m) for m in found])
        )
        return choose(closes, of_run, of_step)  # type: ignore[arg-type]

    def ms(self, texts: pa.Array) -> Integers:
        """For comparing times. An empty one is the least. Rows keep the text, whose zone is settled later."""
        return self._times.read(texts).ms

    @classmethod
    def _inside(cls, document: Document) -> list[Document]:
        found = next((document[key] for key in cls.inside if isinstance(document.get(key), list)), [document])
        return [record for record in found if isinstance(record, dict)]
