"""Replays history with the current model, beside the baselines. It changes no result table."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.export import write_csv
from dbml.models.features import BATCH_MOMENTS, moments_at_events, moments_at_times
from dbml.models.registry import active_model
from dbml.models.replay import Errors, pooled, replay
from dbml.times import MILLISECOND, from_ms, to_ms

MOST_MOMENTS = 50_000_000


@dataclass(frozen=True)
class Backtest:
    """`overall` is None if no replayed case went on to finish. With no model, statistics are replayed."""

    model_id: int | None
    skipped_case_count: int
    overall: Errors | None
    processes: dict[str, Errors]


def backtest(
    database: Database,
    start: datetime,
    end: datetime | None = None,
    *,
    every: timedelta | Literal["event"],
    out: Path | None = None,
) -> Backtest:
    """Score the open cases at each multiple of `every`, or at each event, from `start` to `end` or the log's end."""
    if out is not None and not out.parent.is_dir():
        raise DbmlError(f"{out}: there is no folder {out.parent}. Create it, or write somewhere else.")
    with database.reading() as session:
        log_end_ms = session.value("backtest/replay#log_end")
        if log_end_ms is None:
            raise DbmlError(f"{database.name} holds no cases to replay. Run `dbml load FILE` first.")
        period_ms = to_ms(start), to_ms(end) if end else log_end_ms
        if period_ms[0] > period_ms[1]:
            raise DbmlError(f"The backtest starts after its end, {from_ms(period_ms[1])}. Give an earlier --from.")

        model = active_model(session)
        cases = session.frame(
            "backtest/replay#cases", model_key=model.key if model else 0, from_ms=period_ms[0], to_ms=period_ms[1]
        )
        unseen = cases[cases["is_trained_on"] == 0]
        processes = replay(session, model, _moments(unseen, every, period_ms), period_ms)
        if out is not None:
            write_csv(out, session.frames("backtest/replay#predictions"))
    return Backtest(model.key if model else None, len(cases) - len(unseen), pooled(list(processes.values())), processes)


def _moments(
    cases: pd.DataFrame, every: timedelta | Literal["event"], period_ms: tuple[int, int]
) -> Iterator[pa.Table]:
    """Batches of moments, made one at a time so that memory stays flat. There is always at least one."""
    keys, started, ended, counts = (
        cases[column].to_numpy(np.int64) for column in ("case_key", "started_ms", "ended_ms", "event_count")
    )
    if every == "event":
        make_moments, first, step = moments_at_events, np.ones_like(keys), 1
    else:
        make_moments, step = moments_at_times, every // MILLISECOND
        first = -(-np.maximum(started, period_ms[0]) // step) * step
        counts = np.maximum(0, (np.minimum(ended - 1, period_ms[1]) - first) // step + 1)

    total = int(counts.sum())
    if total > MOST_MOMENTS:
        raise DbmlError(
            f"This backtest would make {total:,} predictions, and the limit is {MOST_MOMENTS:,}. "
            "Give a longer --every or a shorter period."
        )
    ends = np.cumsum(counts)
    for batch_start in range(0, max(total, 1), BATCH_MOMENTS):
        numbers = np.arange(batch_start, min(batch_start + BATCH_MOMENTS, total))
        case = np.searchsorted(ends, numbers, side="right")
        yield make_moments(keys[case], first[case] + (numbers - ends[case] + counts[case]) * step)
