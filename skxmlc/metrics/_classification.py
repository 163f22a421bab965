"""Ratios of tp, fp, fn and tn, which can be averaged over rows or over labels."""

from ..objectives import (
    BalancedAccuracy,
    FBeta,
    GMean,
    HMean,
    Jaccard,
    Precision,
    Recall,
)
from ..objectives._per_label import Ratio
from ._averaging import Averaged, AveragedWithBeta
from ._registry import declare


@declare(Averaged)
def precision_at_k() -> Ratio:
    """Compute tp / (tp + fp): the share of chosen labels that are true.

    Over samples an empty slot counts as a false positive, so each row divides by k.

    >>> precision_at_k(y_true, y_score, k=2)
    0.5
    >>> precision_at_k(y_true, y_score, k=2, average=None)
    array([0.5, 0.5, 0. , 0. ])
    """
    return Precision()


@declare(Averaged)
def recall_at_k() -> Ratio:
    """Compute tp / (tp + fn): the share of true labels that are chosen.

    >>> recall_at_k(y_true, y_score, k=2)
    0.75
    >>> recall_at_k(y_true, y_score, k=2, average="macro")
    0.5
    """
    return Recall()


@declare(Averaged)
def f1_at_k() -> Ratio:
    """Compute 2 tp / (2 tp + fp + fn): the harmonic mean of precision and recall.

    >>> f1_at_k(y_true, y_score, k=2, average="macro")
    0.333...
    """
    return FBeta()


@declare(AveragedWithBeta)
def fbeta_at_k(beta: float) -> Ratio:
    """Compute (1 + beta^2) tp / ((1 + beta^2) tp + fp + beta^2 fn).

    >>> fbeta_at_k(y_true, y_score, k=2, beta=2)
    0.666...
    """
    return FBeta(beta)


@declare(Averaged)
def jaccard_at_k() -> Ratio:
    """Compute tp / (tp + fp + fn): intersection over union.

    >>> jaccard_at_k(y_true, y_score, k=2)
    0.416...
    """
    return Jaccard()


@declare(Averaged)
def balanced_accuracy_at_k() -> Ratio:
    """Compute the arithmetic mean of tp / (tp + fn) and tn / (tn + fp).

    `zero_division` applies to each of the two rates.

    >>> balanced_accuracy_at_k(y_true, y_score, k=2)
    0.666...
    """
    return BalancedAccuracy()


@declare(Averaged)
def gmean_at_k() -> Ratio:
    """Compute the geometric mean of tp / (tp + fn) and tn / (tn + fp).

    `zero_division` applies to each of the two rates.

    >>> gmean_at_k(y_true, y_score, k=2)
    0.658...
    """
    return GMean()


@declare(Averaged)
def hmean_at_k() -> Ratio:
    """Compute the harmonic mean of tp / (tp + fn) and tn / (tn + fp).

    `zero_division` applies to each of the two rates.

    >>> round(hmean_at_k(y_true, y_score, k=2), 4)
    0.65
    """
    return HMean()
