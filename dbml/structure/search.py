"""Ranks a family's settings by the mean of the three scores, on variants that are held out for validation."""

from dataclasses import astuple, dataclass

import numpy as np

from dbml.errors import DbmlError
from dbml.learning.families.family import Parameters
from dbml.structure.families import grid
from dbml.structure.log import VariantLog
from dbml.structure.scores import Scores, hold_out, run_fold

DEFAULT_TRIALS = 12
VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class RankedSettings:
    settings: Parameters
    scores: Scores
    mean: float


def rank_grid(training: VariantLog, family: str, trials: int, seed: int) -> list[RankedSettings]:
    """Best first. It tries the defaults and, if `trials` is less than the grid, always the same sample of the rest."""
    if len(training.counts) < 2:
        raise DbmlError("A search needs two variants to train on, and this fold leaves one. Lower --leave-out.")
    defaults, *others = grid(family)
    tried = [defaults, *(others[number] for number in np.random.default_rng(0).permutation(len(others))[: trials - 1])]
    (is_held_out,) = hold_out(len(training.counts), VALIDATION_SHARE, 1, np.random.default_rng(seed))
    return _ranked([(settings, run_fold(training, is_held_out, family, settings, seed).scores) for settings in tried])


def mean_ranking(rankings: list[list[RankedSettings]]) -> list[RankedSettings]:
    """One ranking from those of several folds."""

    def mean_scores(settings: Parameters) -> Scores:
        found = [astuple(each.scores) for ranking in rankings for each in ranking if each.settings == settings]
        return Scores(*np.mean(found, axis=0).tolist())

    return _ranked([(each.settings, mean_scores(each.settings)) for each in rankings[0]]) if rankings else []


def _ranked(results: list[tuple[Parameters, Scores]]) -> list[RankedSettings]:
    candidates = [RankedSettings(settings, scores, float(np.mean(astuple(scores)))) for settings, scores in results]
    return sorted(candidates, key=lambda candidate: -candidate.mean)
