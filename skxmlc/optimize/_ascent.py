"""Frank-Wolfe over the confusion tensors that classifiers with a budget can reach."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from .._core.decision import linear_rule, optimal_rule
from .._inputs.checks import check_number
from ..persistence import Saveable
from ._mixture import Mixture
from ._sample import TuningSample
from ._utility import Utility

# Denser toward both ends, where ratios with small denominators change fastest.
_GRID = np.concatenate(
    [[0, 1e-3, 0.01, 0.04], np.linspace(0.1, 0.9, 9), [0.96, 0.99, 0.999, 1]]
)
_MAX_PEAKS = 3

# A mixture with more (rule, label) pairs than this, 16 MB of them, is pruned.
_LARGE_MIXTURE, _MAX_PRUNING_LOSS = 2**20, 1e-4

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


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


def minimize_on_simplex(loss: Loss, start: np.ndarray, n_steps: int) -> np.ndarray:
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


@dataclass(frozen=True)
class FrankWolfeResult(Saveable):
    """What `frank_wolfe` found.

    Attributes
    ----------
    mixture : Mixture
        The rules with a positive weight.
    rule_objectives : ndarray of shape (n_rules,)
        The objective that each of those rules reaches alone.
    objective_history : ndarray of shape (n_iter + 1,)
        The objective of plain top-k, then that after each iteration.
    duality_gap : float
        The slope of the objective from `mixture` toward the next rule. It bounds the
        distance to the optimum only if the metric is concave and the counts are those
        expected under the probabilities. Otherwise it is a diagnostic, and can be
        negative. If the mixture was pruned, what that cost is added.
    n_iter : int
        The number of iterations run.
    constraint_values : tuple
        Each constraint's quantity under `mixture`: a number, or one per label.

    Examples
    --------
    >>> from skxmlc.optimize import frank_wolfe
    >>> result = frank_wolfe([[0.9, 0.1], [0.6, 0.4]], [[1, 0], [0, 1]], k=1)
    >>> result.objective_history[[0, -1]].round(3)
    array([0.333, 1.   ])
    """

    mixture: Mixture
    rule_objectives: np.ndarray
    objective_history: np.ndarray
    duality_gap: float
    n_iter: int
    constraint_values: tuple[float | np.ndarray, ...] = ()


@dataclass(frozen=True)
class Stopping:
    """When a search ends, and whether it tells of its progress."""

    max_iter: int
    tol: float
    verbose: int

    @classmethod
    def read(cls, max_iter: int, tol: float, verbose: int) -> "Stopping":
        """Validate the parameters."""
        max_iter = check_number(max_iter, "max_iter", 1, integer=True)
        return cls(max_iter, check_number(tol, "tol", 0), verbose)

    def report(self, n_iter: int, value: float, detail: str, gap: float) -> None:
        """Print a line on an iteration, if that is wanted."""
        if self.verbose:
            print(
                f"[Frank-Wolfe] iteration {n_iter}: objective {value:.6f}, {detail}, "
                f"gap {gap:.2e}"
            )


def maximize(
    utility: Utility, sample: TuningSample, stopping: Stopping
) -> FrankWolfeResult:
    """Run Frank-Wolfe from plain top-k, on validated input."""
    rules = [linear_rule(np.ones(utility.n_labels))]
    weights = np.ones(1)
    rates = sample.rates(None, utility.is_damped)
    history = [utility(rates)]
    alone = [rates]
    n_iter = 0

    while True:
        gain = sample.gain(utility, rates)
        rule = optimal_rule(gain)
        toward = sample.rates(rule, utility.is_damped)
        gap = float((gain * (toward - rates)).sum())
        if n_iter == stopping.max_iter:
            break  # The last pass only measured the final mixture's gap.
        n_iter += 1
        step, value = line_search(utility.between(rates, toward))
        # A gain within rounding error is none, even at tol=0.
        improved = value - history[-1] > max(stopping.tol, 1e-14 * abs(value))
        history.append(value if improved else history[-1])
        stopping.report(n_iter, history[-1], f"step {step * improved:.4f}", gap)
        if not improved:
            break
        rates = (1 - step) * rates + step * toward
        weights = np.append((1 - step) * weights, step)
        rules.append(rule)
        alone.append(toward)
        if step == 1:
            weights, rules, alone = weights[-1:], rules[-1:], alone[-1:]

    objectives = np.array([utility(each) for each in alone])
    if len(rules) * utility.n_labels > _LARGE_MIXTURE:
        floor = history[-1] - min(100 * stopping.tol, _MAX_PRUNING_LOSS)
        # Drop each rule, worst first, unless that takes the objective below the floor.
        for r in objectives.argsort()[:-1]:
            others = weights * (np.arange(len(weights)) != r)
            others /= others.sum()
            rest = reduce(np.add, (others[i] * alone[i] for i in others.nonzero()[0]))
            if utility(rest) >= floor:
                weights, rates = others, rest
        gap += history[-1] - utility(rates)
    kept = np.flatnonzero(weights)
    coef = np.concatenate([rules[i] for i in kept])
    mixture = Mixture(coef[..., 0], coef[..., 1], weights[kept])
    return FrankWolfeResult(mixture, objectives[kept], np.array(history), gap, n_iter)
