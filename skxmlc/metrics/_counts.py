"""The labels' confusion matrices, and the metrics that sum them up in one way only."""

from typing import Any

import numpy as np

from ._arguments import check_choices
from ._averaging import label_confusion
from ._docs import document_metric
from ._registry import declare


def hamming_score(counts: np.ndarray) -> float:
    """Return the share of right cells, given the labels' ``tp, fp, fn, tn``."""
    return float((counts[0] + counts[3]).sum() / counts.sum())


def label_coverage(counts: np.ndarray) -> float:
    """Return the share of labels that have a true positive."""
    return float(np.mean(counts[0] > 0))


def catalog_coverage(counts: np.ndarray) -> float:
    """Return the share of labels that have a true or a false positive."""
    return float(np.mean(counts[0] + counts[1] > 0))


@declare(of_counts=hamming_score)
def hamming_score_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    labels: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """Compute the share of right cells in the label matrix: 1 - Hamming loss.

    {parameters}

    Returns
    -------
    score : float
        Between 0 and 1.

    Examples
    --------
    {example}
    >>> hamming_score_at_k(y_true, y_score, k=2)
    0.625
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return hamming_score(label_confusion(choices, labels))


@declare(of_counts=label_coverage)
def label_coverage_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    labels: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """Compute the share of labels that are rightly chosen at least once.

    A row of weight 0 covers nothing; otherwise weights make no difference.

    {parameters}

    Returns
    -------
    score : float
        Between 0 and 1.

    Examples
    --------
    {example}
    >>> label_coverage_at_k(y_true, y_score, k=2)
    0.5
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return label_coverage(label_confusion(choices, labels))


@declare(of_counts=catalog_coverage)
def catalog_coverage_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    labels: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """Compute the share of labels that are chosen at least once, rightly or not.

    Lists of tags do not show the labels that are neither true nor listed, so give the
    whole catalogue as `labels`. A row of weight 0 covers nothing; otherwise weights
    make no difference.

    {parameters}

    Returns
    -------
    score : float
        Between 0 and 1.

    Examples
    --------
    {example}
    >>> catalog_coverage_at_k(y_true, y_score, k=3)
    1.0
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return catalog_coverage(label_confusion(choices, labels))


@document_metric
def confusion_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    labels: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Count each label's confusion matrix.

    {parameters}

    Returns
    -------
    confusion : ndarray of shape (n_labels, 2, 2)
        ``[[tn, fp], [fn, tp]]`` for each label, as in
        :func:`sklearn.metrics.multilabel_confusion_matrix`. Integers, unless there are
        weights.

    Examples
    --------
    {example}
    >>> confusion_at_k(y_true, y_score, k=2)[2]
    array([[1, 0],
           [1, 0]])
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    tp, fp, fn, tn = label_confusion(choices, labels)
    confusion = np.column_stack([tn, fp, fn, tp]).reshape(-1, 2, 2)
    return confusion.astype(np.int64) if sample_weight is None else confusion
