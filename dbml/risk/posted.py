"""Features for measures that a caller posts, as if they had been loaded. Nothing is stored."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.errors import DbmlError
from dbml.learning.runtime import Matrix
from dbml.risk.features import FeaturePlan
from dbml.risk.moments import stage_moments
from dbml.schedules.store import listed
from dbml.sources.inputs import blamed_on, table_input
from dbml.sources.measures.layout import MEASURE_ROW, Catalog, entity_keys, read_series
from dbml.sources.measures.reader import RowReader, Rows
from dbml.sources.measures.store import cell_tables, find_new, row_keys, stage_rows
from dbml.sources.options import LoadOptions

MOST_ROWS = 10_000
NAME = "The posted measures"
NO_SOURCE = 0


def posted_features(
    session: Session, rows: pa.Table | pd.DataFrame, names: Sequence[str]
) -> tuple[pd.DataFrame, Matrix]:
    """Each row's `entity` and `moment_ms`, and its features from the stored history and the posted rows up to it.

    The rows have the columns of a file of measures. An entity need not be known, but every measure must be.
    """
    if not 0 < len(rows) <= MOST_ROWS:
        raise DbmlError(f"{NAME} have {len(rows):,} rows. Post from 1 to {MOST_ROWS:,} at a time.")
    catalog = read_series(session)
    posted = _understand(session, rows, catalog)
    keys = row_keys(entity_keys(session, posted.entities, add=False), MEASURE_ROW, posted)
    moments = keys.assign(entity=posted.entities.to_pylist(), moment_ms=posted.occurred_ms)
    plan = FeaturePlan(session, names, is_posted=True)
    _copy_history(session, moments, plan)
    _add_posted(session, posted, keys, catalog)
    return moments[["entity", "moment_ms"]], plan.matrix(moments)


def _understand(session: Session, rows: pa.Table | pd.DataFrame, catalog: Catalog) -> Rows:
    reader = RowReader(LoadOptions("measures"), stored_zone(session))
    parts = []
    with table_input(rows, NAME).open() as table, blamed_on(NAME):
        for part, rejections in reader.read(table.batches):
            for rejection in rejections.slice(0, 1).to_pylist():
                raise DbmlError(
                    f"row {rejection['position']} cannot be used: {rejection['reason']} "
                    f"({rejection['raw_text'][:200]}). Correct it, or leave it out."
                )
            parts.append(part)
        if reader.row_count < len(rows):
            raise DbmlError("a row is empty. Leave it out.")
        known = sorted({name for role, name in catalog if role in {"measure", "text"}})
        if unknown := sorted(set(reader.number_counts + reader.text_counts) - set(known)):
            raise DbmlError(f"no measure is called {unknown[0][:60]!r}. The stored ones are: {listed(known)}.")
    posted = Rows.joined(parts)
    return posted.take(np.argsort(posted.positions))


def _copy_history(session: Session, moments: pd.DataFrame, plan: FeaturePlan) -> None:
    stage_moments(session, moments)
    counted = plan.others.get(("count", True), [])
    session.run("measures/posted#rows", window_ms=max((feature.window_ms for _, feature, _ in counted), default=0))
    for page, columns in plan.pages.items():
        session.run("measures/posted#page", page_number=page, window_ms=max(f.window_ms for _, f, _ in columns))
    texts = plan.others.get(("latest_is", True), [])
    for series_key in {series.series_key for _, _, series in texts}:
        session.run("measures/posted#texts", series_key=series_key, window_ms=max(f.window_ms for _, f, _ in texts))


def _add_posted(session: Session, posted: Rows, keys: pd.DataFrame, catalog: Catalog) -> None:
    """A posted row that equals a stored one, or another posted one, counts once."""
    stage_rows(session, keys)
    _, is_new = find_new(session, keys, NO_SOURCE)
    session.insert("dbml_work_posted_entity_rows", pa.Table.from_pandas(keys, preserve_index=False))
    for table, cells in cell_tables(posted, keys[is_new], catalog):
        session.insert(f"dbml_work_posted_{table}", cells)
    session.run("measures/posted#analyze")
