"""The columns that are no field, as one JSON object a row."""

import json
import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.util import hash_array

from dbml.sources.files.text import NO_TEXT, Integers, text_bytes

# A column that says when a row was exported, and so nothing about its event.
EXPORT_STAMP = re.compile(
    r"(export|extract|snapshot|dump|ingest|load)(ed|ion)?[ _-]?(at|on|date|time|timestamp|ts|dt|id|no|file)$"
)
DATED = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.](\d\d?|[A-Za-z]{3})[-/.]\d{4})([ T]\d|$)"


def attribute_names(columns: list[str]) -> dict[str, str]:
    """Column to attribute. Names are lower-cased, so that headers in any case agree, unless two would then clash."""
    lowered = [name.lower() for name in columns]
    return {name: lower if lowered.count(lower) == 1 else name for name, lower in zip(columns, lowered, strict=True)}


def attributes_json(columns: Mapping[str, pa.Array], row_count: int) -> pa.Array:
    """Keys are sorted and empty cells left out, so equal rows give equal text. A row with no attribute is null."""
    members = [
        pc.binary_join_element_wise(f',{json.dumps(name, ensure_ascii=False)}:"', _escaped(columns[name]), '"', "")
        for name in sorted(columns)
        if columns[name].null_count < row_count
    ]
    if not members:
        return pa.nulls(row_count, pa.string())
    objects = pc.binary_replace_slice(
        pc.binary_join_element_wise(*members, "}", "", null_handling="replace"), 0, 1, "{"
    )
    return pc.if_else(pc.equal(objects, "{"), NO_TEXT, objects)


def without_stamps(columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """What tells apart two events of one step and moment. A date does not: under any header, it may be the export's."""
    own = {name: texts for name, texts in columns.items() if not EXPORT_STAMP.search(name)}
    for name, texts in own.items():
        if pc.any(is_dated := pc.match_substring_regex(texts, DATED)).as_py():
            own[name] = pc.if_else(is_dated, NO_TEXT, texts)
    return own


def fingerprints(attributes: pa.Array) -> Integers:
    """A 62-bit hash of each row's attributes, 0 for none. It is stored, so it must never change."""
    encoded = attributes.dictionary_encode()
    hashes = hash_array(
        encoded.dictionary.to_numpy(zero_copy_only=False), hash_key="dbml attributes.", categorize=False
    )
    table = np.append((hashes >> np.uint64(2)).astype(np.int64), 0)
    result: Integers = table[encoded.indices.fill_null(len(hashes)).to_numpy()]
    return result


def _escaped(texts: pa.Array) -> pa.Array:
    data = text_bytes(texts)
    if not ((data < ord(" ")) | (data == ord('"')) | (data == ord("\\"))).any():
        return texts
    encoded = texts.dictionary_encode()
    escaped = [json.dumps(text, ensure_ascii=False)[1:-1] for text in encoded.dictionary.to_pylist()]
    return pa.array(escaped, pa.string()).take(encoded.indices)
