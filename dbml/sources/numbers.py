"""Numbers as spreadsheets write them."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.files.text import NO_TEXT, as_text, text_bytes

LONGEST_COUNT = 18
# The mark may be a decimal one, or stand between thousands.
ONE_MARK = r"^([1-9]\d{0,2})[.,](\d{3})$"
SHOWS_DECIMAL = r"^(0|\d{4,})[#]|[#](\d\d?|\d{4,})$"
GROUPED = r"\d{1,3}([. \x{a0}\x{202f}]\d{3})+"


def read_counts(texts: pa.Array, decimal: str | None) -> pa.Array:
    """Whole numbers that are not negative; anything else is null.

    A count is whole, so 1.200 and 1,200 both mean 1200. Only 1.000 and its like depend on `decimal`, the decimal mark.
    """
    data = text_bytes(texts)
    if len(data) and (data.min() < ord("0") or data.max() > ord("9")):
        is_round = pc.match_substring_regex(texts, r"[.,]000$")
        # Whoever writes three decimals writes them in every cell.
        is_grouped = pc.or_(pc.invert(is_round), decimal is None and is_round.false_count > 0)
        texts = pc.if_else(is_grouped, pc.replace_substring_regex(texts, ONE_MARK, r"\1\2"), texts)
        texts = pc.if_else(pc.ascii_is_decimal(texts), texts, as_text(pa.array(read_amounts(texts, decimal))))
        texts = pc.if_else(pc.ascii_is_decimal(texts), texts, NO_TEXT)
    return pc.if_else(pc.greater(pc.binary_length(texts), LONGEST_COUNT), NO_TEXT, texts).cast(pa.int64())


def read_amounts(texts: pa.Array, decimal: str | None, likely: str | None = None) -> npt.NDArray[np.float64]:
    """Numbers, and NaN for anything else. The decimal mark is `decimal`, or what a cell shows, or `likely`."""
    texts = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), r"\b[ '\x{2019}](\d{3})\b", r"\1")
    if decimal is None and len(doubtful := texts.filter(pc.match_substring_regex(texts, ONE_MARK))):
        shown = [mark for mark in ".," if pc.match_substring_regex(texts, SHOWS_DECIMAL.replace("#", mark)).true_count]
        if not (decimal := shown[0] if len(shown) == 1 else likely):
            example = doubtful[0].as_py()
            readings = f"{float(example.replace(',', '.')):g} or {example[:-4]}{example[-3:]}"
            raise DbmlError(f"the number {example} could be {readings}. Give --decimal . or --decimal ,")
    written = texts
    for mark, other in (".,", ",."):
        groups = "{2,}" if mark == decimal else "+"
        grouped = rf"^[1-9]\d{{0,2}}(([{mark}]\d{{3}}){groups}|([{mark}]\d{{3}})+[{other}]\d+)$"
        texts = pc.if_else(pc.match_substring_regex(written, grouped), pc.replace_substring(written, mark, ""), texts)
    texts = pc.replace_substring(texts, ",", ".")
    is_number = pc.match_substring_regex(texts, r"^-?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?$")
    return np.asarray(pc.if_else(is_number, texts, NO_TEXT).cast(pa.float64()), np.float64)


def with_decimal_points(texts: pa.Array, decimal: str | None = ",") -> pa.Array:
    """Respell 1.234,5 and 1,234.5 as 1234.5, and leave all other text. With no known mark, 1,234 stays as it is."""
    if ord(",") not in text_bytes(texts):
        return texts
    comma_patterns = {
        ",": rf"(\d+|{GROUPED}),\d+",
        ".": rf"{GROUPED},\d+",
        None: rf"{GROUPED},\d+|\d+,(\d\d?|\d{{4,}})",
    }
    has_comma = pc.match_substring_regex(texts, f"^-?({comma_patterns[decimal]})$")
    if has_comma.true_count:
        respelled = pc.replace_substring(pc.replace_substring_regex(texts, r"[^\d,-]", ""), ",", ".")
        texts = pc.if_else(has_comma, respelled, texts)
    has_point = pc.match_substring_regex(texts, r"^-?\d{1,3}(,\d{3})+\.\d+$")
    return pc.if_else(has_point, pc.replace_substring(texts, ",", ""), texts) if has_point.true_count else texts
