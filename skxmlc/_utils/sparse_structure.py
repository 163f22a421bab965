"""Refusing sparse matrices whose arrays point outside them.

SciPy looks only when a matrix is built, and not always then. Its own compiled code
would crash on such a matrix, so this comes before any slicing or conversion.
"""

from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.rows import inspect_indices, read_only


def check_structure(matrix: Any, name: str) -> None:
    """Raise if a sparse matrix of any format is corrupt. Anything else passes."""
    if sparse.issparse(matrix) and matrix.ndim == 2 and not _is_sound(matrix):
        raise ValueError(
            f"{name} is a corrupt sparse matrix: its indices or indptr are out of "
            f"range for shape {matrix.shape}. Rebuild it with the right shape."
        )


def inspect_parts(
    matrix: Any, n_parts: int, limit: int, parts: slice = slice(0, None)
) -> tuple[bool, bool]:
    """Tell if rows of CSR, or columns of CSC, are sound, and if they are sorted.

    Indices must be below `limit`. If that is negative, they are not looked at.
    """
    indices, indptr = matrix.indices[: len(matrix.data)], matrix.indptr
    is_whole = indptr.shape == (n_parts + 1,) and indptr.item(0) == 0
    if not (is_whole and indices.dtype.kind in "iu"):
        return False, False
    indices = read_only(indices, np.int32 if indices.dtype == np.int32 else np.int64)
    indptr = read_only(indptr[parts.start : (parts.stop or n_parts) + 1], np.int64)
    return inspect_indices(indices, indptr, limit)


def _are_below(indices: np.ndarray, limit: int) -> bool:
    if indices.dtype.kind not in "iu" or indices.size == 0:
        return indices.size == 0
    return indices.min() >= 0 and int(indices.max()) < limit


def _is_sound(matrix: Any) -> bool:
    n_rows, n_columns = matrix.shape
    match matrix.format:
        case "coo":
            if not matrix.row.shape == matrix.col.shape == matrix.data.shape:
                return False
            return _are_below(matrix.row, n_rows) and _are_below(matrix.col, n_columns)
        case "lil":
            sizes = list(map(len, matrix.rows))
            is_whole = len(sizes) == n_rows and sizes == list(map(len, matrix.data))
            columns = np.fromiter(chain.from_iterable(matrix.rows), np.int64)
            return is_whole and _are_below(columns, n_columns)
        case "dia":
            return len(matrix.offsets) == len(matrix.data)
        case "dok":
            return True  # It is converted through a constructor that checks.
        case "csc":
            n_rows, n_columns = n_columns, n_rows
        case "bsr":
            height, width = matrix.blocksize
            if n_rows % height or n_columns % width:
                return False
            n_rows, n_columns = n_rows // height, n_columns // width
    return inspect_parts(matrix, n_rows, n_columns)[0]
