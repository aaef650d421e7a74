"""The log rows that runs leave behind."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dbml.simulation.estate import Integers
from dbml.simulation.runs import NO_STEP, Runs

# In the order that rows of the same second are written.
EVENT_TYPES = ("complete", "error", "start", "warning", "case_end", "case_failed")
COMPLETE, ERROR, START, WARNING, CASE_END, CASE_FAILED = range(len(EVENT_TYPES))
WARNING_RATE = 0.01  # per step
DUPLICATE_RATE = 0.005  # per row
MISSING = -1
SCHEMA = pa.schema(
    {
        "process": pa.string(),
        "case_id": pa.string(),
        "activity": pa.string(),
        "occurred_at": pa.timestamp("ms", tz="UTC"),
        "event_type": pa.string(),
        "row_count": pa.int64(),
    }
)


def write_log(rng: np.random.Generator, all_runs: Sequence[Runs]) -> pa.Table:
    """Return the rows of these runs, in no useful order."""
    return pa.concat_tables([_chain_log(rng, runs) for runs in all_runs])


def _chain_log(rng: np.random.Generator, runs: Runs) -> pa.Table:
    rows = _coded_rows(rng, runs)
    rows = np.repeat(rows, 1 + (rng.random(rows.shape[1]) < DUPLICATE_RATE), axis=1)
    run, step, offset, event_type, row_count = rows[:, np.argsort(rows[3], kind="stable")]
    columns = [
        pa.repeat(runs.chain.name, len(run)),
        pa.array(runs.case_ids, pa.string()).take(run),
        pa.array(runs.chain.activities).take(pa.array(step, mask=step == NO_STEP)),
        (runs.started[run].astype(np.int64) + offset) * 1000,
        pa.array(EVENT_TYPES).take(event_type),
        pa.array(row_count, mask=row_count == MISSING),
    ]
    return pa.table(columns, schema=SCHEMA)


def _coded_rows(rng: np.random.Generator, runs: Runs) -> Integers:
    """Return five rows of numbers: run, step, seconds from the run's start, event type and row count."""
    draws, layout = runs.draws, runs.layout
    has_started = np.isfinite(runs.ready)
    run, step = np.nonzero(has_started[:, None] & (draws.work_seconds > 0))
    ends = layout.step_ends[run, step]
    halfway = ends - draws.work_seconds[run, step] // 2
    warns = rng.random(len(run)) < WARNING_RATE
    failing = np.flatnonzero(has_started & (draws.error_step != NO_STEP))
    failed_step, errors = draws.error_step[failing], layout.error_seconds[failing]
    closing = np.flatnonzero(has_started)

    progress = np.hstack(
        [
            _rows(run, step, layout.step_starts[run, step], START),
            _rows(run[warns], step[warns], halfway[warns], WARNING),
            _rows(run, step, ends, COMPLETE, draws.row_counts[run, step]),
            _rows(failing, failed_step, errors + draws.wait_seconds[failing], START),
        ]
    )
    is_cut_off = draws.is_fatal[progress[0]] & (progress[2] >= layout.gross_seconds[progress[0]])
    closing_types = np.where(draws.is_fatal[closing], CASE_FAILED, CASE_END)
    return np.hstack(
        [
            progress[:, ~is_cut_off],
            _rows(failing, failed_step, errors, ERROR),
            _rows(closing, NO_STEP, layout.gross_seconds[closing], closing_types),
        ]
    )


def _rows(
    run: Integers, step: Integers | int, offset: Integers, event_type: Integers | int, count: Integers | int = MISSING
) -> Integers:
    return np.stack(np.broadcast_arrays(run, step, offset, event_type, count))
