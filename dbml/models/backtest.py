"""Replays history with a model, beside the baselines. It changes no result table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml.cluster.executor import batch_size
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.export import write_csv
from dbml.models import storage
from dbml.models.features import BATCH_MOMENTS, moments_at_events, moments_at_times
from dbml.models.output_files import check_output_files
from dbml.models.replay import Errors, pooled, replay
from dbml.models.report.findings import BacktestFindings
from dbml.times import MILLISECOND, from_ms, to_ms

MOST_MOMENTS = 50_000_000


@dataclass(frozen=True)
class Backtest:
    """`overall` is None if no replayed case went on to finish. With no model, statistics are replayed.

    `other_models` has the overall errors of any further models, by id, at the same moments.
    """

    model_id: int | None
    skipped_case_count: int
    overall: Errors | None
    processes: dict[str, Errors]
    other_models: dict[int, Errors]


def backtest(
    database: Database,
    start: datetime,
    end: datetime | None = None,
    *,
    every: timedelta | Literal["event"],
    out: Path | None = None,
    report: Path | None = None,
    model_ids: Sequence[int] = (),
) -> Backtest:
    """Score the open cases at each multiple of `every`, or at each event, from `start` to `end` or the log's end.

    It replays the model in use, or else `model_ids`, of which the first goes to `out` and leads the report.
    """
    check_output_files(database, out, report)
    with database.reading() as session:
        period_ms = replayed_period(database, session, start, end)
        models = [storage.read_model(session, key) for key in dict.fromkeys(model_ids)]
        model, others = models[0] if models else storage.active_model(session), models[1:]
        cases = unseen = session.frame("backtest/replay#cases", from_ms=period_ms[0], to_ms=period_ms[1])
        for replayed in filter(None, (model, *others)):
            unseen = unseen[~unseen["case_key"].isin(storage.known_cases(session, replayed.key)["case_key"])]

        findings = BacktestFindings(session, model, period_ms, len(cases) - len(unseen)) if report else None
        moments = _moments(unseen, every, period_ms)
        processes = replay(session, model, moments, period_ms, findings.add_batch if findings else None)
        if out is not None:
            session.run("backtest/replay#profiles")
            write_csv(out, session.frames("backtest/replay#predictions"))
        if findings:
            findings.add_replay(model)
        other_errors = {}
        for other in others:
            if errors := pooled(list(replay(session, other, _moments(unseen, every, period_ms), period_ms).values())):
                other_errors[other.key] = errors
            if findings:
                findings.add_replay(other)

    if report and findings:
        from dbml.models.report.page import write_report

        write_report(report, findings)
    overall = pooled(list(processes.values()))
    return Backtest(model.key if model else None, len(cases) - len(unseen), overall, processes, other_errors)


def replayed_period(database: Database, session: Session, start: datetime, end: datetime | None) -> tuple[int, int]:
    log_end_ms = session.value("backtest/replay#log_end")
    if log_end_ms is None:
        raise DbmlError(f"{database.name} holds no cases to replay. Run `dbml load FILE` first.")
    first_ms, last_ms = to_ms(start), to_ms(end) if end else log_end_ms
    if first_ms > last_ms:
        raise DbmlError(f"The backtest starts after its end, {from_ms(last_ms)}. Give an earlier --from.")
    return first_ms, last_ms


def _moments(
    cases: pd.DataFrame, every: timedelta | Literal["event"], period_ms: tuple[int, int]
) -> Iterator[pa.Table]:
    """Batches of moments, made one at a time so that memory stays flat. There is always at least one."""
    keys, started, ended, counts = (
        cases[column].to_numpy(np.int64) for column in ("case_key", "started_ms", "ended_ms", "event_count")
    )
    make_moments: Callable[..., pa.Table]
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
    ends, size = np.cumsum(counts), batch_size(total, BATCH_MOMENTS)
    for batch_start in range(0, max(total, 1), size):
        numbers = np.arange(batch_start, min(batch_start + size, total))
        case = np.searchsorted(ends, numbers, side="right")
        yield make_moments(keys[case], first[case] + (numbers - ends[case] + counts[case]) * step)
