"""LSTM, GRU and Transformer networks that read a case once, causally, and answer at any number of its moments."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from dbml.learning.sequences import WINDOW, Sequences

EMBEDDING_WIDTH = 36
HEAD_COUNT = 4
UNKNOWN_ACTIVITY = 0
FORGOTTEN_SHARE = 0.05
MOST_SCALING_ROWS = 200_000


@dataclass(frozen=True)
class Design:
    """`family` is lstm, gru or transformer. A Transformer's `width` is a multiple of HEAD_COUNT."""

    family: str
    width: int
    layers: int
    learning_rate: float
    dropout: float = 0.1
    has_batch_norm: bool = False
    feature_width: int = 32


class Network(nn.Module):
    """Takes the input of `Sequences.batches` as it is: the vocabulary and the scaling are part of the network."""

    def __init__(self, design: Design, training: Sequences, output_count: int) -> None:
        super().__init__()
        read = training.read_rows()
        self.activities = Vocabulary(np.unique(training.activities[read]))
        self.measures = Standardiser(training.measures[read])
        self.features = Standardiser(training.features)
        row_width = EMBEDDING_WIDTH + self.measures.width
        longest = int((training.lasts - training.firsts).max()) + 1
        is_recurrent = design.family != "transformer"
        self.reader = Recurrent(design, row_width) if is_recurrent else Transformer(design, row_width, longest)
        self.norm = nn.BatchNorm1d(design.width) if design.has_batch_norm else nn.Identity()
        self.context = nn.Sequential(nn.Linear(self.features.width, design.feature_width), nn.ReLU())
        answer = nn.Linear(128, output_count)
        # An untrained network corrects nothing.
        nn.init.zeros_(answer.weight)
        nn.init.zeros_(answer.bias)
        self.head = nn.Sequential(
            nn.Linear(design.width + design.feature_width, 128), nn.ReLU(), nn.Dropout(design.dropout), answer
        )

    def forward(self, activities: Tensor, measures: Tensor, places: Tensor, features: Tensor) -> Tensor:
        states = self.reader(torch.cat([self.activities(activities), self.measures(measures)], dim=2))
        so_far = self.norm(states.flatten(0, 1).index_select(0, places))
        outputs: Tensor = self.head(torch.cat([so_far, self.context(self.features(features))], dim=1))
        return outputs


class Vocabulary(nn.Module):
    """Embeds activity keys. Training forgets a few at random, which teaches the network what to make of new ones."""

    tokens: Tensor

    def __init__(self, keys: NDArray[np.int64]) -> None:
        super().__init__()
        tokens = np.full(keys.max() + 2, UNKNOWN_ACTIVITY)
        tokens[keys] = np.arange(len(keys)) + 1
        self.register_buffer("tokens", torch.from_numpy(tokens))
        self.beyond = len(tokens) - 1
        self.embedding = nn.Embedding(len(keys) + 1, EMBEDDING_WIDTH)
        nn.init.normal_(self.embedding.weight, std=0.3)

    def forward(self, keys: Tensor) -> Tensor:
        tokens = self.tokens[keys.clamp(max=self.beyond)]
        if self.training:
            tokens = tokens.masked_fill(torch.rand(tokens.shape) < FORGOTTEN_SHARE, UNKNOWN_ACTIVITY)
        vectors: Tensor = self.embedding(tokens)
        return vectors


class Standardiser(nn.Module):
    """Compresses long tails, standardises, and holds values to the range of training. It marks missing ones."""

    def __init__(self, examples: NDArray[np.float32]) -> None:
        super().__init__()
        if len(examples) > MOST_SCALING_ROWS:
            examples = np.random.default_rng(0).choice(examples, MOST_SCALING_ROWS)
        values = np.ma.masked_invalid(_compress(torch.tensor(examples)).numpy())
        spread = values.std(axis=0, dtype=np.float64).filled(0)
        self.mean, self.spread, self.least, self.most, self.was_missing = (
            nn.Buffer(torch.tensor(figures, dtype=torch.float32))
            for figures in (
                values.mean(axis=0).filled(0),
                np.where(spread > 1e-4, spread, 1),
                values.min(axis=0).filled(0),
                values.max(axis=0).filled(0),
                np.isnan(examples).any(axis=0),
            )
        )
        self.width = 2 * examples.shape[1]

    def forward(self, values: Tensor) -> Tensor:
        is_missing = values.isnan()
        known = torch.minimum(torch.maximum(_compress(values), self.least), self.most)
        scores = (torch.where(is_missing, self.mean, known) - self.mean) / self.spread
        # A mark that training never saw would meet weights that it never set.
        return torch.cat([scores.clamp(-6, 6), is_missing.float() * self.was_missing], dim=-1)


class Recurrent(nn.Module):
    def __init__(self, design: Design, row_width: int) -> None:
        super().__init__()
        self.cells = {"lstm": nn.LSTM, "gru": nn.GRU}[design.family](
            row_width, design.width, design.layers, batch_first=True
        )

    def forward(self, rows: Tensor) -> Tensor:
        states: Tensor = self.cells(rows)[0]
        return states


class Transformer(nn.Module):
    """Causal attention, then the running maximum. Positions past the longest in training share its embedding."""

    def __init__(self, design: Design, row_width: int, longest: int) -> None:
        super().__init__()
        self.entry = nn.Linear(row_width, design.width)
        self.positions = nn.Embedding(longest, design.width)
        nn.init.normal_(self.positions.weight, std=0.1)
        self.blocks = nn.Sequential(*(AttentionBlock(design) for _ in range(design.layers)))

    def forward(self, rows: Tensor) -> Tensor:
        positions = torch.arange(rows.shape[1]).clamp(max=self.positions.num_embeddings - 1)
        states: Tensor = self.blocks(self.entry(rows) + self.positions(positions))
        if not torch.onnx.is_in_onnx_export():
            return states.cummax(dim=1).values
        # ONNX has no running maximum, so the reach is doubled until it spans a window.
        for doubling in range((WINDOW - 1).bit_length()):
            earlier = (torch.arange(rows.shape[1]) - 2**doubling).clamp(min=0)
            states = torch.maximum(states, states.index_select(1, earlier))
        return states


class AttentionBlock(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        width = design.width
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in ("query", "key", "value"))
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(design.dropout))
        self.feed = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, width), nn.Dropout(design.dropout))
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, states: Tensor) -> Tensor:
        shape = (states.shape[0], states.shape[1], HEAD_COUNT, -1)
        query, key, value = (project(states).reshape(shape).transpose(1, 2) for project in self.projections)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        states = self.first_norm(states + self.merge(attended.transpose(1, 2).flatten(2)))
        normalised: Tensor = self.second_norm(states + self.feed(states))
        return normalised


def _compress(values: Tensor) -> Tensor:
    return values.sign() * (1 + values.abs()).log()
