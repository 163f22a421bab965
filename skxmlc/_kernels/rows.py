"""One flat layout for dense and CSR matrices, so that each kernel is written once."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .jit import inlined, kernel
from .simd import WIDTH, clip, prefetch

# Scaled values are clipped to this, so that their squares are finite in float32.
_LARGEST = 1e15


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
            indptr = read_only(matrix.indptr, np.uint64)
            return cls(read_only(matrix.data), indices, indptr)
        n_rows, n_columns = matrix.shape
        indptr = np.arange(n_rows + 1, dtype=np.uint64) * n_columns
        indptr.setflags(False)
        return cls(read_only(matrix).ravel(), None, indptr)

    @classmethod
    def of_arrays(cls, arrays: Iterable[np.ndarray]) -> "Rows":
        """View arrays that have the right types, as those of a saved model do."""
        return cls(*map(read_only, arrays))

    def between(self, rows: slice) -> "Rows":
        """Restrict to a range of rows, without copying."""
        return Rows(self.data, self.indices, self.indptr[rows.start : rows.stop + 1])


def read_only(array: Any, dtype: Any = None) -> np.ndarray:
    """Return a contiguous, aligned, read-only view of an array, or such a copy."""
    array = np.ascontiguousarray(array, dtype)
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(False)
    return view


def aligned_zeros(*shape: int) -> np.ndarray:
    """Return float32 zeros in which each vector of `WIDTH` fills one cache line."""
    memory = np.zeros(math.prod(shape) + WIDTH, np.float32)
    skip = -memory.ctypes.data // memory.itemsize % WIDTH
    return memory[skip : skip - WIDTH or None].reshape(shape)


@kernel
def inspect_indices(
    indices: np.ndarray, indptr: np.ndarray, limit: int
) -> tuple[bool, bool]:
    """Tell if all indices exist and are below `limit`, and if each row's increase.

    The places where an index fails to increase are counted in one loop over all rows,
    which can be vectorised. Those at the boundary of two rows are then subtracted.
    """
    n_descents = np.int64(indptr[0] < 0 or indptr[-1] > len(indices))
    for row in range(len(indptr) - 1):
        n_descents += indptr[row] > indptr[row + 1]
    if n_descents or indptr[0] == indptr[-1] or limit < 0:
        return n_descents == 0, True
    flat = indices[indptr[0] : indptr[-1]]
    smallest = largest = flat[0]
    for i in range(len(flat) - 1):
        smallest, largest = min(smallest, flat[i + 1]), max(largest, flat[i + 1])
        n_descents += flat[i] >= flat[i + 1]
    for row in range(1, len(indptr) - 1):
        start = indptr[row] - indptr[0]
        if start > 0 and indptr[row] < indptr[row + 1]:
            n_descents -= flat[start - 1] >= flat[start]
    return smallest >= 0 and largest < limit, n_descents == 0


@kernel
def scale_rows(rows: Rows, scale: np.ndarray, out: np.ndarray) -> None:
    """Divide each column by its `scale`, clip, and bring each row to length 1."""
    for row in range(len(rows.indptr) - 1):
        squares = 0.0
        for i in range(rows.indptr[row], rows.indptr[row + 1]):
            out[i] = clip(rows.data[i] / scale[rows.indices[i]], -_LARGEST, _LARGEST)
            squares += out[i] * out[i]
        for i in range(rows.indptr[row], rows.indptr[row + 1]):
            out[i] /= np.sqrt(squares) if squares else 1


@kernel
def append_ones(rows: Rows, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Copy rows, clipped and in float32, and end each with a 1 in `column`."""
    data, indices, indptr = rows
    size, at = np.int64(indptr[-1]) + len(indptr) - 1, 0
    values, columns = np.empty(size, np.float32), np.empty(size, np.uint32)
    ends = np.zeros(len(indptr), np.uint64)
    for row in range(len(indptr) - 1):
        for i in range(indptr[row], indptr[row + 1]):
            values[at], columns[at] = min(max(data[i], -_LARGEST), _LARGEST), indices[i]
            at += 1
        values[at], columns[at] = 1, column
        ends[row + 1] = at = at + 1
    return values, columns, ends


@kernel
def compress_rows(
    labels: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List each row's labels in `order`, without -1: their cells, them, and indptr."""
    cells, kept = np.empty(labels.size, np.int64), np.empty(labels.size, np.int32)
    indptr, at = np.zeros(len(labels) + 1, np.int64), 0
    for row in range(len(labels)):
        for slot in order[row]:
            cells[at], kept[at] = row * labels.shape[1] + slot, labels[row, slot]
            at += kept[at] >= 0
        indptr[row + 1] = at
    return cells[:at], kept[:at], indptr


@inlined
def longest_row(indptr: np.ndarray) -> int:
    """Return the most entries that a row has."""
    longest: Any = np.int64(0)
    for row in range(len(indptr) - 1):
        size = np.int64(indptr[row + 1] - indptr[row])
        longest = size if size > longest else longest
    return longest


@inlined
def column_at(indices: np.ndarray | None, start: int, position: int) -> int:
    """Return the column of an entry of the row that begins at `start`."""
    at: Any = np.uint64(position)
    return at if indices is None else indices[np.uint64(start) + at]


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
