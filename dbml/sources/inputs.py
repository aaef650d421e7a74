"""The two things that can be loaded, a file and a table in memory, behind one interface."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.default_process import Names, file_names
from dbml.sources.files.content import scan
from dbml.sources.files.reader import open_file, plain_stem
from dbml.sources.files.text import TextTable, table_batches, text_bytes
from dbml.sources.options import LoadOptions


class Opener(Protocol):
    def __call__(self, on_progress: Callable[[float], None] | None = None) -> AbstractContextManager[TextTable]: ...


@dataclass(frozen=True)
class Input:
    name: str
    # A table in memory has none: it was named on purpose.
    names: Names | None
    content_hash: str
    open: Opener
    path: Path | None = None


def file_input(path: Path, column_names: Collection[str], options: LoadOptions) -> Input:
    # A name that the system could not decode would not be storable.
    shown = Path(str(path.absolute()).encode("utf-8", "surrogateescape").decode(errors="replace"))
    names = file_names(plain_stem(shown), shown.parent.name)
    with blamed_on(str(path)):
        content = scan(path)
    return Input(shown.name, names, content.hash, partial(open_file, content, column_names, options), shown)


def table_input(table: pa.Table | pd.DataFrame, name: str) -> Input:
    rows = _from_pandas(table) if isinstance(table, pd.DataFrame) else table
    digest = hashlib.sha256(repr(rows.column_names).encode())
    with blamed_on(name):
        batches = list(table_batches(rows))
    for batch in batches:
        for column in batch.cells.columns:
            texts = column.combine_chunks().fill_null("")
            digest.update(np.asarray(pc.binary_length(texts)).tobytes() + text_bytes(texts).tobytes())
    return Input(
        name, None, digest.hexdigest(), lambda on_progress=None: nullcontext(TextTable("table", iter(batches)))
    )


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Put the source's name in front of any error about it."""
    try:
        yield
    except DbmlError as error:
        raise DbmlError(f"{name}: {error}") from None


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    frame = frame.reset_index(drop=not any(frame.index.names) or bool(set(frame.index.names) & set(frame.columns)))
    # An object column may mix types, which Arrow refuses.
    columns = [pa.array(column.astype("string") if column.dtype == object else column) for _, column in frame.items()]
    return pa.table(columns, names=[str(name) for name in frame.columns])
