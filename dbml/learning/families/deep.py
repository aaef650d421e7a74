"""The LSTM, GRU and Transformer families: a network reads the case's log rows, and our features at the moment."""

import io
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

from dbml.learning.families.descent import SequenceExamples, as_tensors, fit_network, run_batch
from dbml.learning.families.family import Dataset, Family, Parameters, QuantileFit, Range
from dbml.learning.families.networks import Design, Network
from dbml.learning.graphs import OPSETS
from dbml.learning.parity import require_parity
from dbml.learning.runtime import SEQUENCE_PART, run_inputs
from dbml.learning.sequences import INPUT_NAMES, WINDOW, Sequences

DEFAULTS: Parameters = {"width": 48, "layers": 1, "learning_rate": 0.005, "feature_width": 128, "passes": 15}
# The budget is counted in log rows read, not in seconds, so that the same history gives the same model.
LEAST_ROWS, MOST_ROWS = 30_000, 2_000_000
# Numbers of cases and of rows in each. An exporter may freeze the shape that it was shown, which is none of these.
PARITY_SHAPES = ((1, 1), (1, 9), (7, 2), (3, 40), (2, WINDOW))
EXPORT_SHAPE = (4, 5)


class Deep(Family):
    quantile_ranges: ClassVar[Mapping[str, Range]] = {
        "width": Range(16, 96, step=16),
        "layers": Range(1, 2),
        "learning_rate": Range(0.001, 0.02, log=True),
        "dropout": Range(0.0, 0.3),
    }

    def fit_quantiles(self, fit: QuantileFit, parameters: Parameters) -> dict[str, bytes]:
        chosen = {**DEFAULTS, **parameters}
        training, validation = _examples(fit.training), _examples(fit.validation)
        row_budget = np.clip(chosen.pop("passes") * training.sequences.read_rows().sum(), LEAST_ROWS, MOST_ROWS)
        levels = torch.tensor(list(fit.quantiles.values()))

        def pinball_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
            shortfall = targets - outputs
            return torch.maximum(levels * shortfall, (levels - 1) * shortfall).sum(dim=1)

        network = fit_network(
            Design(self.name, **chosen),
            training,
            validation,
            pinball_loss,
            lambda rows_read: max(float(rows_read / row_budget), fit.time_spent()),
            outputs=len(levels),
            seed=fit.seed,
        )
        graph = export(network, validation.sequences)
        check_shapes(graph, network, validation.sequences)
        return {SEQUENCE_PART: graph}

    def refit_quantiles(self, fit: QuantileFit, parameters: Parameters, fitted: dict[str, bytes]) -> dict[str, bytes]:
        """A second descent could end anywhere, with no cases left to check it on, so the first one stands."""
        return fitted


def export(network: Network, examples: Sequences) -> bytes:
    rows, moments = {0: "cases", 1: "rows"}, {0: "moments"}
    axes = dict(zip((*INPUT_NAMES, "corrections"), (rows, rows, moments, moments, moments), strict=True))
    return trace_to_onnx(network, _probe(examples, EXPORT_SHAPE), axes)


def trace_to_onnx(network: torch.nn.Module, inputs: dict[str, NDArray[Any]], axes: dict[str, dict[int, str]]) -> bytes:
    """`axes` names the free axes of each input and output. Check the result at shapes other than the example's."""
    file = io.BytesIO()
    # The tracing exporter leaves the length of a recurrent layer free, which the newer one does not. It warns of
    # being the older one, and of frozen shapes: the callers' checks are the answer to that.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(as_tensors(inputs).values()),
            file,  # type: ignore[arg-type, unused-ignore]
            input_names=list(inputs),
            output_names=[name for name in axes if name not in inputs],
            dynamic_axes=axes,
            opset_version=OPSETS[""],
            dynamo=False,
        )
    return file.getvalue()


def check_shapes(graph: bytes, network: Network, examples: Sequences) -> None:
    for shape in PARITY_SHAPES:
        inputs = _probe(examples, shape)
        require_parity(partial(run_inputs, graph, inputs), run_batch(network, inputs))


def _probe(examples: Sequences, shape: tuple[int, int]) -> dict[str, NDArray[Any]]:
    """Real rows in a given shape, with some unknown activities and missing values."""
    rng = np.random.default_rng(0)
    rows = rng.integers(len(examples.activities), size=shape)
    activities = np.where(rng.random(shape) < 0.1, 2**31 - 1, examples.activities[rows])
    features = examples.features[rng.integers(len(examples.features), size=rows.size)]
    with_gaps = np.where(rng.random(features.shape) < 0.1, np.float32("nan"), features)
    return dict(zip(INPUT_NAMES, (activities, examples.measures[rows], np.arange(rows.size), with_gaps), strict=True))


def _examples(rows: Dataset) -> SequenceExamples:
    if rows.sequences is None:
        raise ValueError("A sequence family needs the log rows.")
    return SequenceExamples(rows.sequences, rows.targets.astype(np.float32), rows.weights.astype(np.float32))
