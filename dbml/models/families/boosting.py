"""The default family: XGBoost corrects the estimate that recent per-step history gives."""

import numpy as np
import xgboost
from onnxmltools import convert_xgboost
from onnxmltools.convert.common.data_types import FloatTensorType

from dbml.models.parity import check_parity
from dbml.models.runtime import INPUT_NAME
from dbml.models.sampling import Samples

MOST_ROUNDS = 400
PATIENCE_ROUNDS = 25
SETTINGS = {"max_depth": 6, "learning_rate": 0.08, "min_child_weight": 20, "subsample": 0.8, "colsample_bytree": 0.8}


def fit(training: Samples, validation: Samples, interval_level: float, seed: int) -> dict[str, bytes]:
    """One model per quantile, because the converter and Oracle both mishandle several outputs."""
    quantiles = {"point": 0.5, "low": (1 - interval_level) / 2, "high": (1 + interval_level) / 2}
    fitting, stopping = _matrix(training), _matrix(validation)
    parts = {}
    for part, quantile in quantiles.items():
        booster = xgboost.train(
            {**SETTINGS, "objective": "reg:quantileerror", "quantile_alpha": quantile, "seed": seed},
            fitting,
            MOST_ROUNDS,
            evals=[(stopping, "validation")],
            early_stopping_rounds=PATIENCE_ROUNDS,
            verbose_eval=False,
        )
        # The converter would also export the rounds after the best one.
        parts[part] = _export(booster[: booster.best_iteration + 1], validation)
    return parts


def _matrix(samples: Samples) -> xgboost.DMatrix:
    scale = samples.rows["scale_ms"].to_numpy(np.float64)
    return xgboost.DMatrix(
        samples.rows[samples.feature_names].to_numpy(np.float32),
        label=(samples.rows["remaining_ms"] - samples.rows["estimate_ms"]).to_numpy(np.float64) / scale,
        weight=scale / scale.mean(),
    )


def _export(booster: xgboost.Booster, samples: Samples) -> bytes:
    shape = FloatTensorType([None, len(samples.feature_names)])
    graph: bytes = convert_xgboost(booster, initial_types=[(INPUT_NAME, shape)], target_opset=15).SerializeToString()
    check_parity(graph, booster.inplace_predict, samples.rows[samples.feature_names].to_numpy(np.float32))
    return graph
