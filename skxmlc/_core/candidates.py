"""Another system's scores, as the sparse rows that rules and metrics take."""

from functools import partial
from typing import Any

import numpy as np

from .._execution.executor import map_blocks
from .._inputs.axis import LabelAxis
from .._inputs.checks import (
    MAX_LABELS,
    as_lazy_matrix,
    check_floats,
    check_number,
    check_rankable,
)
from .._inputs.masks import without_mask
from .._inputs.named_matrix import with_column_names
from .._inputs.names import column_names
from .._inputs.pairs import is_pair, read_pair
from .._utils.docs import with_shared_docs
from .._utils.rows import stack_rows
from .._utils.sparse import (
    all_stored,
    configured,
    csr_from_parts,
    keep_entries,
    stored_values,
)
from .exclusion import Exclusion
from .ranking import rank


@with_shared_docs
def as_candidates(
    scores: Any,
    *,
    n_labels: int | None = None,
    n_candidates: int | None = None,
    exclude: Any = None,
) -> Any:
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
    names = column_names(scores)
    if is_pair(scores):
        scores = read_pair(scores, n_labels)
    scores = as_lazy_matrix(without_mask(scores), "scores")
    n_rows, width = scores.shape
    if n_labels not in (None, width):
        raise ValueError(
            f"n_labels={n_labels}, but scores is a matrix with {width} columns. If it "
            "holds each row's best values, pass the pair (label numbers, values)."
        )
    excluded = Exclusion.read(exclude, LabelAxis(width, names), n_rows)
    keep = partial(_keep_best, n_candidates=n_candidates or width)
    candidates = configured(stack_rows(map_blocks(keep, scores, excluded)))
    return with_column_names(candidates, names)


def _keep_best(scores: Any, excluded: Exclusion | None, n_candidates: int) -> Any:
    scores = check_floats(without_mask(scores), "scores")
    if n_candidates < scores.shape[1]:
        best = rank(scores, n_candidates, excluded=excluded, check_as="scores")
        parts = best.values.astype(scores.dtype), best.labels, best.indptr
        return csr_from_parts(*parts, scores.shape[1]).sorted_indices()
    values = stored_values(scores).ravel()
    check_rankable(values, "scores")
    keep = values > -np.inf
    if excluded is not None:
        keep &= ~excluded.covers(scores)
    return keep_entries(all_stored(scores), keep)
