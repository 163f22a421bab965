"""Ratios of tp, fp, fn and tn, which can be averaged over rows or over labels."""

from typing import Any

from ..objectives import (
    BalancedAccuracy,
    FBeta,
    GMean,
    HMean,
    Jaccard,
    Precision,
    Recall,
)
from ._arguments import check_choices
from ._averaging import evaluate
from ._registry import declare_ratio


@declare_ratio(Precision())
def precision_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    average: str | None = "samples",
    labels: Any = None,
    zero_division: float = 0.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """Compute tp / (tp + fp): the share of chosen labels that are true.

    Over samples an empty slot counts as a false positive, so each row divides by k.

    {parameters}

    {averaged}

    Examples
    --------
    {example}
    >>> precision_at_k(y_true, y_score, k=2)
    0.5
    >>> precision_at_k(y_true, y_score, k=2, average=None)
    array([0.5, 0.5, 0. , 0. ])
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return evaluate(choices, Precision(), average, labels, zero_division)


@declare_ratio(Recall())
def recall_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    average: str | None = "samples",
    labels: Any = None,
    zero_division: float = 0.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """Compute tp / (tp + fn): the share of true labels that are chosen.

    {parameters}

    {averaged}

    Examples
    --------
    {example}
    >>> recall_at_k(y_true, y_score, k=2)
    0.75
    >>> recall_at_k(y_true, y_score, k=2, average="macro")
    0.5
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return evaluate(choices, Recall(), average, labels, zero_division)


@declare_ratio(FBeta())
def f1_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    average: str | None = "samples",
    labels: Any = None,
    zero_division: float = 0.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """Compute 2 tp / (2 tp + fp + fn): the harmonic mean of precision and recall.

    {parameters}

    {averaged}

    Examples
    --------
    {example}
    >>> f1_at_k(y_true, y_score, k=2, average="macro")
    0.333...
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return evaluate(choices, FBeta(), average, labels, zero_division)


@declare_ratio(None)
def fbeta_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    beta: float,
    average: str | None = "samples",
    labels: Any = None,
    zero_division: float = 0.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """Compute (1 + beta^2) tp / ((1 + beta^2) tp + fp + beta^2 fn).

    {parameters}

    {averaged}

    Examples
    --------
    {example}
    >>> fbeta_at_k(y_true, y_score, k=2, beta=2)
    0.666...
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return evaluate(choices, FBeta(beta), average, labels, zero_division)


@declare_ratio(Jaccard())
def jaccard_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    average: str | None = "samples",
    labels: Any = None,
    zero_division: float = 0.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """Compute tp / (tp + fp + fn): intersection over union.

    {parameters}

    {averaged}

    Examples
    --------
    {example}
    >>> jaccard_at_k(y_true, y_score, k=2)
    0.416...
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return evaluate(choices, Jaccard(), average, labels, zero_division)


@declare_ratio(BalancedAccuracy())
def balanced_accuracy_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    average: str | None = "samples",
    labels: Any = None,
    zero_division: float = 0.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """Compute the arithmetic mean of tp / (tp + fn) and tn / (tn + fp).

    `zero_division` applies to each of the two rates.

    {parameters}

    {averaged}

    Examples
    --------
    {example}
    >>> balanced_accuracy_at_k(y_true, y_score, k=2)
    0.666...
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return evaluate(choices, BalancedAccuracy(), average, labels, zero_division)


@declare_ratio(GMean())
def gmean_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    average: str | None = "samples",
    labels: Any = None,
    zero_division: float = 0.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """Compute the geometric mean of tp / (tp + fn) and tn / (tn + fp).

    `zero_division` applies to each of the two rates.

    {parameters}

    {averaged}

    Examples
    --------
    {example}
    >>> gmean_at_k(y_true, y_score, k=2)
    0.658...
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return evaluate(choices, GMean(), average, labels, zero_division)


@declare_ratio(HMean())
def hmean_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    average: str | None = "samples",
    labels: Any = None,
    zero_division: float = 0.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """Compute the harmonic mean of tp / (tp + fn) and tn / (tn + fp).

    `zero_division` applies to each of the two rates.

    {parameters}

    {averaged}

    Examples
    --------
    {example}
    >>> round(hmean_at_k(y_true, y_score, k=2), 4)
    0.65
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return evaluate(choices, HMean(), average, labels, zero_division)
