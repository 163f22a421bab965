"""Mapping scores to logits, counting those on grids, and mapping them through curves.

A score map is a table whose rows are increasing knots, their logits and their
probabilities. It is linear between knots and flat beyond them. Without knots, the
scores are taken for probabilities.

The points on a grid's axis span its range evenly. In row i, label j has the frequency
level ``levels[fold[i], j]``, from 0 for the rarest label to 1 for the commonest.
"""

from typing import Any

import numpy as np

from .jit import helper, inlined, kernel
from .rows import Rows, column_at, longest_row
from .simd import clip

# The ranges, either side of 0, of all logits, of those near even odds, and of the
# logarithms that describe a row.
LIMIT, NEAR_LIMIT, ROW_LIMIT = 40.0, 6.0, 4.0


@inlined
def _position(value: float, limit: float) -> float:
    """Return where a value lies from ``-limit``, 0, to `limit`, 1, clipping it."""
    return clip(value, -limit, limit) / (2 * limit) + 0.5


@inlined
def _nearest(position: float, n_points: int) -> int:
    return int(position * (n_points - 1) + 0.5)


@inlined
def _between(position: float, n_points: int) -> tuple[int, float]:
    """Return the point below a position, and the share of the way to the next."""
    at = position * (n_points - 1)
    below: Any = np.uint32(np.int32(clip(at, 0, n_points - 2)))
    return below, at - np.float64(below)


@inlined
def _exp(x: float) -> float:
    """Return e**x to 12 digits while x is within 100 of 0, in steps that vectorise."""
    x = clip(x, -700, 700) / 1024
    power = 1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * (1 / 362880)))
    power = 1 + x * (
        1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * power))))
    )
    for _ in range(10):
        power *= power
    return power


@helper
def _find_pieces(scores: np.ndarray, knots: np.ndarray, out: np.ndarray) -> None:
    """Write the last knot not above each score, of all knots but the final one.

    The scores are bisected side by side, so that no step waits for the one before.
    """
    for i in range(len(scores)):
        out[i] = 0
    n_left = len(knots) - 1
    while n_left > 1:
        half = np.uint64(n_left >> 1)
        for i in range(len(scores)):
            out[i] += half * np.uint64(knots[out[i] + half] <= scores[i])
        n_left -= n_left >> 1


@helper
def _write_logits(
    scores: np.ndarray, table: np.ndarray, pieces: np.ndarray, out: np.ndarray
) -> tuple[float, float]:
    """Write a row's logits; return the logarithms of its probabilities' sum and max."""
    knots, logits, probas = table[0], table[1], table[2]
    total, largest = 0.0, 0.0
    if len(knots) == 0:
        for i in range(len(scores)):
            proba = np.float64(scores[i])
            out[i] = np.log(proba / (1.0 - proba))
            total, largest = total + proba, clip(proba, largest, np.inf)
    else:
        _find_pieces(scores, knots, pieces)
        for i in range(len(scores)):
            low, high = pieces[i], pieces[i] + np.uint64(1)
            share = (scores[i] - knots[low]) / (knots[high] - knots[low])
            share = clip(share, 0.0, 1.0)
            out[i] = logits[low] + share * (logits[high] - logits[low])
            proba = probas[low] + share * (probas[high] - probas[low])
            total, largest = total + proba, clip(proba, largest, np.inf)
    log_total = clip(np.log(total), -ROW_LIMIT, ROW_LIMIT)
    return log_total, clip(np.log(largest), -ROW_LIMIT, np.inf)


@kernel(inline="always")
def _row(rows: Rows, row: int) -> np.ndarray:
    return rows.data[rows.indptr[row] : rows.indptr[row + 1]]


@kernel
def count_by_score(
    rows: Rows, weight: np.ndarray, knots: np.ndarray, counts: np.ndarray
) -> None:
    """Add weight to ``counts[j, 0]`` at knot j, and to ``counts[j, 1]`` beyond it."""
    pieces = np.empty(longest_row(rows.indptr), np.uint64)
    for row in np.flatnonzero(weight):
        scores = _row(rows, row)
        _find_pieces(scores, knots, pieces)
        for i in range(len(scores)):
            counts[pieces[i], np.uint64(scores[i] > knots[pieces[i]])] += weight[row]


@inlined
def _count_near(logits: np.ndarray, weight: float, counts: np.ndarray) -> None:
    for logit in logits:
        if abs(logit) < NEAR_LIMIT:
            counts[_nearest(_position(logit, NEAR_LIMIT), len(counts))] += weight


