"""Matrices that may not fit in memory: memory-mapped files and Dask arrays."""

import mmap
import pickle
import sys
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import IO, Any

import numpy as np
from scipy import sparse

from .._utils.rows import count_rows, rows_per_block, select_rows, stack_rows
from .._utils.sparse import assemble
from .._utils.sparse_structure import check_structure
from .._utils.types import Matrix
from .dask_tasks import task
from .dask_workers import LazyBlock, compute_in_place, futures_by_key
from .threads import T


def is_dask_array(matrix: object) -> bool:
    """Tell a Dask array, without importing Dask."""
    return isinstance(matrix, getattr(sys.modules.get("dask.array"), "Array", ()))


def has_sparse_rows(matrix: Any) -> bool:
    """Tell a sparse matrix, or a Dask array of them, without computing a block."""
    return sparse.issparse(matrix._meta if is_dask_array(matrix) else matrix)


def is_out_of_core(matrix: Any) -> bool:
    """Tell whether a matrix must be visited a block of rows at a time."""
    is_csr = sparse.issparse(matrix) and matrix.format == "csr"
    owner = matrix.data if is_csr else matrix
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap):
        return matrix.ndim == 2 and matrix.shape[0] > rows_per_mapped_block(matrix)
    return is_dask_array(matrix)


def rows_per_mapped_block(matrix: Matrix) -> int:
    """Return how many rows of a memory-mapped matrix make a block."""
    # Four times smaller than other blocks, since each step of a pass copies one.
    return rows_per_block(4 * matrix.size // max(1, matrix.shape[0]))


def mapped_rows(matrix: Any, rows: slice) -> Matrix:
    """Select a range of rows, leaving any corruption in them for validation to find.

    SciPy's own slicing trusts `indptr`, and drops the indices that are out of range.
    """
    if not sparse.issparse(matrix):
        return matrix[rows]
    indptr = matrix.indptr[rows.start : rows.stop + 1]
    stored = slice(indptr[0], indptr[-1])
    parts = matrix.data[stored], matrix.indices[stored], indptr - indptr[0]
    block = assemble(*parts, matrix.shape[1], type(matrix))
    if hasattr(matrix, "columns"):  # The names, as `as_candidates` gives them.
        block.columns = matrix.columns
    return block


def viewed_rows(arrays: tuple, rows: slice) -> tuple:
    """Return `mapped_rows` of the first array, and the same rows of the others."""
    matrix, *per_row = arrays
    return mapped_rows(matrix, rows), *(select_rows(each, rows) for each in per_row)


def _joined(then: Callable, args: list, shape: tuple, *chunks: Matrix) -> object:
    """Put chunks side by side, and pass them on with further arguments."""
    for chunk in chunks:
        check_structure(chunk, "A block of a Dask array")
    if len(chunks) == 1:
        block = chunks[0]
    elif sparse.issparse(chunks[0]):
        block = sparse.hstack(chunks, format="csr")
    else:
        block = np.concatenate(chunks, axis=1)
    if np.shape(block) != shape:
        raise ValueError(
            f"A block of a Dask array has shape {np.shape(block)}, but the array's "
            f"chunks say {shape}. Give from_delayed or map_blocks the true sizes."
        )
    return then(block, *args)


def lazy_blocks(array: Any, function: Callable, *per_row: object) -> list[LazyBlock]:
    """Plan ``function(block, *its rows of per_row)`` for a Dask array's blocks."""
    if 0 in (count_rows(array), *array.shape):
        raise ValueError(
            f"A Dask array has shape {array.shape}, but needs at least one row and "
            "column."
        )
    if array.ndim > 2:
        array = array.rechunk(dict.fromkeys(range(2, array.ndim), -1))
    sizes, held, blocks = array.chunks[0], futures_by_key(array), []
    grid = array.to_delayed().reshape(len(sizes), -1)
    for chunks, size, stop in zip(grid, sizes, accumulate(sizes), strict=True):
        if size:
            shape = size, *array.shape[1:]
            args = [select_rows(each, slice(stop - size, stop)) for each in per_row]
            build = partial(task, _joined, function, args, shape, *chunks)
            blocks.append(LazyBlock(build, held.get(chunks[0].key)))
    return blocks


def itself(block: T) -> T:
    """Return the argument. Unlike a lambda, this can be sent by name."""
    return block


def in_memory(matrix: Any) -> Any:
    """Gather a Dask array into an array or a sparse matrix. Anything else stays."""
    if not is_dask_array(matrix):
        return matrix
    return stack_rows(compute_in_place(lazy_blocks(matrix, itself), itself, ()))


def write_block(block: T, file: IO[bytes]) -> Callable[[np.ndarray], T]:
    """Append a block's arrays to a file; return what views it in the file's bytes."""
    spans = []

    def write(array: pickle.PickleBuffer) -> None:
        start = file.tell()
        spans.append(slice(start, start + file.write(array.raw())))
        file.write(bytes(-file.tell() % 64))  # The next array is aligned.

    head = pickle.dumps(block, 5, buffer_callback=write)
    return lambda memory: pickle.loads(head, buffers=[memory[span] for span in spans])
