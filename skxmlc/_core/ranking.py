"""Each row's chosen labels and their hits, in memory that follows their number."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._execution.out_of_core import viewed_rows
from .._execution.threads import map_row_ranges
from .._inputs.label_matrix import label_counts
from .._kernels.count import add_moments, count_choices, mark_hits
from .._kernels.rows import Rows, look_up, read_only
from .._utils.sparse import csr_from_parts, keep_entries, with_values
from .._utils.types import CSR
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
        filled = labels >= 0
        if np.count_nonzero(filled) == filled.size:
            indptr = np.arange(len(labels) + 1, dtype=np.int64) * labels.shape[1]
            return cls(labels.ravel(), values.ravel(), indptr)
        indptr = np.append(0, filled.sum(axis=1, dtype=np.int64).cumsum())
        return cls(labels[filled], values[filled], indptr)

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

    def as_matrix(self, n_labels: int) -> CSR:
        """Return the values as canonical CSR, if no row has a label twice."""
        parts = self.values, self.labels, self.indptr
        return csr_from_parts(*parts, n_labels).sorted_indices()

    def indicator(self, n_labels: int, dtype: Any) -> CSR:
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
    ranges, whole, parts = _compact_ranges(scores, k), (scores, row_rules, excluded), []
    for rows in ranges:
        part, rules, some = viewed_rows(whole, rows) if len(ranges) > 1 else whole
        longest = np.diff(part.indptr).max(initial=1) if sparse.issparse(part) else k
        width = int(min(k, longest, part.shape[1]))
        slots = select(part, width, row_rules=rules, excluded=some, **options)
        parts.append(Ranking.of_slots(*slots))
    return Ranking.stack(parts)


def _for_kernels(chosen: Ranking) -> tuple[np.ndarray, np.ndarray]:
    labels = read_only(chosen.labels, np.int32).view(np.uint32)
    return labels, read_only(chosen.indptr, np.uint64)


def find_hits(chosen: Ranking, Y: CSR, n_jobs: int | None = None) -> Ranking:
    """Give each chosen label the value of whether it is true in the canonical `Y`."""
    (labels, starts), rows = _for_kernels(chosen), Rows.of(Y)
    if len(starts) - 1 != Y.shape[0]:
        raise ValueError(
            f"There are true labels for {Y.shape[0]} rows, but predictions for "
            f"{len(starts) - 1}. Pass the same rows."
        )
    if len(labels) and labels.max() >= Y.shape[1]:
        raise ValueError(f"A predicted label is beyond y's {Y.shape[1]} columns.")
    hits = np.empty(len(labels), bool)

    def run(part: slice) -> None:
        _, indices, indptr = rows.between(part)
        mark_hits(labels, starts[part.start :], indices, indptr, Y.shape[1], hits)

    map_row_ranges(run, Y.shape[0], len(labels), n_jobs)
    return chosen._replace(values=hits)


def with_probabilities(
    chosen: Ranking, proba: Any, default: Any, n_jobs: int | None = None
) -> Ranking:
    """Give each chosen label its probability, or `default` if it is no candidate."""
    labels, indptr = chosen.labels, read_only(chosen.indptr, np.uint64)
    if len(indptr) - 1 != proba.shape[0] or labels.max(initial=0) >= proba.shape[1]:
        raise ValueError(f"The labels do not fit a matrix of shape {proba.shape}.")
    rows, labels = Rows.of(proba), read_only(labels, np.int32)
    values = np.full(len(labels), default, np.float64)

    def run(part: slice) -> None:
        look_up(*rows.between(part), labels, indptr[part.start : part.stop + 1], values)

    map_row_ranges(run, proba.shape[0], 8 * len(labels), n_jobs)
    return chosen._replace(values=values)


def true_label_values(proba: Any, Y: CSR) -> CSR:
    """Return, as CSR, the probabilities of those true labels that are candidates."""
    true = Ranking(Y.indices, Y.data, Y.indptr)
    values = with_probabilities(true, proba, np.nan, n_jobs=1).values
    return keep_entries(with_values(Y, values.astype(proba.dtype)), ~np.isnan(values))


def count_true_candidates(proba: Any, Y: CSR, weight: np.ndarray) -> np.ndarray:
    """Return the total weight of the rows where each label is true and a candidate."""
    true = true_label_values(proba, Y)
    return label_counts(with_values(true, np.ones(true.nnz)), weight)


def expected_counts(proba: Any, weight: np.ndarray) -> np.ndarray:
    """Return each label's weighted sum of p, and its sum of p * (1 - p)."""
    sums = np.zeros((proba.shape[1], 2))
    add_moments(Rows.of(proba), read_only(weight), sums)
    return sums.T


def count_chosen(hits: Ranking, weight: np.ndarray, n_labels: int) -> np.ndarray:
    """Return the weighted counts ``tp, fp``, of shape (2, n_labels).

    `hits` comes from `find_hits`, and may hold probabilities for expected counts. Rows
    are added in order on one thread, so that the sums do not depend on `n_jobs`.
    """
    (labels, starts), counts = _for_kernels(hits), np.zeros((n_labels, 2))
    count_choices(labels, starts, read_only(hits.values), read_only(weight), counts)
    return counts.T


def count_confusion(hits: Ranking, Y: CSR, weight: np.ndarray) -> np.ndarray:
    """Return each label's weighted ``tp, fp, fn, tn``, given `find_hits`' answer."""
    tp, fp = count_chosen(hits, weight, Y.shape[1])
    return complete_confusion(tp, fp, label_counts(Y, weight), weight.sum())


def complete_confusion(
    tp: np.ndarray, fp: np.ndarray, positives: np.ndarray, total: float
) -> np.ndarray:
    """Derive ``fn`` and ``tn``, and return all four, of shape (4, n_labels)."""
    confusion = np.stack([tp, fp, positives - tp, total - positives - fp])
    # A difference that should be 0 must be, or 0/0 would turn into a ratio of errors.
    rounding = 1e-13 * np.stack([positives, np.full(len(positives), total)])
    confusion[2:][confusion[2:] <= rounding] = 0
    return confusion
