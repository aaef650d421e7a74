"""Fits XGBoost here, or across the workers that its rows have been dealt out to."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import xgboost
from numpy.typing import NDArray

from dbml.cluster.executor import width
from dbml.cluster.shares import current_cluster

if TYPE_CHECKING:
    from dbml.cluster.remote_boosting import Dealt

# The summed error of some outputs, given the numbers of their rows.
ErrorSum = Callable[[NDArray[np.float32], NDArray[np.int64]], float]
# XGBoost's name for each field of a Block. Row numbers ride in a field that only survival models read.
FIELDS = ("data", "label", "weight", "label_lower_bound")
DEFAULT_BIN_COUNT = 256
LEAST_BLOCK_ROWS = 50
# A smaller fit is over before the workers have joined up for it.
LEAST_SPREAD_CELLS = 1_000_000


class Block(NamedTuple):
    features: NDArray[np.float32]
    targets: NDArray[Any]
    weights: NDArray[Any] | None = None
    row_numbers: NDArray[np.int64] | None = None


type Rows = "Block | Dealt"


def spread(*blocks: Block) -> list[Rows]:
    """Deal the rows out, so that each worker gets a like sample of every block. Few rows stay here."""
    numbered = [block._replace(row_numbers=np.arange(len(block.targets))) for block in blocks]
    cluster, count = current_cluster(), min(width(), *(len(block.targets) // LEAST_BLOCK_ROWS for block in blocks))
    if cluster is None or count < 2 or sum(block.features.size for block in blocks) < LEAST_SPREAD_CELLS:
        return list(numbered)
    from dbml.cluster.remote_boosting import deal_out

    return [deal_out(cluster.client, block, count) for block in numbered]


def train_booster(
    parameters: Mapping[str, Any],
    training: Rows,
    rounds: int,
    validation: Rows | None = None,
    patience: int | None = None,
    error_sum: ErrorSum | None = None,
) -> xgboost.Booster:
    """With `patience`, it ends at the round that did best on `validation`, by `error_sum` or else the usual metric."""
    options: dict[str, Any] = {
        "num_boost_round": rounds,
        "early_stopping_rounds": patience,
        "custom_metric": error_sum and partial(_metric, error_sum),
        "verbose_eval": False,
    }
    if isinstance(training, Block):
        booster = _train_here(dict(parameters), training, cast("Block | None", validation), options)
    else:
        from dbml.cluster.remote_boosting import train_there

        booster = train_there(dict(parameters), training, cast("Dealt | None", validation), options)
    return booster[: booster.best_iteration + 1] if patience else booster


def _train_here(
    parameters: dict[str, Any], training: Block, validation: Block | None, options: dict[str, Any]
) -> xgboost.Booster:
    def matrix(block: Block, binned_like: xgboost.DMatrix | None = None) -> xgboost.DMatrix:
        fields: dict[str, Any] = dict(zip(FIELDS, block, strict=True))
        bin_count, threads = parameters.get("max_bin", DEFAULT_BIN_COUNT), parameters.get("nthread")
        return xgboost.QuantileDMatrix(**fields, ref=binned_like, max_bin=bin_count, nthread=threads)

    fitting = matrix(training)
    evals = [(matrix(validation, fitting), "validation")] if validation else []
    return xgboost.train(parameters, fitting, evals=evals, **options)


def _metric(error_sum: ErrorSum, outputs: NDArray[np.float32], matrix: xgboost.DMatrix) -> tuple[str, float]:
    """XGBoost averages the workers' figures, so only sums rank the rounds as one machine would."""
    return "error_sum", error_sum(outputs, matrix.get_float_info(FIELDS[-1]).astype(np.int64))
