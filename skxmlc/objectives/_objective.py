"""What every objective offers, and how a user's function becomes one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from ..persistence import Saveable

# One of tp, fp, fn and tn, for each label.
Rates: TypeAlias = np.ndarray
# One value per label, or one number for all.
Values: TypeAlias = np.ndarray | float

# Added to every rate before differentiating: G-mean's slope is infinite at tp = 0.
EPSILON = 1e-9
# Differentiating one number takes 8 calls per label, each of them on all labels.
_MOST_LABELS_WITHOUT_GRADIENT = 10_000


class Objective(Saveable, BaseEstimator, ABC):
    """The superclass of objectives. Its parameters can be tuned, as ``metric__beta``.

    A subclass defines ``__call__``, which returns one value per label or one number for
    all. It defines `gradient` too if it knows better than finite differences. For one
    number these take eight calls per label, and are refused beyond 10,000 labels.

    Examples
    --------
    >>> import numpy as np
    >>> from skxmlc.objectives import Objective
    >>> class RootOfHits(Objective):
    ...     def __call__(self, tp, fp, fn, tn):
    ...         return np.sqrt(tp)
    >>> RootOfHits().gradient(*np.full((4, 1), 0.25)).round(6).ravel()
    array([1., 0., 0., 0.])
    """

    @abstractmethod
    def __call__(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> Values:
        """Return one value per label, or one number."""

    def gradient(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> np.ndarray:
        """Differentiate each label's value, or the one number, by that label's entries.

        Parameters
        ----------
        tp, fp, fn, tn : ndarray of shape (n_labels,)
            A point at which every entry is positive.

        Returns
        -------
        gradient : ndarray of shape (4, n_labels)
            The derivatives by `tp`, `fp`, `fn` and `tn`.
        """
        point = np.array([tp, fp, fn, tn], dtype=np.float64).reshape(4, -1)
        # Relative steps keep every entry positive, and suit rare labels too.
        high, low = point * (1 + 1e-4), point * (1 - 1e-4)
        if np.ndim(self(*point)) == 0:
            # A smaller step would be lost in the rounding of the other labels' part.
            high = np.maximum(high, point + EPSILON)
        labels = np.arange(point.shape[1])
        rises = [
            self._rise(point, np.where(i, low, point), np.where(i, high, point), labels)
            for i in np.eye(4, dtype=bool)[..., np.newaxis]
        ]
        return (rises / (high - low)).reshape(4, *np.shape(tp))

    def _rise(
        self, point: np.ndarray, low: np.ndarray, high: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """Return what each label adds by going from `low` to `high`, all by itself."""
        if np.ndim(values := self(*high)):
            return np.subtract(values, self(*low))[labels]
        if len(labels) > _MOST_LABELS_WITHOUT_GRADIENT:
            raise ValueError(
                f"metric ties {len(labels):,} labels together, but finite differences "
                f"are limited to {_MOST_LABELS_WITHOUT_GRADIENT:,}. Use Micro, "
                "PowerMean or LabelWeighted from skxmlc.objectives, or an Objective "
                "that returns one number and has a gradient."
            )
        rises, moved = np.zeros(len(labels)), point.copy()
        for i, label in enumerate(labels):
            for sign, end in (1, high), (-1, low):
                moved[:, label] = end[:, label]
                rises[i] += sign * self(*moved)
            moved[:, label] = point[:, label]
        return rises

    def _value(self, rates: np.ndarray) -> float:
        """Return the one number that a search maximises."""
        return float(np.mean(self(*rates)))

    def _value_between(self, start: np.ndarray, end: np.ndarray) -> Callable:
        """Return `_value` as a function of the step from `start` to `end`."""
        return lambda step: self._value((1 - step) * start + step * end)

    def _gain(self, rates: np.ndarray) -> np.ndarray:
        """Return the gradient that a search follows, at rates that may be 0.

        For a label that is never true, or always, only the share of rows on which it is
        predicted can change, so that is what it is differentiated by. The epsilon would
        invent the missing outcome, with gains of up to 1 / epsilon.
        """
        gradient = np.array(self.gradient(*(rates + EPSILON)), np.float64)
        if gradient.shape != rates.shape:
            raise ValueError(
                f"The metric's gradient has shape {gradient.shape}, but must hold the "
                f"derivatives by each label's tp, fp, fn and tn: shape {rates.shape}."
            )
        tp, fp, fn, tn = rates
        if len(constant := np.flatnonzero((tp + fn == 0) | (fp + tn == 0))):
            y = 1.0 * (tp + fn > 0)[constant]
            shares = np.clip((tp + fp)[constant] + [[-1e-6], [1e-6]], 0, 1)
            low, high = rates.copy(), rates.copy()
            for end, s in zip((low, high), shares, strict=True):
                end[:, constant] = y * s, (1 - y) * s, y * (1 - s), (1 - y) * (1 - s)
            slope = self._rise(rates, low, high, constant) / (shares[1] - shares[0])
            gradient[:, constant] = np.outer([1, 1, 0, 0], slope)
        return gradient

    def _counts_picks(self) -> bool:
        """Tell whether the false positives that smoothing adds would pass for picks."""
        return False

    def _is_per_label(self, n_labels: int) -> bool:
        """Tell whether each label has a value that depends on its own entries alone."""
        point, other = trial_rates(n_labels, 0), trial_rates(n_labels, 1)
        if np.ndim(values := np.asarray(self(*point))) == 0:
            return False
        # Any two labels differ in some bit, so each is seen to move without the other.
        for bit in range((n_labels - 1).bit_length()):
            has_bit = np.arange(n_labels) >> bit & 1 == 1
            for stays in has_bit, ~has_bit:
                after = np.asarray(self(*np.where(stays, point, other)))[stays]
                if not np.allclose(after, values[stays], 1e-12, 0, equal_nan=True):
                    return False
        return True


def trial_rates(n_labels: int, seed: int = 0) -> np.ndarray:
    """Return positive rates that differ between labels, to try an objective on."""
    rates = np.random.default_rng(seed).uniform(0.1, 1, (4, n_labels))
    return rates / rates.sum(axis=0)


class Function(Objective):
    """A user's plain function. A label's NaN is read as 0/0, which counts as 0."""

    def __init__(self, function: Callable) -> None:
        self.function = function

    def __call__(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> Values:
        """Return one value per label, or one number."""
        point = np.array([tp, fp, fn, tn], dtype=np.float64)
        on_boundary = (point == 0).any(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.asarray(self.function(*point), dtype=np.float64)
        if values.shape == np.shape(tp):
            return np.where(np.isnan(values) & on_boundary, 0.0, values)
        if values.ndim:
            raise ValueError(
                f"metric must return one value per label, shape {np.shape(tp)}, or one "
                f"number, but returned shape {values.shape}."
            )
        return values[()]
