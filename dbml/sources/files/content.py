"""A file's bytes, unpacked, within the size limits."""

import codecs
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import chardet
from xopen import xopen

from dbml.errors import DbmlError
from dbml.sources.limits import (
    FREE_EXPANSION_BYTES,
    MAX_CONTENT_BYTES,
    MAX_EXPANSION,
    MAX_JSON_ARRAY_BYTES,
    MAX_WORKBOOK_BYTES,
    MEGABYTE,
)

WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
JSON_ARRAY_START = re.compile(rb"[\x80-\xff\s]*\[\s*[{\[\"]")
# Unicode and the Windows code pages. With every encoding in play, a lone accent is often taken for DOS or Mac text.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp932", "cp949", "gb18030"),
)


@dataclass(frozen=True)
class Content:
    """What one pass over a file finds."""

    path: Path
    hash: str
    size: int
    head: bytes
    tail: bytes
    # The first lines that are not plain ASCII: only they say anything about the encoding.
    telling_lines: bytes

    def encoding(self, given: str | None) -> str:
        name = given or chardet.detect(self.telling_lines, include_encodings=ENCODINGS)["encoding"] or "utf-8"
        try:
            "".encode(name)
            return codecs.lookup(name).name
        except LookupError:
            raise DbmlError(f"{name!r} is not an encoding. Try --encoding utf-8 or --encoding cp1252.") from None


def scan(path: Path) -> Content:
    """Read the file once, so that a broken or oversized one is refused before anything is written."""
    if not path.is_file():
        problem = "it is a folder or a pipe. Name the files themselves." if path.exists() else "there is no such file."
        raise DbmlError(problem)
    digest, size, head, tail, telling = hashlib.sha256(), 0, b"", b"", b""
    limit = max(FREE_EXPANSION_BYTES, MAX_EXPANSION * path.stat().st_size)
    try:
        with unpacked(path) as stream:
            while block := stream.read(MEGABYTE) + stream.readline(MEGABYTE):
                size += len(block)
                _check_size(size, limit)
                digest.update(block)
                head, tail = head or block, (tail + block[-64:])[-64:]
                _check_unstreamed(head, max(size, path.stat().st_size))
                if not telling and (not block.isascii() or b"\0" in block):
                    lines = block.splitlines(keepends=True)
                    telling = b"".join(line for line in lines if not line.isascii() or b"\0" in line)
    except DbmlError:
        raise
    # Each format's library has an error class of its own.
    except Exception as error:
        raise DbmlError(f"it cannot be read ({error}). Check the file, or copy or export it again.") from None
    if not head.strip():
        raise DbmlError("it is empty. Check the export that wrote it.")
    return Content(path, digest.hexdigest(), size, head, tail, telling)


def wrong_encoding(encoding: str) -> DbmlError:
    return DbmlError(
        f"it is not all {encoding} text. Name its encoding, such as --encoding cp1252, or save it as UTF-8."
    )


def _check_size(size: int, expansion_limit: int) -> None:
    if size > MAX_CONTENT_BYTES:
        raise DbmlError(f"it holds over {MAX_CONTENT_BYTES // MEGABYTE // 1024} GB, which is the limit. Split it.")
    if size > expansion_limit:
        raise DbmlError(
            f"it unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            "If it really is a log, unpack it first."
        )


def _check_unstreamed(head: bytes, size: int) -> None:
    """These formats are read into memory, so one that is too large is refused at its first block if possible."""
    if size > MAX_WORKBOOK_BYTES and head.startswith(WORKBOOK_MARKS):
        raise workbook_too_large()
    if size > MAX_JSON_ARRAY_BYTES and JSON_ARRAY_START.match(head[:4096].replace(b"\0", b"")):
        raise DbmlError(f"a JSON array is limited to {MAX_JSON_ARRAY_BYTES // MEGABYTE} MB. Write one object a line.")


def workbook_too_large() -> DbmlError:
    return DbmlError(
        f"it unpacks to over {MAX_WORKBOOK_BYTES // MEGABYTE:,} MB, the limit for a workbook. Save it as CSV."
    )


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    # Given no name, xopen goes by the content, as it must with a misnamed export.
    with os.fdopen(os.open(path, os.O_RDONLY), "rb") as raw, xopen(raw, "rb", threads=0) as stream:
        yield stream
