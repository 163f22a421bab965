"""The quantity to maximise, as a function of the whole confusion tensor."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.checks import check_k, check_number
from ..objectives import Micro, get_objective
from ..objectives._combined import MetricLike
from ..objectives._objective import trial_rates


class Utility:
    """(1 - macro_weight) * precision@k + macro_weight * the macro metric.

    Its argument is the rates ``tp, fp, fn, tn``, of shape (4, n_labels). The
    constructor tries the metric out, so that a bad one fails before any long fit.
    """

    def __init__(
        self, metric: MetricLike, macro_weight: float, k: int, n_labels: int
    ) -> None:
        self.objective = objective = get_objective(metric)
        self.macro_weight = check_number(macro_weight, "macro_weight", 0, 1)
        self.k, self.n_labels = check_k(k, n_labels), n_labels
        rates = np.repeat([[0.1], [0.2], [0.3], [0.4]], n_labels, axis=1)
        has_values = np.ndim(objective(*rates)) > 0
        self.is_per_label = objective._is_per_label(n_labels)
        if has_values and not self.is_per_label:
            # Values that depend on other labels are differentiated as one number.
            self.objective = get_objective(lambda *rates: np.mean(objective(*rates)))
        self(rates)
        self.gradient(rates)

    def __call__(self, rates: np.ndarray) -> float:
        return self._blend(rates[0].sum(), self.objective._value(rates))

    @cached_property
    def is_damped(self) -> bool:
        """Whether smoothing may add errors to each label.

        A sum over labels needs none, and would get those of them all.
        """
        if self.objective._counts_picks() or isinstance(self.objective, Micro):
            return False
        if self.is_per_label:
            return True
        rates = trial_rates(self.n_labels)
        even = np.repeat(rates.mean(axis=1, keepdims=True), self.n_labels, axis=1)
        return not np.isclose(self.objective(*rates), self.objective(*even), 1e-12, 0)

    def between(self, start: np.ndarray, end: np.ndarray) -> Callable[[float], float]:
        """Return the utility as a function of the step from `start` to `end`."""
        macro = self.objective._value_between(start, end)
        first, last = start[0].sum(), end[0].sum()
        return lambda step: self._blend((1 - step) * first + step * last, macro(step))

    def _blend(self, hits: float, macro: float) -> float:
        share = self.macro_weight
        return float((1 - share) * hits / self.k + share * check_finite(macro, "value"))

    def gradient(self, rates: np.ndarray) -> np.ndarray:
        """Return the gain tensor G, laid out like `rates`."""
        share = self.macro_weight / (rates.shape[1] if self.is_per_label else 1)
        gain = check_finite(self.objective._gain(rates), "gradient") * share
        gain[0] += (1 - self.macro_weight) / self.k
        return gain


def check_finite(values: ArrayLike, what: str) -> np.ndarray:
    """Return a metric's value or gradient, unless some of it is NaN or infinite."""
    if not np.isfinite(values).all():
        raise ValueError(
            f"The metric's {what} is NaN or infinite. It must be finite for all "
            "tp, fp, fn, tn >= 0; add a small constant inside logarithms and to "
            "denominators."
        )
    return np.asarray(values)
