"""One increasing map from scores on any scale to logits, learnt from their order.

Its knots are scores of given ranks, and their logits are a smooth function of those
ranks. So an increasing distortion of the scores moves the knots and nothing else. It is
fitted on samples of the rows, which do not depend on how those are cut into blocks.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr, ndtri

from ..._core.block import Block
from ..._core.ranking import true_label_values
from ..._execution.blocks import Blocks
from ..._kernels.calibrate import apply_score_map, count_by_score
from ..._kernels.rows import Rows, read_only
from ..._utils.rows import spread_evenly
from ..._utils.sparse import keep_entries, with_values
from ..._utils.types import Matrix
from ...persistence import Saveable
from .logistic import fit_logistic

# This many true labels settle the few dozen numbers that all labels share.
_ENOUGH_TRUE_LABELS = 2**17

# Knots are these quantiles of the distinct scores, both of the true labels and of all.
# Beyond `_MOST_SCORES`, they are taken from a sample.
_MOST_SCORES, _SAMPLE_SIZE = 2**20, 2**17
_QUANTILES = np.r_[0, ndtr(np.linspace(-4, 4, 110)), 1]
# The difference of two knots must be finite.
_LARGEST = np.finfo(np.float64).max / 2

# Ranks are measured as quantiles of the normal distribution, in which logits tend to
# be nearly linear. The fit may bend at these.
_BENDS = np.r_[-8, -2, -1, np.arange(0, 4.5, 0.5), 8]
_TYPICAL_SLOPE, _MIN_SLOPE = 2.0, 0.1
# How firmly each piece keeps the slope of the best line, and its least share of that.
_BEND_PRIOR, _MIN_SLOPE_SHARE = 10.0, 0.4
# Knots beyond the scores seen, in widths of the outermost logit, and what they add.
_OUTER_WIDTHS, _OUTER_RISES = 4.0 ** np.arange(16), np.log2(np.arange(2, 18))


def true_and_all(block: Block) -> tuple[Rows, Rows]:
    """Return the scores of the true labels that are candidates, and all scores."""
    return Rows.of(true_label_values(block.matrix, block.Y)), Rows.of(block.matrix)


def _count_true_labels(block: Block) -> tuple[int, float]:
    per_row = np.diff(block.Y.indptr)
    return per_row[block.weight > 0].sum(), per_row @ block.weight


def _thin(block: Block, unit: float) -> Block:
    """Keep a row lighter than `unit` by a chance that leaves its mean weight alone."""
    kept = spread_evenly(block.rows) * unit < block.weight
    Y = keep_entries(block.Y, np.repeat(kept, np.diff(block.Y.indptr)))
    return block._replace(Y=Y, weight=kept * np.maximum(block.weight, unit))


def thin_rows(blocks: Blocks) -> Blocks:
    """Give weight 0, which counting skips, to the rows that shared fits can spare."""
    n_true, weight = blocks.sum(_count_true_labels)
    if n_true <= _ENOUGH_TRUE_LABELS:
        return blocks
    return blocks.map(_thin, weight / _ENOUGH_TRUE_LABELS)


def sample_entries(rows: Rows, block: Block, share: float) -> np.ndarray:
    """Return a share of the values of each row that has weight, at even steps."""
    starts, sizes = rows.indptr.astype(np.intp), np.diff(rows.indptr).astype(np.intp)
    if share == 1:
        return rows.data[np.repeat(block.weight > 0, sizes)]
    sizes *= block.weight > 0
    # A second sequence, as the first has chosen the rows.
    phase = spread_evenly(block.rows, np.sqrt(2))
    n_taken = np.ceil(sizes * share - phase).astype(np.intp)
    row = np.repeat(np.arange(len(sizes)), n_taken)
    step = np.arange(len(row)) - (np.cumsum(n_taken) - n_taken)[row]
    offset = np.minimum(((step + phase[row]) / share).astype(np.intp), sizes[row] - 1)
    return rows.data[starts[row] + offset]


@dataclass(frozen=True)
class ScoreMap(Saveable):
    """An increasing, piecewise linear map from finite scores to logits.

    Attributes
    ----------
    table : ndarray of shape (3, n_knots)
        Increasing scores, their logits and their probabilities. Without any knot, the
        scores must be probabilities, and keep their own logits.
    """

    table: np.ndarray

    def logits(self, scores: Matrix) -> Matrix:
        """Map a validated array or CSR matrix, keeping its format, to float64."""
        rows = Rows.of(scores)
        out = np.empty(len(rows.data))
        apply_score_map(rows, read_only(self.table), out)
        return with_values(scores, out)


def fit_score_map(blocks: Blocks) -> ScoreMap:
    """Learn how often a label with each score is true, from blocks of finite scores."""
    knots = _choose_knots(blocks)
    # Slots alternate between the scores in a gap and those at the knot that ends it.
    positives, totals = (
        counts.ravel()[1:] for counts in blocks.sum(_count_by_score, knots)
    )
    logits = _fit_logits(positives, totals)[1::2]
    knots, logits = _extended(knots, logits)
    return ScoreMap(np.array([knots, logits, expit(logits)]))


def _count_scores(block: Block) -> tuple[np.ndarray]:
    """Count the true labels, and all scores, in the rows that have weight."""
    sizes = np.diff(block.Y.indptr), np.diff(Rows.of(block.matrix).indptr)
    return (np.array([size[block.weight > 0].sum() for size in sizes], float),)


def _sample_scores(block: Block, shares: np.ndarray) -> list[np.ndarray]:
    pairs = zip(true_and_all(block), shares, strict=True)
    return [sample_entries(rows, block, share) for rows, share in pairs]


def _choose_knots(blocks: Blocks) -> np.ndarray:
    (sizes,) = blocks.sum(_count_scores)
    shares = np.array([_SAMPLE_SIZE / n if n > _MOST_SCORES else 1 for n in sizes])
    knots = []
    for parts in zip(*blocks.gather(_sample_scores, shares), strict=True):
        scores = np.unique(np.concatenate(parts))
        if len(scores) > len(_QUANTILES):
            scores = scores[np.rint(_QUANTILES * (len(scores) - 1)).astype(np.intp)]
        knots.append(scores.astype(np.float64))
    distinct = np.unique(np.clip(np.concatenate(knots), -_LARGEST, _LARGEST))
    return distinct if len(distinct) else np.zeros(1)


def _count_by_score(block: Block, knots: np.ndarray) -> tuple[np.ndarray, ...]:
    bounds, weight = read_only(np.r_[-np.inf, knots, np.inf]), read_only(block.weight)
    counts = np.zeros((2, len(knots) + 1, 2))
    for rows, out in zip(true_and_all(block), counts, strict=True):
        count_by_score(rows, weight, bounds, out)
    return tuple(counts)


def _fit_logits(positives: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Fit a line to the ranks of ordered slots, and then let it bend."""
    middle = (np.cumsum(totals) - totals / 2) / (totals.sum() or 1)
    rank = np.clip(ndtri(np.clip(middle, 0, 1)), _BENDS[0], _BENDS[-1])
    ones = np.ones(len(rank))
    slope, intercept = fit_logistic(
        np.column_stack([rank, ones]),
        positives,
        totals,
        prior=np.array([_TYPICAL_SLOPE, 0]),
        strength=np.array([0.5, 0.05]),
        lowest=np.array([_MIN_SLOPE, -np.inf]),
    )
    starts, ends = _BENDS[:-1], _BENDS[1:]
    pieces = np.clip(rank[:, np.newaxis], starts, ends) - np.clip(0, starts, ends)
    design, slopes = np.column_stack([pieces, ones]), np.full(len(starts), slope)
    return design @ fit_logistic(
        design,
        positives,
        totals,
        prior=np.append(slopes, intercept),
        strength=np.full(len(slopes) + 1, _BEND_PRIOR),
        lowest=np.append(_MIN_SLOPE_SHARE * slopes, -np.inf),
    )


def _extended(knots: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add knots at both ends, so that scores beyond those seen keep their order."""
    above_first = min(np.searchsorted(logits, logits[0] + 1), len(knots) - 1)
    below_last = max(np.searchsorted(logits, logits[-1] - 1) - 1, 0)
    low, high = knots[above_first] - knots[0], knots[-1] - knots[below_last]
    with np.errstate(over="ignore"):
        before = knots[0] - (low or 1) * _OUTER_WIDTHS[::-1]
        after = knots[-1] + (high or 1) * _OUTER_WIDTHS
    logits = np.r_[logits[0] - _OUTER_RISES[::-1], logits, logits[-1] + _OUTER_RISES]
    knots = np.clip(np.r_[before, knots, after], -_LARGEST, _LARGEST)
    knots, first = np.unique(knots, return_index=True)
    return knots, logits[first]
