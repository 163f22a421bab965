"""From chosen labels to hits and to the label-wise confusion tensor."""

from typing import Any

import numpy as np

from .._execution.threads import map_row_ranges
from .._inputs.label_matrix import label_counts
from .._kernels.count import add_moments, count_choices, mark_hits
from .._kernels.rows import Rows, look_up, read_only
from .._utils.sparse import keep_entries, with_values
from .ranking import Ranking


def _for_kernels(chosen: Ranking) -> tuple[np.ndarray, np.ndarray]:
    labels = read_only(chosen.labels, np.int32).view(np.uint32)
    return labels, read_only(chosen.indptr, np.uint64)


def find_hits(chosen: Ranking, Y: Any, n_jobs: int | None = None) -> Ranking:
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


def true_label_values(proba: Any, Y: Any) -> Any:
    """Return, as CSR, the probabilities of those true labels that are candidates."""
    true = Ranking(Y.indices, Y.data, Y.indptr)
    values = with_probabilities(true, proba, np.nan, n_jobs=1).values
    return keep_entries(with_values(Y, values.astype(proba.dtype)), ~np.isnan(values))


def count_true_candidates(proba: Any, Y: Any, weight: np.ndarray) -> np.ndarray:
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
    counts = np.zeros((n_labels, 2))
    count_choices(
        *_for_kernels(hits), read_only(hits.values), read_only(weight), counts
    )
    return counts.T


def count_confusion(hits: Ranking, Y: Any, weight: np.ndarray) -> np.ndarray:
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
