"""Building sparse output in the container that the user configured."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from .._kernels.rows import compress_rows
from .types import CSR

# Up to this many rows, SciPy's constructor costs more than the work on the matrix.
_FEW_ROWS = 64
_INT32_MAX = 2**31 - 1


@lru_cache(256)
def _blank(kind: type, shape: tuple[int, int]) -> CSR:
    return kind(shape)


def assemble(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    n_columns: int,
    kind: type = sparse.csr_array,
) -> CSR:
    """Wrap the arrays of a sound CSR matrix, without copying them."""
    shape = len(indptr) - 1, n_columns
    is_tight = len(data) == len(indices) == indptr.item(-1)
    if not (is_tight and indices.dtype == indptr.dtype):
        return kind((data, indices, indptr), shape=shape)
    # Given the arrays, the constructor would check them again, and copy a view.
    matrix: Any = object.__new__(kind)
    blank = _blank(kind, shape) if shape[0] <= _FEW_ROWS else kind(shape)
    matrix.__dict__ = dict(vars(blank), data=data, indices=indices, indptr=indptr)
    return matrix


def csr_from_parts(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, n_columns: int
) -> CSR:
    """Assemble CSR output, with 32-bit indices wherever they are wide enough.

    Many scikit-learn estimators refuse 64-bit indices.
    """
    dtype = np.int32 if max(len(data), n_columns) <= _INT32_MAX else np.int64
    indices, indptr = np.asarray(indices, dtype), np.asarray(indptr, dtype)
    is_array = get_config().get("sparse_interface") == "sparray"
    kind = sparse.csr_array if is_array else sparse.csr_matrix
    return assemble(data, indices, indptr, n_columns, kind)


def configured(matrix: Any) -> Any:
    """Give CSR the container and index type that users get. An array stays."""
    if not sparse.issparse(matrix):
        return matrix
    return csr_from_parts(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])


def rows_to_csr(labels: np.ndarray, values: np.ndarray, n_labels: int) -> CSR:
    """Turn rows of distinct label ids, padded with -1, and their values into CSR."""
    labels = np.array(labels, np.int32, order="C")
    cells, indices, indptr = compress_rows(labels, labels.argsort())
    return csr_from_parts(values.take(cells), indices, indptr, n_labels)


def one_hot(labels: np.ndarray, n_labels: int) -> CSR:
    """Turn one label id per row into a 0/1 CSR matrix."""
    ones, indptr = np.ones(len(labels), np.int8), np.arange(len(labels) + 1)
    return csr_from_parts(ones, labels, indptr, n_labels)


def entry_rows(matrix: CSR) -> np.ndarray:
    """Return the row number of each stored entry of a CSR matrix."""
    return np.arange(matrix.shape[0]).repeat(matrix.indptr[1:] - matrix.indptr[:-1])


def keep_entries(matrix: CSR, keep: np.ndarray) -> CSR:
    """Return the entries of a CSR matrix that `keep` marks, zeros included."""
    indptr = np.concatenate([[0], np.cumsum(keep, dtype=np.int64)])[matrix.indptr]
    parts = matrix.data[keep], matrix.indices[keep], indptr
    return sparse.csr_array(parts, shape=matrix.shape)


def stored_values(matrix: Any) -> np.ndarray:
    """Return an array itself, or the stored values of a CSR matrix."""
    return matrix.data if sparse.issparse(matrix) else matrix


def to_dense(matrix: Any, missing: float) -> np.ndarray:
    """Convert to an array that has `missing` wherever nothing is stored."""
    if not sparse.issparse(matrix):
        return matrix
    dense = np.full(matrix.shape, missing, matrix.dtype)
    dense[entry_rows(matrix), matrix.indices] = matrix.data
    return dense


def with_values(matrix: Any, values: np.ndarray) -> Any:
    """Return a matrix of the same format and pattern, with other stored values."""
    if not sparse.issparse(matrix):
        return values.reshape(matrix.shape)
    return assemble(values, matrix.indices, matrix.indptr, matrix.shape[1])


def normalize_rows(matrix: Any) -> Any:
    """Scale each row's positive values to a sum of 1."""
    if not sparse.issparse(matrix):
        return matrix / matrix.sum(axis=1, keepdims=True)
    rows = entry_rows(matrix)
    sums = np.bincount(rows, matrix.data).astype(matrix.dtype)
    return with_values(matrix, matrix.data / sums[rows])


def move_columns(matrix: CSR, columns: np.ndarray, n_columns: int) -> CSR:
    """Return a CSR array in which column j of a CSR matrix is column ``columns[j]``."""
    indices = columns[matrix.indices].astype(matrix.indices.dtype)
    parts = matrix.data, indices, matrix.indptr
    return sparse.csr_array(parts, shape=(matrix.shape[0], n_columns)).sorted_indices()


def all_stored(matrix: Any) -> CSR:
    """Return CSR as it is, and an array as CSR that stores every cell, zeros too."""
    if sparse.issparse(matrix):
        return matrix
    n_rows, n_columns = matrix.shape
    indptr = np.arange(n_rows + 1, dtype=np.int64) * n_columns
    indices = np.tile(np.arange(n_columns, dtype=np.int32), n_rows)
    return sparse.csr_array((matrix.ravel(), indices, indptr), shape=matrix.shape)


def with_further_entries(matrix: CSR, rows: np.ndarray, further: CSR) -> CSR:
    """Give some rows of canonical CSR the entries of `further` that they lack."""
    row_of = np.append(entry_rows(matrix), rows[entry_rows(further)])
    columns = np.append(matrix.indices, further.indices)
    cells = row_of.astype(np.int64) * matrix.shape[1] + columns
    first = np.unique(cells, return_index=True)[1]
    indptr = np.searchsorted(row_of[first], np.arange(matrix.shape[0] + 1))
    data = np.append(matrix.data, further.data)[first]
    return csr_from_parts(data, columns[first], indptr, matrix.shape[1])
