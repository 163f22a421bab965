"""The steps of balanced spherical k-means."""

import numpy as np

from .jit import kernel
from .rows import Rows
from .simd import WIDTH


@kernel
def move_points(
    points: Rows,
    old: np.ndarray,
    new: np.ndarray,
    sums: np.ndarray,
    square_norms: np.ndarray,
) -> None:
    """Move points from their `old` clusters to their `new` ones, where -1 is none.

    This updates each cluster's sum of points, in `sums` of shape (n_blocks, n_features,
    WIDTH), and the squared length of that sum.
    """
    for point in range(len(old)):
        if old[point] == new[point]:
            continue
        for cluster, sign in ((old[point], -1.0), (new[point], 1.0)):
            if cluster < 0:
                continue
            block, lane = np.uint64(cluster // WIDTH), np.uint64(cluster % WIDTH)
            change = 0.0
            for i in range(points.indptr[point], points.indptr[point + 1]):
                feature, step = points.indices[i], sign * points.data[i]
                before = sums[block, feature, lane]
                sums[block, feature, lane] = before + step
                change += step * (2 * before + step)
            square_norms[cluster] += change


@kernel
def assign_within_capacity(
    similarity: np.ndarray, order: np.ndarray, room: np.ndarray, out: np.ndarray
) -> None:
    """Give each point, in order, its most similar cluster that still has room."""
    for point in order:
        best = -1
        for cluster in range(len(room)):
            if room[cluster] > 0 and (
                best < 0 or similarity[point, cluster] > similarity[point, best]
            ):
                best = cluster
        out[point] = best
        room[best] -= 1
