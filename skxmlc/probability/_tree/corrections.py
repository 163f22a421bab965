"""What a fitted tree would say about each training row, had it not seen that row.

Only the models that the row pulled on, or is a positive of, would say something else.
The search adds their corrections, which exist during `fit` only.
"""

from typing import NamedTuple

import numpy as np

from ..._kernels.beam import CORRECTION
from ..._kernels.linear import steps_without
from ..._kernels.rows import Rows
from ..._kernels.simd import WIDTH
from ..._utils.types import CSR
from .._shared.repeats import Units
from .blocks import BlockSolver, Subset
from .link import commonness

# One overlap is tried in each lane, on a sample of rows that is cheap to solve exactly.
_OVERLAPS = np.geomspace(0.5, 100, WIDTH, dtype=np.float32)
_MOST_ROWS, _MOST_ENTRIES = 400, 200_000
# Steps keep their estimated length until held-out rows have moved by about this much.
_TRUST = 50.0
# The same, for the difference between one band of rows and the others.
_BAND_TRUST = 10.0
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
    ones, out = np.ones((n, WIDTH), np.float32), np.zeros((n, WIDTH), np.float32)
    fitted = subset.rows, ones, np.full(n, C), ones, weights, 0.0
    steps_without(*fitted, np.arange(n + 1), np.ones(n), _OVERLAPS, curvature, out)
    logs = np.log(_OVERLAPS)
    # The last term chooses 1 where the overlap makes no difference.
    excess = out.mean(axis=0) + exact * (1 + 1e-4 * logs)
    return float(np.exp(np.interp(0, excess, logs).round(2)))


class Estimate(NamedTuple):
    """A block's corrections, with children numbered within the block.

    `rows` lists the positives that were held out for the link. For each, `real` is how
    far the margin really was from the final one, and `estimated` is the step's length.
    """

    entries: np.ndarray
    rows: np.ndarray
    real: np.ndarray
    estimated: np.ndarray


class Corrections(NamedTuple):
    """The corrections of a level. Unit i has ``entries[starts[i]:starts[i + 1]]``."""

    starts: np.ndarray
    entries: np.ndarray

    @classmethod
    def of(
        cls,
        estimates: list[Estimate],
        firsts: list[int],
        X: Rows,
        units: Units,
        held_out: np.ndarray,
    ) -> "Corrections":
        """Join the entries of a level's blocks, and set the length of their steps.

        A diagonal Hessian gets the steps right only up to a factor, and a short step
        leaves a row some of its own labels. Long rows can need another factor than
        short ones, so rows are banded by their number of features. `firsts` has each
        block's first child, and `held_out` marks the rows of the link.
        """
        blocks, rows, *moves = zip(*estimates, strict=True)
        entries = np.concatenate(blocks)
        entries["child"] += np.repeat(firsts, [*map(len, blocks)])
        entries = entries.take(entries["unit"].argsort())
        band = np.log2(np.diff(X.indptr)).astype(np.intp)
        tested, n_bands = band[np.concatenate(rows)], band.max() + 1
        real, estimated = (
            np.bincount(tested, np.concatenate(each), n_bands).clip(0) for each in moves
        )
        due = real.sum() / (1 + _FROM_OTHERS * held_out.sum() / (~held_out).sum())
        more = max(due - estimated.sum(), 0) / (estimated.sum() + _TRUST)
        # The bands only share out the total, in proportion to what really moved.
        shared = real / real.sum() * estimated.sum() if real.any() else estimated
        factor = (1 + more) * (shared + _BAND_TRUST) / (estimated + _BAND_TRUST)
        first_rows = np.flatnonzero(np.diff(units.number, prepend=-1))
        entries["step"] *= factor.astype(np.float32)[band[first_rows]][entries["unit"]]
        sizes = np.bincount(entries["unit"], minlength=len(held_out))
        return cls(np.append(0, sizes.cumsum()), entries)

    def of_rows(self, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where each row's entries start and stop, and all entries."""
        return self.starts[(units[:, np.newaxis] + [0, 1]).clip(0)], self.entries


class Corrector:
    """Corrects the blocks of a node. The `weight` of its `rows` sums to 1."""

    def __init__(
        self, subset: Subset, units: Units, rows: np.ndarray, weight: np.ndarray
    ) -> None:
        unit, share = units.number[rows], units.share[rows]
        is_first = np.diff(unit, prepend=-1) > 0
        self.subset, self.unit, self.share = subset, unit[is_first], share[is_first]
        self.starts = np.append(np.flatnonzero(is_first), len(unit))
        self.run_of, self.removed = np.cumsum(is_first) - 1, weight * share
        self.left = (1 - np.bincount(self.run_of, self.removed)).clip(1e-12)

    def steps(self, solver: BlockSolver, prune: float, overlap: float) -> np.ndarray:
        """Return how a solved block's margins move, with a row per unit."""
        steps = np.zeros((len(self.unit), WIDTH), np.float32)
        fitted = self.subset.rows, solver.signs, solver.cost, *solver.solution, prune
        (curvature,) = self.subset.zero_weights(WIDTH)
        overlaps = np.full(WIDTH, overlap, np.float32)
        steps_without(*fitted, self.starts, self.share, overlaps, curvature, steps)
        return steps

    def entries(
        self, steps: np.ndarray, row: np.ndarray, lane: np.ndarray, shares: np.ndarray
    ) -> np.ndarray:
        """List the steps that matter, given the positives and each child's share."""
        is_kept, true = np.abs(steps) > _SHORTEST, self.run_of[row] * WIDTH + lane
        is_kept.flat[true] = True
        cells = np.flatnonzero(is_kept)
        run, lane = np.divmod(cells, WIDTH)
        lost = np.bincount(cells.searchsorted(true), self.removed[row], len(cells))
        rest, entries = shares[lane] - lost, np.empty(len(cells), CORRECTION)
        entries["unit"], entries["child"] = self.unit[run], lane
        entries["step"] = np.where(rest > 0, steps.take(cells), -np.inf)
        entries["blend"] = 255 * commonness(rest / self.left[run]) + 0.5
        return entries
