"""Writes results as CSV that is the same for every database, and safe to open in a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

# A spreadsheet would run a cell that starts like this. A plain signed number is harmless, and may be an id.
FORMULA_START = r"^(?![+-]\d+(?:\.\d+)?$)(?=[=+\-@\t\r])"


def write_csv(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    """Columns named `_at` are written as UTC times, `_local` as times without a zone, and `_id` never as floats."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, frame in enumerate(frames):
            cells = {name: _as_cells(name, frame[name]) for name in frame.columns}
            pd.DataFrame(cells).to_csv(file, header=number == 0, index=False, lineterminator="\n")


def _as_cells(name: str, column: pd.Series[Any]) -> pd.Series[Any]:
    if name.endswith(("_at", "_local")):
        times = pd.to_datetime(column, utc=True).dt.tz_localize(None)
        text = np.datetime_as_string(
            times.to_numpy("datetime64[ms]"), timezone="UTC" if name.endswith("_at") else "naive"
        )
        return pd.Series(text, column.index).where(times.notna())
    if is_numeric_dtype(column):
        return column.astype("Int64") if name.endswith("_id") else column
    return column.astype("string[python]").str.replace(FORMULA_START, "'", regex=True)
