"""Comparing chosen labels with the true ones."""

import numpy as np

from .jit import kernel
from .rows import Rows, column_at, prefetch_label

# A label's counts are fetched into the cache this many entries before they are needed.
_AHEAD = np.uint64(32)


@kernel
def mark_hits(
    labels: np.ndarray,
    label_indptr: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    n_labels: int,
    hits: np.ndarray,
) -> None:
    """Set ``hits[i]`` where ``labels[i]`` is among the `indices` of its row."""
    is_true = np.zeros(n_labels, np.bool_)
    for row in range(len(indptr) - 1):
        for position in range(indptr[row], indptr[row + 1]):
            is_true[indices[position]] = True
        for i in range(label_indptr[row], label_indptr[row + 1]):
            hits[i] = is_true[labels[i]]
        for position in range(indptr[row], indptr[row + 1]):
            is_true[indices[position]] = False


@kernel
def count_choices(
    labels: np.ndarray,
    indptr: np.ndarray,
    credit: np.ndarray,
    weight: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add each choice to its label's ``counts[label] = (tp, fp)``.

    `credit` is the share of a choice that counts as a true positive.
    """
    for row in range(len(indptr) - 1):
        for i in range(indptr[row], indptr[row + 1]):
            prefetch_label(counts, 2, labels, i + _AHEAD)
            right = weight[row] * credit[i]
            counts[labels[i], 0] += right
            counts[labels[i], 1] += weight[row] - right


@kernel
def add_moments(rows: Rows, weight: np.ndarray, sums: np.ndarray) -> None:
    """Add p and p * (1 - p) of each probability, weighted, to its label's `sums`."""
    data, indices, indptr = rows
    for row in range(len(indptr) - 1):
        start = indptr[row]
        for i in range(indptr[row + 1] - start):
            prefetch_label(sums, 2, indices, start + i + _AHEAD)
            label, p = column_at(indices, start, i), data[start + i]
            sums[label, 0] += weight[row] * p
            sums[label, 1] += weight[row] * p * (1 - p)


@kernel(fastmath={"reassoc"})
def mean_ratio(above: np.ndarray, below: np.ndarray, step: float) -> float:
    """Average the ratios of two lines, given by their starts and slopes. 0/0 is 0."""
    total = 0.0
    for j in range(above.shape[1]):
        denominator = below[0, j] + step * below[1, j]
        ratio = (above[0, j] + step * above[1, j]) / denominator
        total += ratio if denominator != 0 else 0.0
    return total / above.shape[1]
