"""Scores that come as two arrays: each row's label numbers, and their values."""

from typing import Any

import numpy as np

from .._execution.out_of_core import in_memory
from .._utils.sparse import entry_rows, rows_to_csr
from .._utils.types import CSR
from .checks import MAX_LABELS, as_numbers, check_floats
from .masks import without_mask
from .tensors import from_tensor


def is_pair(scores: Any) -> bool:
    """Tell a pair from a matrix. Of lists, only one of two matrices is a pair."""
    if not isinstance(scores, list | tuple) or len(scores) != 2:
        return False
    first = from_tensor(scores[0], "scores")
    is_matrix = np.iterable(first) and np.iterable(next(iter(first), None))
    return isinstance(scores, tuple) or is_matrix


def read_pair(pair: Any, n_labels: int | None) -> CSR:
    """Return canonical CSR, without the slots whose label is -1 or value -inf."""
    labels, values = _labels_and_values(pair)
    limit = n_labels or MAX_LABELS
    is_wrong = (labels < -1) | (labels >= limit)
    if is_wrong.any():
        raise ValueError(
            f"Row {is_wrong.any(axis=1).argmax()} of scores has the label number "
            f"{labels[is_wrong][0]}, which is out of range. Label numbers go from 0 to "
            f"{limit - 1}, and -1 marks an empty slot."
        )
    if n_labels is None and labels.max() < 0:
        raise ValueError("Every slot of scores is empty. Give n_labels.")
    n_labels = n_labels or int(labels.max()) + 1
    values = check_floats(values, "scores")
    labels = np.where(values == -np.inf, -1, labels.astype(np.int32))
    matrix = rows_to_csr(labels, values, n_labels)
    _refuse_repeats(matrix)
    return matrix


def _labels_and_values(pair: Any) -> tuple[np.ndarray, np.ndarray]:
    """Put the label numbers first, whichever way round they came."""
    is_named = hasattr(pair, "indices") and hasattr(pair, "values")
    first, second = (
        as_numbers(without_mask(in_memory(part)), "Each array of scores")
        for part in ((pair.indices, pair.values) if is_named else pair)
    )
    if first.ndim != 2 or first.shape != second.shape or first.size == 0:
        raise ValueError(
            "A pair of scores needs two non-empty arrays of one shape, (n_samples, c); "
            f"got shapes {first.shape} and {second.shape}."
        )
    if first.dtype.kind in "iu":
        return first, second
    is_whole = first.dtype.kind == "f" and (np.round(first) == first).all()
    if second.dtype.kind in "iu" and not is_whole:
        return second, first
    if second.dtype.kind in "iu" or not is_whole:
        raise ValueError(
            "Cannot tell which array of scores holds the label numbers. Pass the pair "
            "(label numbers, values), with the label numbers as integers."
        )
    return first, second


def _refuse_repeats(matrix: CSR) -> None:
    """Raise if a row of CSR with sorted indices has a column twice."""
    rows, columns = entry_rows(matrix), matrix.indices
    repeats = np.flatnonzero((columns[1:] == columns[:-1]) & (rows[1:] == rows[:-1]))
    if len(repeats):
        raise ValueError(
            f"Row {rows[repeats[0]]} of scores has the label number "
            f"{columns[repeats[0]]} repeated. List each label once per row, and fill "
            "empty slots with -1."
        )
