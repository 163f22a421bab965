"""Objectives that are built from another one, and objectives by name."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import boxcox

from .._inputs.checks import check_number, check_option, check_vector
from ._objective import EPSILON, Function, Objective, Rates
from ._per_label import RATIOS

# Whatever a `metric` parameter takes.
MetricLike: TypeAlias = str | Objective | Callable[..., ArrayLike]

# A mean with p <= 0 is 0 as long as any label's value is, so a search would never leave
# top-k. To the search, values are therefore no lower than this.
_LEAST_VALUE = 1e-4


class _Built(Objective):
    """An objective that is built from another `metric`."""

    metric: MetricLike

    def _per_label_values(self, *rates: Rates) -> np.ndarray:
        values = np.asarray(get_objective(self.metric)(*rates))
        if np.shape(values) != np.shape(rates[0]):
            raise ValueError(
                f"{type(self).__name__} needs a metric with one value per label, but "
                f"{self.metric!r} gives one number for all."
            )
        return values

    def _counts_picks(self) -> bool:
        return get_objective(self.metric)._counts_picks()


class LabelWeighted(_Built):
    """Another objective, with labels that matter unequally.

    The weights are scaled to a mean of 1, so the macro average becomes a weighted one.

    Parameters
    ----------
    metric : str, Objective or callable
        The objective to weight; see `get_objective`.
    weights : array-like of shape (n_labels,)
        Non-negative, and not all zero.

    Examples
    --------
    >>> import numpy as np
    >>> from skxmlc.objectives import LabelWeighted
    >>> LabelWeighted("recall", weights=[3, 1])(*np.full((4, 2), 0.25))
    array([0.75, 0.25])
    """

    def __init__(self, metric: MetricLike, weights: ArrayLike) -> None:
        self.metric = metric
        self.weights = weights

    def _scale(self, n_labels: int) -> np.ndarray:
        weights = check_vector(self.weights, "weights", n_labels, "label")
        if not weights.any():
            raise ValueError("weights is all zero. Give some label a positive weight.")
        return weights / weights.mean()

    def __call__(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> np.ndarray:
        """Return one value per label."""
        return self._scale(len(tp)) * self._per_label_values(tp, fp, fn, tn)

    def gradient(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> np.ndarray:
        """Return the derivatives by `tp`, `fp`, `fn` and `tn`, stacked."""
        gradient = get_objective(self.metric).gradient(tp, fp, fn, tn)
        return self._scale(len(tp)) * gradient

    def _is_per_label(self, n_labels: int) -> bool:
        return get_objective(self.metric)._is_per_label(n_labels)


class Micro(Objective):
    """A metric of the one confusion matrix that all labels add up to.

    The sum is divided by the number of labels, so that rates still add up to 1. With
    exactly k labels per row, plain top-k is already optimal for the usual metrics, so
    use this with ``budget="at_most"``.

    Parameters
    ----------
    metric : str, Objective or callable
        The metric of that matrix; see `get_objective`.

    Examples
    --------
    >>> from skxmlc.objectives import Micro
    >>> Micro("precision")(tp=[1, 2], fp=[1, 8], fn=[0, 0], tn=[9, 1])
    0.25
    """

    def __init__(self, metric: MetricLike) -> None:
        self.metric = metric

    def __call__(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> float:
        """Return one number."""
        return float(np.mean(get_objective(self.metric)(*_pooled(tp, fp, fn, tn))))

    def gradient(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> np.ndarray:
        """Return the derivatives by `tp`, `fp`, `fn` and `tn`, stacked."""
        gradient = get_objective(self.metric).gradient(*_pooled(tp, fp, fn, tn))
        return np.repeat(gradient / len(tp), len(tp), axis=1)

    def _gain(self, rates: np.ndarray) -> np.ndarray:
        gain = get_objective(self.metric)._gain(_pooled(*rates))
        return np.repeat(gain / rates.shape[1], rates.shape[1], axis=1)


def _pooled(*rates: Rates) -> np.ndarray:
    return np.reshape(rates, (4, -1)).mean(axis=1, keepdims=True)


class PowerMean(_Built):
    """``mean(values ** p) ** (1 / p)`` of a metric's values for the labels.

    p = 1 is the macro average, 0 the geometric mean and -1 the harmonic one. The lower
    p is, the more the worst labels weigh. For p <= 0, a single label whose value is 0
    makes the mean 0, so prefer a p such as 0.5 if some labels are too rare to be hit.
    To get away from that 0, a search then counts values below 1e-4 as 1e-4.

    Parameters
    ----------
    metric : str, Objective or callable
        A metric with a non-negative value per label; see `get_objective`.
    p : float
        The exponent.

    Examples
    --------
    >>> from skxmlc.objectives import PowerMean
    >>> round(PowerMean("recall", p=0)(tp=[1, 1], fp=[0, 0], fn=[0, 3], tn=[3, 0]), 6)
    0.5
    """

    def __init__(self, metric: MetricLike, p: float) -> None:
        self.metric = metric
        self.p = p

    def __call__(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> float:
        """Return one number."""
        return self._mean(self._values(np.array([tp, fp, fn, tn], np.float64)))

    def gradient(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> np.ndarray:
        """Return the derivatives by `tp`, `fp`, `fn` and `tn`, stacked."""
        rates = np.array([tp, fp, fn, tn], np.float64)
        slopes = self._slopes(self._values(rates))
        return slopes * get_objective(self.metric).gradient(*rates)

    def _values(self, rates: np.ndarray) -> np.ndarray:
        values = self._per_label_values(*rates)
        if (values < 0).any():
            raise ValueError(
                f"PowerMean needs values >= 0, but {self.metric!r} gives "
                f"{values.min()}."
            )
        return values

    def _searched_values(self, rates: np.ndarray) -> np.ndarray:
        is_flat = check_number(self.p, "p") <= 0
        return np.maximum(self._values(rates), _LEAST_VALUE * is_flat)

    def _powers(self, *rates: Rates) -> np.ndarray:
        """Return values per label whose mean rises and falls with this one."""
        # (values**p - 1) / p, which rises for every p and is the logarithm at 0.
        return boxcox(self._searched_values(np.array(rates)), self.p)

    def _mean(self, values: np.ndarray) -> float:
        p = check_number(self.p, "p")
        if not (values.all() if p <= 0 else values.any()):
            return 0.0
        with np.errstate(divide="ignore"):
            logs = np.log(values)
        if abs(p) < 1e-8 and values.all():
            return float(np.exp(logs.mean()))
        top = (p * logs).max()  # Taken out, so that no power overflows.
        return float(np.exp((top + np.log(np.exp(p * logs - top).mean())) / p))

    def _slopes(self, values: np.ndarray) -> np.ndarray:
        """Differentiate the mean by each value."""
        values = np.maximum(values, EPSILON)
        return (values / self._mean(values)) ** (self.p - 1) / values.size

    def _value(self, rates: np.ndarray) -> float:
        return self._mean(self._searched_values(rates))

    def _gain(self, rates: np.ndarray) -> np.ndarray:
        slopes = self._slopes(self._searched_values(rates))
        return slopes * get_objective(self.metric)._gain(rates)

    def _is_per_label(self, n_labels: int) -> bool:
        if not get_objective(self.metric)._is_per_label(n_labels):
            raise ValueError(
                "PowerMean needs a metric whose value for a label depends on that "
                f"label alone, which is not so for {self.metric!r}."
            )
        return False


NAMED: dict[str, Callable[[], Objective]] = {**RATIOS, "micro_f1": lambda: Micro("f1")}


def get_objective(metric: MetricLike) -> Objective:
    """Turn whatever a `metric` parameter accepts into an objective.

    Parameters
    ----------
    metric : str, Objective or callable
        "precision", "recall", "f1", "jaccard", "balanced_accuracy", "gmean", "hmean"
        or "micro_f1"; an `Objective`; or a vectorised function ``(tp, fp, fn, tn)``
        that returns one value per label, or one number. A function is differentiated
        numerically, and a label's 0/0 counts as 0.

    Returns
    -------
    objective : Objective
        The metric, with a gradient.

    Examples
    --------
    >>> from skxmlc.objectives import get_objective
    >>> get_objective("f1")
    FBeta()
    """
    if isinstance(metric, Objective):
        return metric
    if isinstance(metric, type):
        raise TypeError(f"metric is a class. Pass an instance: {metric.__name__}().")
    if callable(metric):
        return Function(metric)
    return NAMED[check_option(metric, "metric", NAMED)]()
