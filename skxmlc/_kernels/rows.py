"""One flat layout for dense and CSR matrices, so that each kernel is written once."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .jit import inlined, kernel
from .simd import prefetch


class Rows(NamedTuple):
    """Row i holds ``data[indptr[i]:indptr[i + 1]]``.

    `indices` names the column of each value, and is None for a dense matrix. All
    arrays are read-only and indices are unsigned: that keeps the number of compiled
    variants small, and spares each look-up a test for negative positions.
    """

    data: np.ndarray
    indices: Any
    indptr: np.ndarray

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        """View a validated array or CSR matrix, copying only what must change type."""
        if not isinstance(matrix, np.ndarray) and sparse.issparse(matrix):
            indices = read_only(matrix.indices, np.int32).view(np.uint32)
            return cls(
                read_only(matrix.data), indices, read_only(matrix.indptr, np.uint64)
            )
        n_rows, n_columns = matrix.shape
        indptr = read_only(
            np.arange(n_rows + 1, dtype=np.uint64) * np.uint64(n_columns)
        )
        return cls(read_only(matrix).ravel(), None, indptr)

    def between(self, rows: slice) -> "Rows":
        """Restrict to a range of rows, without copying."""
        return Rows(self.data, self.indices, self.indptr[rows.start : rows.stop + 1])


def read_only(array: Any, dtype: Any = None) -> np.ndarray:
    """Return a contiguous, aligned, read-only view of an array, or such a copy."""
    array = np.ascontiguousarray(array, dtype)
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(False)
    return view


@kernel
def inspect_indices(indices: np.ndarray, indptr: np.ndarray) -> tuple[int, bool]:
    """Return the largest index, and whether each row's are strictly increasing.

    The places where an index fails to increase are counted in one loop over all rows,
    which can be vectorised. Those at the boundary of two rows are then subtracted.
    """
    flat = indices[indptr[0] : indptr[-1]]
    if len(flat) == 0:
        return 0, True
    largest, n_descents = flat[0], 0
    for i in range(len(flat) - 1):
        largest = flat[i + 1] if flat[i + 1] > largest else largest
        n_descents += flat[i] >= flat[i + 1]
    for row in range(1, len(indptr) - 1):
        start = np.int64(indptr[row] - indptr[0])
        if start > 0 and indptr[row] < indptr[row + 1]:
            n_descents -= flat[start - 1] >= flat[start]
    return largest, n_descents == 0


@inlined
def longest_row(indptr: np.ndarray) -> int:
    """Return the most entries that a row has."""
    longest: Any = np.int64(0)
    for row in range(len(indptr) - 1):
        size = np.int64(indptr[row + 1] - indptr[row])
        longest = size if size > longest else longest
    return longest


@inlined
def prefetch_label(table: np.ndarray, width: int, indices: Any, at: int) -> None:
    """Start to fetch the `width` cells of entry `at`'s label. Any `at` is harmless."""
    if indices is not None:
        last = np.uint64(len(indices) - 1)
        prefetch(
            table, width * indices[np.uint64(at) if np.uint64(at) < last else last]
        )


@inlined
def last_not_above(indices: np.ndarray, low: int, size: int, wanted: int) -> int:
    """Bisect the sorted ``indices[low:low + size]``, with no branch to mispredict."""
    while size > 1:
        half = size >> 1
        low += half * (indices[np.uint64(low + half)] <= wanted)
        size -= half
    return low


@kernel
def look_up(
    data: np.ndarray,
    indices: Any,
    indptr: np.ndarray,
    labels: np.ndarray,
    label_indptr: np.ndarray,
    out: np.ndarray,
) -> None:
    """Copy the value at each of a row's `labels` to `out`, where one is stored."""
    for row in range(len(indptr) - 1):
        start, size = np.int64(indptr[row]), np.int64(indptr[row + 1] - indptr[row])
        if size == 0:
            continue
        for i in range(label_indptr[row], label_indptr[row + 1]):
            if indices is not None:
                at = last_not_above(indices, start, size, labels[i])
                if indices[at] == labels[i]:
                    out[i] = data[at]
            elif labels[i] >= 0:
                out[i] = data[start + labels[i]]
