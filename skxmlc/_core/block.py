"""Rows of probabilities or scores, beside their true labels."""

from typing import Any, NamedTuple

import numpy as np

from .._execution.blocks import Blocks, split_matrix
from .._execution.out_of_core import is_out_of_core, mapped_rows, viewed_rows
from .._utils.rows import count_rows, row_ranges, select_rows
from .._utils.types import CSR
from .exclusion import Exclusion, joined_masks, without_excluded

# Rows in memory are cut for threads into parts of at least this many entries.
_ENTRIES_PER_PART, _MOST_PARTS = 2**20, 32


class Block(NamedTuple):
    """Rows of a matrix, with their true labels, weights and numbers in the input.

    `fold` is for held-out rows, and says which model did not see each of them.
    `excluded` says which labels the rows cannot be given, and `unjudged` which cells
    of Y nobody looked at.
    """

    matrix: Any
    Y: CSR
    weight: np.ndarray
    rows: np.ndarray
    fold: np.ndarray
    excluded: Exclusion | None = None
    unjudged: Exclusion | None = None

    @classmethod
    def of(cls, matrix: Any, Y: CSR, weight: np.ndarray, n_folds: int = 1) -> "Block":
        """Give the rows their numbers, and deal them into folds."""
        rows = np.arange(len(weight))
        return cls(matrix, Y, weight, rows, rows % n_folds)

    @property
    def skipped(self) -> Exclusion | None:
        """The cells that are excluded or unjudged."""
        return joined_masks(self.excluded, self.unjudged)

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

    def masked(self, *masks: Exclusion | None) -> "Block":
        """Take the rows' share of `excluded` and `unjudged`; drop excluded true labels.

        Probabilities stay: a row is calibrated as a whole.
        """
        excluded, unjudged = (select_rows(mask, self.rows) for mask in masks)
        Y = without_excluded(self.Y, excluded)
        return self._replace(Y=Y, excluded=excluded, unjudged=unjudged)

    def remaining(self) -> "Block":
        """Drop the probabilities of the skipped cells."""
        return self._replace(matrix=without_excluded(self.matrix, self.skipped))

    def split(self) -> Blocks:
        """Cut the rows as `split_matrix` does."""
        if is_out_of_core(self.matrix) and count_rows(self.matrix) != len(self.rows):
            self.check_shapes()
        return split_matrix(*self, make=Block)

    def parts(self) -> list["Block"]:
        """Cut validated probabilities for threads, in a way that their size fixes."""
        self.check_shapes()
        (n_rows, n_labels), size = self.matrix.shape, self.matrix.size
        # Each part gets its own counts for all labels, which must stay a small cost.
        n_parts = min(size // max(_ENTRIES_PER_PART, 16 * n_labels), n_rows)
        if n_parts < 2:
            return [self]
        step = -(-n_rows // min(n_parts - n_parts % 2, _MOST_PARTS))
        return [
            Block(mapped_rows(self.matrix, rows), *viewed_rows(self[1:], rows))
            for rows in row_ranges(n_rows, step)
        ]
