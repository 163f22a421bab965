"""A map from a base's probabilities to calibrated ones, fitted on held-out rows.

Examples are counted on grids, so each step of the fit is one pass over the blocks and
then a logistic regression of constant size.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._core.block import Block
from .._core.ranking import count_true_candidates, expected_counts
from .._execution.blocks import Blocks
from .._execution.threads import map_row_ranges
from .._kernels.calibrate import (
    LIMIT,
    NEAR_LIMIT,
    ROW_LIMIT,
    apply_curves,
    count_by_label,
    count_by_row,
    multiply_odds,
)
from .._kernels.rows import Rows, read_only
from .._utils.sparse import normalize_rows, with_values
from .._utils.types import Matrix
from ..persistence import Saveable
from ._held_out import HeldOut
from ._shared.logistic import fit_blended_curves, fit_logistic
from ._shared.score_map import ScoreMap, fit_score_map, thin_rows, true_and_all

_INNER_KNOTS = -16, -12, -9, -7, -5.5, -4, -3, -2.25, -1.5, -0.75, 0, 1, 2, 4, 8, 16
_KNOTS = np.array([-LIMIT, *_INNER_KNOTS, LIMIT])
_N_CURVES = 4
_MIN_SLOPE = 0.02
# How firmly the curves stay the identity, and shifts stay 0. The latter is in units of
# information: a label with that many positives gets about half its shift.
_CURVE_PRIOR, _SHIFT_PRIOR = 5.0, 20.0

# The grids. Every knot is one of _LOGITS.
_LOGITS, _LEVELS = np.linspace(-LIMIT, LIMIT, 641), np.linspace(0, 1, 25)
_NEAR_LOGITS = np.linspace(-NEAR_LIMIT, NEAR_LIMIT, 49)
_ROW_LOGS = np.linspace(-ROW_LIMIT, ROW_LIMIT, 65)


@dataclass(frozen=True)
class Calibrator(Saveable):
    """Calibrated logit = curve(the score's logit + the row's shift) + label's shift.

    The curves are increasing and piecewise linear. There are a few, spread from the
    rarest label to the commonest, and each label blends the two nearest to its log
    frequency.

    Attributes
    ----------
    score_map : ScoreMap
        Gives each of the base's scores a first logit, whatever their scale.
    row_slopes : ndarray of shape (2,)
        A row's shift is these times the logarithms of the sum and the maximum of its
        mapped probabilities.
    curves : ndarray of shape (n_points, n_curves)
        The curves, from rare to common, at evenly spaced logits from -40 to 40.
    frequency_level : ndarray of shape (n_labels,)
        Where each label lies among the curves, from 0 to 1.
    shift : ndarray of shape (n_labels,)
        What each label adds.
    multiclass : bool
        Whether rows are scaled to sum to 1 afterwards.
    """

    score_map: ScoreMap
    row_slopes: np.ndarray
    curves: np.ndarray
    frequency_level: np.ndarray
    shift: np.ndarray
    multiclass: bool

    def __call__(self, proba: Matrix, n_jobs: int | None = None) -> Matrix:
        """Calibrate validated probabilities, keeping their format and precision."""
        fold = np.zeros(proba.shape[0], np.intp)
        return self.in_folds(proba, fold, self.frequency_level[np.newaxis], n_jobs)

    def in_folds(
        self, proba: Matrix, fold: np.ndarray, levels: np.ndarray, n_jobs: int | None
    ) -> Matrix:
        """Calibrate with ``levels[fold[i]]`` as the frequency levels in row i."""
        if not proba.shape[1] == levels.shape[1] == len(self.shift):
            raise ValueError(
                f"The probabilities have {proba.shape[1]} labels, but the calibrator "
                f"was fitted on {len(self.shift)}. Use the same columns as in fit."
            )
        rows, fold = Rows.of(proba), read_only(fold, np.intp)
        arrays = levels, self.score_map.table, self.row_slopes, self.curves, self.shift
        model = [read_only(array) for array in arrays]
        out = np.empty(len(rows.data), rows.data.dtype)

        def run(part: slice) -> None:
            apply_curves(rows.between(part), fold[part], *model, out)

        map_row_ranges(run, len(fold), 8 * len(out), n_jobs)
        proba = with_values(proba, out)
        return normalize_rows(proba) if self.multiclass else proba


def _count_remaining(
    kernel: Callable, block: Block, shape: tuple, *model: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Count all entries and the true ones on a grid, except those that are excluded."""
    true, every = true_and_all(block)
    given = [read_only(array) for array in (block.weight, *model)]
    totals, positives = np.zeros((2, *shape))
    kernel(every, true, *given, totals, positives)
    if skipped := block.skipped:
        # Each row is still described by all of its entries.
        remaining = Rows.of(skipped.remaining(block.matrix))
        totals[:] = 0
        kernel(every, remaining, *given, np.zeros(shape), totals)
    return totals, positives


def _count_by_row(block: Block, table: np.ndarray) -> tuple[np.ndarray, ...]:
    shape = len(_ROW_LOGS), len(_ROW_LOGS), len(_NEAR_LOGITS)
    return _count_remaining(count_by_row, block, shape, table)


