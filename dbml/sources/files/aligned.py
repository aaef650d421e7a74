"""Columns that are lined up with spaces under a ruler of dashes, as sqlcmd, SQL*Plus and sacct print them."""

import io
import re
from collections.abc import Iterator
from itertools import batched, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.sources.files.content import wrong_encoding
from dbml.sources.files.text import BATCH_CELLS, TextBatch, batch_rows, check_width, text_batch
from dbml.sources.limits import MAX_ROW_BYTES

# A header, and under it a run of dashes for each column. Titles may come first.
RULED_HEADER = re.compile(r"((?:.*+\n){0,20}?)( *+\w.*+)\n(-++(?: ++-++){2,}) *\r?\n")
FOOTER = r"^\s*(\(\d+ rows?( affected)?\)|\d+ rows? selected\.|Completion time: .*|[- ]+)\s*$"


def aligned_batches(stream: IO[bytes], encoding: str, layout: re.Match[str]) -> Iterator[TextBatch]:
    titles, header, ruler = layout.groups()
    starts = [dashes.start() for dashes in re.finditer("-+", ruler)]
    check_width(len(starts))
    spans = list(zip(starts, [*starts[1:], MAX_ROW_BYTES], strict=True))
    names, position = [header[start:end] for start, end in spans], titles.count("\n") + 2
    text = io.TextIOWrapper(stream, encoding)
    # The ruler is read too, so that there is always a batch.
    lines = islice(iter(lambda: text.readline(MAX_ROW_BYTES), ""), position - 1, None)
    size = min(batch_rows(len(spans)), 8 * BATCH_CELLS // len(ruler) + 1)
    try:
        for block in batched(lines, size, strict=False):
            rows = pa.array(block, pa.string())
            # SQL*Plus repeats the header on each page.
            is_row = pc.invert(pc.or_(pc.match_substring_regex(rows, FOOTER), pc.starts_with(rows, header.rstrip())))
            columns = [pc.utf8_slice_codeunits(rows.filter(is_row), start, end) for start, end in spans]
            yield text_batch(pa.table(columns, names), position + np.flatnonzero(is_row))
            position += len(block)
    except UnicodeError:
        raise wrong_encoding(encoding) from None
    finally:
        if not stream.closed:
            text.detach()
