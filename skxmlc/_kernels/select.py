"""Top k of ``a * value + b`` in each row: the loop under every rule and metric.

`coef` has shape (n_rules, n_labels, 2) and holds a and b side by side, so that one
cache line serves both; `row_rules` says which rule each row takes. Both are empty to
rank the values themselves, and so is `indices` for dense rows. Unlike None, an empty
array needs no compiled variant of its own. Ties go to the earlier entry, and -inf is
never chosen. Nor is what `excluded` holds: None, or what `Exclusion.for_kernels` gives.

A textbook top-k spends its time on mispredicted branches. So vector instructions first
find a floor for each row: a value that at least k of its gains reach, and usually not
many more. Only the gains that reach it, the contenders, are then sorted.
"""

from typing import Any

import numpy as np

from .jit import helper, inlined, kernel
from .rows import last_not_above, longest_row, prefetch_label, read_only
from .simd import (
    WIDTH,
    bits,
    clip,
    count_bits,
    full_like,
    load,
    prefetch,
    smallest,
    store,
    where,
)

NO_INDICES = read_only(np.empty(0, np.uint32))
NO_COEF = read_only(np.empty((0, 0, 2)))

_LOWEST = np.finfo(np.float64).min
# Up to this many contenders are sorted by counting, which takes `SPARE` working places.
_FEW = 512
SPARE = 2 * _FEW + WIDTH
# With more labels than fit in a core's cache, a and b are fetched some entries ahead.
_LABELS_IN_CACHE, _AHEAD = 2**16, np.uint64(64)
# Boundaries lie at (i - offset) / levels, away from round numbers and vote shares.
_LEVELS, _OFFSET = 251, 0.3183


@inlined
def _write_gains(
    data: np.ndarray,
    indices: np.ndarray,
    start: int,
    size: int,
    coef: np.ndarray,
    rule: int,
    out: np.ndarray,
    at: int,
) -> None:
    table = coef[rule]
    if len(indices) == 0:
        for i in range(size):
            out[at + i] = table[i, 0] * data[start + i] + table[i, 1]
        return
    if len(table) > _LABELS_IN_CACHE:
        for i in range(size):
            prefetch_label(table, 2, indices, start + i + _AHEAD)
    for i in range(size):
        label = indices[start + i]
        out[at + i] = table[label, 0] * data[start + i] + table[label, 1]


@inlined
def _strike(
    gains: np.ndarray,
    indices: np.ndarray,
    start: int,
    size: int,
    excluded: Any,
    row: int,
) -> None:
    """Set the gains of a row's excluded labels to -inf."""
    if excluded is not None:
        banned, listed, listed_start = excluded
        if len(banned):
            for i in range(size):
                if banned[np.int64(indices[start + i]) if len(indices) else i]:
                    gains[i] = -np.inf
        for i in range(
            listed_start[row], listed_start[row + 1] if size else listed_start[row]
        ):
            if len(indices) == 0:
                gains[listed[i]] = -np.inf
            else:
                at = last_not_above(indices, start, size, listed[i])
                if indices[at] == listed[i]:
                    gains[at - start] = -np.inf


@helper
def _floor_by_trial(gains: np.ndarray, size: int, k: int) -> float:
    """Find a floor for any k, trying gains at places that the golden ratio spreads."""
    low, high, n_reaching = _LOWEST, np.inf, size
    for trial in range(size):
        if n_reaching < k + WIDTH:
            break
        gain = gains[(trial * 2654435769 & 0xFFFFFFFF) * size >> 32]
        if low < gain < high:
            count = 0
            for at in range(0, size, WIDTH):
                count += count_bits(bits(load(gains, at) >= gain))
            if count < k:
                high = gain
            else:
                low, n_reaching = gain, count
    return low


