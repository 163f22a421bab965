"""A small logistic regression with a prior, for links and calibration maps."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import expit

_MAX_ITER = 50
# Beside more examples the prior is lost in rounding, and the Hessian may be singular.
_MOST_EXAMPLES = 1e12


def fit_logistic(
    design: np.ndarray,
    positives: np.ndarray,
    totals: np.ndarray,
    prior: np.ndarray,
    strength: np.ndarray,
    lowest: np.ndarray,
) -> np.ndarray:
    """Maximise the likelihood less ``strength * (coef - prior)^2 / 2``, by Newton.

    Row i of `design` stands for examples of weight ``totals[i]``, of which
    ``positives[i]`` are positive. No coefficient goes below its `lowest`.
    scikit-learn's solvers offer neither that bound nor a prior other than zero.
    """
    excess = max(totals.sum() / _MOST_EXAMPLES, 1)
    positives, totals = positives / excess, totals / excess

    def loss(coef: np.ndarray) -> float:
        logits = design @ coef
        misfit = totals @ np.logaddexp(0, logits) - positives @ logits
        return misfit + strength @ (coef - prior) ** 2 / 2

    coef, value = prior, loss(prior)
    for _ in range(_MAX_ITER):
        p = expit(design @ coef)
        gradient = (totals * p - positives) @ design + strength * (coef - prior)
        hessian = (design.T * (totals * p * (1 - p))) @ design + np.diag(strength)
        root = np.linalg.cholesky(hessian)
        target = -solve_triangular(root, gradient, lower=True)
        step = lsq_linear(root.T, target, (lowest - coef, np.inf), method="bvls").x
        if np.abs(step).max() < 1e-5:
            return coef + step
        while (trial := loss(coef + step)) > value and np.abs(step).max() > 1e-9:
            step /= 2
        coef, value = coef + step, trial
    return coef


def fit_blended_curves(
    x: np.ndarray,
    blend: np.ndarray,
    positives: np.ndarray,
    totals: np.ndarray,
    *,
    knots: np.ndarray,
    prior_slopes: np.ndarray,
    strength: float,
    min_slope: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a logit that blends increasing, piecewise linear curves of `x`.

    A `blend` of 1.25 takes three quarters of curve 1 and a quarter of curve 2.
    Curves are pulled toward `prior_slopes` through the origin. Returns their slopes and
    intercepts: a curve is its intercept plus each slope times x clipped to that piece.
    """
    n_curves, n_pieces = prior_slopes.shape
    at_zero = np.clip(0, knots[:-1], knots[1:])
    pieces = np.clip(x[:, np.newaxis], knots[:-1], knots[1:]) - at_zero
    pieces = np.column_stack([pieces, np.ones(len(x))])
    shares = np.maximum(1 - np.abs(blend - np.arange(n_curves)[:, np.newaxis]), 0)
    prior = np.pad(prior_slopes, [(0, 0), (0, 1)]).ravel()
    coef = fit_logistic(
        np.hstack([pieces * share[:, np.newaxis] for share in shares]),
        positives,
        totals,
        prior,
        strength=np.full(len(prior), strength),
        lowest=np.tile([min_slope] * n_pieces + [-np.inf], n_curves),
    ).reshape(n_curves, -1)
    return coef[:, :-1], coef[:, -1] - coef[:, :-1] @ at_zero
