"""Arranging labels in a balanced tree, so that labels of similar rows are close."""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..._execution.threads import map_threads, stop_if_cancelled
from ..._kernels.cluster import assign_within_capacity, move_points
from ..._kernels.rows import Rows
from ..._utils.sparse import configured, keep_entries
from ..._utils.types import CSR
from .blocks import Subset

_MAX_ITER = 8
_LABELS_PER_PRODUCT = 4096
# A row adds at most this many entries to the centroids per feature or label of its own.
_CENTROID_ENTRIES = 32


def tree_shape(
    n_labels: int, max_children: int, max_leaf_size: int
) -> list[np.ndarray]:
    """Return the shape of the tree, as an array of bounds per level.

    With the labels in the order of the tree, node i of a level has those from
    ``bounds[i]`` up to ``bounds[i + 1]``. The first level is the root, and the last has
    a node for each label. The tree is as shallow as the limits allow, and the nodes of
    a level differ in size by at most one label.
    """
    n_leaves, depth = -(-n_labels // max_leaf_size), 0
    while max_children**depth < n_leaves:
        depth += 1
    sizes = [1]
    for levels_left in range(depth, 0, -1):
        needed = -(-n_leaves // sizes[-1])
        branching = next(b for b in range(1, needed + 1) if b**levels_left >= needed)
        sizes.append(sizes[-1] * branching)
    # With tiny leaves, the last level can have more nodes than there are labels.
    return [
        np.unique(np.arange(n + 1, dtype=np.int64) * n_labels // n)
        for n in [*sizes, n_labels]
    ]


def children_of(bounds: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Return where each node's children start in the next level."""
    return np.searchsorted(below, bounds)


def _shorten_crowded_rows(X: CSR, Y: CSR) -> CSR:
    """Keep only the largest features of the rows that have many features and labels.

    A row is copied into the centroid of each of its labels, so it would otherwise cost
    the product of the two counts. Rows with few of either are left as they are.
    """
    n_features = np.diff(X.indptr).astype(np.int64)
    allowed = _CENTROID_ENTRIES * n_features // np.diff(Y.indptr).clip(1)
    allowed += _CENTROID_ENTRIES
    crowded = np.flatnonzero(n_features > allowed)
    if len(crowded) == 0:
        return X
    keep = np.ones(X.nnz, bool)
    for row in crowded:
        entries = slice(X.indptr[row], X.indptr[row + 1])
        largest_first = np.argsort(-np.abs(X.data[entries]), kind="stable")
        keep[entries][largest_first[allowed[row] :]] = False
    return configured(keep_entries(X, keep))


def label_centroids(X: CSR, Y: CSR, weight: np.ndarray, n_threads: int) -> CSR:
    """Return the direction of the sum of each label's rows, without the bias column."""
    X = _shorten_crowded_rows(X, Y)
    by_label = sparse.csr_array(Y.T, dtype=np.float32)
    by_label.data *= (weight / weight.max())[by_label.indices]

    def centroids(start: int) -> CSR:
        sums = by_label[start : start + _LABELS_PER_PRODUCT] @ X
        sums.data[sums.indices == X.shape[1] - 1] = 0
        return normalize(sums, copy=False)

    starts = range(0, Y.shape[1], _LABELS_PER_PRODUCT)
    return sparse.vstack(map_threads(centroids, starts, n_threads), format="csr")


def balanced_kmeans(
    points: Subset, sizes: np.ndarray, seed: list[int], n_threads: int
) -> np.ndarray:
    """Return a cluster for each unit-length point, with `sizes` points in each."""
    n_points, n_clusters = sizes.sum(), len(sizes)
    everyone = np.arange(n_points)
    sums, square_norms = points.zero_weights(n_clusters), np.zeros(n_clusters)
    old, new = np.full(n_points, -1), np.full(n_points, -1)
    seeds = np.random.default_rng(seed).choice(n_points, n_clusters, replace=False)
    new[seeds] = np.arange(n_clusters)

    for iteration in range(_MAX_ITER):
        stop_if_cancelled()
        move_points(points.rows, old, new, sums, square_norms)
        blocks = map_threads(
            lambda block: points.times(block, everyone), sums, n_threads
        )
        dots = np.hstack(blocks)[:, :n_clusters]
        similarity = dots / np.sqrt(np.maximum(square_norms, 1e-6), dtype=np.float32)
        if iteration:
            # Sparse points overlap so little that a point's own part in its centre
            # would keep it there. So it is compared with the rest of its cluster only.
            own = dots[everyone, new]
            rest = np.maximum(square_norms[new] - 2 * own + 1, 1e-2)
            similarity[everyone, new] = (own - 1) / np.sqrt(rest)
        # Points choose in the order of what they would lose in their second choice.
        second, best = np.partition(similarity, -2, axis=1)[:, -2:].T
        order = np.argsort(second - best, kind="stable")
        old, new = new, np.empty_like(new)
        assign_within_capacity(similarity, order, sizes.copy(), new)
        if (old != new).mean() < 0.01:
            break
    return new


def order_labels(
    centroids: CSR, shape: list[np.ndarray], seed: int, n_threads: int
) -> np.ndarray:
    """Return the order of labels in which each node of `shape` is a cluster."""
    order, matrix = np.arange(centroids.shape[0]), Rows.of(centroids)

    def split(depth: int, starts: np.ndarray, node: int) -> None:
        sizes = np.diff(shape[depth + 1][starts[node] : starts[node + 1] + 1])
        labels = order[shape[depth][node] : shape[depth][node + 1]]
        if len(sizes) > 1:
            points = Subset.of(matrix, centroids.shape[1], labels)
            threads = 1 if depth else n_threads
            clusters = balanced_kmeans(points, sizes, [seed, depth, node], threads)
            labels[:] = labels[np.argsort(clusters, kind="stable")]

    for depth, (bounds, below) in enumerate(pairwise(shape[:-1])):
        split_node = partial(split, depth, children_of(bounds, below))
        map_threads(split_node, range(len(bounds) - 1), n_threads)
    return order
