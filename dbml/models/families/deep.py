"""The LSTM, GRU and Transformer families: a network reads the case's log rows, and our features at the moment."""

import io
import warnings
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from dbml.models.families.descent import Examples, as_tensors, fit_network, run_batch
from dbml.models.families.graphs import OPSETS, require_parity
from dbml.models.families.networks import Design, Network
from dbml.models.families.problem import Problem, Settings
from dbml.models.runtime import SEQUENCE_PART, run_inputs
from dbml.models.sampling import Samples
from dbml.models.sequences import INPUT_NAMES, WINDOW, Sequences, to_sequences

if TYPE_CHECKING:
    from optuna import Trial

SETTINGS: Settings = {"width": 48, "layers": 1, "learning_rate": 0.005, "feature_width": 128, "passes": 15}
# The budget is counted in log rows read, not in seconds, so that the same history gives the same model.
LEAST_ROWS, MOST_ROWS = 30_000, 2_000_000
# Numbers of cases and of rows in each. An exporter may freeze the shape that it was shown, which is none of these.
PARITY_SHAPES = ((1, 1), (1, 9), (7, 2), (3, 40), (2, WINDOW))
EXPORT_SHAPE = (4, 5)


@dataclass(frozen=True)
class Deep:
    name: str

    def fit(self, problem: Problem, settings: Settings) -> dict[str, bytes]:
        chosen = {**SETTINGS, **settings}
        training, validation = (_examples(problem, samples) for samples in (problem.training, problem.validation))
        row_budget = np.clip(chosen.pop("passes") * training.sequences.read_rows().sum(), LEAST_ROWS, MOST_ROWS)
        levels = torch.tensor(list(problem.quantiles.values()))

        def pinball_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
            shortfall = targets - outputs
            return torch.maximum(levels * shortfall, (levels - 1) * shortfall).sum(dim=1)

        network = fit_network(
            Design(self.name, **chosen),
            training,
            validation,
            pinball_loss,
            lambda rows_read: max(float(rows_read / row_budget), problem.time_spent()),
            outputs=len(levels),
            seed=problem.seed,
        )
        graph = export(network, validation.sequences)
        check_shapes(graph, network, validation.sequences)
        return {SEQUENCE_PART: graph}

    def refit(self, problem: Problem, settings: Settings, fitted: dict[str, bytes]) -> dict[str, bytes]:
        """A second descent could end anywhere, with no cases left to check it on, so the first one stands."""
        return fitted

    def suggest(self, trial: Trial) -> Settings:
        return {
            "width": trial.suggest_int("network_width", 16, 96, step=16),
            "layers": trial.suggest_int("network_layers", 1, 2),
            "learning_rate": trial.suggest_float("network_rate", 0.001, 0.02, log=True),
            "dropout": trial.suggest_float("network_dropout", 0, 0.3),
        }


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


def _examples(problem: Problem, samples: Samples) -> Examples:
    if problem.events is None:
        raise ValueError("A sequence family needs the problem's events.")
    sequences = to_sequences(problem.events, samples.rows, samples.matrix())
    return Examples(sequences, samples.targets().astype(np.float32), samples.weights().astype(np.float32))
