"""Treating a row of weight n exactly like n copies of that row."""

from typing import NamedTuple

import numpy as np

from ..._kernels.simd import WIDTH
from ..._utils.types import CSR

_HEAVIEST_PIECE = 2.0
# Splitting rows may double the data, or add this many numbers to small data.
_SPARE_SIZE = 2**21
# Each node over a row's labels reads the row, so it counts once per this many labels.
_LABELS_PER_COPY = 32
# A row whose features are repeated this many times is likely to recur in new data.
_OFTEN = 10


def distinct_rows(X: CSR, Y: CSR, weight: np.ndarray) -> tuple[np.ndarray, ...]:
    """Merge equal rows, and order them by their content alone.

    A model fitted on the result cannot tell a weight from a repetition, nor one order
    of the rows from another. Returns the rows to keep, their summed weights, a
    group number that rows with equal features share, and the place of each given row
    among those kept, which is -1 if it has no weight.
    """
    rows, rng = np.flatnonzero(weight), np.random.RandomState(0)
    x_key = (X @ rng.uniform(1, 2, X.shape[1]))[rows]
    y_key = (Y @ rng.uniform(1, 2, Y.shape[1]))[rows]
    order = np.lexsort([y_key, x_key])
    rows = rows[order]

    def differs(matrix: CSR, key: np.ndarray) -> np.ndarray:
        """Compare each row with the one before. Equal keys only suggest equality."""
        result = np.append(True, key[1:] != key[:-1])
        tied = np.flatnonzero(~result)
        result[tied] = np.diff((matrix[rows[tied]] != matrix[rows[tied - 1]]).indptr)
        return result

    new_features = differs(X, x_key[order])
    is_new = new_features | differs(Y, y_key[order])
    starts, place = np.flatnonzero(is_new), np.full(len(weight), -1)
    place[rows] = np.cumsum(is_new) - 1
    groups = np.cumsum(new_features)[starts] - 1
    return rows[starts], np.add.reduceat(weight[rows], starts), groups, place


class Units(NamedTuple):
    """What is left out of a fit together with a row.

    A row's unit is all rows with its features, since a copy would give its labels away.
    But features that have come often, and with several sets of labels, will come again.
    There the unit is the copies with the same labels, and loses one copy's `share` of
    its weight. `number` and `share` are per distinct row; `place` is `distinct_rows`'.
    """

    number: np.ndarray
    share: np.ndarray
    place: np.ndarray

    @classmethod
    def of(cls, groups: np.ndarray, place: np.ndarray) -> "Units":
        """Find the units, and number them in the order of the distinct rows."""
        copies = np.bincount(place[place >= 0])
        recurs = (np.bincount(groups, copies) >= _OFTEN) & (np.bincount(groups) > 1)
        is_new = recurs[groups] | (np.diff(groups, prepend=-1) > 0)
        number = np.cumsum(is_new, dtype=np.int32) - 1
        return cls(number, np.where(recurs[groups], 1 / copies, 1), place)

    def of_rows(self) -> np.ndarray:
        """Return the unit of each given row, or -1 if it has no weight."""
        return np.where(self.place < 0, -1, self.number[self.place])

    def together(self) -> np.ndarray:
        """Give a number to each given row, and the same to those left out together."""
        is_whole = (self.place >= 0) & (self.share[self.place] == 1)
        return np.where(is_whole, self.of_rows(), np.arange(len(self.place)))


def often_repeated(weight: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Tell which groups of distinct rows are so common that new rows will repeat them.

    A model that has not seen such a group says nothing about those new rows, so it must
    not be held out. Weight alone does not show that, as all weights may be large: the
    group must also outweigh most others, or have come with several sets of labels.
    """
    total = np.bincount(groups, weight)
    stands_out = total >= _OFTEN * np.median(total)
    return stands_out | ((total >= _OFTEN) & (np.bincount(groups) > 1))


def count_pieces(
    X: CSR, weight: np.ndarray, n_labels: np.ndarray | int = 1
) -> np.ndarray:
    """Return into how many equally weighted copies to split each row.

    Splitting leaves the objective as it is. But the dual solver fits a heavy row almost
    exactly at each visit, so heavy rows that disagree would only overwrite each other.
    `n_labels` is the number of labels of each row.
    """
    size = np.diff(X.indptr).astype(np.float64) + WIDTH
    size *= np.ceil(n_labels / _LABELS_PER_COPY).clip(1)
    extra = np.ceil(weight / _HEAVIEST_PIECE).clip(1) - 1
    wanted, allowed = extra @ size, max(size.sum(), _SPARE_SIZE)
    return 1 + (extra * (allowed / max(wanted, allowed))).astype(np.intp)
