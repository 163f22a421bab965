"""The best step in [0, 1], or weights of several points, for any smooth function."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize, minimize_scalar

# Denser toward both ends, where ratios with small denominators change fastest.
_GRID = np.concatenate(
    [[0, 1e-3, 0.01, 0.04], np.linspace(0.1, 0.9, 9), [0.96, 0.99, 0.999, 1]]
)
_MAX_PEAKS = 3


def line_search(function: Callable[[float], float]) -> tuple[float, float]:
    """Return the step that maximises `function`, and the value there.

    A bracketing search alone can settle on the wrong peak, or miss an end. So a grid
    finds the peaks and Brent's method refines the highest of them.
    """
    values = np.array([function(step) for step in _GRID])
    padded = np.concatenate([[-np.inf], values, [-np.inf]])
    peaks = np.flatnonzero((values > padded[:-2]) & (values >= padded[2:]))
    peaks = peaks[np.argsort(-values[peaks], kind="stable")[:_MAX_PEAKS]]

    best_step, best_value = _GRID[peaks[0]], values[peaks[0]]
    for peak in peaks:
        low, high = _GRID.take([peak - 1, peak + 1], mode="clip")
        found = minimize_scalar(
            lambda step: -function(step),
            bounds=(low, high),
            method="bounded",
            options={"xatol": 1e-3 * (high - low)},
        )
        if -found.fun > best_value:
            best_step, best_value = found.x, -found.fun
    return float(best_step), float(best_value)


def minimize_on_simplex(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    n_steps: int,
) -> np.ndarray:
    """Improve weights that sum to 1, given a loss with its gradient."""
    value, slopes = loss(start)
    unit = start @ slopes - slopes.min()  # What a step can gain, to the first order.
    if not unit > 1e-12 * abs(value):
        return start

    def scaled(weights: np.ndarray) -> tuple[float, np.ndarray]:
        its_value, its_slopes = loss(weights / weights.sum())
        return (its_value - value) / unit, (its_slopes - weights @ its_slopes) / unit

    found = minimize(
        scaled,
        start,
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * len(start),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
        options={"maxiter": n_steps, "ftol": 1e-6},
    )
    weights = np.where(found.x > 1e-9, found.x, 0)
    return weights / weights.sum() if found.fun < 0 else start
