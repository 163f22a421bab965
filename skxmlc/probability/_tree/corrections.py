"""What a fitted tree would say about each training row, had it not seen that row.

Only the models that the row pulled on, or is a positive of, would say something else.
The search adds their corrections, which exist during `fit` only.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from ..._kernels.beam import CORRECTION
from ..._kernels.linear import steps_without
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
# Most steps of negative rows are shorter than this, and are not worth their memory.
_SHORTEST = 0.005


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
    fitted = subset.rows, ones, np.full(n, C), ones, weights, 0.0
    steps_without(*fitted, np.arange(n + 1), np.ones(n), _OVERLAPS, curvature, out)
    logs = np.log(_OVERLAPS)
    # The last term chooses 1 where the overlap makes no difference.
    excess = out.reshape(n, WIDTH).mean(axis=0) + exact * (1 + 1e-4 * logs)
    return float(np.exp(np.interp(0, excess, logs).round(2)))


class Estimate(NamedTuple):
    """A block's corrections, with children numbered within their node.

    Over the positives that were held out for the link, `real` is how far the margins
    really were from the final ones, and `estimated` is the sum of the steps.
    """

    entries: np.ndarray
    real: float
    estimated: float


class Corrections(NamedTuple):
    """The corrections of a level. Unit i has ``entries[starts[i]:starts[i + 1]]``."""

    starts: np.ndarray
    entries: np.ndarray

    @classmethod
    def of(
        cls, nodes: list[list[Estimate]], child_start: np.ndarray, held_out: np.ndarray
    ) -> "Corrections":
        """Join the entries of each node's blocks, and lengthen steps that fall short.

        A diagonal Hessian gets the steps right only up to a factor, and a short step
        leaves a row some of its own labels. `held_out` marks the rows of the link.
        """
        for node, first in zip(nodes, child_start, strict=False):
            for block in node:
                block.entries["child"] += first
        blocks, real, estimated = zip(*chain(*nodes), strict=True)
        entries = np.concatenate(blocks)
        entries = entries.take(entries["unit"].argsort())
        due = sum(real) / (1 + _FROM_OTHERS * held_out.sum() / (~held_out).sum())
        more = max(due - sum(estimated), 0) / (abs(sum(estimated)) + _TRUST)
        entries["step"] *= 1 + more
        sizes = np.bincount(entries["unit"], minlength=len(held_out))
        return cls(np.append(0, sizes.cumsum()), entries)

    def of_rows(self, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where each row's entries start and stop, and all entries."""
        return self.starts[(units[:, np.newaxis] + [0, 1]).clip(0)], self.entries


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
        first: int,
        positives: tuple[np.ndarray, np.ndarray],
        child_weight: np.ndarray,
        is_tested: np.ndarray,
        real: float,
    ) -> Estimate:
        """Correct the block of the children from `first` on, once it is solved.

        `positives` are rows and lanes, and `is_tested` marks those that gave `real`.
        """
        steps = np.zeros(len(self.unit) * WIDTH, np.float32)
        fitted = self.subset.rows, solver.signs, solver.cost, *solver.solution, prune
        (curvature,) = self.subset.zero_weights(WIDTH)
        overlaps = np.full(WIDTH, overlap, np.float32)
        steps_without(*fitted, self.starts, self.share, overlaps, curvature, steps)
        row, lane = positives
        is_kept, true = np.abs(steps) > _SHORTEST, self.run_of[row] * WIDTH + lane
        is_kept[true] = True
        cells = np.flatnonzero(is_kept)
        run, lane = np.divmod(cells, WIDTH)
        lost = np.bincount(cells.searchsorted(true), self.removed[row], len(cells))
        rest = child_weight[lane] - lost
        entries = np.empty(len(cells), CORRECTION)
        entries["unit"], entries["child"] = self.unit[run], first + lane
        entries["step"] = np.where(rest > 0, steps[cells], -np.inf)
        entries["blend"] = 255 * commonness(rest / self.left[run]) + 0.5
        return Estimate(entries, real, float(-steps[true[is_tested]].sum()))
