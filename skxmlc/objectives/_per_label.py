"""The built-in metrics of one label's confusion matrix."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.checks import as_numbers, check_number
from .._kernels import formulas
from .._kernels.count import mean_ratio
from ._objective import Objective, Rates


class _Separable(Objective):
    """An objective that need not be tried out to know that it keeps labels apart."""

    def _is_per_label(self, n_labels: int) -> bool:
        return True


class HitRatio(_Separable):
    """tp / (tp + u * fp + v * fn), for the costs u and v of the two errors."""

    @abstractmethod
    def _costs(self) -> tuple[float, float]: ...

    def __call__(
        self, tp: Rates, fp: Rates, fn: Rates, tn: Rates, zero_division: float = 0.0
    ) -> np.ndarray:
        return formulas.hit_ratio(tp, fp, fn, *self._costs(), zero_division)

    def gradient(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> np.ndarray:
        """Return the derivatives by `tp`, `fp`, `fn` and `tn`, stacked."""
        u, v = self._costs()
        errors = u * fp + v * fn
        return np.array([errors, -u * tp, -v * tp, 0 * tp]) / (tp + errors) ** 2

    def _value_between(self, start: np.ndarray, end: np.ndarray) -> Callable:
        # Both terms of the ratio are linear in the step, which saves most of the work.
        u, v = self._costs()
        above = np.array([start[0], end[0]])
        below = np.array([at[0] + u * at[1] + v * at[2] for at in (start, end)])
        for line in above, below:
            line[1] -= line[0]
        return lambda step: mean_ratio(above, below, float(step))


class Precision(HitRatio):
    """tp / (tp + fp).

    Examples
    --------
    >>> from skxmlc.objectives import Precision
    >>> float(Precision()(tp=1, fp=3, fn=1, tn=5))
    0.25
    """

    def _costs(self) -> tuple[float, float]:
        return 1.0, 0.0


class Recall(HitRatio):
    """tp / (tp + fn).

    Examples
    --------
    >>> from skxmlc.objectives import Recall
    >>> float(Recall()(tp=1, fp=3, fn=1, tn=5))
    0.5
    """

    def _costs(self) -> tuple[float, float]:
        return 0.0, 1.0


class Jaccard(HitRatio):
    """tp / (tp + fp + fn).

    Examples
    --------
    >>> from skxmlc.objectives import Jaccard
    >>> float(Jaccard()(tp=1, fp=3, fn=1, tn=5))
    0.2
    """

    def _costs(self) -> tuple[float, float]:
        return 1.0, 1.0


class FBeta(HitRatio):
    """(1 + beta^2) tp / ((1 + beta^2) tp + fp + beta^2 fn).

    Parameters
    ----------
    beta : float, default=1.0
        How many times more recall matters than precision.

    Examples
    --------
    >>> from skxmlc.objectives import FBeta
    >>> round(float(FBeta(beta=2)(tp=1, fp=3, fn=1, tn=5)), 4)
    0.4167
    """

    def __init__(self, beta: float = 1.0) -> None:
        self.beta = beta

    def _costs(self) -> tuple[float, float]:
        square = check_number(self.beta, "beta", 0) ** 2
        return 1 / (1 + square), square / (1 + square)


class _MeanOfRates(_Separable):
    """A mean of the true positive rate p and the true negative rate q."""

    _mean: Callable[[np.ndarray, np.ndarray], np.ndarray]

    @abstractmethod
    def _slope(self, p: np.ndarray, q: np.ndarray) -> np.ndarray | float:
        """Differentiate the mean by p. It is symmetric, so this serves q too."""

    def __call__(
        self, tp: Rates, fp: Rates, fn: Rates, tn: Rates, zero_division: float = 0.0
    ) -> np.ndarray:
        return self._mean(*formulas.true_rates(tp, fp, fn, tn, zero_division))

    def gradient(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> np.ndarray:
        """Return the derivatives by `tp`, `fp`, `fn` and `tn`, stacked."""
        positives, negatives = tp + fn, tn + fp
        p, q = tp / positives, tn / negatives
        by_p = self._slope(p, q) / positives**2
        by_q = self._slope(q, p) / negatives**2
        return np.array([by_p * fn, -by_q * tn, -by_p * tp, by_q * fp])


class BalancedAccuracy(_MeanOfRates):
    """The arithmetic mean of tp / (tp + fn) and tn / (tn + fp).

    Examples
    --------
    >>> from skxmlc.objectives import BalancedAccuracy
    >>> float(BalancedAccuracy()(tp=1, fp=3, fn=1, tn=5))
    0.5625
    """

    _mean = staticmethod(formulas.arithmetic_mean)

    def _slope(self, p: np.ndarray, q: np.ndarray) -> np.ndarray | float:
        return 0.5


class GMean(_MeanOfRates):
    """The geometric mean of tp / (tp + fn) and tn / (tn + fp).

    Examples
    --------
    >>> from skxmlc.objectives import GMean
    >>> round(float(GMean()(tp=1, fp=3, fn=1, tn=5)), 4)
    0.559
    """

    _mean = staticmethod(formulas.geometric_mean)

    def _slope(self, p: np.ndarray, q: np.ndarray) -> np.ndarray | float:
        return np.sqrt(q / p) / 2


class HMean(_MeanOfRates):
    """The harmonic mean of tp / (tp + fn) and tn / (tn + fp).

    Examples
    --------
    >>> from skxmlc.objectives import HMean
    >>> round(float(HMean()(tp=1, fp=3, fn=1, tn=5)), 4)
    0.5556
    """

    _mean = staticmethod(formulas.harmonic_mean)

    def _slope(self, p: np.ndarray, q: np.ndarray) -> np.ndarray | float:
        return 2 * (q / (p + q)) ** 2


# The objectives that divide, and so take `zero_division`.
Ratio: TypeAlias = HitRatio | _MeanOfRates
RATIOS: dict[str, Callable[[], Ratio]] = {
    "precision": Precision,
    "recall": Recall,
    "f1": FBeta,
    "jaccard": Jaccard,
    "balanced_accuracy": BalancedAccuracy,
    "gmean": GMean,
    "hmean": HMean,
}


class LinearGain(_Separable):
    """G_tn * tn + G_fp * fp + G_fn * fn + G_tp * tp.

    Parameters
    ----------
    gain : array-like of shape (2, 2) or (n_labels, 2, 2)
        ``[[G_tn, G_fp], [G_fn, G_tp]]``, laid out like a confusion matrix, for all
        labels or for each.

    Examples
    --------
    >>> import numpy as np
    >>> from skxmlc.objectives import LinearGain
    >>> LinearGain([[0, -1], [0, 5]])(*np.full((4, 2), 0.25))
    array([1., 1.])
    """

    def __init__(self, gain: ArrayLike) -> None:
        self.gain = gain

    def __call__(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> np.ndarray:
        """Return one value per label."""
        return (self.gradient(tp, fp, fn, tn) * [tp, fp, fn, tn]).sum(axis=0)

    def gradient(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> np.ndarray:
        """Return the derivatives by `tp`, `fp`, `fn` and `tn`, stacked."""
        gain, shape = as_numbers(self.gain, "gain"), (len(tp), 2, 2)
        if gain.shape not in ((2, 2), shape):
            raise ValueError(
                f"gain has shape {gain.shape}, but must have (2, 2), or {shape} for "
                "one matrix per label."
            )
        if not np.isfinite(gain).all():
            raise ValueError("gain contains NaN or infinity. Use finite numbers.")
        (g_tn, g_fp), (g_fn, g_tp) = np.broadcast_to(gain, shape).transpose(1, 2, 0)
        return np.array([g_tp, g_fp, g_fn, g_tn], dtype=np.float64)


class Coverage(_Separable):
    """1 - (1 - tp - fp) ** n_rows: the chance that a label is picked at least once.

    Its mean is the expected share of the labels that are shown, rightly or not.

    Parameters
    ----------
    n_rows : float
        The number of rows over which labels are to be covered.

    Examples
    --------
    >>> from skxmlc.objectives import Coverage
    >>> float(Coverage(n_rows=2)(tp=0.1, fp=0.4, fn=0.1, tn=0.4))
    0.75
    """

    def __init__(self, n_rows: float) -> None:
        self.n_rows = n_rows

    def __call__(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> np.ndarray:
        """Return one value per label."""
        return 1 - np.maximum(1 - tp - fp, 0) ** check_number(self.n_rows, "n_rows", 1)

    def gradient(self, tp: Rates, fp: Rates, fn: Rates, tn: Rates) -> np.ndarray:
        """Return the derivatives by `tp`, `fp`, `fn` and `tn`, stacked."""
        slope = self.n_rows * np.maximum(1 - tp - fp, 0) ** (self.n_rows - 1)
        return np.multiply.outer([1, 1, 0, 0], slope)

    def _gain(self, rates: np.ndarray) -> np.ndarray:
        return self.gradient(*rates)

    def _counts_picks(self) -> bool:
        return True
