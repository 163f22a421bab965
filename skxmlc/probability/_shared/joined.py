"""Recognising dense columns, such as embeddings, that were joined to sparse ones.

Each of the two parts has a scale of its own, and must be scaled on its own.
"""

import numpy as np
from scipy import sparse

from ..._utils.sparse import keep_entries
from ..._utils.types import CSR, Matrix

# There are too few of anything below these numbers to speak of two parts.
_FEWEST_DENSE, _FEWEST_SPARSE, _FEWEST_ROWS = 8, 33, 32
# The shares of rows in which a column is non-zero if it is common, or full.
_COMMON, _FULL = 0.5, 0.9
# The sparse part has at most this share of non-zeros.
_SPARSE_SHARE = 0.25
_SAMPLED_ROWS = 200


def dense_columns(X: CSR) -> np.ndarray | None:
    """Return the sorted columns of the dense part, or None if X is all of one kind.

    X is canonical CSR without stored zeros. Its commonest words must not pass for a
    dense part. They are never negative, and come in all frequencies, whereas dense
    columns have negative values or stand apart from the rest.
    """
    n_rows, n_columns = X.shape
    share = np.bincount(X.indices, minlength=n_columns) / n_rows
    is_common, is_full = share > _COMMON, share > _FULL
    if n_rows < _FEWEST_ROWS or is_common.sum() < _FEWEST_DENSE:
        return None
    is_signed = np.bincount(X.indices[X.data < 0], minlength=n_columns) > 0
    is_dense = np.zeros(n_columns, bool)
    if not is_signed[~is_common].any():
        is_dense |= is_common & is_signed
    n_between = (is_common & ~is_full & ~is_dense).sum()
    if (is_full & ~is_dense).sum() >= max(_FEWEST_DENSE, n_between):
        is_dense |= is_full
    elif is_dense.any():
        # The first column of an SVD of counts, for one, has no negative value.
        is_dense |= is_full & _are_nearer_in_size(X, is_dense, ~is_common)
    columns, others = np.flatnonzero(is_dense).astype(np.int32), share[~is_dense]
    if len(columns) < _FEWEST_DENSE or len(others) < _FEWEST_SPARSE:
        return None
    if not 0 < others.mean() <= _SPARSE_SHARE:
        return None
    sample = split_columns(X[:: -(-n_rows // _SAMPLED_ROWS)], columns)[1]
    return None if _are_counts(sample) else columns


def _are_nearer_in_size(X: CSR, these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Tell for each column whether its values are more like `these` than `those`."""
    logs = np.bincount(X.indices, np.log(np.abs(X.data)), X.shape[1])
    counts = np.bincount(X.indices, minlength=X.shape[1])
    size = logs / counts.clip(1)
    near, far = (logs[at].sum() / max(counts[at].sum(), 1) for at in (these, those))
    return np.abs(size - near) < np.abs(size - far)


@np.errstate(all="ignore")
def _are_counts(values: np.ndarray) -> bool:
    """Tell whether columns are the words of a text's template, however it is scaled.

    The ratio of two such columns takes only a few values.
    """
    ratios = np.sort(values[:, 1:] / values[:, :-1], axis=0)
    is_new = np.diff(ratios, axis=0) > 1e-5 * np.abs(ratios[1:])
    return bool(values.min() >= 0 and is_new.mean() < 0.25)


def locate(X: CSR, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tell which entries of a CSR matrix are in the sorted columns, and in which."""
    position = np.searchsorted(columns, X.indices).clip(max=len(columns) - 1)
    return columns[position] == X.indices, position


def split_columns(X: Matrix, columns: np.ndarray) -> tuple[CSR, np.ndarray]:
    """Return an array or canonical CSR with some columns emptied, and those columns."""
    X = X if sparse.issparse(X) else sparse.csr_array(X)
    is_inside, position = locate(X, columns)
    inside = keep_entries(X, is_inside)
    parts = inside.data.astype(np.float64), position[is_inside], inside.indptr
    block = sparse.csr_array(parts, shape=(X.shape[0], len(columns)))
    return keep_entries(X, ~is_inside), block.toarray()


def best_option(losses: np.ndarray, weight: np.ndarray) -> int:
    """Choose a balance of the parts, given each one's losses on the same weighted rows.

    An option counts for its gain over the first, less the standard error of that gain.
    """
    gains = (losses[0] - losses) * (weight / weight.max())
    error = gains.std(axis=1) / np.sqrt(len(weight))
    return int(np.argmax(gains.mean(axis=1) - error))
