"""Metrics that judge each row's ranking by itself, and what a hit is worth in them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._core.ranking import Ranking, rank, with_probabilities
from .._inputs.checks import check_k, check_number, check_option
from .._inputs.target import Target
from .._utils.types import CSR, Labels
from ._choices import Choices
from ._classification import ROW_AVERAGES
from ._registry import Family, Metric, declare


def ideal_dcg(n_true: np.ndarray, k: int) -> np.ndarray:
    """Return the best DCG@k of rows with that many true labels; 0 for none."""
    n_hits = np.minimum(n_true, k)
    discounts = 1 / np.log2(np.arange(n_hits.max()) + 2)
    return np.append(0.0, np.cumsum(discounts))[n_hits]


def row_dcg(gains: Ranking) -> np.ndarray:
    """Return each row's DCG, from a ranking whose values are the gains."""
    earned = np.flatnonzero(gains.values)
    rows = np.searchsorted(gains.indptr, earned, side="right") - 1
    discounted = gains.values[earned] / np.log2(earned - gains.indptr[rows] + 2)
    return np.bincount(rows, discounted, len(gains.indptr) - 1).astype(np.float64)


def row_ndcg(gains: Ranking, n_true: np.ndarray, k: int) -> np.ndarray:
    """Return each row's NDCG. A row with no true label gains nothing, and scores 0."""
    return row_dcg(gains) / ideal_dcg(np.maximum(n_true, 1), k)


def _hits_and_ranks(choices: Choices) -> tuple[Ranking, np.ndarray]:
    """Return only the true choices, and the rank that each of them had, from 1."""
    ranking = choices.ranking
    return ranking.kept(choices.hits), ranking.ranks()[choices.hits] + 1


def _most_hits(choices: Choices) -> np.ndarray:
    """Return min(k, true labels), or 1 for a row without any, so that it scores 0."""
    return np.clip(choices.n_true.astype(np.int64), 1, choices.k)


@dataclass(kw_only=True)
class PerRow(Family[float | np.ndarray]):
    """Metrics that are defined by their value per row.

    Parameters
    ----------
    average : {"samples", "rows"}, default="samples"
        "samples" is the mean over rows, and "rows" gives a value for each row.

    Returns
    -------
    score : float or ndarray of shape (n_samples,)
        An array if `average` is "rows".
    """

    average: str = "samples"

    def evaluate(self, per_row: Callable[[Choices], np.ndarray]) -> float | np.ndarray:
        is_mean = check_option(self.average, "average", ROW_AVERAGES) == "samples"
        choices = self.choices()
        return choices.mean(per_row(choices)) if is_mean else per_row(choices)

    @classmethod
    def entries(cls, function: Callable, per_row: Callable) -> dict[str, Metric]:
        return {"": Metric.of_mean(function, per_row)}


@dataclass(kw_only=True)
class Graded(PerRow):
    """Such metrics, for which a true label may have a grade.

    Parameters
    ----------
    gain : {"linear", "exponential"}, default=None
        Lets a matrix `y_true` hold grades r >= 0. A hit is then worth r, or
        2^r - 1. With None, anything but 0 and 1 is refused.
    """

    gain: str | None = None


@declare(Graded)
def dcg_at_k(choices: Choices) -> np.ndarray:
    """Compute the sum of 1 / log2(1 + rank) over the true labels in the top k.

    >>> dcg_at_k(y_true, y_score, k=2)
    0.815...
    """
    if choices.truth.Y.dtype.kind != "f":
        return row_dcg(choices.ranking)
    return row_dcg(with_probabilities(choices.ranking, choices.truth.Y, 0.0))


@declare(Graded)
def ndcg_at_k(choices: Choices) -> np.ndarray:
    """Compute DCG@k over the best DCG@k that the row's true labels allow.

    A row with no true label scores 0 and counts. Unlike
    :func:`sklearn.metrics.ndcg_score`, this does not average over ties, and gives no
    credit for a label that was never retrieved.

    >>> ndcg_at_k(y_true, y_score, k=2)
    0.622...
    >>> ndcg_at_k(y_true, y_score, k=2, average="rows").round(3)
    array([0.613, 0.631])
    >>> ndcg_at_k([[3, 0, 1]], [[0.2, 0.1, 0.7]], k=2, gain="linear")
    0.796...
    """
    if (gains := choices.truth.Y).dtype.kind != "f":
        return row_ndcg(choices.ranking, choices.n_true, choices.k)
    achieved = row_dcg(with_probabilities(choices.ranking, gains, 0.0))
    best = row_dcg(rank(gains, choices.k))
    return achieved / (best + (best == 0))


