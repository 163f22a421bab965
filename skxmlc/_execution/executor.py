"""The one way for a prediction to visit the rows of X."""

from collections.abc import Callable
from functools import partial
from typing import Any

from scipy import sparse
from sklearn.utils import indexable

from .._utils.rows import count_rows, row_ranges, rows_per_block, select_rows
from .._utils.sparse_structure import check_structure, inspect_parts
from .blocks import split_matrix
from .dask_tasks import cluster_size, ranges_to_spread, spread
from .out_of_core import is_out_of_core, viewed_rows
from .threads import map_threads, thread_count

# Fewer rows than this are not worth a thread.
_ROWS_PER_THREAD = 256
# This many stay in the cache from one step of the work to the next.
_ENTRIES_PER_THREAD = 2**19


def map_blocks(
    function: Callable,
    X: Any,
    *per_row: Any,
    cells_per_row: int = 0,
    is_costly: bool = False,
    n_jobs: int | None = 1,
) -> list[Any]:
    """Return ``function(some rows of X, *the same rows of per_row)`` for all rows.

    A memory map or a Dask array is visited a block at a time, where it is kept. Rows in
    memory go to the workers of joblib's Dask backend, if that is active and the work
    `is_costly` enough to repay sending them. Blocks are cut further until an output of
    `cells_per_row` can be held. A worker gets `function`, and its model, only once.
    With `n_jobs`, threads share out a large CSR matrix, which `function` must validate.
    """
    arrays = X, *per_row
    how = function, rows_per_block(cells_per_row) if cells_per_row else None
    if is_out_of_core(X):
        blocks = split_matrix(*arrays, make=lambda *block: block)
        parts = blocks.threaded(n_jobs).gather(map_batches, *how)
    elif is_costly and cluster_size() and (ranges := ranges_to_spread(count_rows(X))):
        name = getattr(function, "func", function).__name__
        parts = spread(map_batches, map(_cutter(arrays), ranges), *how, name=name)
    elif _is_large_csr(X) and (n_threads := thread_count(n_jobs)) > 1:
        step = max(1, X.shape[0] * _ENTRIES_PER_THREAD // X.nnz)
        view, ranges = partial(viewed_rows, arrays), row_ranges(X.shape[0], step)
        parts = map_threads(lambda r: map_batches(view(r), *how), ranges, n_threads)
    else:
        return map_batches(arrays, *how)
    return [result for part in parts for result in part]


def map_batches(
    arrays: tuple, function: Callable, most_rows: int | None, n_jobs: int | None = 1
) -> list[Any]:
    """Call a function on at most `most_rows` rows in memory at a time, on threads."""
    if most_rows is None:
        return [function(*arrays)]
    n_rows = count_rows(arrays[0])
    n_threads = thread_count(n_jobs) if n_rows > _ROWS_PER_THREAD else 1
    step = min(most_rows, max(_ROWS_PER_THREAD, -(-n_rows // n_threads)))
    if n_rows <= step:
        return [function(*arrays)]
    ranges, cut = row_ranges(n_rows, step), _cutter(arrays)
    n_threads = min(n_threads, len(ranges))
    return map_threads(lambda rows: function(*cut(rows)), ranges, n_threads)


def _is_large_csr(X: Any) -> bool:
    is_csr = sparse.issparse(X) and X.format == "csr" and X.ndim == 2
    is_large = is_csr and len(X.data) > 2 * _ENTRIES_PER_THREAD
    return is_large and inspect_parts(X, X.shape[0], -1)[0] and X.nnz > 0


def _cutter(arrays: tuple) -> Callable[[slice], tuple]:
    """Return what copies a range of the rows of each array."""
    check_structure(arrays[0], "X")  # SciPy trusts a matrix that it converts or cuts.
    arrays = indexable(*arrays)
    return lambda rows: tuple(select_rows(array, rows) for array in arrays)
