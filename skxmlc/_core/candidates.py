"""Another system's scores, as the sparse rows that rules and metrics take."""

from functools import partial
from typing import Any

import numpy as np

from .._execution.blocks import map_blocks
from .._execution.out_of_core import in_memory
from .._inputs.checks import (
    MAX_LABELS,
    as_lazy_matrix,
    as_numbers,
    check_floats,
    check_number,
    check_rankable,
)
from .._inputs.named_arrays import with_column_names
from .._inputs.plain import from_tensor, without_mask
from .._utils.rows import stack_rows
from .._utils.sparse import all_stored, configured, keep_entries, rows_to_csr
from .._utils.types import CSR, LabelLists
from .exclusion import Exclusion, read_scores
from .ranking import rank


def as_candidates(
    scores: Any,
    *,
    n_labels: int | None = None,
    n_candidates: int | None = None,
    exclude: LabelLists = None,
) -> CSR:
    """Store each row's best labels and their scores in a sparse matrix.

    The rules, through :class:`PrecomputedProbabilities`, and the metrics choose among
    a row's stored entries only. A score of 0 is stored like any other. A score of
    ``-inf`` is left out, and NaN and ``+inf`` are refused.

    Parameters
    ----------
    scores : matrix of shape (n_samples, n_labels), or tuple of two arrays
        A dense or sparse matrix or tensor. A memory-mapped matrix or a Dask array is
        read a block of rows at a time.

        Or a pair of arrays of shape (n_samples, c): label numbers, and their values.
        The label -1 marks an empty slot. The results of :func:`top_k` and of
        ``torch.topk`` are such pairs, although the second has its values first.
    n_labels : int, default=None
        The number of columns. For a pair it defaults to the largest label number plus
        one, which is too few unless the last label occurs, so it is best given.
    n_candidates : int, default=None
        The most labels to keep per row, after `exclude`. Ties go to the lower column.
        By default all are kept.
    {exclude}

    Returns
    -------
    candidates : sparse matrix of shape (n_samples, n_labels)
        A new CSR matrix. It is float32 if the scores were no wider, and else float64.
        If the scores were a data frame, it has the frame's ``columns``, by which rules
        and metrics match it to the labels. Copies and selections keep those names;
        arithmetic, stacking and ``save_npz`` drop them.

    Examples
    --------
    >>> from skxmlc import as_candidates
    >>> labels, values = [[3, 0], [1, -1]], [[0.9, 0.4], [0.7, 0.0]]
    >>> as_candidates((labels, values), n_labels=5).toarray()
    array([[0.4, 0. , 0. , 0.9, 0. ],
           [0. , 0.7, 0. , 0. , 0. ]])
    >>> as_candidates([[0.1, 0.7, 0.2]], n_candidates=1, exclude=[1]).toarray()
    array([[0. , 0. , 0.2]])
    """
    if n_labels is not None:
        n_labels = check_number(n_labels, "n_labels", 1, MAX_LABELS, integer=True)
    if n_candidates is not None:
        n_candidates = check_number(n_candidates, "n_candidates", 1, integer=True)
    read = partial(_as_matrix, n_labels=n_labels)
    scores, axis, excluded = read_scores(scores, "scores", exclude, read)
    keep = partial(_keep_best, n_candidates=n_candidates or scores.shape[1])
    candidates = configured(stack_rows(map_blocks(keep, scores, excluded)))
    return with_column_names(candidates, axis.names)


def _as_matrix(scores: Any, name: str, n_labels: int | None) -> Any:
    if _is_pair(scores):
        return _read_pair(scores, n_labels)
    scores = as_lazy_matrix(without_mask(scores), name)
    if n_labels not in (None, width := scores.shape[1]):
        raise ValueError(
            f"n_labels={n_labels}, but scores is a matrix with {width} columns. If it "
            "holds each row's best values, pass the pair (label numbers, values)."
        )
    return scores


def _keep_best(scores: Any, excluded: Exclusion | None, n_candidates: int) -> CSR:
    scores = check_floats(without_mask(scores), "scores")
    if n_candidates < scores.shape[1]:
        best = rank(scores, n_candidates, excluded=excluded, check_as="scores")
        best = best._replace(values=best.values.astype(scores.dtype))
        return best.as_matrix(scores.shape[1])
    entries = all_stored(scores)
    check_rankable(entries.data, "scores")
    keep = entries.data > -np.inf
    if excluded is not None:
        keep &= ~excluded.covers(scores)
    return keep_entries(entries, keep)


def _is_pair(scores: Any) -> bool:
    """Tell (label numbers, values) from a matrix. A list must hold two matrices."""
    if not isinstance(scores, list | tuple) or len(scores) != 2:
        return False
    first = from_tensor(scores[0], "scores")
    is_matrix = np.iterable(first) and np.iterable(next(iter(first), None))
    return isinstance(scores, tuple) or is_matrix


def _read_pair(pair: Any, n_labels: int | None) -> CSR:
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
    if not matrix.has_canonical_format:
        labels.sort()
        row, slot = np.argwhere((np.diff(labels) == 0) & (labels[:, 1:] >= 0))[0]
        raise ValueError(
            f"Row {row} of scores has the label number {labels[row, slot]} repeated. "
            "List each label once per row, and fill empty slots with -1."
        )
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
    if is_whole == (second.dtype.kind in "iu"):
        raise ValueError(
            "Cannot tell which array of scores holds the label numbers. Pass the pair "
            "(label numbers, values), with the label numbers as integers."
        )
    return (first, second) if is_whole else (second, first)