def _fit_row_slopes(blocks: Blocks, table: np.ndarray) -> np.ndarray:
    """Learn how a row's other probabilities bear on each one: labels often compete."""
    totals, positives = blocks.sum(_count_by_row, table)
    total, largest, x = used = np.nonzero(totals)
    columns = _ROW_LOGS[total], _ROW_LOGS[largest], _NEAR_LOGITS[x], np.ones(len(x))
    coef = fit_logistic(
        np.column_stack(columns),
        positives[used],
        totals[used],
        prior=np.array([0.0, 0, 1, 0]),
        strength=np.array([_SHIFT_PRIOR, _SHIFT_PRIOR, 1, 1]),
        lowest=np.array([-np.inf, -np.inf, 10 * _MIN_SLOPE, -np.inf]),
    )
    return coef[:2] / coef[2]


def _count_by_label(
    block: Block, table: np.ndarray, row_slopes: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, ...]:
    model = table, row_slopes, block.fold.astype(np.intp), levels
    return _count_remaining(count_by_label, block, (len(_LOGITS), len(_LEVELS)), *model)


def _fit_curves(
    blocks: Blocks, table: np.ndarray, row_slopes: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    totals, positives = blocks.sum(_count_by_label, table, row_slopes, levels)
    x, level = used = np.nonzero(totals)
    slopes, intercepts = fit_blended_curves(
        _LOGITS[x],
        _LEVELS[level] * (_N_CURVES - 1),
        positives[used],
        totals[used],
        knots=_KNOTS,
        prior_slopes=np.ones((_N_CURVES, len(_KNOTS) - 1)),
        strength=_CURVE_PRIOR,
        min_slope=_MIN_SLOPE,
    )
    pieces = np.clip(_LOGITS[:, np.newaxis], _KNOTS[:-1], _KNOTS[1:])
    return intercepts + pieces @ slopes.T


def _calibrate_block(
    block: Block, calibrator: Calibrator, levels: np.ndarray, n_jobs: int | None
) -> Block:
    proba = calibrator.in_folds(block.matrix, block.fold, levels, n_jobs)
    return block._replace(matrix=proba)


def _compare_counts(block: Block) -> tuple[np.ndarray, ...]:
    """Return each label's true candidates, their expected number, and its variance."""
    proba = block.remaining().matrix
    observed = count_true_candidates(proba, block.Y, block.weight)
    return observed, *expected_counts(proba, block.weight)


def _frequency_levels(priors: np.ndarray, held_out: HeldOut) -> np.ndarray:
    """Put log frequencies on the scale from the rarest label, 0, to the commonest."""
    low, high = np.log([held_out.priors.min(), held_out.priors.max()])
    # Labels within a factor of e of each other would differ in level mostly by chance.
    span = low, max(high, low + _N_CURVES - 1)
    return np.interp(np.log(priors), span, [0, 1]).astype(np.float32)


def fit_calibrator(
    held_out: HeldOut, multiclass: bool, n_jobs: int | None, reuse: bool = False
) -> tuple[Calibrator, Blocks]:
    """Fit each part by penalised maximum likelihood, given the parts before it.

    A label's frequency in a held-out row is one that did not count that row. Counting
    it would teach that a label seen once is never right again. Also returns the
    blocks calibrated by all but the labels' shifts, which are kept if they are to
    `reuse`.
    """
    levels = _frequency_levels(held_out.priors, held_out)
    final_level = _frequency_levels(held_out.final_priors, held_out)
    sample = thin_rows(held_out.blocks)
    score_map = fit_score_map(sample.map(Block.remaining))
    row_slopes = _fit_row_slopes(sample, score_map.table)
    curves = _fit_curves(sample, score_map.table, row_slopes, levels)
    no_shift = np.zeros(len(final_level))
    shared = Calibrator(score_map, row_slopes, curves, final_level, no_shift, False)

    blocks = held_out.blocks.map(_calibrate_block, shared, levels, n_jobs)
    blocks = blocks.spilled() if reuse else blocks

    # One Newton step, taken in the odds so that it cannot overshoot.
    observed, expected, variance = blocks.sum(_compare_counts)
    excess = observed - expected
    information = np.maximum(variance, -excess)
    shift = np.log((information + excess + _SHIFT_PRIOR) / (information + _SHIFT_PRIOR))
    return replace(shared, shift=shift, multiclass=multiclass), blocks


def fit_and_calibrate(
    held_out: HeldOut, multiclass: bool, n_jobs: int | None
) -> tuple[Calibrator, HeldOut]:
    """Do `fit_calibrator` and `calibrate_held_out`, applying the curves only once."""
    calibrator, blocks = fit_calibrator(held_out, multiclass, n_jobs, reuse=True)
    blocks = blocks.map(_shift_block, np.exp(calibrator.shift), multiclass, n_jobs)
    return calibrator, replace(held_out, blocks=blocks)


def _shift_block(
    block: Block, factors: np.ndarray, multiclass: bool, n_jobs: int | None
) -> Block:
    rows = Rows.of(block.matrix)
    out = np.empty_like(rows.data)

    def run(part: slice) -> None:
        multiply_odds(rows.between(part), read_only(factors), out)

    map_row_ranges(run, len(block.rows), len(out), n_jobs)
    proba = with_values(block.matrix, out)
    return block._replace(matrix=normalize_rows(proba) if multiclass else proba)


def calibrate_held_out(
    calibrator: Calibrator, held_out: HeldOut, n_jobs: int | None
) -> HeldOut:
    """Calibrate held-out rows, with the frequencies that did not count them."""
    levels = _frequency_levels(held_out.priors, held_out)
    blocks = held_out.blocks.map(_calibrate_block, calibrator, levels, n_jobs)
    return replace(held_out, blocks=blocks)