@kernel
def count_by_row(
    every: Rows,
    true: Rows,
    weight: np.ndarray,
    table: np.ndarray,
    totals: np.ndarray,
    positives: np.ndarray,
) -> None:
    """Add the weight of each entry near even odds to ``totals[sum, max, logit]``.

    Those of `true`, which are among `every`, are also added to `positives`.
    """
    longest = longest_row(every.indptr)
    pieces, logits = np.empty(longest, np.uint64), np.empty(longest)
    for row in np.flatnonzero(weight):
        scores = _row(every, row)
        log_total, log_largest = _write_logits(scores, table, pieces, logits)
        a = _nearest(_position(log_total, ROW_LIMIT), totals.shape[0])
        b = _nearest(_position(log_largest, ROW_LIMIT), totals.shape[1])
        _count_near(logits[: len(scores)], weight[row], totals[a, b])
        scores = _row(true, row)
        _write_logits(scores, table, pieces, logits)
        _count_near(logits[: len(scores)], weight[row], positives[a, b])


@inlined
def _gather(values: np.ndarray, rows: Rows, row: int, out: np.ndarray) -> None:
    """Copy the values of a row's labels, in a loop where cache misses can overlap."""
    for i in range(rows.indptr[row + 1] - rows.indptr[row]):
        out[i] = values[column_at(rows.indices, rows.indptr[row], i)]


@inlined
def _count_shifted(
    logits: np.ndarray,
    shift: float,
    level: np.ndarray,
    weight: float,
    counts: np.ndarray,
) -> None:
    for i in range(len(logits)):
        x = _nearest(_position(logits[i] + shift, LIMIT), counts.shape[0])
        counts[x, _nearest(level[i], counts.shape[1])] += weight


@kernel
def count_by_label(
    every: Rows,
    true: Rows,
    weight: np.ndarray,
    table: np.ndarray,
    row_slopes: np.ndarray,
    fold: np.ndarray,
    levels: np.ndarray,
    totals: np.ndarray,
    positives: np.ndarray,
) -> None:
    """Add the weight of each entry to ``totals[logit + the row's shift, level]``.

    Those of `true`, which are among `every`, are also added to `positives`.
    """
    longest = longest_row(every.indptr)
    pieces = np.empty(longest, np.uint64)
    logits, level = np.empty(longest), np.empty(longest)
    for row in np.flatnonzero(weight):
        scores = _row(every, row)
        log_total, log_largest = _write_logits(scores, table, pieces, logits)
        shift = log_total * row_slopes[0] + log_largest * row_slopes[1]
        _gather(levels[fold[row]], every, row, level)
        _count_shifted(logits[: len(scores)], shift, level, weight[row], totals)
        scores = _row(true, row)
        _write_logits(scores, table, pieces, logits)
        _gather(levels[fold[row]], true, row, level)
        _count_shifted(logits[: len(scores)], shift, level, weight[row], positives)


@kernel
def apply_curves(
    rows: Rows,
    fold: np.ndarray,
    levels: np.ndarray,
    table: np.ndarray,
    row_slopes: np.ndarray,
    curves: np.ndarray,
    shift: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the sigmoid of ``curves[logit + row's shift, level] + shift[label]``."""
    n_logits, n_levels = curves.shape
    longest = longest_row(rows.indptr)
    pieces = np.empty(longest, np.uint64)
    at, level, logit = np.empty(longest), np.empty(longest), np.empty(longest)
    for row in range(len(rows.indptr) - 1):
        start, size = rows.indptr[row], rows.indptr[row + 1] - rows.indptr[row]
        _gather(levels[fold[row]], rows, row, level)
        _gather(shift, rows, row, logit)
        scores = _row(rows, row)
        log_total, log_largest = _write_logits(scores, table, pieces, at)
        row_shift = log_total * row_slopes[0] + log_largest * row_slopes[1]
        for i in range(size):
            at[i] = _position(at[i] + row_shift, LIMIT)
        for i in range(size):
            (x, dx), (y, dy) = _between(at[i], n_logits), _between(level[i], n_levels)
            right, up = x + np.uint64(1), y + np.uint64(1)
            low = curves[x, y] + dy * (curves[x, up] - curves[x, y])
            high = curves[right, y] + dy * (curves[right, up] - curves[right, y])
            logit[i] += low + dx * (high - low)
        for i in range(size):
            out[start + i] = 1 / (1 + _exp(-logit[i]))


@kernel
def multiply_odds(rows: Rows, factors: np.ndarray, out: np.ndarray) -> None:
    """Write each probability with its odds multiplied by its label's factor."""
    factor = np.empty(longest_row(rows.indptr))
    for row in range(len(rows.indptr) - 1):
        proba, result = _row(rows, row), out[rows.indptr[row] :]
        _gather(factors, rows, row, factor)
        for i in range(len(proba)):
            raised = proba[i] * factor[i]
            result[i] = raised / (raised + (1.0 - proba[i]))


@kernel
def apply_score_map(rows: Rows, table: np.ndarray, out: np.ndarray) -> None:
    """Write the logit of each score."""
    pieces = np.empty(longest_row(rows.indptr), np.uint64)
    for row in range(len(rows.indptr) - 1):
        _write_logits(_row(rows, row), table, pieces, out[rows.indptr[row] :])
