"""Runs a next-step graph of any family. Nothing here imports a training library.

A graph takes `steps`, a row of tokens for each case so far, padded in front with at least one 0. It gives a row of
probabilities, one for each token, where token 0 is the case's end.
"""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from dbml.learning.runtime import open_graph
from dbml.structure.log import Floats, Integers, States

NEXT_STEP = "next_step"
INPUT_NAME = "steps"
OUTPUT_NAME = "probabilities"
# Small enough for a batch to stay in the processor's cache, and for a long case to take little memory.
BATCH_CELLS = 50_000
# A tick may need the graph of every process.
GRAPHS_KEPT = 256


def part_name(process_key: int) -> str:
    """A process's graph among the parts of a model."""
    return f"process_{process_key}"


def next_chances(graph: bytes, prefixes: Integers) -> Floats:
    size = max(BATCH_CELLS // prefixes.shape[1], 1)
    session = _open_graph(graph)
    batches = [session.run(None, {INPUT_NAME: prefixes[at : at + size]})[0] for at in range(0, len(prefixes), size)]
    return np.concatenate(batches, dtype=np.float64)


def state_chances(graph: bytes, states: States, rows: Integers) -> Iterator[tuple[Integers, Floats]]:
    """Some of the rows at a time, shortest first, with their probabilities."""
    rows = rows[np.argsort(states.length[rows], kind="stable")]
    batch_numbers = np.cumsum(states.length[rows] + 50) // BATCH_CELLS
    for batch in np.split(rows, np.flatnonzero(np.diff(batch_numbers)) + 1):
        if len(batch):
            yield batch, next_chances(graph, states.prefixes(batch))


_open_graph = lru_cache(GRAPHS_KEPT)(partial(open_graph, is_one_of_many=True))