@declare(PerRow)
def average_precision_at_k(choices: Choices) -> np.ndarray:
    """Compute the sum of the precisions at each hit's rank, over min(k, true labels).

    The mean over rows is known as MAP@k. A perfect ranking scores 1 even if the row has
    more than k true labels; tools that divide by all of them give less there. A row
    with no true label scores 0 and counts.

    >>> average_precision_at_k(y_true, y_score, k=3)
    0.666...
    """
    found, ranks = _hits_and_ranks(choices)
    precisions = found._replace(values=(found.ranks() + 1) / ranks)
    return precisions.row_sums() / _most_hits(choices)


@declare(PerRow)
def reciprocal_rank_at_k(choices: Choices) -> np.ndarray:
    """Compute 1 / the rank of the first true label, or 0 if the top k has none.

    The mean over rows is known as MRR@k.

    >>> reciprocal_rank_at_k(y_true, y_score, k=2)
    0.75
    """
    found, ranks = _hits_and_ranks(choices)
    return found._replace(values=1 / ranks).first(1).row_sums()


@declare(PerRow)
def r_precision_at_k(choices: Choices) -> np.ndarray:
    """Compute the number of true labels in the top k, over min(k, true labels).

    This is precision@k for a row with at least k true labels, and recall@k for the
    others. All k slots count, whereas the R-precision of document retrieval cuts each
    row at its own number of true labels. A row with none scores 0 and counts.

    >>> r_precision_at_k(y_true, y_score, k=2)
    0.75
    """
    return choices.ranking.row_sums() / _most_hits(choices)


@declare(PerRow)
def hit_rate_at_k(choices: Choices) -> np.ndarray:
    """Compute the share of rows in which at least one chosen label is true.

    >>> hit_rate_at_k(y_true, y_score, k=1)
    0.5
    """
    return 1.0 * (choices.ranking.row_sums() > 0)


def row_weights(y: Labels, *, k: int, metric: str = "ndcg") -> np.ndarray:
    """Compute the row weights under which a model learns the best ranking for NDCG@k.

    Multiply each row's loss by its weight. A loss that estimates probabilities, such as
    binary cross-entropy, then estimates ``Delta_j = E[y_j / IDCG@k(y) | x]``, up to a
    factor that all labels of a row share. :class:`~skxmlc.NDCGOptimalClassifier` fits
    its base in this way. The outputs are then scores to rank by, not probabilities.

    Parameters
    ----------
    y : tag collections, 0/1 matrix or array-like of shape (n_samples,)
        Training labels, in any form that the metrics take as `y_true`.
    k : int
        The budget of labels per row. The weights for recall do not depend on it.
    metric : {"ndcg", "recall"}, default="ndcg"
        What to maximise, as a mean over rows.

    Returns
    -------
    weights : ndarray of shape (n_samples,)
        1 / IDCG@k(y), or 1 / (the number of true labels) for recall, and 1 for a row
        with no true label. Each depends on its own row alone, so they can be computed
        batch by batch. Divide by their mean to keep the scale of the loss.

    Examples
    --------
    >>> from skxmlc.metrics import row_weights
    >>> row_weights([[1, 0, 0], [0, 1, 1], [1, 1, 1]], k=2).round(3)
    array([1.   , 0.613, 0.613])
    >>> row_weights([["bread"], ["bread", "yeast"]], k=2, metric="recall")
    array([1. , 0.5])
    """
    check_option(metric, "metric", ["ndcg", "recall"])
    k, target = check_number(k, "k", 1, integer=True), Target.read(y)
    if target.is_matrix:
        check_k(k, target.n_labels)
    return worth_of_a_hit(target.Y, k, metric)


def worth_of_a_hit(Y: CSR, k: int, metric: str) -> np.ndarray:
    """Return each row's weight. An empty row has no hit, so any constant serves."""
    n_true = np.maximum(np.diff(Y.indptr), 1)
    return 1 / (n_true if metric == "recall" else ideal_dcg(n_true, k))
