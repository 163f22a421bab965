"""The batched top-k that every rule and metric stands on."""

from functools import partial
from typing import Any

import numpy as np

from .._execution.blocks import map_blocks
from .._execution.threads import map_row_ranges
from .._inputs.checks import (
    as_lazy_matrix,
    check_floats,
    check_k,
    check_n_jobs,
    check_rankable,
)
from .._inputs.plain import without_mask
from .._kernels.rows import Rows, read_only
from .._kernels.select import NO_COEF, NO_INDICES, select_top_k
from .._utils.rows import stack_rows
from .._utils.types import LabelLists
from .exclusion import Exclusion, read_scores

_ENTRIES_IN_CACHE = 2**19


def top_k(
    scores: Any, k: int, *, n_jobs: int | None = None, exclude: LabelLists = None
) -> tuple[np.ndarray, np.ndarray]:
    """Find the k largest scores of each row, best first.

    Ties go to the lower column. A score of ``-inf`` is never chosen, nor is a masked
    cell, or an entry that a sparse matrix does not store. A stored zero is a score like
    any other.

    Parameters
    ----------
    scores : {array-like, sparse matrix} of shape (n_samples, n_labels)
        The scores to rank. NaN and ``+inf`` are refused. A memory-mapped matrix or a
        Dask array is read a block of rows at a time.
    k : int
        How many to keep, from 1 to `n_labels`.
    n_jobs : int, default=None
        Number of threads. None means 1, and -1 means all cores.
    {exclude}

    Returns
    -------
    indices : ndarray of shape (n_samples, k)
        Columns of the best scores. Rows with fewer than k are padded with -1.
    values : ndarray of shape (n_samples, k)
        The scores in those columns, padded with ``-inf``.

    Examples
    --------
    >>> import numpy as np
    >>> from skxmlc import top_k
    >>> indices, values = top_k([[0.1, 0.7, 0.2], [0.5, -np.inf, -np.inf]], 2)
    >>> indices
    array([[ 1,  2],
           [ 0, -1]])
    >>> values
    array([[ 0.7,  0.2],
           [ 0.5, -inf]])
    """
    check_n_jobs(n_jobs)
    scores = without_mask(scores)
    scores, _, excluded = read_scores(scores, "scores", exclude, as_lazy_matrix)
    k = check_k(k, scores.shape[1])
    blocks = map_blocks(partial(_top_k, k=k, n_jobs=n_jobs), scores, excluded)
    labels, values = zip(*blocks, strict=True)
    return stack_rows(list(labels)), stack_rows(list(values))


def _top_k(
    scores: Any, excluded: Exclusion | None, k: int, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    scores = check_floats(without_mask(scores), "scores", n_jobs)
    labels, values = select(
        scores, k, excluded=excluded, check_as="scores", n_jobs=n_jobs
    )
    return labels.astype(np.intp), values.astype(scores.dtype, copy=False)


def select(
    scores: Any,
    k: int,
    *,
    coef: np.ndarray | None = None,
    row_rules: np.ndarray | None = None,
    excluded: Exclusion | None = None,
    own_values: bool = False,
    check_as: str | None = None,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Rank validated scores, or their gains under linear rules.

    Row i ranks ``a * scores[i] + b``, where ``a, b = coef[row_rules[i]].T``. Without
    `row_rules` all rows take the first rule. With `check_as`, the name of the scores in
    errors, their values are checked here, a block at a time, so that memory is read
    only once. With `own_values` the scores are returned in place of their gains.
    """
    data, indices, indptr = Rows.of(scores)
    n_rows, indices = len(indptr) - 1, NO_INDICES if indices is None else indices
    labels, values = np.empty((n_rows, k), np.int32), np.empty((n_rows, k))
    coef, rules = checked_rules(scores, coef, row_rules)
    barred = None if excluded is None else excluded.for_kernels(scores.shape)

    def run(part: slice) -> None:
        some = barred and (*barred[:2], barred[2][part.start :])
        rows = data, indices, indptr[part.start : part.stop + 1]
        out = labels[part], values[part]
        select_top_k(*rows, coef, rules[part], some, own_values, *out)

    def check_and_run(part: slice) -> None:
        step = 1 + _ENTRIES_IN_CACHE * n_rows // (1 + len(data))
        for start in range(part.start, part.stop, step):
            stop = min(start + step, part.stop)
            block = data[indptr[start] : indptr[stop]]
            check_rankable(block, str(check_as), n_jobs=1)
            run(slice(start, stop))

    map_row_ranges(check_and_run if check_as else run, n_rows, len(data), n_jobs)
    return labels, values


def checked_rules(
    scores: Any, coef: np.ndarray | None, row_rules: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Put linear rules in the kernels' types, making sure that they fit `scores`."""
    if coef is None:
        return NO_COEF, NO_INDICES
    n_rows, n_labels = scores.shape
    rules = np.zeros(n_rows, np.uint32) if row_rules is None else row_rules
    rules = read_only(rules, np.uint32)
    if coef.shape[1:] != (n_labels, 2):
        raise ValueError(
            f"The probabilities have {n_labels} labels, but the rule was built for "
            f"{coef.shape[1]}. Use the same columns as in fit."
        )
    if rules.shape != (n_rows,) or np.count_nonzero(rules >= len(coef)):
        raise ValueError(f"Each row must take one of the {len(coef)} rules.")
    return read_only(coef, np.float64), rules
