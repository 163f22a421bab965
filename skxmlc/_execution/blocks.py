"""Visiting the rows of a matrix a block at a time, wherever it is kept."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from operator import add
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import indexable

from .._utils.rows import count_rows, row_ranges, rows_per_block, select_rows
from .._utils.sparse_structure import check_structure, inspect_parts
from .dask_tasks import compute, current_client, persist, ranges_to_spread, spread, task
from .dask_workers import LazyBlock, calls_near, compute_in_place, futures_by_key
from .out_of_core import (
    is_dask_array,
    is_out_of_core,
    itself,
    lazy_blocks,
    rows_per_mapped_block,
    viewed_rows,
    write_block,
)
from .threads import map_threads, thread_count

# How many partial sums one task adds.
_FAN_IN = 8
# Further threads would each copy a block, which a memory map is meant to save.
_MOST_MAPPED_AT_ONCE = 4

# Fewer rows than this are not worth a thread.
_ROWS_PER_THREAD = 256
# This many stay in the cache from one step of the work to the next.
_ENTRIES_PER_THREAD = 2**19


def add_up(*terms: tuple) -> tuple:
    """Add tuples of numbers or arrays, item by item and from left to right."""
    return tuple(reduce(add, items) for items in zip(*terms, strict=True))


class Blocks:
    """Blocks in memory.

    Each method calls ``function(block, *args)`` on every block. The function must be a
    module's own and leave its arguments unchanged, since it may run in another process.
    """

    def __init__(self, parts: Iterable, n_jobs: int | None = 1) -> None:
        self._parts, self.n_jobs = list(parts), n_jobs

    def __iter__(self) -> Iterator:
        return iter(self._parts)

    def map(self, function: Callable, *args: object) -> "Blocks":
        """Return the results as blocks, kept where these are."""
        return Blocks(self.gather(function, *args), self.n_jobs)

    def gather(self, function: Callable, *args: object) -> list:
        """Return the results, in order."""
        return list(self._results(function, *args))

    def sum(self, function: Callable[..., tuple], *args: object) -> tuple:
        """Return the sum of the results, which are tuples."""
        return reduce(add_up, self._results(function, *args))

    def _results(self, function: Callable, *args: object) -> Iterable:
        n_threads = min(thread_count(self.n_jobs), len(self._parts))
        return map_threads(lambda block: function(block, *args), self, n_threads)

    def threaded(self, n_jobs: int | None) -> "Blocks":
        """Return blocks of validated probabilities that are visited on threads.

        How they are cut depends on their size alone, so no sum depends on `n_jobs`.
        """
        return Blocks((part for block in self for part in block.parts()), n_jobs)

    def kept(self) -> "Blocks":
        """Return blocks that are not made anew on each pass."""
        return Blocks(self, self.n_jobs)

    def spilled(self) -> "Blocks":
        """Return blocks that are costly to make, on disk if they came from it."""
        return self


class MappedBlocks(Blocks):
    """Blocks made anew from a memory-mapped file on each pass, and never all held."""

    _parts: list[Callable[[], object]]  # Each makes a block.

    def __iter__(self) -> Iterator:
        return (make() for make in self._parts)

    def _results(self, function: Callable, *args: object) -> Iterator:
        # A thread holds one block at a time, and only a few results await their sum.
        n_threads = min(thread_count(self.n_jobs), _MOST_MAPPED_AT_ONCE)
        apply = partial(_apply, function, args)
        step = 4 * n_threads if n_threads > 1 else 1
        for some in row_ranges(len(self._parts), step):
            yield from map_threads(apply, self._parts[some], n_threads)

    def threaded(self, n_jobs: int | None) -> Blocks:
        """Return the same blocks, visited on threads."""
        return MappedBlocks(self._parts, n_jobs)

    def map(self, function: Callable, *args: object) -> Blocks:
        """Return blocks that apply the function whenever they are visited."""
        makers = (partial(_apply, function, args, make) for make in self._parts)
        return MappedBlocks(makers, self.n_jobs)

    def spilled(self) -> Blocks:
        """Write the blocks to a temporary file. Without room, stay as before."""
        try:
            with TemporaryFile() as file:
                readers = [write_block(block, file) for block in self]
                file.flush()
                # The mapping keeps the nameless file for as long as it is used.
                memory = np.memmap(file, np.uint8, "r")
        except OSError:
            return self
        return MappedBlocks((partial(read, memory) for read in readers), self.n_jobs)


def _apply(function: Callable, args: tuple, make: Callable[[], object]) -> object:
    return function(make(), *args)


class DaskBlocks(Blocks):
    """Blocks that are the results of Dask tasks.

    A cluster holds them on its workers, which spill to disk if they must. A local
    scheduler cannot spill, so there they are made anew on each pass.
    """

    _parts: list[LazyBlock]

    def __iter__(self) -> Iterator:
        return (compute([block.build()])[0] for block in self._parts)

    @classmethod
    def _of(cls, tasks: list) -> "DaskBlocks":
        held = futures_by_key(tasks)
        return cls(LazyBlock(partial(itself, t), held.get(t.key)) for t in tasks)

    def map(self, function: Callable, *args: object) -> Blocks:
        """Return the results as blocks, each on the worker that made it."""
        tasks, _ = calls_near(self._parts, function, args, strict=False)
        return self._of(tasks if current_client() is None else persist(tasks))

    def gather(self, function: Callable, *args: object) -> list:
        """Return the results, in order."""
        return compute_in_place(self._parts, function, args)

    def sum(self, function: Callable[..., tuple], *args: object) -> tuple:
        """Add the results on the workers, in an order that the blocks alone fix."""
        return compute_in_place(self._parts, function, args, _total)[0]

    def kept(self) -> Blocks:
        """Return blocks that are not made anew on each pass."""
        return self._of(persist([block.build() for block in self._parts]))

    def threaded(self, n_jobs: int | None) -> Blocks:
        """Return the same blocks, since Dask has threads of its own."""
        return self


def _total(terms: list) -> list:
    """Reduce tasks to the one that gives their sum."""
    while len(terms) > 1:
        terms = [task(add_up, *terms[some]) for some in row_ranges(len(terms), _FAN_IN)]
    return terms


def split_matrix(matrix: Any, *per_row: object, make: Callable = itself) -> Blocks:
    """Cut rows into the blocks that suit the place where a matrix is kept.

    A block is `make` of some rows of the matrix, and the same rows of each `per_row`.
    """
    if not is_out_of_core(matrix):
        return Blocks([make(matrix, *per_row)])
    if is_dask_array(matrix):
        return DaskBlocks(lazy_blocks(matrix, make, *per_row))
    ranges = row_ranges(matrix.shape[0], rows_per_mapped_block(matrix))
    views = (partial(viewed_rows, (matrix, *per_row), rows) for rows in ranges)
    return MappedBlocks(views).map(lambda view: make(*view))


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
    elif is_costly and (ranges := ranges_to_spread(X)):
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
    arrays = *indexable(arrays[0]), *arrays[1:]
    return lambda rows: tuple(select_rows(array, rows) for array in arrays)
