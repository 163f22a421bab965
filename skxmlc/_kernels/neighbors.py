"""Finding a row's most similar training rows, and counting their labels.

Sums are kept in small hash tables, so that no work or memory depends on the number of
training rows, features or labels.
"""

from typing import Any

import numpy as np

from .jit import inlined, kernel
from .rows import longest_row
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
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    posted_values: np.ndarray,
    posted_rows: np.ndarray,
    posted_indptr: np.ndarray,
    typical: np.ndarray,
    unposted: np.ndarray,
    most_per_row: int,
    sums: np.ndarray,
    found: np.ndarray,
    found_indptr: np.ndarray,
) -> None:
    """Multiply CSR rows by an inverted index, and write the product as unsorted CSR.

    No row of the product may have more than `most_per_row` entries. `InvertedIndex`
    explains how `typical` and `unposted` make up for what was pruned.
    """
    keys = np.full(_table_size(min(2 * most_per_row, len(unposted))), _EMPTY)
    totals = np.zeros(len(keys), np.float32)
    end = np.uint64(0)
    for row in range(len(indptr) - 1):
        start, likeness = end, np.float32(0)
        for i in range(indptr[row], indptr[row + 1]):
            feature, value = indices[i], data[i]
            likeness += value * typical[feature]
            for j in range(posted_indptr[feature], posted_indptr[feature + 1]):
                slot = _slot(keys, posted_rows[j])
                found[end] = slot
                end += np.uint64(keys[slot] == _EMPTY)
                keys[slot] = posted_rows[j]
                totals[slot] += value * posted_values[j]
        for i in range(start, end):
            used = found[i]
            found[i] = keys[used]
            sums[i] = totals[used] + likeness * unposted[keys[used]]
            keys[used], totals[used] = _EMPTY, 0
        found_indptr[row + 1] = end


@kernel
def sparse_products(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    known_data: np.ndarray,
    known_indices: np.ndarray,
    known_indptr: np.ndarray,
    shortlist: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write each row's products with the known rows that it lists; -1 lists none."""
    keys = np.full(_table_size(32 * longest_row(indptr)), _EMPTY)
    values = np.zeros(len(keys), np.float32)
    slots = np.empty(longest_row(indptr), np.uint64)
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        for i, feature in enumerate(indices[start:stop]):
            slots[i] = _slot(keys, feature)
            keys[slots[i]], values[slots[i]] = feature, data[start + np.uint64(i)]
        for other in shortlist[row]:
            prefetch(known_indices, known_indptr[max(other, 0)])
            prefetch(known_data, known_indptr[max(other, 0)])
        for i, other in enumerate(shortlist[row]):
            total = 0.0
            if other >= 0:
                for j in range(known_indptr[other], known_indptr[other + 1]):
                    total += known_data[j] * values[_slot(keys, known_indices[j])]
            out[row, i] = total
        for slot in slots[: stop - start]:
            keys[slot], values[slot] = _EMPTY, 0


@kernel
def dense_products(
    rows: np.ndarray, known: np.ndarray, shortlist: np.ndarray, out: np.ndarray
) -> None:
    """Do the same for arrays. Unlike BLAS, it rounds alike in a batch of any size."""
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
    shares: np.ndarray,
    labels: np.ndarray,
    indptr: np.ndarray,
    most_per_row: int,
    signals: np.ndarray,
    found: np.ndarray,
    found_indptr: np.ndarray,
) -> None:
    """Write the sorted labels of each row's neighbours as CSR, with their signals.

    `neighbors` come nearest first, padded with -1. `shares`, `labels` and `indptr` are
    the training rows' labels. No row may find more than `most_per_row` of them.
    """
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
