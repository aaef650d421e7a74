"""Writes a race as an ONNX graph."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, helper

from dbml.learning.graphs import IR_VERSION, Builder
from dbml.structure.log import Floats
from dbml.structure.race.model import Race, RaceCondition, RaceRule
from dbml.structure.race.places import Place
from dbml.structure.runtime import INPUT_NAME, OUTPUT_NAME

# The first with a scatter that takes the maximum.
OPSET = 18
# What a token's logit loses when it is not enabled, and twice that when a firm rule is against it.
PENALTY = 40
# The least probability of a token that no firm rule is against, and of any token.
PERMITTED_CHANCE, LEAST_CHANCE = 2e-6, 1e-9
NEVER = RaceRule(0, RaceCondition(0, -1, -1))


def export(race: Race) -> bytes:
    graph = _Graph(race.token_count)
    latest, figures = graph.read_steps()

    def latest_of(members: Sequence[tuple[int, ...]]) -> str:
        owners = [number for number, tokens in enumerate(members) for _ in tokens]
        found = graph.columns(latest, [token for tokens in members for token in tokens])
        return graph.collect(found, owners, len(members), "max")

    # A place with no closers is given the start, which an opener that has run is never before.
    closed = latest_of([place.closers or (0,) for place in race.places])
    opened = latest_of([place.openers for place in race.places])
    is_shut = graph.add("Less", opened, graph.add("Max", closed, graph.real(0.5)))
    bans, effects = race.bans or [NEVER], race.effects or [NEVER]
    rules: list[Place | RaceRule] = [*race.places, *bans]
    objections = graph.add("Concat", graph.as_real(is_shut), graph.holds(figures, bans), axis=1)
    levels = graph.add("Mul", objections, graph.real([1 + rule.is_firm for rule in rules]))
    level = graph.collect(levels, [rule.token for rule in rules], race.token_count, "max")
    # A token that the log never had has no places.
    is_unknown = ~np.isin(np.arange(race.token_count), [place.token for place in race.places])
    level = graph.add("Max", level, graph.real(np.where(is_unknown, 2.0, 0.0)))

    rates, changes = np.split(race.weights, [race.token_count])
    added = graph.add("Mul", graph.holds(figures, effects), graph.real(changes if race.effects else 0))
    logits = graph.add(
        "Add", graph.collect(added, [rule.token for rule in effects], race.token_count, "add"), graph.real(rates)
    )
    shares = graph.add("Softmax", graph.add("Sub", logits, graph.add("Mul", level, graph.real(PENALTY))), axis=1)
    is_permitted = graph.as_real(graph.add("Less", level, graph.real(2)))
    floor = graph.add("Max", graph.add("Mul", is_permitted, graph.real(PERMITTED_CHANCE)), graph.real(LEAST_CHANCE))
    return graph.finish(graph.add("Max", shares, floor))


class _Graph(Builder):
    """Every value has a row for each case."""

    def read_steps(self) -> tuple[str, str]:
        """Where each token last ran, from 1 (or 0 if it has not), and the figures that conditions read."""
        self.case_count = self.add("Shape", INPUT_NAME, end=1)
        ones = self.add("Expand", self.real(1), self.add("Shape", INPUT_NAME))
        positions = self.add("CumSum", ones, self.constant(np.array(1)))
        empty = self._zeros(self.column_count)
        latest = self.add("ScatterElements", empty, INPUT_NAME, positions, axis=1, reduction="max")
        counts = self.add("ScatterElements", empty, INPUT_NAME, ones, axis=1, reduction="add")
        # Before the first step, the one before the last is the start too.
        ends = self.add("Concat", self.columns(INPUT_NAME, [0]), INPUT_NAME, axis=1)
        return latest, self.add("Concat", counts, self.as_real(self.columns(ends, [-1, -2])), axis=1)

    def holds(self, figures: str, rules: Sequence[RaceRule]) -> str:
        values = self.columns(figures, [rule.condition.figure for rule in rules])
        is_enough = self.add("GreaterOrEqual", values, self.real([rule.condition.least for rule in rules]))
        is_within = self.add("LessOrEqual", values, self.real([rule.condition.most for rule in rules]))
        others = self.columns(figures, [rule.condition.unless for rule in rules])
        is_unmet = self.add(
            "LessOrEqual", others, self.real([0 if rule.condition.unless else np.inf for rule in rules])
        )
        return self.as_real(self.add("And", self.add("And", is_enough, is_within), is_unmet))

    def collect(self, values: str, targets: Sequence[int], width: int, reduction: str) -> str:
        """Reduces each column of `values` into its target column of zeros."""
        spread = self.add("Expand", self.constant(np.array(targets, np.int32)), self.add("Shape", values))
        return self.add("ScatterElements", self._zeros(width), spread, values, axis=1, reduction=reduction)

    def columns(self, values: str, numbers: Sequence[int]) -> str:
        return self.add("Gather", values, self.constant(np.array(numbers, np.int32)), axis=1)

    def real(self, values: float | Sequence[float] | Floats) -> str:
        return self.constant(np.array(values, np.float32))

    def as_real(self, values: str) -> str:
        return self.add("Cast", values, to=TensorProto.FLOAT)

    def finish(self, answer: str) -> bytes:
        graph = helper.make_graph(
            [*self.nodes, helper.make_node("Identity", [answer], [OUTPUT_NAME])],
            "race",
            [helper.make_tensor_value_info(INPUT_NAME, TensorProto.INT64, ["cases", "steps"])],
            [helper.make_tensor_value_info(OUTPUT_NAME, TensorProto.FLOAT, ["cases", self.column_count])],
            self.constants,
        )
        model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
        return bytes(model.SerializeToString())

    def _zeros(self, width: int) -> str:
        return self.add(
            "ConstantOfShape", self.add("Concat", self.case_count, self.constant(np.array([width])), axis=0)
        )