@inlined
def _floor(gains: np.ndarray, size: int, k: int, lanes: np.ndarray) -> float:
    """Return a value that at least k of the gains reach.

    The gains are dealt into `WIDTH` lanes, and the k-th largest of the lanes' maxima is
    such a value.
    """
    if k > WIDTH:
        return _floor_by_trial(gains, size if size < 32 * k else 32 * k, k)
    maxima = load(gains, 0)
    for at in range(WIDTH, size, WIDTH):
        block = load(gains, at)
        maxima = where(block > maxima, block, maxima)
    store(lanes, 0, maxima)
    n_ahead = full_like(maxima, 0)
    for lane in range(WIDTH):
        n_ahead = n_ahead + where(lanes[lane] > maxima, full_like(maxima, 1), 0)
    floor = smallest(where(n_ahead >= k, np.inf, maxima))
    return clip(floor, _LOWEST, np.inf)


@inlined
def _gather_contenders(
    gains: np.ndarray, size: int, floor: float, positions: np.ndarray
) -> int:
    """Move the gains that reach the floor to the front, noting where they were."""
    count: Any = np.int64(0)
    for word in range(0, size, 64):
        mask = 0
        for shift in range(0, 64, WIDTH):
            mask |= bits(load(gains, word + shift) >= floor) << shift
        while mask:
            position = np.uint64(word + count_bits((mask - 1) & ~mask))
            gains[np.uint64(count)], positions[np.uint64(count)] = (
                gains[position],
                position,
            )
            count += 1
            mask &= mask - 1
    return count


@helper
def _sift_down(
    gains: np.ndarray, positions: np.ndarray, parent: int, size: int
) -> None:
    """Restore a heap whose root is the worst entry."""
    gain, position = gains[parent], positions[parent]
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size:
            left, right = gains[child], gains[child + 1]
            later = positions[child + 1] > positions[child]
            child += (right < left) | ((right == left) & later)
        if gain < gains[child] or (
            gain == gains[child] and position > positions[child]
        ):
            break
        gains[parent], positions[parent] = gains[child], positions[child]
        parent = child
    gains[parent], positions[parent] = gain, position


