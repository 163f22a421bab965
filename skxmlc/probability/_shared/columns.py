"""Leaving out the columns that no training row uses, such as most hashed features.

The tree keeps several arrays with an element per column. Without the unused columns,
their size follows the training data, however wide X is.
"""

import numpy as np
from scipy import sparse

from ..._utils.sparse import entry_rows, keep_entries
from ..._utils.types import CSR, Matrix

# Renumbering costs a search per entry, so it is done only if X has more than this many
# columns, and more than this many for each one that is used.
_WIDE, _COLUMNS_PER_USED = 2**14, 8


def used_columns(X: Matrix, weight: np.ndarray) -> tuple[CSR, np.ndarray | None]:
    """Return `narrow` training rows without stored zeros, and the columns kept."""
    X = sparse.csr_array(X)
    X = X if X.data.all() else keep_entries(X, X.data != 0)
    columns = _columns_to_keep(X, weight)
    return narrow(X, columns), columns


def _columns_to_keep(X: CSR, weight: np.ndarray) -> np.ndarray | None:
    """Return the sorted columns that rows of positive weight use, or None for all."""
    n_columns = X.shape[1]
    if n_columns <= _WIDE:
        return None
    indices = X.indices if weight.all() else X[np.flatnonzero(weight)].indices
    if n_columns > _COLUMNS_PER_USED * len(indices):
        return np.unique(indices).astype(np.int32)
    is_used = np.zeros(n_columns, bool)
    is_used[indices] = True
    used = np.flatnonzero(is_used).astype(np.int32)
    return used if n_columns > _COLUMNS_PER_USED * len(used) else None


def narrow(X: Matrix, columns: np.ndarray | None) -> Matrix:
    """Keep the given columns of an array or canonical CSR, and merge the rest into one.

    That last column holds the Euclidean length of a row's other values. No model has a
    weight for it, but it keeps the length of the row, by which the row is scaled.
    """
    if columns is None:
        return X
    X = sparse.csr_array(X) if isinstance(X, np.ndarray) else X
    n_rows, rest = X.shape[0], len(columns)
    wanted = X.indices.astype(columns.dtype, copy=False)
    position = np.searchsorted(columns, wanted)
    is_kept = position < rest
    is_kept[is_kept] = columns[position[is_kept]] == wanted[is_kept]

    row_of, length = entry_rows(X), np.zeros(n_rows)
    with np.errstate(over="ignore"):
        np.hypot.at(length, row_of[~is_kept], X.data[~is_kept].astype(np.float64))
    others = np.flatnonzero(length)
    row_of = row_of[is_kept]
    ends = np.searchsorted(row_of, others, side="right")
    data = np.insert(X.data[is_kept].astype(np.float64), ends, length[others])
    indices = np.insert(position[is_kept], ends, rest)
    indptr = np.searchsorted(np.insert(row_of, ends, others), np.arange(n_rows + 1))
    return sparse.csr_array((data, indices, indptr), shape=(n_rows, rest + 1))
