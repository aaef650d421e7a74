"""Joins tree models into one ONNX graph, with nothing around the trees but Gather, Equal, Where, Mul and Add."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, compose, helper, numpy_helper

from dbml.learning.runtime import INPUT_NAME

# The ONNX Runtime inside Oracle reads no more than IR 9, opset 19 and ai.onnx.ml 3.
IR_VERSION = 8
OPSETS = {"": 17, "ai.onnx.ml": 3}
OUTPUT_NAME = "variable"


def blend(first: bytes, second: bytes, second_share: float, feature_count: int) -> bytes:
    graph = Builder(feature_count)
    terms = [
        graph.add("Mul", graph.include(model), graph.constant(np.float32(share)))
        for model, share in ((first, 1 - second_share), (second, second_share))
    ]
    return graph.finish(graph.add("Add", *terms))


def by_process(shared: bytes, own: Mapping[int, bytes], feature_count: int) -> bytes:
    """The result takes process_key as one more column, after the features."""
    graph = Builder(feature_count + 1)
    process_key = graph.add("Gather", INPUT_NAME, graph.constant(np.array([feature_count])), axis=1)
    answer = graph.include(shared)
    for key, model in own.items():
        is_own = graph.add("Equal", process_key, graph.constant(np.float32(key)))
        answer = graph.add("Where", is_own, graph.include(model), answer)
    return graph.finish(answer)


class Builder:
    """Makes a graph from rows of features to one number a row."""

    def __init__(self, column_count: int) -> None:
        self.column_count = column_count
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def include(self, model: bytes, features: str = INPUT_NAME) -> str:
        """Feed a graph from `features`, and return the name of its answer. Trees ignore any columns after theirs."""
        prefix = f"model{len(self.nodes)}_"
        graph = compose.add_prefix_graph(onnx.load_from_string(model).graph, prefix)
        for node in graph.node:
            node.input[:] = [features if name == prefix + INPUT_NAME else name for name in node.input]
        self.nodes.extend(graph.node)
        self.constants.extend(graph.initializer)
        return str(graph.output[0].name)

    def constant(self, value: NDArray[Any] | np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), name := f"constant{len(self.constants)}"))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name := f"value{len(self.nodes)}"], **attributes))
        return name

    def finish(self, answer: str) -> bytes:
        graph = helper.make_graph(
            [*self.nodes, helper.make_node("Identity", [answer], [OUTPUT_NAME])],
            "joined",
            [helper.make_tensor_value_info(INPUT_NAME, TensorProto.FLOAT, [None, self.column_count])],
            [helper.make_tensor_value_info(OUTPUT_NAME, TensorProto.FLOAT, [None, 1])],
            self.constants,
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        return bytes(helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets).SerializeToString())
