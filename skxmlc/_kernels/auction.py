"""Bertsekas's auction: the slots of all rows bid for labels that have limited room."""

import numpy as np

from .jit import kernel


@kernel
def auction(
    gains: np.ndarray,
    labels: np.ndarray,
    indptr: np.ndarray,
    slot_start: np.ndarray,
    room_start: np.ndarray,
    prices: np.ndarray,
    least: float,
    step: float,
) -> np.ndarray:
    """Return each slot's position in its row, or -1 if no net gain is above `least`.

    Label j keeps its best bids in a heap, from ``room_start[j]`` to the next label's
    start; one that has no heap takes any number. `prices` rise to the lowest bids that
    are kept. A slot ends within `step` of its best gain at those prices.
    """
    positions = np.full(slot_start[-1], -1, np.int32)
    row_of = np.empty(len(positions), np.int64)
    for row in range(len(indptr) - 1):
        row_of[slot_start[row] : slot_start[row + 1]] = row
    # Free room is held by no slot, at the opening price.
    bids, holders = np.empty(room_start[-1]), np.full(room_start[-1], -1, np.int64)
    for j in range(len(prices)):
        bids[room_start[j] : room_start[j + 1]] = prices[j]
    held_in = np.full(len(prices), -1, np.int64)
    turn = 0
    for first in range(len(positions)):
        slot = np.int64(first)
        while slot >= 0:  # Whoever is outbid bids next.
            row, turn, positions[slot] = row_of[slot], turn + 1, -1
            for other in range(slot_start[row], slot_start[row + 1]):
                if positions[other] >= 0:
                    held_in[labels[indptr[row] + positions[other]]] = turn
            best, second, entry = least, least, -1
            for at in range(indptr[row], indptr[row + 1]):
                net = gains[at] - prices[labels[at]]
                if net > second and held_in[labels[at]] != turn:
                    second = min(net, best)
                    if net > best:
                        best, entry = net, at
            if entry < 0:
                break
            j, positions[slot] = labels[entry], entry - indptr[row]
            root, end = room_start[j], room_start[j + 1]
            if root == end:
                break
            bid, outbid, hole = gains[entry] - second + step, holders[root], root
            while 2 * hole - root + 1 < end:
                child = 2 * hole - root + 1
                if child + 1 < end and bids[child + 1] < bids[child]:
                    child += 1
                if bids[child] >= bid:
                    break
                bids[hole], holders[hole], hole = bids[child], holders[child], child
            bids[hole], holders[hole] = bid, slot
            prices[j], slot = bids[root], outbid
    return positions