@helper
def heap_select(gains: np.ndarray, positions: np.ndarray, size: int, k: int) -> None:
    """Move the k best of `size` >= k entries to the front, best first."""
    root = np.int64(0)  # The literal would get a compiled variant of its own.
    for parent in range(k // 2 - 1, -1, -1):
        _sift_down(gains, positions, parent, k)
    for i in range(k, size):
        if gains[i] > gains[0]:
            gains[0], positions[0] = gains[i], positions[i]
            _sift_down(gains, positions, root, k)
    for end in range(k - 1, 0, -1):
        gains[0], gains[end] = gains[end], gains[0]
        positions[0], positions[end] = positions[end], positions[0]
        _sift_down(gains, positions, root, end)


@inlined
def _first_bits(n: int) -> int:
    return (1 << (0 if n < 0 else n if n < WIDTH else WIDTH)) - 1


@inlined
def _sort_few(gains: np.ndarray, positions: np.ndarray, size: int) -> None:
    """Sort at most `_FEW` entries, best first, by counting each one's rank."""
    for at in range(0, size, WIDTH):
        store(gains, _FEW + at, load(gains, at))
    for i in range(size):
        positions[_FEW + i] = positions[i]
    for i in range(size):
        gain, rank = gains[_FEW + i], 0
        for at in range(0, size, WIDTH):
            others = load(gains, _FEW + at)
            ahead = bits(others > gain) | (bits(others >= gain) & _first_bits(i - at))
            rank += count_bits(ahead & _first_bits(size - at))
        gains[np.uint64(rank)], positions[np.uint64(rank)] = gain, positions[_FEW + i]


@inlined
def sort_best(
    gains: np.ndarray, positions: np.ndarray, size: int, k: int, lanes: np.ndarray
) -> int:
    """Move up to k gains to the front, best first, and return how many there are.

    `gains` and `positions` need `SPARE` further places, and `lanes` is working space.
    """
    for shift in range(0, 64, WIDTH):
        store(gains, size + shift, -np.inf)
    size = _gather_contenders(gains, size, _floor(gains, size, k, lanes), positions)
    n_chosen = size if size < k else k
    if size <= _FEW and size <= WIDTH + 2 * k:
        _sort_few(gains, positions, size)
    else:
        heap_select(gains, positions, size, n_chosen)
    return n_chosen


@kernel
def select_top_k(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    coef: np.ndarray,
    row_rules: np.ndarray,
    excluded: Any,
    own_values: bool,
    labels: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill `labels` and `values`, best first, padding with -1 and -inf.

    The values are the gains, or with `own_values` those of `data`.
    """
    n_rows, k = labels.shape
    longest = longest_row(indptr)
    gains = np.empty(longest + SPARE)
    positions = np.empty(longest + SPARE, np.uint32)
    lanes = np.empty(WIDTH)

    for row in range(n_rows):
        start, length = indptr[row], indptr[row + 1] - indptr[row]
        if len(coef):
            rule, at = row_rules[row], np.uint64(0)
            _write_gains(data, indices, start, length, coef, rule, gains, at)
        else:
            for i in range(length):
                gains[i] = data[start + i]
        size: Any = np.int64(length)
        _strike(gains, indices, np.int64(start), size, excluded, row)
        # Start to fetch a later row, so that it arrives while this one is sorted.
        for ahead in range(2 * size, 2 * size + (size if size < 256 else 256), 8):
            prefetch(data, np.int64(start) + ahead)
            if len(indices):
                prefetch(indices, np.int64(start) + ahead)
        n_chosen = sort_best(gains, positions, size, k, lanes)
        for i in range(n_chosen):
            position = positions[i]
            labels[row, i] = indices[start + position] if len(indices) else position
            values[row, i] = data[start + position] if own_values else gains[i]
        for i in range(n_chosen, k):
            labels[row, i], values[row, i] = -1, -np.inf


@kernel
def linear_gains(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    coef: np.ndarray,
    row_rules: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the gain of every entry to `out`, which is laid out like `data`."""
    for row in range(len(indptr) - 1):
        start, length = indptr[row], indptr[row + 1] - indptr[row]
        _write_gains(data, indices, start, length, coef, row_rules[row], out, start)


@kernel
def fill_short_rows(labels: np.ndarray, fallback: np.ndarray, excluded: Any) -> None:
    """Replace each -1 by the first `fallback` label that its row may have but lacks.

    No label of `fallback` may be banned in all rows.
    """
    n_rows, k = labels.shape
    taken_by = np.full(fallback.max() + 1, -1)
    for row in range(n_rows):
        if labels[row, k - 1] >= 0:
            continue
        slot = 0
        while labels[row, slot] >= 0:
            if labels[row, slot] < len(taken_by):
                taken_by[labels[row, slot]] = row
            slot += 1
        if excluded is not None:
            _, listed, listed_start = excluded
            for i in range(listed_start[row], listed_start[row + 1]):
                if listed[i] < len(taken_by):
                    taken_by[listed[i]] = row
        for label in fallback:
            if slot == k:
                break
            if taken_by[label] != row:
                labels[row, slot] = label
                slot += 1


@inlined
def _scramble(x: np.uint64) -> np.uint64:
    """Apply the finaliser of SplitMix64, in which every bit affects every other."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def hash_slots(labels: np.ndarray, values: np.ndarray, seed: np.uint64) -> np.ndarray:
    """Turn each row of `select_top_k`'s result into a number in [0, 1)."""
    out = np.empty(len(labels))
    for row in range(len(labels)):
        total = seed
        for i, value in enumerate(values[row]):
            if value > 0:
                level = np.uint64(value * _LEVELS + _OFFSET)
                total += _scramble(np.uint64((labels[row, i] + 1) << 8) | level)
        out[row] = (_scramble(total) >> np.uint64(11)) / 2.0**53
    return out
