"""What a fitted tree would say about each training row, had it not seen that row.

Only the models that the row pulled on, or is a positive of, would say something else.
The search reads their corrections, which exist during `fit` only.
"""

from typing import NamedTuple

import numpy as np

from ..._kernels.beam import CORRECTION
from ..._kernels.linear import margins_without
from ..._kernels.simd import WIDTH
from .blocks import BlockSolver, Subset
from .link import commonness

_N_ROUNDS = 2


class Corrections(NamedTuple):
    """The corrections of a level, by node, by block of children, and then by unit.

    Node i has the blocks ``first_block[i]:first_block[i + 1]``, and block j has
    ``entries[block_start[j]:block_start[j + 1]]``.
    """

    first_block: np.ndarray
    block_start: np.ndarray
    entries: np.ndarray

    @classmethod
    def of(cls, nodes: list[list[np.ndarray]]) -> "Corrections":
        """Join the entries of each node's blocks."""
        blocks = [block for node in nodes for block in node]
        starts = (np.cumsum([0, *map(len, x)], dtype=np.int64) for x in (nodes, blocks))
        return cls(next(starts), next(starts), np.concatenate(blocks))


class Corrector:
    """Corrects the blocks of a node, given each of its rows' unit, share and weight.

    The weights sum to 1. See `Units` for the other two.
    """

    def __init__(
        self, subset: Subset, unit: np.ndarray, share: np.ndarray, weight: np.ndarray
    ) -> None:
        is_first = np.diff(unit, prepend=-1) > 0
        self.subset, self.unit, self.share = subset, unit[is_first], share[is_first]
        self.starts = np.append(np.flatnonzero(is_first), len(unit))
        self.run_of, self.removed = np.cumsum(is_first) - 1, weight * share
        self.left = (1 - np.bincount(self.run_of, self.removed)).clip(1e-12)

    def __call__(
        self,
        solver: BlockSolver,
        prune: float,
        positives: tuple[np.ndarray, np.ndarray],
        child_weight: np.ndarray,
    ) -> np.ndarray:
        """Return the entries of a solved block, given its positives' rows and lanes."""
        margins = np.full(len(self.unit) * WIDTH, np.nan, np.float32)
        fitted = *self.subset.rows, solver.signs, solver.cost, *solver.solution, prune
        (curvature,) = self.subset.zero_weights(WIDTH)
        margins_without(*fitted, self.starts, self.share, _N_ROUNDS, curvature, margins)
        cells, (row, lane) = np.flatnonzero(~np.isnan(margins)), positives
        at = cells.searchsorted(self.run_of[row] * WIDTH + lane)
        run, lane = cells // WIDTH, cells % WIDTH
        rest = child_weight[lane] - np.bincount(at, self.removed[row], len(cells))
        entries = np.empty(len(cells), CORRECTION)
        entries["unit"], entries["lane"] = self.unit[run], lane
        entries["blend"] = 255 * commonness(rest / self.left[run]) + 0.5
        entries["margin"] = np.where(rest > 0, margins[cells], -np.inf)
        return entries
