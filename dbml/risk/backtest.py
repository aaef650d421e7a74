"""Replays the model in use at each past moment, and sets its answers beside what happened. No table changes."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.database.stored_settings import stored_zone
from dbml.errors import DbmlError
from dbml.export import write_csv
from dbml.history.refresh import refresh
from dbml.models.output_files import check_output_files
from dbml.risk.answers import by_kind, score_batches
from dbml.risk.model import INCIDENT_RISK, STEP_FAILURE, RiskModel, require_model
from dbml.risk.moments import entity_names, measure_moments
from dbml.risk.tasks import source_of
from dbml.risk.validation import RiskFigures, figures, kind_confusion
from dbml.times import from_ms, now_ms, to_ms

KEYS = ["subject_key", "moment_ms"]
SHARED = ["scored_at", "probability", "is_flagged", "kind", "kind_probability", "kind_rank"]
OUTCOME = ["actual", "actual_kind", "is_seen_in_training"]
COLUMNS = {
    INCIDENT_RISK: [
        *("entity", *SHARED, "measured_at", "valid_until_at", "is_silent", "threshold", "group_name", "model_id"),
        *("is_stale", "scored_local", "measured_local", "valid_until_local", *OUTCOME),
    ],
    STEP_FAILURE: [
        *("process", "activity", *SHARED, "last_run_at", "is_silent", "threshold", "model_id"),
        *("is_stale", "scored_local", "last_run_local", *OUTCOME),
    ],
}


@dataclass(frozen=True)
class RiskBacktest:
    """`figures` cover the moments whose outcome is known, apart from the `seen_count` that the model was trained on."""

    task: str
    model_id: int
    trained_until: datetime
    moment_count: int
    seen_count: int
    figures: RiskFigures | None


def backtest(
    database: Database,
    start: datetime,
    end: datetime | None = None,
    *,
    out: Path | None = None,
    task: str | None = None,
) -> RiskBacktest:
    """By default the task is incident risk, or step failure if only that has a model."""
    check_output_files(database, out)
    start_ms, end_ms = to_ms(start), to_ms(end) if end else now_ms()
    refresh(database)
    with database.reading() as session:
        model = require_model(session, task)
        moments = _moments(session, model, start_ms, end_ms)
        if moments.empty:
            raise DbmlError(f"There is nothing to score from {start} to {from_ms(end_ms)}. Check --from and --to.")
        answers: list[pd.DataFrame] = []

        def pieces() -> Iterator[pd.DataFrame]:
            for scores in score_batches(session, model, moments):
                rows = by_kind(model, scores)
                answers.append(rows.loc[rows["kind_rank"] == 1, ["probability", "kind"]])
                yield rows

        if out:
            write_csv(out, _as_view(session, model, pieces()))
        else:
            deque(pieces(), maxlen=0)
    is_seen = (moments["moment_ms"] < model.trained_until_ms).to_numpy()
    is_judged = moments["actual"].notna().to_numpy() & ~is_seen
    found = _figures(model, moments[is_judged], pd.concat(answers)[is_judged]) if is_judged.any() else None
    return RiskBacktest(model.task, model.key, from_ms(model.trained_until_ms), len(moments), int(is_seen.sum()), found)


def _moments(session: Session, model: RiskModel, start_ms: int, end_ms: int) -> pd.DataFrame:
    """With `actual` and `actual_kind`, where the outcome is known."""
    source = source_of(model)
    outcomes = source.labelled(session, now_ms(), start_ms)[[*KEYS, "label", "kind"]]
    if model.task == INCIDENT_RISK:
        every = measure_moments(session, since_ms=start_ms, until_ms=end_ms).rename(columns={"entity_key": KEYS[0]})
    else:
        every = pd.concat([outcomes[KEYS], source.latest(session, now_ms())[KEYS].astype(np.int64)])
        every = every[every["moment_ms"].between(start_ms, end_ms)].drop_duplicates().sort_values(KEYS)
    rows = every.merge(outcomes, how="left", on=KEYS).rename(columns={"label": "actual", "kind": "actual_kind"})
    return rows.astype({"actual": "Int8"})


def _as_view(session: Session, model: RiskModel, pieces: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The columns of the task's view, and then the outcome."""
    zone = stored_zone(session)
    if model.task == INCIDENT_RISK:
        names = pd.DataFrame(list(entity_names(session).items()), columns=["subject_key", "entity"])
        members = session.frame("risk/names#groups").astype({"entity_key": np.int64, "assigned_ms": np.float64})
        names = names.merge(members, how="left", left_on="subject_key", right_on="entity_key")
    else:
        names = session.frame("risk/names#steps")
    for piece in pieces:
        rows = piece.merge(names, how="left", on="subject_key")
        moments = pd.to_datetime(rows["moment_ms"], unit="ms", utc=True)
        ends = moments + pd.Timedelta(milliseconds=model.horizon_ms or 0)
        for name, column in (("scored", moments), ("measured", moments), ("last_run", moments), ("valid_until", ends)):
            rows[f"{name}_at"], rows[f"{name}_local"] = column, column.dt.tz_convert(zone).dt.tz_localize(None)
        if model.task == INCIDENT_RISK:
            rows["group_name"] = rows["group_name"].where(rows["assigned_ms"] <= rows["moment_ms"])
        yield rows.assign(
            is_flagged=model.flags(rows["probability"].to_numpy()).astype(int),
            is_seen_in_training=(rows["moment_ms"] < model.trained_until_ms).astype(int),
            is_silent=0,
            is_stale=0,
            threshold=model.threshold,
            model_id=model.key,
        )[COLUMNS[model.task]]


def _figures(model: RiskModel, moments: pd.DataFrame, answers: pd.DataFrame) -> RiskFigures:
    rows = pd.DataFrame({"label": moments["actual"].astype(np.int64), "kind": moments["actual_kind"], "weight": 1.0})
    probabilities = answers["probability"].to_numpy()
    kinds = kind_confusion(rows, model.kinds, pd.Index(model.kinds).get_indexer(pd.Index(answers["kind"])))
    return figures(rows, probabilities, model.flags(probabilities), kinds)
