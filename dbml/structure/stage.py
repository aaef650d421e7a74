"""The tick's stage: the likely next steps of open cases, and the unexpected_step flag."""

import hashlib
import json
import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.learning.registry import Version, read_version
from dbml.structure.judging import Surprise, chances_after, find_surprises
from dbml.structure.log import BOUNDARY, Trace
from dbml.structure.runtime import part_name
from dbml.structure.traces import UNKNOWN, as_tokens, read_traces

SHOWN_STEPS, LEAST_SHOWN_CHANCE = 5, 0.01
NO_STEPS = Trace.of(())


def follow_cases(database: Database, now_ms: int) -> None:
    """Look at the cases with new rows, a batch to a transaction. With none, this is one query."""
    version = None
    while True:
        with database.reading() as session:
            (state,) = session.rows("structure/follow#state", now_ms=now_ms)
            if not state.is_due and state.active_key == state.followed_key:
                return
            # It has a graph for every process, so it is read once, and without the writer lock.
            if state.active_key is not None and (version is None or version.key != state.active_key):
                version = read_version(session, state.active_key)
        with database.writing() as session:
            (state,) = session.rows("structure/follow#state", now_ms=now_ms)
            if state.active_key != state.followed_key:
                session.run("structure/follow#take_up_model")
            if version and version.key == state.active_key:
                _follow_batch(session, version, now_ms)


def _follow_batch(session: Session, version: Version, now_ms: int) -> None:
    model_key, graphs = version.key, version.parts
    due = session.rows("structure/follow#next_batch", model_key=model_key, now_ms=now_ms)
    found = read_traces(session, "structure/follow#steps", now_ms=now_ms)
    likely, progress = [], []
    for process_key, group in groupby(due, lambda case: case.process_key):
        cases = list(group)
        graph, keys = graphs[part_name(process_key)], [BOUNDARY, *json.loads(cases[0].activity_keys)]
        logged = [found.get(case.case_key, NO_STEPS) for case in cases]
        traces = as_tokens(logged, keys[1:])
        for case, trace, as_logged in zip(cases, traces, logged, strict=True):
            if case.is_open:
                after = {
                    "case_key": case.case_key,
                    "after_key": (BOUNDARY, *as_logged.steps)[-1],
                    "model_key": model_key,
                }
                likely += [after | step for step in _likely_steps(graph, trace, keys)]
        if cases[0].is_trusted:
            surprises = find_surprises(graph, traces, list(map(_passed_count, cases, traces, strict=True)))
            for case, trace, as_logged, surprise in zip(cases, traces, logged, surprises, strict=True):
                _set_flag(session, case, _describe(surprise, trace, as_logged, keys) if surprise else None, now_ms)
                passed = surprise.position if surprise else len(trace.steps)
                progress.append(
                    {"case_key": case.case_key, "passed_count": passed, "digest": _digest(trace.steps[:passed])}
                )
    session.insert("dbml_likely_steps", pa.Table.from_pylist(likely))
    session.run_each("structure/follow#note_progress", progress)
    session.run("structure/follow#finish_batch", now_ms=now_ms)


def _likely_steps(graph: bytes, trace: Trace, keys: Sequence[int]) -> list[dict[str, Any]]:
    chances = chances_after(graph, trace.steps)
    return [
        {"step_rank": rank, "activity_key": keys[token], "probability": float(chances[token])}
        for rank, token in enumerate(np.argsort(-chances, kind="stable")[:SHOWN_STEPS], 1)
        if rank == 1 or chances[token] >= LEAST_SHOWN_CHANCE
    ]


def _passed_count(case: Any, trace: Trace) -> int:
    """A row that came late changes the steps that had passed, and they are judged again."""
    return int(case.passed_count) if case.digest == _digest(trace.steps[: case.passed_count]) and case.digest else 0


def _digest(steps: Sequence[int]) -> str:
    return hashlib.blake2b(np.array(steps, np.int64).tobytes(), digest_size=8).hexdigest()


def _describe(surprise: Surprise, trace: Trace, as_logged: Trace, keys: Sequence[int]) -> dict[str, Any]:
    so_far = (BOUNDARY, *as_logged.steps[: surprise.position + 1])
    return {
        "activity_key": so_far[-1],
        "after_key": so_far[-2],
        "expected_key": keys[surprise.expected],
        "is_new": int(trace.steps[surprise.position] == UNKNOWN),
        "run_count": so_far.count(so_far[-1]),
        "step_number": surprise.position + 1,
        "occurred_ms": int(trace.moments[surprise.position]),
        "score": -math.log10(max(surprise.probability, 1e-30)),
    }


def _set_flag(session: Session, case: Any, flag: dict[str, Any] | None, now_ms: int) -> None:
    """A flag that still stands is left alone, so that it keeps the time that it was raised."""
    if case.flagged_key == (flag["activity_key"] if flag else None):
        return
    session.run("structure/follow#withdraw_flag", case_key=case.case_key)
    if flag:
        session.run("structure/follow#flag", case_key=case.case_key, now_ms=now_ms, **flag)
