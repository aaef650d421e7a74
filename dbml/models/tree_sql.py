"""Translates an ONNX graph of tree ensembles into one SQL expression.

Input column n is read as `a<n>`, with a missing value far below every threshold, or `b<n>`, with it far above.
`wide_zero` is a column that holds a 64-bit 0.
"""

from collections import defaultdict
from collections.abc import Callable
from math import copysign
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from dbml.errors import DbmlError

# Leaves are summed as whole numbers, which every database parses quickly and adds exactly.
LEAF_SCALE = 2**32
# Beyond single precision, and short of the 1e39 that stands for a missing value.
PAST_EVERY_SINGLE = 5e38
TERMS_PER_BRACKET = 40
OPERATORS = {
    "Identity": "{0}",
    "Add": "({0} + {1})",
    "Mul": "({0} * {1})",
    "Equal": "{0} = {1}",
    "Where": "case when {0} then {1} else {2} end",
}
OPPOSITES = {"<": ">=", "<=": ">"}


def graph_to_sql(graph_bytes: bytes, threshold_format: str = "{}") -> str:
    graph = onnx.load_from_string(graph_bytes).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    values = {name: repr(constant.item()) for name, constant in constants.items() if constant.size == 1}
    input_name = graph.input[0].name
    for node in graph.node:
        if node.op_type == "TreeEnsembleRegressor" and node.input[0] == input_name:
            attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
            values[node.output[0]] = _ensemble(attributes, threshold_format.format)
        elif node.op_type == "Gather" and node.input[0] == input_name and node.input[1] in values:
            values[node.output[0]] = f"a{values[node.input[1]]}"
        elif node.op_type in OPERATORS and all(name in values for name in node.input):
            values[node.output[0]] = OPERATORS[node.op_type].format(*(values[name] for name in node.input))
        else:
            raise DbmlError(f"its graph has a {node.op_type} node, and only tree models translate")
    return values[graph.output[0].name]


def _ensemble(attributes: dict[str, Any], literal: Callable[[float], str]) -> str:
    form = (attributes.get("post_transform", b"NONE"), attributes.get("aggregate_function", b"SUM"))
    modes = set(attributes["nodes_modes"])
    if form != (b"NONE", b"SUM") or attributes["n_targets"] != 1 or modes - {b"LEAF", b"BRANCH_LT", b"BRANCH_LEQ"}:
        raise DbmlError("its trees do not simply add up to one number")

    rows = {
        key: row for row, key in enumerate(zip(attributes["nodes_treeids"], attributes["nodes_nodeids"], strict=True))
    }
    missing_is_true = attributes.get("nodes_missing_value_tracks_true") or [0] * len(rows)
    leaves: dict[tuple[int, int], float] = defaultdict(float)
    for tree, node, weight in zip(
        *(attributes[f"target_{name}"] for name in ("treeids", "nodeids", "weights")), strict=True
    ):
        leaves[tree, node] += weight

    def branches(tree: int, node: int) -> str:
        """What stands between `case` and `end`."""
        row = rows[tree, node]
        if attributes["nodes_modes"][row] == b"LEAF":
            return f"else {round(leaves[tree, node] * LEAF_SCALE)}"
        column = f"{'a' if missing_is_true[row] else 'b'}{attributes['nodes_featureids'][row]}"
        operator, boundary = _in_double_precision(attributes["nodes_values"][row], attributes["nodes_modes"][row])
        inner, rest = (branches(tree, attributes[f"nodes_{side}nodeids"][row]) for side in ("true", "false"))
        # Nesting only the smaller side keeps a deep tree within what SQLite's parser takes.
        if len(inner) > len(rest):
            inner, rest, operator = rest, inner, OPPOSITES[operator]
        return f"when {column} {operator} {literal(boundary)} then {_expression(inner)} {rest}"

    roots = dict(list(rows)[::-1])
    terms = [_expression(branches(tree, node)) for tree, node in sorted(roots.items())]
    base = round(sum(attributes.get("base_values", [])) * LEAF_SCALE)
    return f"({_sum([str(base), *terms])} / {LEAF_SCALE}.0)"


def _in_double_precision(threshold: float, mode: bytes) -> tuple[str, float]:
    """The test on a double that answers as ONNX does after rounding that double to single precision."""
    if abs(threshold) >= np.finfo(np.float32).max:
        # Such a split only parts the missing values from the others.
        return "<", copysign(PAST_EVERY_SINGLE, threshold)
    single = np.float32(threshold)
    last_true = single if mode == b"BRANCH_LEQ" else np.nextafter(single, np.float32("-inf"))
    halfway = (float(last_true) + float(np.nextafter(last_true, np.float32("inf")))) / 2
    return "<=" if np.float32(halfway) == last_true else "<", halfway


def _expression(branches: str) -> str:
    return branches.removeprefix("else ") if branches.startswith("else ") else f"case {branches} end"


def _sum(terms: list[str]) -> str:
    """Brackets keep the expression shallow. Each starts from a 64-bit zero, so that no sum overflows."""
    if len(terms) > TERMS_PER_BRACKET:
        return _sum(
            [_sum(terms[first : first + TERMS_PER_BRACKET]) for first in range(0, len(terms), TERMS_PER_BRACKET)]
        )
    return "(wide_zero\n+ " + "\n+ ".join(terms) + ")"
