"""Local Outlier Factor (Breunig et al., 2000) of one new point among a few dozen known ones.

At this size a full distance matrix takes microseconds, and spares the tick the import of scikit-learn.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

NEIGHBOURS = 20
# Keeps the density of identical points finite.
LEAST_REACH = 1e-10


def outlier_factor(known: Floats, point: Floats, neighbours: int = NEIGHBOURS) -> float:
    """About 1 for a point as close to its neighbours as they are to theirs, and more the more it stands apart."""
    count = min(neighbours, len(known) - 1)
    # The new point is the last row. It is no column, because it is nobody's neighbour.
    points = np.vstack([known, point])
    squares = (np.subtract.outer(points[:, axis], known[:, axis]) ** 2 for axis in range(len(point)))
    distances = np.asarray(np.sqrt(sum(squares)))
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    nearest_distances = np.take_along_axis(distances, nearest, axis=1)
    reach = np.maximum(nearest_distances, nearest_distances.max(axis=1)[nearest])
    density = 1 / (reach.mean(axis=1) + LEAST_REACH)
    return float(density[nearest[-1]].mean() / density[-1])
