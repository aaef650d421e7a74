"""Risk features as of a moment, for training, backtests and scoring alike. The rules are in sql/measures/."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa

from dbml.database.session import Session
from dbml.database.statements import render
from dbml.learning.runtime import Matrix
from dbml.risk.moments import NO_LIMIT_MS, stage_moments
from dbml.risk.names import ANY_MEASURE, WINDOW_STATISTICS, Feature
from dbml.sources.measures.layout import BLOCK_MS, MEASURE_ROW, Role, Series, read_series
from dbml.times import MILLISECOND

Columns = list[tuple[int, Feature, Series]]

BATCH_CELLS = 4_000_000
BATCH_ROWS = 20_000
FETCH_ROWS = 4096
# How many values of a text column get a feature each.
MOST_LABELS = 20
# Each statistic's role in dbml_series, and its block in sql/measures/features.sql.
SOURCES: dict[str, tuple[Role | None, str]] = {
    **dict.fromkeys([*WINDOW_STATISTICS, "latest"], ("measure", "")),
    "latest_is": ("text", "latest_is"),
    "count": (None, "count"),
    "hours_since": (None, "hours_since"),
    "signal_count": ("signal", "count"),
    "hours_since_signal": ("signal", "hours_since"),
    "incident_count": ("incident", "count"),
    "hours_since_incident": ("incident", "hours_since"),
    "attribute": ("attribute", "attribute"),
    "attribute_is": ("attribute", "attribute"),
}
MEASURE_ROWS = Series(MEASURE_ROW, "measure", ANY_MEASURE, None)


def feature_names(
    session: Session, windows: Sequence[timedelta] | None = None, *, until_ms: int | None = None
) -> list[str]:
    """Every feature that the data offers. Kinds and text values that first appear after `until_ms` get none."""
    spans = sorted({window // MILLISECOND for window in windows or session.settings.risk_windows})
    until_ms = NO_LIMIT_MS if until_ms is None else int(until_ms)
    labels = defaultdict(list)
    for series_key, label in session.rows("measures/catalog#common_labels", until_ms=until_ms, most=MOST_LABELS):
        labels[series_key].append(label)
    numeric = set(session.result("measures/catalog#numeric_attributes", until_ms=until_ms).scalars())
    seen = set(session.result("measures/catalog#kinds_seen", until_ms=until_ms).scalars())
    features = [Feature(ANY_MEASURE, "hours_since"), Feature(ANY_MEASURE, "count", spans[0])]
    for (role, name), series in sorted(read_series(session).items()):
        texts = sorted(labels[series.series_key])
        if role == "measure" and series.source_count:
            features.append(Feature(name, "latest", spans[-1]))
            features += [Feature(name, statistic, span) for span in spans for statistic in WINDOW_STATISTICS]
        elif role == "text":
            features += [Feature(name, "latest_is", spans[-1], text) for text in texts]
        elif role == "attribute":
            features += [Feature(name, "attribute")] * (series.series_key in numeric)
            features += [Feature(name, "attribute_is", label=text) for text in texts]
        elif series.series_key in seen:
            features.append(Feature(name, f"hours_since_{role}"))
            features += [Feature(name, f"{role}_count", span) for span in spans]
    return [feature.name for feature in features]


def feature_batches(session: Session, moments: pd.DataFrame, names: Sequence[str]) -> Iterator[Matrix]:
    """A row per moment and a column per name, in consecutive slices of `moments`. NaN stands for unknown."""
    return FeaturePlan(session, names).batches(moments)


def feature_matrix(session: Session, moments: pd.DataFrame, names: Sequence[str]) -> Matrix:
    return FeaturePlan(session, names).matrix(moments)


class FeaturePlan:
    """The statements that some features need, and no others. With `is_posted` they read the posted work tables."""

    def __init__(self, session: Session, names: Sequence[str], *, is_posted: bool = False) -> None:
        self.session, self.is_posted = session, is_posted
        self.features = [Feature.parse(name) for name in names]
        self.pages: dict[int, Columns] = defaultdict(list)
        # By block, and by whether they read what a caller may post.
        self.others: dict[tuple[str, bool], Columns] = defaultdict(list)
        catalog = read_series(session)
        for column, feature in enumerate(self.features):
            role, block = SOURCES[feature.statistic]
            series = catalog.get((role, feature.source)) if role else MEASURE_ROWS
            if series and block:
                self.others[block, is_posted and role in {None, "text"}].append((column, feature, series))
            elif series:
                self.pages[series.page].append((column, feature, series))
        self.blank = np.array([0 if SOURCES[f.statistic][1] == "count" else np.nan for f in self.features], np.float32)

    def matrix(self, moments: pd.DataFrame) -> Matrix:
        matrix, first_row = np.empty((len(moments), len(self.features)), np.float32), 0
        for batch in self.batches(moments):
            matrix[first_row : first_row + len(batch)] = batch
            first_row += len(batch)
        return matrix

    def batches(self, moments: pd.DataFrame) -> Iterator[Matrix]:
        size = max(min(BATCH_ROWS, BATCH_CELLS // max(len(self.features), 1)), 1)
        for start in range(0, len(moments), size):
            part = moments.iloc[start : start + size]
            stage_moments(self.session, part)
            batch = np.tile(self.blank, (len(part), 1))
            for page, columns in self.pages.items():
                self._read_page(batch, page, columns)
            for (block, is_posted), columns in self.others.items():
                self._read_others(batch, block, columns, is_posted)
            yield batch

    def _read_page(self, batch: Matrix, page: int, columns: Columns) -> None:
        groups: dict[tuple[int, bool], Columns] = defaultdict(list)
        for entry in columns:
            groups[entry[1].window_ms, entry[1].statistic == "latest"].append(entry)
        anchored_ms = None
        # Longest first, since the anchors of a window serve the statistics of every shorter one.
        for (window_ms, is_latest), group in sorted(groups.items(), reverse=True):
            binds = {"page_number": page, "window_ms": window_ms}
            if anchored_ms is None or (is_latest and window_ms != anchored_ms):
                self.session.execute(self._render("windows#anchor", self.is_posted, slots=_slots(columns)), binds)
                anchored_ms = window_ms
            if is_latest:
                select = self._render("windows#latest", self.is_posted, slots=tuple(s.slot for _, _, s in group))
            else:
                wanted = tuple(f"{feature.statistic}_{series.slot}" for _, feature, series in group)
                values_only = "yes" * (self.is_posted or window_ms < 2 * BLOCK_MS)
                select = self._render("windows#statistics", self.is_posted, wanted=wanted, values_only=values_only)
            for rows in self._fetch(select, binds):
                batch[rows[:, :1].astype(np.int64), [column for column, _, _ in group]] = rows[:, 1:]

    def _read_others(self, batch: Matrix, block: str, columns: Columns, is_posted: bool) -> None:
        wanted = {
            "feature_number": [column for column, _, _ in columns],
            "series_key": [series.series_key for _, _, series in columns],
            "window_ms": [feature.window_ms for _, feature, _ in columns],
            "label": pa.array([feature.label for _, feature, _ in columns], pa.string()),
        }
        self.session.clear("dbml_work_wanted_features")
        self.session.insert("dbml_work_wanted_features", pa.table(wanted))
        self.session.run("measures/features#analyze")
        for rows in self._fetch(self._render(f"features#{block}", is_posted), {}):
            batch[rows[:, 0].astype(np.int64), rows[:, 1].astype(np.int64)] = rows[:, 2]

    def _render(self, name: str, is_posted: bool, **names: str | tuple[str, ...]) -> tuple[str, ...]:
        return render(f"measures/{name}", self.session.dialect, is_posted="yes" * is_posted, **names)

    def _fetch(self, select: tuple[str, ...], binds: dict[str, int]) -> Iterator[npt.NDArray[np.float64]]:
        """The driver's own tuples become arrays several times faster than SQLAlchemy's rows."""
        with self.session.execute(select, binds)[-1] as result:
            while result.cursor and (rows := result.cursor.fetchmany(FETCH_ROWS)):
                yield np.array(rows, np.float64)


def _slots(columns: Columns) -> tuple[str, ...]:
    return tuple(sorted({series.slot for _, _, series in columns}, key=int))
