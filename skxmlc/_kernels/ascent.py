"""Block coordinate ascent: give one row its best labels, with all other rows fixed.

The utility is a sum over labels, so each of a row's candidates has a gain that does
not depend on the others, and the best k gains are the row's exact optimum. A row's
choice is held as `positions` among its stored entries, with -1 in empty slots. Rows may
have different numbers of slots, so that one long row does not set the cost of all.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from . import formulas
from .formulas import Values
from .jit import inlined, kernel
from .select import heap_select
from .simd import prefetch

# For the kinds before JACCARD, a candidate's gain is a line in its probability.
# F_MEASURE includes precision and recall: the hit ratios whose costs sum to 1.
F_MEASURE, BALANCED_ACCURACY, LINEAR, COVERAGE, JACCARD, GMEAN, HMEAN = range(7)

# Keeps the logarithm of a certain hit finite, so that it can be taken off again.
_ALMOST_ONE = 1 - 2.0**-53


class Formula(NamedTuple):
    """A built-in metric. `u` and `v` hold one number per label.

    `F_MEASURE` and `JACCARD` are ``tp / (tp + u * fp + v * fn)``, and `LINEAR` is
    ``u * tp + v * n_predicted``. The other kinds ignore `u` and `v`.
    """

    kind: int
    u: np.ndarray
    v: np.ndarray


class LabelCounts(NamedTuple):
    """Each label's counts under the present choices, as numbers of rows.

    `hits` is the expected tp or, for `COVERAGE`, -log P(no hit). `value` is the label's
    metric at these counts, up to a constant.
    """

    hits: np.ndarray
    n_predicted: np.ndarray
    value: np.ndarray
    positives: np.ndarray
    n_rows: float


class Terms(NamedTuple):
    """The sum to maximise, ``weight * value + hit_worth * tp``, and its constraint.

    A gain within `margin` is rounding error, and moves nothing. `caps` has the most
    rows that each label may get, or is empty.
    """

    weight: np.ndarray
    hit_worth: float
    at_most: bool
    margin: float
    caps: np.ndarray


# Counts are never NaN. Telling the compiler so makes each minimum one instruction.
@register_jitable(forceinline=True, fastmath={"nnan", "nsz"})
def confusion(hits: Values, count: Values, positives: Values, n_rows: float) -> tuple:
    """Return ``tp, fp, fn, tn``, none of them pushed out of range by rounding."""
    tp = np.maximum(np.minimum(hits, np.minimum(count, positives)), 0.0)
    fp = count - tp
    return tp, fp, positives - tp, np.maximum(n_rows - positives - fp, 0.0)


@inlined
def _hits_of(kind: int, p: float) -> float:
    return -np.log1p(-min(p, _ALMOST_ONE)) if kind == COVERAGE else p


@inlined
def _value(kind: int, hits: float, count: float, label: tuple) -> float:
    """Return a label's metric.

    It takes numbers only, because Numba would count references to arrays on each call.
    """
    u, v, positives, n_rows = label
    if kind == COVERAGE:
        return -np.exp(-hits)
    if kind == LINEAR:
        return u * hits + v * count
    tp, fp, fn, tn = confusion(hits, count, positives, n_rows)
    if kind in (F_MEASURE, JACCARD):
        return formulas.hit_ratio(tp, fp, fn, u, v, 0.0)
    p, q = formulas.true_rates(tp, fp, fn, tn, 0.0)
    if kind == BALANCED_ACCURACY:
        return formulas.arithmetic_mean(p, q)
    if kind == GMEAN:
        return formulas.geometric_mean(p, q)
    return formulas.harmonic_mean(p, q)


@kernel
def choose(
    gains: np.ndarray, positions: np.ndarray, at_most: bool, margin: float, spare: tuple
) -> tuple[bool, float]:
    """Move `positions` to a row's best gains; return if any moved, and the total gain.

    A position that is held wins ties. `gains` is overwritten. `spare` is working space:
    floats and unsigned integers, each at least as long as `gains`.
    """
    best, contenders = spare
    k, size, before, floor, moved = len(positions), 0, 0.0, np.inf, False
    for position in positions:
        if position < 0:
            continue
        gain, gains[position] = gains[position], -np.inf
        before += gain
        if at_most and gain <= margin:
            moved = True
        else:
            best[size], contenders[size] = gain + margin, position
            floor = min(floor, best[size])
            size += 1
    if size < k:
        floor = 2 * margin if at_most else -np.inf

    # Most rows have no challenger, which a loop without branches finds out fastest.
    n_challengers = 0
    for i in range(len(gains)):
        n_challengers += gains[i] > floor
    if n_challengers == 0 and not moved:
        return False, 0.0
    for i in range(len(gains)):
        if gains[i] > floor:
            best[size], contenders[size] = gains[i], i
            size += 1

    n_chosen = min(size, k)
    heap_select(best, contenders, size, n_chosen)
    after = 0.0
    for slot in range(n_chosen):
        positions[slot] = contenders[slot]
        after += best[slot] - margin * (gains[contenders[slot]] == -np.inf)
    positions[n_chosen:] = -1
    return True, after - before


@kernel
def count_in(
    formula: Formula, counts: LabelCounts, labels: np.ndarray, credit: np.ndarray
) -> None:
    """Add choices, with their probabilities, to the counts, and set every value."""
    (kind, u, v), (hits, count, value, positives, n_rows) = formula, counts
    for i, j in enumerate(labels):
        hits[j] += _hits_of(kind, credit[i])
        count[j] += 1
    for j in range(len(value)):
        value[j] = _value(kind, hits[j], count[j], (u[j], v[j], positives[j], n_rows))


@kernel
def sweep(
    data: np.ndarray,
    indices: np.ndarray | None,
    indptr: np.ndarray,
    order: np.ndarray,
    positions: np.ndarray,
    slot_start: np.ndarray,
    formula: Formula,
    counts: LabelCounts,
    terms: Terms,
) -> tuple[bool, float]:
    """Revise the rows in `order`; tell if any moved, and what they gained in all.

    Row i's choice is ``positions[slot_start[i]:slot_start[i + 1]]``.
    """
    (kind, u, v), (hits, count, value, positives, n_rows) = formula, counts
    weight, hit_worth, at_most, margin, caps = terms
    gains, old = np.empty(len(value)), np.empty(len(value), positions.dtype)
    slope, intercept = np.empty(len(value)), np.empty(len(value))
    spare = np.empty(len(value)), np.empty(len(value), np.uint32)

    def entry(start: int, position: int) -> tuple:
        at = start + np.uint64(position)
        label = np.uint64(position) if indices is None else indices[at]
        return label, np.float64(data[at])

    def value_with(kind: int, j: int, more_hits: float, more: float) -> float:
        label = u[j], v[j], positives[j], n_rows
        return _value(kind, hits[j] + more_hits, count[j] + more, label)

    def gain_of_adding(kind: int, j: int, p: float) -> float:
        change = value_with(kind, j, p, 1.0) - value[j]
        return weight[j] * change + hit_worth * p

    def loss_of_dropping(j: int, p: float) -> float:
        if kind == COVERAGE:
            without = value[j] / (1 - min(p, _ALMOST_ONE))
        else:
            without = value_with(kind, j, -p, -1.0)
        return weight[j] * (value[j] - without) + hit_worth * p

    def draw_line(j: int) -> None:
        if kind == COVERAGE:
            slope[j], intercept[j] = hit_worth - weight[j] * value[j], 0.0
        elif kind < JACCARD:
            # The gain is linear for probabilities from `low` to `high`, and a row that
            # does not hold the label cannot have any other.
            _, _, fn, tn = confusion(hits[j], count[j], positives[j], n_rows)
            low, high = max(1 - tn, 0.0), min(fn, 1.0)
            at_low = gain_of_adding(kind, j, low)
            rise = gain_of_adding(kind, j, high) - at_low
            slope[j] = rise / (high - low) if high > low else 0.0
            intercept[j] = at_low - slope[j] * low

    def write_gains(kind: int, start: int, size: int) -> None:
        for position in range(size):
            j, p = entry(start, position)
            if kind < JACCARD:
                gains[position] = slope[j] * p + intercept[j]
            else:
                gains[position] = gain_of_adding(kind, j, p)

    def recount(start: int, position: int, sign: float) -> None:
        if position >= 0:
            j, p = entry(start, position)
            hits[j] += sign * _hits_of(kind, p)
            count[j] += sign
            value[j] = value_with(kind, j, 0.0, 0.0)
            draw_line(j)

    for label in range(len(value)):
        draw_line(label)
    any_moved, total = False, 0.0
    for turn, row in enumerate(order):
        # The order is random, so the processor cannot guess what comes next.
        soon, later = order[(turn + 1) % len(order)], order[(turn + 2) % len(order)]
        prefetch(indptr, later)
        prefetch(slot_start, later)
        prefetch(positions, slot_start[soon])
        first = np.int64(indptr[soon])
        for at in range(first, min(np.int64(indptr[soon + 1]), first + 256), 8):
            prefetch(data, at)
            if indices is not None:
                prefetch(indices, at)

        start, size = indptr[row], indptr[row + 1] - indptr[row]
        # With a constant kind the loop has no branch, and is vectorised.
        if kind < JACCARD:
            write_gains(LINEAR, start, size)
        elif kind == JACCARD:
            write_gains(JACCARD, start, size)
        elif kind == GMEAN:
            write_gains(GMEAN, start, size)
        else:
            write_gains(HMEAN, start, size)

        if len(caps):
            for position in range(size):
                j, _ = entry(start, position)
                if count[j] >= caps[j]:
                    gains[position] = -np.inf

        # A label that the row holds is worth what dropping it would lose.
        held = positions[slot_start[row] : slot_start[row + 1]]
        for slot in range(len(held)):
            old[slot] = held[slot]
            if old[slot] >= 0:
                j, p = entry(start, old[slot])
                gains[old[slot]] = loss_of_dropping(j, p)

        moved, gain = choose(gains[:size], held, at_most, margin, spare)
        if moved:
            any_moved, total = True, total + gain
            for slot in range(len(held)):
                if held[slot] != old[slot]:
                    recount(start, old[slot], -1.0)
                    recount(start, held[slot], 1.0)
    return any_moved, total
