"""Matrices that are visited a block of rows at a time, wherever they are kept."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from operator import add
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from .._utils.rows import count_rows, row_ranges, select_rows
from .._utils.types import CSR
from .dask_tasks import compute, current_client, persist, task
from .dask_workers import LazyBlock, calls_near, compute_in_place, futures_by_key
from .out_of_core import (
    is_dask_array,
    is_out_of_core,
    itself,
    lazy_blocks,
    mapped_ranges,
    mapped_rows,
    write_block,
)
from .threads import map_threads, thread_count

# How many partial sums one task adds.
_FAN_IN = 8
# Rows in memory are cut for threads into parts of at least this many entries.
_ENTRIES_PER_PART, _MOST_PARTS = 2**20, 32
# Further threads would each copy a block, which a memory map is meant to save.
_MOST_MAPPED_AT_ONCE = 4


class Block(NamedTuple):
    """Rows of a matrix, with their true labels, weights and numbers in the input.

    `fold` is for held-out rows, and says which model did not see each of them.
    `excluded` says which labels the rows cannot be given, and `unjudged` which cells
    of Y nobody looked at. `skipped` is both.
    """

    matrix: Any
    Y: CSR
    weight: np.ndarray
    rows: np.ndarray
    fold: np.ndarray
    excluded: Any = None
    unjudged: Any = None
    skipped: Any = None

    @classmethod
    def of(cls, matrix: Any, Y: CSR, weight: np.ndarray, n_folds: int = 1) -> "Block":
        """Give the rows their numbers, and deal them into folds."""
        rows = np.arange(len(weight))
        return cls(matrix, Y, weight, rows, rows % n_folds)

    def check_shapes(self) -> None:
        """Refuse probabilities whose shape is not that of the labels."""
        if self.matrix.shape != self.Y.shape:
            raise ValueError(
                f"The probabilities have shape {self.matrix.shape}, but y has shape "
                f"{self.Y.shape}. Pass the same rows and labels."
            )

    def take(self, rows: np.ndarray | slice) -> "Block":
        """Select rows."""
        return Block(*(select_rows(part, rows) for part in self))

    def only(self, keep: np.ndarray) -> "Block":
        """Select the rows whose numbers in the input are marked in `keep`."""
        if len(rows := np.flatnonzero(keep[self.rows])):
            return self.take(rows)
        # A block may not be empty, so one that would be keeps a row of weight 0.
        return self.take(slice(1))._replace(weight=np.zeros(1))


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
        return Blocks((part for block in self for part in _cut(block)), n_jobs)

    def kept(self) -> "Blocks":
        """Return blocks that are not made anew on each pass."""
        return Blocks(self, self.n_jobs)

    def spilled(self) -> "Blocks":
        """Return blocks that are costly to make, on disk if they came from it."""
        return self


def _cut(block: Block) -> list[Block]:
    block.check_shapes()
    n_rows, n_labels = block.matrix.shape
    # Each part gets its own counts for all labels, which must stay a small cost.
    n_parts = min(block.matrix.size // max(_ENTRIES_PER_PART, 16 * n_labels), n_rows)
    if n_parts < 2:
        return [block]
    step = -(-n_rows // min(n_parts - n_parts % 2, _MOST_PARTS))
    return [
        Block(
            mapped_rows(block.matrix, rows),
            mapped_rows(block.Y, rows),
            *(select_rows(part, rows) for part in block[2:]),
        )
        for rows in row_ranges(n_rows, step)
    ]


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

    def beside(rows: slice) -> list:
        return [select_rows(part, rows) for part in per_row]

    if not is_out_of_core(matrix):
        return Blocks([make(matrix, *per_row)])
    if is_dask_array(matrix):
        return DaskBlocks(lazy_blocks(matrix, make, beside))

    def block(rows: slice) -> object:
        return make(mapped_rows(matrix, rows), *beside(rows))

    return MappedBlocks(partial(block, rows) for rows in mapped_ranges(matrix))


def split_rows(whole: Block) -> Blocks:
    """Cut labelled rows as `split_matrix` does."""
    if is_out_of_core(whole.matrix) and count_rows(whole.matrix) != len(whole.rows):
        whole.check_shapes()
    return split_matrix(*whole, make=Block)
