"""Numbers as spreadsheets write them."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.files.text import NO_TEXT, as_text, text_bytes

LONGEST_COUNT = 18
GROUPED = r"\d{1,3}([. \x{a0}\x{202f}]\d{3})+"


def read_counts(texts: pa.Array, decimal: str | None) -> pa.Array:
    """Whole numbers that are not negative; anything else is null.

    A count is whole, so 1.200 and 1,200 both mean 1200. Only 1.000 and its like depend on `decimal`, the decimal mark.
    """
    data = text_bytes(texts)
    if len(data) and (data.min() < ord("0") or data.max() > ord("9")):
        texts = _without_marks(pc.utf8_normalize(texts, "NFKC"), decimal)
    return pc.if_else(pc.greater(pc.binary_length(texts), LONGEST_COUNT), NO_TEXT, texts).cast(pa.int64())


def read_amounts(texts: pa.Array, decimal: str | None) -> npt.NDArray[np.float64]:
    """Numbers, and NaN for anything else. Where `decimal` does not name the mark, some cell must show it."""
    doubtful = texts.filter(pc.match_substring_regex(texts, r"^[1-9]\d{0,2}[.,]\d{3}$"))
    if decimal is None and len(doubtful):
        example = doubtful[0].as_py()
        decimal = example[-4]
        if not pc.match_substring_regex(texts, rf"^(0|\d{{4,}})[{decimal}]|\d[{decimal}](\d\d?|\d{{4,}})$").true_count:
            raise DbmlError(f"{example} could have a decimal mark or a thousands mark. Give --decimal . or --decimal ,")
    thousands = "." if decimal == "," else ","
    is_grouped = pc.match_substring_regex(texts, rf"^[1-9]\d{{0,2}}([{thousands} '\pZ]\d{{3}})+([.,]\d+)?$")
    texts = pc.if_else(is_grouped, pc.replace_substring_regex(texts, rf"[{thousands} '\pZ]", ""), texts)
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


def _without_marks(texts: pa.Array, decimal: str | None) -> pa.Array:
    def matching(pattern: str) -> pa.Array:
        return pc.match_substring_regex(texts, pattern)

    is_grouped = matching(r"^[1-9]\d{0,2}([., '’]\d{3})+([.,]0{1,2})?$")  # noqa: RUF001
    has_zero_fraction = matching(r"^\d+[.,]0+$")
    is_doubtful = pc.and_(is_grouped, has_zero_fraction)
    if is_doubtful.true_count:
        example = texts.filter(is_doubtful)[0].as_py()
        mark = example[-4]
        # Whoever writes three decimals writes them in every cell.
        has_other_forms = pc.invert(matching(rf"^\d+[{mark}]000$")).true_count > 0
        if decimal is None and not has_other_forms and has_zero_fraction.true_count == is_doubtful.true_count:
            raise DbmlError(
                f"the row count {example} could be {example[:-4]} or {example[:-4]}000. Give --decimal . or --decimal ,"
            )
        if mark == decimal or (decimal is None and not has_other_forms):
            is_grouped = pc.and_not(is_grouped, is_doubtful)
    with_exponent = pc.if_else(matching(r"^\d(\.\d+)?[eE]\+?\d\d?$"), texts, NO_TEXT)
    texts = pc.coalesce(as_text(with_exponent.cast(pa.float64())), texts)
    ungrouped = pc.replace_substring_regex(texts, r"[.,]0{1,2}$|\D", "")
    texts = pc.if_else(is_grouped, ungrouped, pc.replace_substring_regex(texts, r"[.,]0+$", ""))
    return pc.if_else(pc.ascii_is_decimal(texts), texts, NO_TEXT)
