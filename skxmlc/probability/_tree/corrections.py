"""What a fitted tree would say about each training row, had it not seen that row.

Only the models that the row pulled on, or is a positive of, would say something else.
The search reads their corrections, which exist during `fit` only.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from ..._kernels.beam import CORRECTION
from ..._kernels.linear import margins_without
from ..._kernels.rows import Rows
from ..._kernels.simd import WIDTH
from ..._utils.types import CSR
from .blocks import BlockSolver, Subset
from .link import commonness

# One overlap is tried in each lane, on a sample of rows that is cheap to solve exactly.
_OVERLAPS = np.geomspace(0.5, 100, WIDTH, dtype=np.float32)
_MOST_ROWS, _MOST_ENTRIES = 400, 200_000
# Steps keep their estimated length until held-out rows have moved by about this much.
_TRUST = 50.0
# A held-out row's margin lacked the other held-out rows too. That adds this much to its
# step, times their ratio to the kept rows: a half in theory, and a third in trials.
_FROM_OTHERS = 1 / 3


def fit_overlap(X: CSR, unit: np.ndarray, C: float) -> float:
    """Find how many features act as one, as the pieces of a word do.

    A diagonal Hessian cannot see that, and would correct far too much. The overlap is
    the factor on it under which a sample of the rows has its exact mean leverage.
    """
    rows = np.flatnonzero(np.diff(unit, prepend=-1))
    size = np.clip(_MOST_ENTRIES * X.shape[0] // X.nnz, 32, _MOST_ROWS)
    rows, C = rows[:: -(-len(rows) // size)], min(max(C, 1e-6), 1e6)
    sample, ridge, n = X[rows].astype(np.float64), 0.5 / C, len(rows)
    values, vectors = np.linalg.eigh((sample @ sample.T).toarray())
    exact = np.mean(1 / (vectors**2 @ (1 / (values.clip(0) + ridge))) - ridge)

    # From weights of 0, a pull of 1 leaves minus the leverage as the margin.
    subset = Subset.of(Rows.of(X), X.shape[1], rows)
    weights, curvature = subset.zero_weights(2 * WIDTH)
    ones, out = np.ones((n, WIDTH), np.float32), np.zeros(n * WIDTH, np.float32)
    fitted = *subset.rows, ones, np.full(n, C), ones, weights, 0.0
    margins_without(*fitted, np.arange(n + 1), np.ones(n), _OVERLAPS, curvature, out)
    logs = np.log(_OVERLAPS)
    # The last term chooses 1 where the overlap makes no difference.
    excess = out.reshape(n, WIDTH).mean(axis=0) + exact * (1 + 1e-4 * logs)
    return float(np.exp(np.interp(0, excess, logs).round(2)))


class Estimate(NamedTuple):
    """A block's corrected `entries`, and the `step` by which each margin moved.

    Over the positives that were held out for the link, `real` is how far the margins
    really were from the final ones, and `estimated` is the sum of the steps.
    """

    entries: np.ndarray
    step: np.ndarray
    real: float
    estimated: float


class Corrections(NamedTuple):
    """The corrections of a level, by node, by block of children, and then by unit.

    Node i has the blocks ``first_block[i]:first_block[i + 1]``, and block j has
    ``entries[block_start[j]:block_start[j + 1]]``.
    """

    first_block: np.ndarray
    block_start: np.ndarray
    entries: np.ndarray

    @classmethod
    def of(cls, nodes: list[list[Estimate]], held_out: float) -> "Corrections":
        """Join the entries of each node's blocks, and lengthen steps that fall short.

        A diagonal Hessian gets the steps right only up to a factor, and a short step
        leaves a row some of its own labels. `held_out` is a share of the rows.
        """
        blocks, steps, real, estimated = zip(*chain(*nodes), strict=True)
        entries = np.concatenate(blocks)
        due = sum(real) / (1 + _FROM_OTHERS * held_out / (1 - held_out))
        more = max(due - sum(estimated), 0) / (abs(sum(estimated)) + _TRUST)
        entries["margin"] += np.float32(more) * np.concatenate(steps)
        starts = (np.cumsum([0, *map(len, x)], dtype=np.int64) for x in (nodes, blocks))
        return cls(next(starts), next(starts), entries)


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
        overlap: float,
        positives: tuple[np.ndarray, np.ndarray],
        child_weight: np.ndarray,
        unseen: np.ndarray,
    ) -> Estimate:
        """Correct a solved block, given its positives' rows and lanes.

        `unseen` has their margins while they were held out, or NaN if they were not.
        """
        margins = np.full(len(self.unit) * WIDTH, np.nan, np.float32)
        fitted = *self.subset.rows, solver.signs, solver.cost, *solver.solution, prune
        (curvature,) = self.subset.zero_weights(WIDTH)
        overlaps = np.full(WIDTH, overlap, np.float32)
        margins_without(*fitted, self.starts, self.share, overlaps, curvature, margins)
        cells, (row, lane) = np.flatnonzero(~np.isnan(margins)), positives
        at = cells.searchsorted(self.run_of[row] * WIDTH + lane)
        run, lane = cells // WIDTH, cells % WIDTH
        rest = child_weight[lane] - np.bincount(at, self.removed[row], len(cells))
        entries = np.empty(len(cells), CORRECTION)
        entries["unit"], entries["lane"] = self.unit[run], lane
        entries["blend"] = 255 * commonness(rest / self.left[run]) + 0.5
        entries["margin"] = np.where(rest > 0, margins[cells], -np.inf)
        runs, place = np.unique(run, return_inverse=True)
        final = self.subset.times(pruned(solver.solution[1], prune), self.starts[runs])
        step = margins[cells] - final[place, lane]
        tested = at[is_tested := ~np.isnan(unseen)]
        real = final[place[tested], lane[tested]] - unseen[is_tested]
        return Estimate(entries, step, float(real.sum()), float(-step[tested].sum()))


def pruned(weights: np.ndarray, prune: float) -> np.ndarray:
    """Return a block of weights without those that the model will not keep."""
    return (weights * (np.abs(weights) > prune)).reshape(-1, WIDTH)
