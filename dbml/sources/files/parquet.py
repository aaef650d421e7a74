"""Parquet."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from dbml.errors import DbmlError
from dbml.sources.files.text import TextBatch, batch_rows, check_width, table_batches
from dbml.sources.limits import MEGABYTE


def parquet_batches(stream: IO[bytes]) -> Iterator[TextBatch]:
    try:
        file = pq.ParquetFile(stream, buffer_size=MEGABYTE, pre_buffer=False)
        # pandas stores an unnamed index under this name.
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        check_width(len(names))
        if not file.metadata.num_rows:
            yield from table_batches(file.schema_arrow.empty_table().select(names))
        position = 1
        for block in file.iter_batches(batch_rows(len(names)), columns=names, use_threads=False):
            yield from table_batches(pa.Table.from_batches([block]), position)
            position += block.num_rows
    except (pa.ArrowException, OSError) as error:
        raise DbmlError(f"it is not readable as Parquet ({error}). Copy or export it again.") from None
