"""What a kind of input (events, schedules, ...) must provide, and what it is given."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from dbml.database.session import Session
from dbml.sources.default_process import Names
from dbml.sources.files.text import TextBatch, TextTable
from dbml.sources.options import LoadOptions
from dbml.sources.presets.preset import Preset
from dbml.sources.reports import LoadReport, SourceReport


@dataclass(frozen=True)
class Loading:
    """One source, open inside the load's transaction. Its row in dbml_sources exists."""

    session: Session
    source_key: int
    table: TextTable
    options: LoadOptions
    # The zone of times that name none.
    zone: ZoneInfo
    # What a file's name suggests as its process.
    names: Names | None
    # Gives the source once more, open for as long as it is iterated.
    open_again: Callable[[], Iterable[TextTable]]
    # For the kind to fill in. Rejections are counted from dbml_rejections.
    report: SourceReport
    # The session is on a scratch database, and a sample of the rows is enough.
    is_dry_run: bool
    # When dbml first had this content.
    known_ms: int
    # The system whose export it is, if that is known.
    preset: Preset | None = None
    # Of a file.
    path: Path | None = None

    def read_again(self) -> Iterator[TextBatch]:
        for table in self.open_again():
            yield from table.batches


@dataclass(frozen=True)
class Kind:
    # Likely column names, by which a header is told from a title.
    column_names: Collection[str]
    # A DbmlError from here gets the source's name in front.
    store: Callable[[Loading], None]
    # Deletes a source's rows, given its key, before the same content is stored with other options.
    remove: Callable[[Session, int], object]
    # Runs after the refresh, with the keys of the sources that were stored.
    finish: Callable[[Session, list[int], LoadReport], None] = lambda *_: None
