"""Ratios of tp, fp, fn and tn, and their averages over rows, labels or all cells."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._inputs.checks import check_number, check_option
from .._utils.types import Names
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
from ._choices import Choices, defined_mean, rescaled
from ._registry import Family, Metric, declare

ROW_AVERAGES = ("samples", "rows")
LABEL_AVERAGES = ("macro", "micro", "weighted")


def check_zero_division(value: float) -> float:
    """Return the value to give to 0/0."""
    if isinstance(value, float | np.floating) and np.isnan(value):
        return np.nan
    return check_number(value, "zero_division", 0, 1)


def label_values(
    counts: np.ndarray, ratio: Ratio, zero_division: float = 0.0
) -> np.ndarray:
    """Apply a ratio to each label's ``tp, fp, fn, tn``."""
    # Tiny counts are rescaled, since a share of them could round to 0.
    tp, fp, fn, tn = rescaled(counts)[0] if counts[:, 0].sum() < 1 else counts
    return ratio(tp, fp, fn, tn, zero_division)


def over_labels(
    counts: np.ndarray, ratio: Ratio, average: str, zero_division: float = 0.0
) -> float:
    """Average a ratio over labels."""
    if average == "micro":
        counts = counts.sum(axis=1, keepdims=True)
    values = label_values(counts, ratio, zero_division)
    # As in scikit-learn, labels count alike if none of them has a true row.
    if average == "weighted" and (true := counts[0] + counts[2])[values >= 0].any():
        return defined_mean(values, true)
    return defined_mean(values)


def row_values(
    choices: Choices, ratio: Ratio, zero_division: float = 0.0
) -> np.ndarray:
    """Apply a ratio to each row's counts among the selected labels."""
    selected = np.zeros(choices.truth.n_labels)
    selected[choices.selected] = 1
    chosen = choices.ranking._replace(values=selected[choices.ranking.labels])
    tp = chosen._replace(values=chosen.values * choices.hits).row_sums()
    fp = chosen.row_sums() - tp
    fn = choices.truth.Y @ selected - tp
    tn = selected.sum() - tp - fp - fn
    if isinstance(ratio, Precision):
        # Precision@k divides by k: an empty slot is a wasted one.
        fp += choices.k - np.diff(chosen.indptr)
    return ratio(tp, fp, fn, tn, zero_division)


@dataclass(kw_only=True)
class Averaged(Family[float | np.ndarray]):
    """Metrics that apply an objective to the counts of each row, each label, or all.

    Parameters
    ----------
    average : str or None, default="samples"
        "samples" is the mean over rows, and "rows" gives a value for each row.
        "macro" is the mean over all labels, true somewhere or not, and "weighted"
        weighs each label by its true rows. "micro" adds up the counts first. None
        gives a value for each label.
    zero_division : {0.0, 1.0, np.nan}, default=0.0
        The value of 0/0. NaN leaves such rows or labels out of the mean.

    Returns
    -------
    score : float or ndarray of shape (n_samples,) or (n_labels,)
        An array if `average` is "rows" or None.
    """

    average: str | None = "samples"
    labels: Names = None
    zero_division: float = 0.0

    def evaluate(self, make_ratio: Callable[..., Ratio]) -> float | np.ndarray:
        ratio, on_zero = make_ratio(), check_zero_division(self.zero_division)
        choices = self.choices().select(self.labels)
        if self.average is None:
            return label_values(choices.confusion, ratio, on_zero)
        average = check_option(self.average, "average", ROW_AVERAGES + LABEL_AVERAGES)
        if average in LABEL_AVERAGES:
            return over_labels(choices.confusion, ratio, average, on_zero)
        values = row_values(choices, ratio, on_zero)
        return choices.mean(values) if average == "samples" else values

    @classmethod
    def entries(cls, function: Callable, make_ratio: Callable) -> dict[str, Metric]:
        ratio = make_ratio()
        entries = {"": Metric.of_mean(function, partial(row_values, ratio=ratio))}
        for average in LABEL_AVERAGES:
            averaged = partial(function, average=average)
            of_counts = partial(over_labels, ratio=ratio, average=average)
            entries[f"{average}_"] = Metric(averaged, of_counts=of_counts)
        return entries


@dataclass(kw_only=True)
class AveragedWithBeta(Averaged):
    """Such metrics, whose objective has a parameter. They cannot be added up.

    Parameters
    ----------
    beta : float
        How many times more recall matters than precision.
    """

    beta: float

    def evaluate(self, make_ratio: Callable[..., Ratio]) -> float | np.ndarray:
        return super().evaluate(partial(make_ratio, self.beta))

    @classmethod
    def entries(cls, function: Callable, make_ratio: Callable) -> dict[str, Metric]:
        entries = super().entries(function, partial(make_ratio, 1))
        return {prefix: Metric(each.function) for prefix, each in entries.items()}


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
