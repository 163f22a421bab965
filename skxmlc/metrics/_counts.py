"""The labels' confusion matrices, and the metrics that sum them up in one way only."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._utils.docs import documented_like
from .._utils.types import Labels, Names, Weights
from ._arguments import Scores, check_choices
from ._registry import Family, Metric, declare


@dataclass(kw_only=True)
class OfCounts(Family[float]):
    """Metrics defined on the labels' ``tp, fp, fn, tn``, of shape (4, n_labels).

    Returns
    -------
    score : float
        Between 0 and 1.
    """

    labels: Names = None

    def evaluate(self, of_counts: Callable[[np.ndarray], float]) -> float:
        return of_counts(self.choices().select(self.labels).confusion)

    @classmethod
    def entries(cls, function: Callable, of_counts: Callable) -> dict[str, Metric]:
        return {"": Metric(function, of_counts=of_counts)}


@declare(OfCounts)
def hamming_score_at_k(counts: np.ndarray) -> float:
    """Compute the share of right cells in the label matrix: 1 - Hamming loss.

    >>> hamming_score_at_k(y_true, y_score, k=2)
    0.625
    """
    return float((counts[0] + counts[3]).sum() / counts.sum())


@declare(OfCounts)
def label_coverage_at_k(counts: np.ndarray) -> float:
    """Compute the share of labels that are rightly chosen at least once.

    A row of weight 0 covers nothing; otherwise weights make no difference.

    >>> label_coverage_at_k(y_true, y_score, k=2)
    0.5
    """
    return float(np.mean(counts[0] > 0))


@declare(OfCounts)
def catalog_coverage_at_k(counts: np.ndarray) -> float:
    """Compute the share of labels that are chosen at least once, rightly or not.

    Lists of tags do not show the labels that are neither true nor listed, so give the
    whole catalogue as `labels`. A row of weight 0 covers nothing; otherwise weights
    make no difference.

    >>> catalog_coverage_at_k(y_true, y_score, k=3)
    1.0
    """
    return float(np.mean(counts[0] + counts[1] > 0))


@declare(OfCounts, greater_is_better=False)
def gini_at_k(counts: np.ndarray) -> float:
    """Compute the Gini index of how often each label is chosen. Lower is better.

    It is 0 if all labels are chosen equally often, and 1 - 1 / n_labels if one label
    takes every slot. Lists of tags do not show the labels that are neither true nor
    listed, so give the whole catalogue as `labels`. The scorer is "neg_gini@k".

    >>> gini_at_k(y_true, y_score, k=1)
    0.75
    """
    picks = np.sort(counts[0] + counts[1])
    lead = 2 * np.arange(len(picks), dtype=np.int64) + 1 - len(picks)
    return float(lead @ (picks / picks.sum()) / len(picks)) if picks.any() else 0.0


@documented_like(Family)
def confusion_at_k(
    y_true: Labels,
    y_score: Scores,
    *,
    k: int,
    labels: Names = None,
    sample_weight: Weights = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Count each label's confusion matrix.

    Returns
    -------
    confusion : ndarray of shape (n_labels, 2, 2)
        ``[[tn, fp], [fn, tp]]`` for each label, as in
        :func:`sklearn.metrics.multilabel_confusion_matrix`. Integers, unless there are
        weights.

    Examples
    --------
    >>> from skxmlc.metrics import confusion_at_k
    >>> y_true = [[1, 0, 1, 0], [0, 1, 0, 0]]
    >>> y_score = [[0.9, 0.6, 0.3, 0.1], [0.8, 0.7, 0.1, 0.2]]
    >>> confusion_at_k(y_true, y_score, k=2)[2]
    array([[1, 0],
           [1, 0]])
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    tp, fp, fn, tn = choices.select(labels).confusion
    confusion = np.column_stack([tn, fp, fn, tp]).reshape(-1, 2, 2)
    return confusion.astype(np.int64) if sample_weight is None else confusion
