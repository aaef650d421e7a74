"""Opens a file of any supported format as text batches."""

from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from dbml.errors import DbmlError
from dbml.sources.files.aligned import RULED_HEADER, aligned_batches
from dbml.sources.files.content import WORKBOOK_MARKS, Content, unpacked
from dbml.sources.files.delimited import read_delimited
from dbml.sources.files.json_lines import read_json
from dbml.sources.files.parquet import parquet_batches
from dbml.sources.files.text import TextBatch, TextTable
from dbml.sources.files.workbook import read_workbook
from dbml.sources.files.xes import xes_batches
from dbml.sources.options import LoadOptions

PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


@contextmanager
def open_file(
    content: Content,
    expected: Collection[str],
    options: LoadOptions,
    on_progress: Callable[[float], None] | None = None,
) -> Iterator[TextTable]:
    """`expected` holds likely column names, by which the header is told from a title.

    `on_progress` gets the share of the file that has been read.
    """
    with unpacked(content.path) as stream:
        table = _read(content, stream, expected, options)

        def watched(batches: Iterator[TextBatch]) -> Generator[TextBatch]:
            for batch in batches:
                yield batch
                if on_progress:
                    on_progress(stream.tell() / content.size)

        with closing(watched(table.batches)) as table.batches:
            yield table


def plain_stem(path: Path) -> str:
    """The file's name without its extensions: "orders" for orders.csv.gz."""
    return _unpacked_name(path).stem


def _unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in PACKED_SUFFIXES else path


def _read(content: Content, stream: IO[bytes], expected: Collection[str], options: LoadOptions) -> TextTable:
    """The content decides the format, because exports are often misnamed."""
    if content.head.startswith(b"PAR1"):
        return TextTable("Parquet", parquet_batches(stream))
    if content.head.startswith(WORKBOOK_MARKS):
        return read_workbook(stream, expected, options.sheet)
    encoding = content.encoding(options.encoding)
    start = "".join(content.head[:4096].decode(encoding, "replace").removeprefix("\ufeff").split())
    suffix = _unpacked_name(content.path).suffix.lower()
    if suffix == ".xes" or start.startswith(("<?xml", "<log", "<!")):
        return TextTable("XES", xes_batches(stream, options.encoding))
    if suffix in (".json", ".jsonl", ".ndjson") or start.startswith(('{"', "[{")):
        return read_json(content, stream, encoding)
    if suffix in (".parquet", ".xlsx") or sum(character < "\x1b" for character in start) > 20 + len(start) / 20:
        raise DbmlError("it is not CSV, Parquet, Excel, JSON Lines or XES. Export it again as one of these.")
    if layout := RULED_HEADER.match(content.head[: 2**17].decode(encoding, "replace").removeprefix("\ufeff")):
        return TextTable(f"aligned text ({encoding})", aligned_batches(stream, encoding, layout))
    return read_delimited(content, stream, expected, encoding)
