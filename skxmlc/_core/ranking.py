"""Each row's chosen labels, in memory that follows their number and not k."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._utils.rows import select_rows
from .._utils.sparse import csr_from_parts, filled_slots
from .exclusion import Exclusion
from .top_k import select

# This many empty slots cost less than another call of the kernel.
_SPARE_SLOTS = 2**16


class Ranking(NamedTuple):
    """Row i has ``labels[indptr[i]:indptr[i + 1]]``, best first, with `values`."""

    labels: np.ndarray
    values: np.ndarray
    indptr: np.ndarray

    @classmethod
    def of_slots(cls, labels: np.ndarray, values: np.ndarray) -> "Ranking":
        """Leave out the empty slots of `select`'s result."""
        return cls(*filled_slots(labels, values))

    @classmethod
    def stack(cls, blocks: list["Ranking"]) -> "Ranking":
        """Join blocks of rows."""
        if len(blocks) == 1:
            return blocks[0]
        labels, values, starts = zip(*blocks, strict=True)
        indptr = np.concatenate([[0], *map(np.diff, starts)], dtype=np.int64).cumsum()
        return cls(np.concatenate(labels), np.concatenate(values), indptr)

    def rows(self) -> np.ndarray:
        """Return the row of each label."""
        return np.repeat(np.arange(len(self.indptr) - 1), np.diff(self.indptr))

    def ranks(self) -> np.ndarray:
        """Return the rank of each label in its row, from 0."""
        starts = np.repeat(self.indptr[:-1], np.diff(self.indptr))
        return np.arange(len(self.labels)) - starts

    def row_sums(self) -> np.ndarray:
        """Add up each row's values."""
        return np.bincount(self.rows(), self.values, len(self.indptr) - 1) * 1.0

    def row_extremes(
        self, extreme: np.ufunc, values: np.ndarray, default: float
    ) -> np.ndarray:
        """Reduce a value per label in each row. No label, or NaN, gives the default."""
        found = np.full(len(self.indptr) - 1, np.nan)
        has_labels = np.diff(self.indptr) > 0
        found[has_labels] = extreme.reduceat(values, self.indptr[:-1][has_labels])
        return np.where(np.isnan(found), default, found)

    def indicator(self, n_labels: int, dtype: Any) -> Any:
        """Return the 0/1 matrix of the chosen labels, as CSR."""
        ones, indptr = np.ones(len(self.labels), dtype), self.indptr
        matrix = csr_from_parts(ones, self.labels.copy(), indptr, n_labels)
        sizes = indptr[1:] - indptr[:-1]
        if sizes.item(sizes.argmax()) * len(sizes) > len(ones):
            return matrix.sorted_indices()
        matrix.indices.reshape(len(sizes), -1).sort()
        return matrix

    def kept(self, keep: np.ndarray) -> "Ranking":
        """Keep the labels that a mask marks."""
        indptr = np.append(0, keep.cumsum(dtype=np.int64))[self.indptr]
        return Ranking(self.labels[keep], self.values[keep], indptr)

    def distinct(self) -> "Ranking":
        """Keep the first occurrence of each label in its row."""
        keys = self.rows() * (np.int64(self.labels.max(initial=0)) + 1) + self.labels
        is_first = np.zeros(len(keys), bool)
        is_first[np.unique(keys, return_index=True)[1]] = True
        return self.kept(is_first)

    def then(self, other: "Ranking") -> "Ranking":
        """Follow each row's labels by those that another ranking has for it."""
        order = np.argsort(np.append(self.rows(), other.rows()), kind="stable")
        labels = np.append(self.labels, other.labels)
        values = np.append(self.values, other.values)
        return Ranking(labels[order], values[order], self.indptr + other.indptr)

    def first(self, k: int) -> "Ranking":
        """Keep each row's k best."""
        return self.kept(self.ranks() < k)


def _compact_ranges(scores: Any, k: int) -> list[slice]:
    """Cut rows so that slots for each range's longest row cost about what is stored."""
    n_rows = scores.shape[0]
    if not sparse.issparse(scores) or n_rows * k <= _SPARE_SLOTS:
        return [slice(0, n_rows)]
    sizes = np.minimum(np.diff(scores.indptr), k).astype(np.int64)

    def cut(start: int, stop: int) -> list[slice]:
        some = sizes[start:stop]
        if len(some) * some.max() <= 4 * some.sum() + _SPARE_SLOTS:
            return [slice(start, stop)]
        return cut(start, (start + stop) // 2) + cut((start + stop) // 2, stop)

    return cut(0, n_rows)


def rank(
    scores: Any,
    k: int,
    row_rules: np.ndarray | None = None,
    excluded: Exclusion | None = None,
    **options: Any,
) -> Ranking:
    """Do what `select` does, in memory that follows the stored scores for any k."""
    ranges, parts = _compact_ranges(scores, k), []
    for rows in ranges:
        part, rules, some = scores, row_rules, excluded
        if len(ranges) > 1:
            part, rules, some = (
                select_rows(each, rows) for each in (part, rules, some)
            )
        longest = np.diff(part.indptr).max(initial=1) if sparse.issparse(part) else k
        width = int(min(k, longest, part.shape[1]))
        slots = select(part, width, row_rules=rules, excluded=some, **options)
        parts.append(Ranking.of_slots(*slots))
    return Ranking.stack(parts)
