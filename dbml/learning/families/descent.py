"""Fits a network by gradient descent, within a budget, and keeps the weights that did best on later cases."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dbml.learning.families.networks import Design, Network
from dbml.learning.sequences import Sequences

FITTING_ROWS = 1024
CHECK_COUNT = 6
WARM_UP_SHARE = 0.05

# Takes the outputs and the targets, a row for each moment, and gives each moment's loss.
Loss = Callable[[Tensor, Tensor], Tensor]
# Takes the number of log rows read so far, and gives the share of the budget that is spent.
Budget = Callable[[int], float]


@dataclass(frozen=True)
class SequenceExamples:
    sequences: Sequences
    targets: NDArray[np.float32]
    weights: NDArray[np.float32]


def fit_network(
    design: Design,
    training: SequenceExamples,
    validation: SequenceExamples,
    loss: Loss,
    budget: Budget,
    *,
    outputs: int,
    seed: int,
) -> Network:
    with seeded_on_one_thread(seed):
        network = Network(design, training.sequences, outputs)
        best_loss, best_weights = math.inf, network.state_dict()
        for _ in _descend(network, design, training, loss, budget, np.random.default_rng(seed)):
            answers = torch.from_numpy(predict(network, validation.sequences))
            losses = loss(answers, torch.tensor(validation.targets)[:, None]).numpy()
            if (mean_loss := np.average(losses, weights=validation.weights)) < best_loss:
                best_loss, best_weights = mean_loss, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_weights)
    return network.eval()


def predict(network: Network, sequences: Sequences) -> NDArray[np.float32]:
    return sequences.answers(lambda inputs: run_batch(network, inputs))


def run_batch(network: Network, inputs: dict[str, NDArray[Any]]) -> NDArray[np.float32]:
    with torch.no_grad():
        return np.asarray(network.eval()(**as_tensors(inputs)).numpy())


def as_tensors(inputs: dict[str, NDArray[Any]]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(values) for name, values in inputs.items()}


def _descend(
    network: Network, design: Design, training: SequenceExamples, loss: Loss, budget: Budget, rng: np.random.Generator
) -> Iterator[None]:
    """Pauses at even shares of the budget. The rate falls to nothing as that runs out, however large it is."""
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    targets, weights = torch.tensor(training.targets)[:, None], torch.tensor(training.weights / training.weights.mean())
    rows_read = checks_done = 0
    while True:
        for moments, inputs in training.sequences.batches(FITTING_ROWS, rng):
            rows_read += inputs["activities"].size
            spent = budget(rows_read)
            # Batch normalisation cannot learn from one moment.
            if len(moments) > 1 or not design.has_batch_norm:
                share = min(spent / WARM_UP_SHARE, max(1 - spent, 0) / (1 - WARM_UP_SHARE))
                optimiser.param_groups[0]["lr"] = design.learning_rate * share
                optimiser.zero_grad()
                losses = loss(network.train()(**as_tensors(inputs)), targets[moments]) * weights[moments]
                # A sum, so that a moment counts the same in a batch of long cases as in one of short cases.
                torch.autograd.backward(losses.sum() / FITTING_ROWS)
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
                optimiser.step()
            if int(spent * CHECK_COUNT) > checks_done:
                checks_done = int(spent * CHECK_COUNT)
                yield
            if spent >= 1:
                return


@contextmanager
def seeded_on_one_thread(seed: int) -> Iterator[None]:
    """These networks are too small to gain from threads, and threads crawl on cores shared with a database."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(thread_count)
