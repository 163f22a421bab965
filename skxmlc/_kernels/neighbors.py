"""Finding a row's most similar training rows, and counting their labels.

Sums are kept in small hash tables, so that no work or memory depends on the number of
training rows, features or labels.
"""

from typing import Any

import numpy as np

from .jit import inlined, kernel
from .rows import Rows, longest_row
from .simd import prefetch

# What `count_votes` writes for each candidate label, in this order.
VOTE, SOFT_MAXIMUM, MAXIMUM, COUNT = range(4)
N_SIGNALS = 4

_EMPTY = np.uint32(2**32 - 1)


@inlined
def _table_size(at_least: int) -> int:
    size = 16
    while size < at_least:
        size *= 2
    return size


@inlined
def _slot(keys: np.ndarray, key: Any) -> Any:
    """Return where a key is in a table, or the empty slot where it belongs.

    Keys below the table's size never collide, since the multiplier is odd.
    """
    mask = np.uint64(len(keys) - 1)
    slot = (np.uint64(key) * np.uint64(2654435761)) & mask
    while (keys[slot] != key) & (keys[slot] != _EMPTY):
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def sum_postings(
    rows: Rows, postings: Rows, estimate: tuple, most_per_row: int, out: tuple
) -> None:
    """Multiply CSR rows by an inverted index, and write the product as unsorted CSR.

    No row of the product may have more than `most_per_row` entries. `InvertedIndex`
    explains how the two arrays of `estimate` make up for what was pruned.
    """
    (typical, unposted), (sums, found, found_indptr) = estimate, out
    keys = np.full(_table_size(min(2 * most_per_row, len(unposted))), _EMPTY)
    totals = np.zeros(len(keys), np.float32)
    end = np.uint64(0)
    for row in range(len(rows.indptr) - 1):
        start, likeness = end, np.float32(0)
        for i in range(rows.indptr[row], rows.indptr[row + 1]):
            feature, value = rows.indices[i], rows.data[i]
            likeness += value * typical[feature]
            for j in range(postings.indptr[feature], postings.indptr[feature + 1]):
                slot = _slot(keys, postings.indices[j])
                found[end] = slot
                end += np.uint64(keys[slot] == _EMPTY)
                keys[slot] = postings.indices[j]
                totals[slot] += value * postings.data[j]
        for i in range(start, end):
            used = found[i]
            found[i] = keys[used]
            sums[i] = totals[used] + likeness * unposted[keys[used]]
            keys[used], totals[used] = _EMPTY, 0
        found_indptr[row + 1] = end


@kernel
def sparse_products(
    rows: Rows, known: Rows, starts: np.ndarray, pairs: tuple, out: np.ndarray
) -> None:
    """Compare each CSR row with the known rows of each item that it lists.

    `pairs` has the items, and where each row's begin among them. Item j has the known
    rows from ``starts[j]`` up to ``starts[j + 1]``; if `starts` is empty it is row j,
    and -1 is none. `out` gets the best product, and the best sum of known squares at
    the row's features.
    """
    (data, indices, indptr), (items, item_start) = rows, pairs
    keys = np.full(_table_size(32 * longest_row(indptr)), _EMPTY)
    values = np.zeros(len(keys), np.float32)
    slots = np.empty(longest_row(indptr), np.uint64)
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        for i, feature in enumerate(indices[start:stop]):
            slots[i] = _slot(keys, feature)
            keys[slots[i]], values[slots[i]] = feature, data[start + np.uint64(i)]
        for pair in range(item_start[row], item_start[row + 1]):
            item, ahead = items[pair], max(items[min(pair + 4, len(items) - 1)], 0)
            first, last = max(item, 0), item + 1
            if len(starts):
                first, last, ahead = starts[item], starts[item + 1], starts[ahead]
            prefetch(known.indices, known.indptr[ahead])
            prefetch(known.data, known.indptr[ahead])
            best_product, best_share = -1.0, 0.0
            for other in range(first, last):
                product, share = 0.0, 0.0
                for j in range(known.indptr[other], known.indptr[other + 1]):
                    value = values[_slot(keys, known.indices[j])]
                    product += known.data[j] * value
                    share += known.data[j] * known.data[j] * (value != 0)
                best_product = max(best_product, product)
                best_share = max(best_share, share)
            out[0, pair], out[1, pair] = best_product, best_share
        for slot in slots[: stop - start]:
            keys[slot], values[slot] = _EMPTY, 0


@kernel
def dense_products(
    rows: np.ndarray, known: np.ndarray, shortlist: np.ndarray, out: np.ndarray
) -> None:
    """Multiply rows by those that they list. Unlike BLAS, any batch rounds alike."""
    for row in range(len(rows)):
        for i, other in enumerate(shortlist[row]):
            total = 0.0
            if other >= 0:
                for j in range(rows.shape[1]):
                    total += rows[row, j] * known[other, j]
            out[row, i] = total


@kernel
def count_votes(
    neighbors: np.ndarray,
    similarity: np.ndarray,
    votes: np.ndarray,
    Y: Rows,
    most_per_row: int,
    out: tuple,
) -> None:
    """Write the sorted labels of each row's neighbours as CSR, with their signals.

    `neighbors` come nearest first, padded with -1. `Y` has the shares of the training
    rows' labels. No row may find more than `most_per_row` of them.
    """
    (shares, labels, indptr), (signals, found, found_indptr) = Y, out
    keys = np.full(_table_size(2 * most_per_row), _EMPTY)
    totals, slots = np.zeros((len(keys), N_SIGNALS)), np.empty(most_per_row, np.uint64)
    for row in range(len(neighbors)):
        start, n_found = found_indptr[row], 0
        for i, other in enumerate(neighbors[row]):
            if other < 0:
                break
            closeness = similarity[row, i]
            for j in range(indptr[other], indptr[other + 1]):
                slot = _slot(keys, labels[j])
                if keys[slot] == _EMPTY:
                    keys[slot] = found[start + n_found] = labels[j]
                    slots[n_found], totals[slot, MAXIMUM] = slot, closeness
                    n_found += 1
                totals[slot, VOTE] += shares[j] * votes[row, i]
                totals[slot, SOFT_MAXIMUM] += shares[j] * closeness**8
                totals[slot, COUNT] += shares[j]
        found_indptr[row + 1] = start + n_found
        found[start : start + n_found].sort()
        for at in range(start, start + n_found):
            total = totals[_slot(keys, found[at])]
            total[SOFT_MAXIMUM] = np.sqrt(np.sqrt(np.sqrt(total[SOFT_MAXIMUM])))
            for signal in range(N_SIGNALS):
                signals[at, signal], total[signal] = total[signal], 0
        for slot in slots[:n_found]:
            keys[slot] = _EMPTY
