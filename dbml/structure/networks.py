"""The next-step LSTM of Peeperkorn, vanden Broucke and De Weerdt (2021), and a GRU and a Transformer like it."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from dbml.learning.families.deep import trace_to_onnx
from dbml.learning.families.descent import seeded_on_one_thread
from dbml.learning.families.networks import Design, Recurrent, Transformer
from dbml.learning.parity import require_parity
from dbml.structure.log import BOUNDARY, Floats, Integers, VariantLog
from dbml.structure.runtime import INPUT_NAME, OUTPUT_NAME, next_chances

BATCH_WINDOWS = 64
LEAST_BATCHES, MOST_PASSES = 200, 30
# For this share of the batches the rate holds and the penalty rises, and then the rate falls to nothing.
# The whole penalty from the start would erase a long memory before the network had found its use.
RISING_SHARE = 0.5
# The rates of the cells, the head and its gain, as multiples of the settings'.
SPEEDS = (1, 5, 2)
PARITY_SHAPES = ((1, 1), (7, 2), (3, 40))


@dataclass(frozen=True)
class NetworkSettings:
    """The defaults are the published winner. It reads the last `window` steps, and `penalty` is both L1 and L2."""

    family: str
    has_embedding: bool = False
    layers: int = 1
    width: int = 32
    penalty: float = 0.001
    dropout: float = 0.4
    window: int = 10
    learning_rate: float = 0.005
    most_batches: int = 3000


class StepNetwork(nn.Module):
    def __init__(self, settings: NetworkSettings, token_count: int) -> None:
        super().__init__()
        self.window = settings.window
        if settings.has_embedding:
            self.tokens = nn.Embedding(token_count, math.ceil(token_count**0.25))
        else:
            self.tokens = nn.Embedding.from_pretrained(torch.eye(token_count)[:, 1:])  # type: ignore[no-untyped-call]
        design, width = (
            Design(settings.family, settings.width, settings.layers, settings.learning_rate),
            self.tokens.embedding_dim,
        )
        self.reader = (
            Transformer(design, width, self.window) if settings.family == "transformer" else Recurrent(design, width)
        )
        self.head = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(settings.width, token_count))
        # The penalty keeps the cells' outputs small, so the head must grow large. Weight by weight, that is slow.
        self.log_gain = nn.Parameter(torch.zeros(1))
        if settings.family == "lstm":
            _start_as_keras_does(self.reader)

    def logits(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.head(self.reader(self.tokens(windows))[:, -1])
        return logits * self.log_gain.exp()

    def forward(self, steps: Tensor) -> Tensor:
        padding = (steps[:, :1] * 0 + BOUNDARY).repeat(1, self.window)
        return self.logits(torch.cat([padding, steps], dim=1)[:, -self.window :]).softmax(dim=1)


def fit_network(log: VariantLog, settings: NetworkSettings, seed: int) -> bytes:
    with seeded_on_one_thread(seed):
        network = StepNetwork(settings, log.token_count)
        _descend(network, log, settings, np.random.default_rng(seed))
        return _export(network.eval(), log.token_count)


def _descend(network: StepNetwork, log: VariantLog, settings: NetworkSettings, rng: np.random.Generator) -> None:
    """Adam on batches of windows, drawn as often as the log has them."""
    windows, cases, following = _distinct_windows(log, settings.window)
    batch_count = min(max(MOST_PASSES * int(cases.sum()) // BATCH_WINDOWS, LEAST_BATCHES), settings.most_batches)
    groups = [*network.tokens.parameters(), *network.reader.parameters()], network.head.parameters(), [network.log_gain]
    optimiser = torch.optim.Adam([{"params": list(group)} for group in groups], betas=(0.9, 0.99), fused=True)
    kernels = [weights for weights in network.reader.parameters() if weights.dim() > 1]
    for number, rows in enumerate(rng.choice(len(cases), (batch_count, BATCH_WINDOWS), p=cases / cases.sum())):
        done = number / batch_count
        for group, speed in zip(optimiser.param_groups, SPEEDS, strict=True):
            group["lr"] = speed * settings.learning_rate * min((1 - done) / (1 - RISING_SHARE), 1) ** 2
        penalty = settings.penalty * min(done / RISING_SHARE, 1) ** 3
        shares = torch.tensor(following[rows].toarray() / cases[rows, None], dtype=torch.float32)
        optimiser.zero_grad()
        loss = functional.cross_entropy(network.logits(torch.from_numpy(windows[rows])), shares)
        torch.autograd.backward(loss + penalty * sum((each.abs() + each**2).sum() for each in kernels))
        optimiser.step()


def _distinct_windows(log: VariantLog, width: int) -> tuple[Integers, Floats, csr_array]:
    """Each with its cases, and how often each token came next. That gives the same loss as single steps, less noise."""
    states = log.states
    windows, numbers = np.unique(states.prefixes(np.arange(len(states.last)), width), axis=0, return_inverse=True)
    following = csr_array((log.counts[states.variant], (numbers, states.following)), (len(windows), log.token_count))
    return windows, following.sum(axis=1, dtype=np.float64), following


def _start_as_keras_does(reader: nn.Module) -> None:
    """The published network was built in Keras, whose forget gates start open."""
    for name, weights in reader.named_parameters():
        if "weight_ih" in name:
            nn.init.xavier_uniform_(weights)
        elif "weight_hh" in name:
            nn.init.orthogonal_(weights)
        else:
            nn.init.zeros_(weights)
            nn.init.constant_(weights.data.chunk(4)[1], 0.5)


def _export(network: StepNetwork, token_count: int) -> bytes:
    rng = np.random.default_rng(0)
    example = {INPUT_NAME: rng.integers(token_count, size=(4, 5))}
    graph = trace_to_onnx(network, example, {INPUT_NAME: {0: "cases", 1: "steps"}, OUTPUT_NAME: {0: "cases"}})
    for shape in PARITY_SHAPES:
        steps = rng.integers(token_count, size=shape)
        with torch.no_grad():
            require_parity(partial(next_chances, graph, steps), network(torch.from_numpy(steps)).numpy())
    return graph
