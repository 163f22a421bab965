"""The built-in metrics of one label. NumPy calls them on arrays, kernels on numbers."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.extending import overload, register_jitable
from numpy.typing import ArrayLike

# One number, or one per label.
Values = TypeVar("Values", float, np.ndarray)

_INLINED: Any = {"error_model": "numpy", "forceinline": True}
# Leaves a function as it is for Python, and lets kernels call it too.
_shared = register_jitable(**_INLINED)


def ratio(numerator: ArrayLike, denominator: ArrayLike, zero_division: float) -> Any:
    """Divide, with `zero_division` wherever the denominator is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        quotient = np.asarray(np.divide(numerator, denominator))
    quotient[denominator == 0] = zero_division
    return quotient


@overload(ratio, jit_options=_INLINED)
def _compiled_ratio(
    numerator: float, denominator: float, zero_division: float
) -> Callable:
    def divide(numerator: float, denominator: float, zero_division: float) -> float:
        quotient = numerator / denominator
        return zero_division if denominator == 0 else quotient

    return divide


@_shared
def hit_ratio(
    tp: Values, fp: Values, fn: Values, u: float, v: float, zero_division: float
) -> Values:
    """Return precision, recall, F-beta or Jaccard, by the costs of the two errors."""
    return ratio(tp, tp + u * fp + v * fn, zero_division)


@_shared
def true_rates(
    tp: Values, fp: Values, fn: Values, tn: Values, zero_division: float
) -> tuple[Values, Values]:
    """Return the true positive rate and the true negative rate."""
    return ratio(tp, tp + fn, zero_division), ratio(tn, tn + fp, zero_division)


@_shared
def arithmetic_mean(p: Values, q: Values) -> Values:
    """Return the mean of balanced accuracy."""
    return (p + q) / 2


@_shared
def geometric_mean(p: Values, q: Values) -> Values:
    """Return the mean of G-mean."""
    return np.sqrt(p * q)


@_shared
def harmonic_mean(p: Values, q: Values) -> Values:
    """Return the mean of H-mean."""
    return ratio(2 * p * q, p + q, 0.0)
