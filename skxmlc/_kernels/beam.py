"""Scoring the children of the nodes in each row's beam."""

from typing import Any

import numpy as np

from .jit import inlined, kernel
from .rows import Rows, longest_row
from .select import SPARE, sort_best
from .simd import WIDTH, clip, full_like, load, prefetch, store, where

# A node's probability is raised to this, so that its children's are not 0 in float32.
_LEAST_PROBA = 1e-25
# How a child's margin moves without a unit of rows, and what its blend is then. The
# blend is in 255ths, and a step of -inf says that the child has no other rows.
CORRECTION = np.dtype(
    [("unit", "i4"), ("child", "i4"), ("step", "f4"), ("blend", "u1")]
)


@inlined
def _sigmoid(logit: Any) -> Any:
    """Approximate the logistic function to four digits, never reaching 0 or 1."""
    x = clip(logit, -24, 15) * (-1 / 256)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
    for _ in range(8):
        power = power * power
    return 1 / (1 + power)


@inlined
def _link(
    margin: Any, blend: Any, knots: np.ndarray, slopes: np.ndarray, at: np.ndarray
) -> Any:
    """Turn margins into logits, blending the curves for rare and common children."""
    rare, common = full_like(margin, at[0]), full_like(margin, at[1])
    for i in range(slopes.shape[1]):
        piece = clip(margin, knots[i], knots[i + 1])
        rare, common = rare + piece * slopes[0, i], common + piece * slopes[1, i]
    return rare + blend * (common - rare)


@kernel
def score_children(
    rows: Rows,
    beam: np.ndarray,
    beam_proba: np.ndarray,
    visits: np.ndarray,
    level: tuple,
    corrections: Any,
    slot_of: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the probability of each child of node ``beam[i]`` to ``out[i]``.

    `beam` lists the rows' beams one after another, with -1 in empty places. `visits`
    orders it by node, so that a node's weights are read while they are in the cache.
    `slot_of` is working space: a zero per feature, which is restored on return. If it
    is empty, features are found by binary search. `level` is a `Level`.
    `corrections` is None, or where each row's start and stop, and those of the level.
    """
    (data, indices, indptr), (knots, slopes, intercepts) = rows, level[8:]
    child_start, feature_start, features, weight_start, weight_end = level[:5]
    children, weights, blends = level[5:8]
    beam_width, width = np.uint64(len(beam) // (len(indptr) - 1)), out.shape[1]
    margins, own_blends = np.empty(width, np.float32), np.empty(width, np.float32)
    slots = np.empty(longest_row(indptr), np.uint32)
    first = 0
    while first < len(visits) and beam[visits[first]] < 0:
        out[visits[first]] = -np.inf
        first += 1
    while first < len(visits):
        node, last, n_lookups = beam[visits[first]], first, np.uint64(0)
        while last < len(visits) and beam[visits[last]] == node:
            row = np.uint64(visits[last]) // beam_width
            n_lookups += indptr[row + np.uint64(1)] - indptr[row]
            last += 1
        known = features[feature_start[node] : feature_start[node + 1]]
        ends = weight_end[feature_start[node] : feature_start[node + 1]]
        base, n_children = weight_start[node], child_start[node + 1] - child_start[node]
        # A table pays for itself only if enough features are looked up in it.
        tabulated = len(slot_of) > 0 and 16 * n_lookups > len(known)
        if tabulated:
            for slot in range(1, len(known)):
                slot_of[known[slot]] = slot

        for visit in visits[first:last]:
            row = np.uint64(visit) // beam_width
            start, stop = indptr[row], indptr[row + np.uint64(1)]
            wanted, values = indices[start:stop], data[start:stop]
            if tabulated:
                for i in range(len(wanted)):
                    slots[i] = slot_of[wanted[i]]
            else:
                _find(known, wanted, slots)
                for at in slots[: len(wanted)]:
                    prefetch(children, base + ends[at])
                    prefetch(weights, base + ends[at])
            for child in range(0, width, WIDTH):
                store(margins, child, 0)
            for i in range(len(wanted)):
                at = slots[i]
                if at:
                    for j in range(base + ends[at - 1], base + ends[at]):
                        margins[children[j]] += weights[j] * values[i]
            for child in range(0, n_children, WIDTH):
                store(own_blends, child, load(blends, child_start[node] + child))
            if corrections is not None:
                bounds, entries = corrections
                for j in range(bounds[row, 0], bounds[row, 1]):
                    child = entries[j].child - child_start[node]
                    if 0 <= child < n_children:
                        margins[child] += entries[j].step
                        own_blends[child] = entries[j].blend / 255
            above = max(beam_proba[visit], _LEAST_PROBA)
            for child in range(0, n_children, WIDTH):
                margin, blend = load(margins, child), load(own_blends, child)
                proba = (
                    _sigmoid(_link(margin, blend, knots, slopes, intercepts)) * above
                )
                if corrections is not None:
                    proba = where(margin > -np.inf, proba, -np.inf)
                store(out, visit * width + child, proba)
            for child in range(n_children, width):
                out[visit, child] = -np.inf

        if tabulated:
            for feature in known[1:]:
                slot_of[feature] = 0
        first = last


@kernel
def padded_width(child_start: np.ndarray, beam: np.ndarray) -> int:
    """Return the most children that a node of the beam has, in whole vectors."""
    most = 1
    for node in beam:
        if node >= 0:
            most = max(most, child_start[node + 1] - child_start[node])
    return WIDTH * -(-most // WIDTH)


@kernel
def keep_best(
    scores: np.ndarray,
    child_start: np.ndarray,
    beam: np.ndarray,
    names: np.ndarray,
    kept: np.ndarray,
    proba: np.ndarray,
) -> None:
    """Fill `kept` and `proba` with each row's likeliest children, as `select` does.

    `scores` comes from `score_children`. A child is called ``names[child]``, if given.
    """
    (n_rows, k), width = kept.shape, scores.shape[1]
    beam_width, size = len(beam) // n_rows, scores.size // n_rows
    gains, positions = np.empty(size + SPARE), np.empty(size + SPARE, np.uint32)
    lanes, flat = np.empty(WIDTH), scores.ravel()
    for row in range(n_rows):
        for i in range(size):
            gains[i] = flat[np.uint64(row * size + i)]
        n_kept = sort_best(gains, positions, size, k, lanes)
        for i in range(n_kept):
            parent = beam[row * beam_width + positions[i] // width]
            child = child_start[parent] + positions[i] % width
            kept[row, i] = names[child] if len(names) else child
            proba[row, i] = gains[i]
        for i in range(n_kept, k):
            kept[row, i], proba[row, i] = -1, -np.inf


@inlined
def _find(known: np.ndarray, wanted: np.ndarray, slots: np.ndarray) -> None:
    """Write where each wanted feature is in the sorted ``known[1:]``, or 0.

    The binary searches advance in step, so that their cache misses overlap.
    """
    for i in range(len(wanted)):
        slots[i] = 0
    left = len(known)
    while left > 1:
        half = np.uint32(left >> 1)
        for i in range(len(wanted)):
            slots[i] += half * np.uint32(known[slots[i] + half] <= wanted[i])
        left -= left >> 1
    for i in range(len(wanted)):
        slots[i] *= np.uint32(known[slots[i]] == wanted[i])
