import subprocess
import sys

import numpy as np
import pytest
from sklearn.neighbors import LocalOutlierFactor

from dbml.monitoring.anomalies.outlier_factor import outlier_factor


@pytest.mark.parametrize(("count", "axes"), [(8, 1), (21, 3), (60, 6), (200, 2)])
def test_scores_equal_those_of_scikit_learn(count, axes):
    rng = np.random.default_rng(count)
    known, points = rng.lognormal(size=(count, axes)), rng.normal(1, 4, size=(10, axes))
    expected = -LocalOutlierFactor(min(20, count - 1), novelty=True).fit(known).score_samples(points)
    assert [outlier_factor(known, point) for point in points] == pytest.approx(expected)


def test_a_point_among_its_twins_is_no_outlier():
    assert outlier_factor(np.ones((30, 2)), np.ones(2)) == pytest.approx(1)


def test_the_tick_imports_no_training_library():
    code = "import sys, dbml.monitoring.tick; print({'sklearn', 'xgboost', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
