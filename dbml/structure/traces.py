"""Reads traces from the database."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from dbml.database.session import Session
from dbml.structure.log import BOUNDARY, Trace

UNKNOWN = -1
END_OF_TIME_MS = 2**62
# Training reads this many events in all, but no fewer than LEAST_CASES of a process.
TRAINING_EVENTS, LEAST_CASES = 400_000, 100


@dataclass(frozen=True)
class TracedProcess:
    """The figures are of the finished cases that a model can learn from."""

    process_key: int
    process: str
    case_count: int
    mean_events: float
    last_ended_ms: int

    def training_case_count(self, process_count: int) -> int:
        return max(LEAST_CASES, int(TRAINING_EVENTS / process_count / self.mean_events))


@dataclass(frozen=True)
class History:
    """A process's latest finished cases, oldest first. Token t is the activity `activity_keys[t - 1]`."""

    traces: list[Trace]
    activity_keys: list[int]

    @property
    def token_count(self) -> int:
        return len(self.activity_keys) + 1


def list_processes(session: Session, until_ms: int = END_OF_TIME_MS) -> list[TracedProcess]:
    return session.records(TracedProcess, "structure/traces#processes", until_ms=until_ms)


def count_new_cases(session: Session, process_key: int, after_ms: int, until_ms: int) -> int:
    return int(
        session.value("structure/traces#new_count", process_key=process_key, after_ms=after_ms, until_ms=until_ms)
    )


def read_history(session: Session, process_key: int, case_count: int, until_ms: int = END_OF_TIME_MS) -> History:
    found = read_traces(
        session, "structure/traces#latest", process_key=process_key, case_count=case_count, until_ms=until_ms
    )
    activity_keys = sorted(set(chain.from_iterable(trace.steps for trace in found.values())))
    return History(as_tokens(list(found.values()), activity_keys), activity_keys)


def read_traces(session: Session, statement: str, **binds: object) -> dict[int, Trace]:
    """By case, in order. The steps are activity keys, and a case with none is left out."""
    # Rows that are all held at once keep the garbage collector busier than the database.
    fetched = chain.from_iterable(session.result(statement, **binds).partitions(300))
    rows = np.fromiter(chain.from_iterable(fetched), np.int64).reshape(-1, 5)
    cases, keys, starts, ends, moments = rows[np.lexsort((rows[:, 2], rows[:, 0]))].T
    numbers, firsts = np.unique(cases, return_index=True)
    steps, edges = keys.tolist(), [*firsts.tolist(), len(cases)]
    return {
        number: Trace(tuple(steps[part]), starts[part], ends[part], moments[part])
        for number, part in zip(numbers.tolist(), map(slice, edges[:-1], edges[1:], strict=True), strict=True)
    }


def as_tokens(traces: Sequence[Trace], activity_keys: Sequence[int]) -> list[Trace]:
    tokens = {key: token for token, key in enumerate(activity_keys, BOUNDARY + 1)}
    variants = {steps: tuple(tokens.get(key, UNKNOWN) for key in steps) for steps in {trace.steps for trace in traces}}
    return [replace(trace, steps=variants[trace.steps]) for trace in traces]
