"""Matrices that are visited a block of rows at a time, wherever they are kept."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from operator import add
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from .._utils.rows import row_ranges
from .dask_tasks import compute, current_client, persist, task
from .dask_workers import LazyBlock, calls_near, compute_in_place, futures_by_key
from .out_of_core import (
    is_dask_array,
    is_out_of_core,
    itself,
    lazy_blocks,
    mapped_ranges,
    viewed_rows,
    write_block,
)
from .threads import map_threads, thread_count

# How many partial sums one task adds.
_FAN_IN = 8
# Further threads would each copy a block, which a memory map is meant to save.
_MOST_MAPPED_AT_ONCE = 4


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
        return cls(
            [LazyBlock(partial(itself, t), futures_by_key(t).get(t.key)) for t in tasks]
        )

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
    ranges, arrays = mapped_ranges(matrix), (matrix, *per_row)
    views = (partial(viewed_rows, arrays, rows) for rows in ranges)
    return MappedBlocks(views).map(lambda view: make(*view))
