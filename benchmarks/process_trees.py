"""Random block-structured processes, played out as a Petri net is: each enabled activity races at a rate of its own."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count

import numpy as np

KINDS = {"sequence": 0.3, "choice": 0.2, "parallel": 0.22, "inclusive": 0.06, "loop": 0.1, "optional": 0.12}
FEWEST_VARIANTS, MOST_VARIANTS = 25, 300


@dataclass
class Node:
    """A leaf has a token. A choice with a `memory` repeats what the other choice with that memory picked."""

    kind: str
    children: list[Node] = field(default_factory=list)
    token: int = 0
    chance: float = 0.5
    memory: int = 0


def random_log(seed: int, case_count: int) -> Counter[tuple[int, ...]]:
    """The cases of the first random process that has a number of variants like that of the published six."""
    rng = np.random.default_rng(seed)
    while True:
        is_even = rng.random() < 0.5
        tree = _process(rng, is_even)
        rates = np.ones(200) if is_even else rng.lognormal(0, 0.5, 200)
        if FEWEST_VARIANTS <= len({tuple(_play(tree, rng, rates, {})) for _ in range(600)}) <= MOST_VARIANTS // 2:
            return Counter(tuple(_play(tree, rng, rates, {})) for _ in range(case_count))


def _process(rng: np.random.Generator, is_even: bool) -> Node:
    tokens = count(1)

    def block(size: int) -> Node:
        if size == 1:
            return Node("leaf", token=next(tokens))
        kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
        cut = int(rng.integers(1, size))
        return Node(kind, [block(cut), block(size - cut)], chance=0.5 if is_even else rng.uniform(0.25, 0.6))

    parts = [part for _ in range(rng.integers(2, 5)) for part in (block(1), block(int(rng.integers(2, 8))))]
    if rng.random() < 0.3:
        first, last = (Node("choice", [block(1), block(1)], memory=1) for _ in range(2))
        parts = [first, *parts, block(1), last]
    return Node("sequence", [*parts, block(1)])


def _play(node: Node, rng: np.random.Generator, rates: np.ndarray, memories: dict[int, bool]) -> list[int]:
    if node.kind == "leaf":
        return [node.token]

    def child(number: int) -> list[int]:
        return _play(node.children[number], rng, rates, memories)

    is_heads = rng.random() < node.chance
    if node.kind == "sequence":
        return [token for number in range(len(node.children)) for token in child(number)]
    if node.kind == "choice":
        return child(int(memories.setdefault(node.memory, is_heads) if node.memory else is_heads))
    if node.kind == "optional":
        return child(0) + (child(1) if is_heads else [])
    if node.kind == "loop":
        steps = child(0)
        while rng.random() < node.chance * 0.7:
            steps += child(1) + child(0)
        return steps
    if node.kind == "inclusive" and rng.random() < 2 / 3:
        return child(int(is_heads))
    left, right, steps = child(0), child(1), []
    while left and right:
        steps.append((left if rng.random() * (rates[left[0]] + rates[right[0]]) < rates[left[0]] else right).pop(0))
    return steps + left + right
