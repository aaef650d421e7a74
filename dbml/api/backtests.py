"""The backtest command: the errors of predictions and, if its files are asked for, a replay of whole ticks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from dbml.database.connection import Database
from dbml.models.backtest import Backtest, backtest
from dbml.models.output_files import check_output_files
from dbml.monitoring.replay.ticks import Replay, replay_ticks


@dataclass(frozen=True)
class Backtested(Backtest):
    replay: Replay | None


def backtest_and_replay(
    database: Database,
    start: datetime,
    end: datetime | None,
    every: timedelta | Literal["event"],
    model_ids: Sequence[int],
    *,
    out: Path | None,
    report: Path | None,
    **files: Path | None,
) -> Backtested:
    check_output_files(database, out, report, *files.values())
    errors = backtest(database, start, end, every=every, out=out, report=report, model_ids=model_ids)
    if not any(files.values()):
        return Backtested(**vars(errors), replay=None)
    replay = replay_ticks(database, start, end, every=every, model_id=errors.model_id, **files)
    return Backtested(**vars(errors), replay=replay)
