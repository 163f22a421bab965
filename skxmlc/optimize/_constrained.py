"""Frank-Wolfe within bounds: an augmented Lagrangian around its step.

Each bound has a price, which adds to the objective's gradient, so a step is still the
top k of ``a * eta + b``. After each step the rules are weighted anew, and prices follow
the bounds that the mixture misses.
"""

from dataclasses import dataclass, field, replace
from functools import partial, reduce

import numpy as np
from scipy.linalg import block_diag

from .._core.decision import linear_rule, optimal_rule
from ._ascent import FrankWolfeResult, Stopping, maximize, minimize_on_simplex
from ._bounds import Bound, caps_per_label, check_reach, name_of
from ._mixture import Mixture
from ._sample import TuningSample
from ._utility import Utility

# The share of a limit by which a mixture may miss it: in the search, and at the worst.
_ROUNDING, TOLERANCE = 1e-9, 1e-3
# The share of the objective that is given up to get inside the bounds, at first.
_ALLOWANCE = 1e-3
# The search ends when so many iterations have gained less than that.
_PATIENCE = 10
# While the bounds are missed, every so many iterations seek a rule that keeps them.
_BETWEEN_REPAIRS, _REPAIR_PASSES = 15, 120


@dataclass(frozen=True)
class Solution:
    """A search's `result`, its settled `bounds`, and the mixture's observed `rates`.

    `best_rule` is the best of those rules that keep the bounds alone, if any does.
    """

    result: FrankWolfeResult
    best_rule: int
    bounds: list[Bound]
    rates: np.ndarray

    def require_bounds(self) -> None:
        """Raise an error that names the bound which is missed most, if any is."""
        if not keeps(self.bounds, self.rates, TOLERANCE):
            worst = min(self.bounds, key=lambda bound: bound.slack(self.rates).min())
            others = {bound.constraint for bound in self.bounds} - {worst.constraint}
            raise ValueError(
                f"{name_of(worst.constraint)} cannot be met on the held-out rows"
                f"{' beside the other constraints' * bool(others)}: the best value "
                f"reached is {worst.describe(self.rates)}. Loosen it or, if that is "
                "close, raise max_iter."
            )


def keeps(bounds: list[Bound], rates: np.ndarray, tolerance: float = _ROUNDING) -> bool:
    """Tell whether observed rates are within all bounds."""
    return all((bound.slack(rates) >= -tolerance).all() for bound in bounds)


def solve(
    utility: Utility, bounds: list[Bound], sample: TuningSample, stopping: Stopping
) -> Solution:
    """Maximise within bounds, or come as close to them as the search can."""
    result = maximize(utility, sample, stopping)
    if not bounds:
        return Solution(result, int(result.rule_objectives.argmax()), [], np.empty(0))
    hull = _Hull(utility, bounds, sample, result.mixture)
    best = hull.blend(hull.weights)
    if not best.is_inside:
        check_reach(hull.bounds, sample.candidates, utility.k)
        best, result = _search(hull, stopping, result.objective_history[0])
    values = {bound.constraint: bound.values(best.point[1]) for bound in hull.bounds}
    result = replace(result, constraint_values=tuple(values.values()))
    misses = np.take(hull.misses, np.flatnonzero(best.shares))
    best_rule = int(np.lexsort((-result.rule_objectives, misses))[0])
    return Solution(result, best_rule, hull.bounds, best.point[1])


@dataclass(frozen=True, order=True)
class _Blend:
    """A mixture's `shares` of the rules. Its `point` is as in `both_rates`.

    The better of two is the one that misses the bounds by less, or else gains more.
    """

    slack: float  # The least of any bound, but no more than counts as kept.
    value: float
    shares: np.ndarray = field(compare=False)
    point: np.ndarray = field(compare=False)

    @property
    def is_inside(self) -> bool:
        return self.slack == -_ROUNDING


class _Hull:
    """The rules found so far, and a few `points` whose convex hull is searched.

    Each point is a mixture, whose shares of the rules are a row of `recipes`.
    """

    def __init__(
        self, utility: Utility, bounds: list[Bound], sample: TuningSample, free: Mixture
    ) -> None:
        self.utility, self.sample, n_labels = utility, sample, utility.n_labels
        self.point_of = partial(sample.both_rates, is_damped=utility.is_damped)
        top_k = self.point_of(None)
        self.bounds = [bound.given(top_k[1]) for bound in bounds]
        n_slots = 0 if sample.decision.at_most else top_k[1, :2].sum()
        # Bounds that leave little room, alone or together, cannot be undercut by much.
        room = caps_per_label(bounds, n_labels, n_slots).sum()
        spare = 1.0 if room == n_labels else 1 - n_slots / (room or 1)
        leeway = np.concatenate([bound.leeway for bound in bounds])
        self.furthest_aim = np.minimum(leeway, spare) / 2
        self.rules = [linear_rule(np.ones(n_labels))]
        self.objectives = [utility(top_k[0])]
        self.misses = [not keeps(self.bounds, top_k[1])]
        each = zip(free.weights, free.coef[:, np.newaxis], strict=True)
        start = reduce(np.add, (weight * self.count(rule) for weight, rule in each))
        self.points, self.weights = np.array([top_k, start]), np.array([0.0, 1.0])
        self.recipes = block_diag(1, free.weights)
        self.ends = np.cumsum([len(bound.limit) for bound in bounds])[:-1]

    def count(self, rule: np.ndarray) -> np.ndarray:
        """Take note of a rule, and return its point."""
        point = self.point_of(rule)
        self.rules.append(rule)
        self.objectives.append(self.utility(point[0]))
        self.misses.append(not keeps(self.bounds, point[1]))
        return point

    def add(self, point: np.ndarray) -> None:
        """Add the last rule's point. If there are too many, two light ones merge."""
        merge = np.eye(len(self.weights))
        if len(merge) >= np.clip(2**18 // point.size, 8, 24):
            pair = self.weights.argsort(kind="stable")[:2]
            if self.weights[pair[0]] > 0:
                merge[pair[1], pair] = self.weights[pair] / self.weights[pair].sum()
            merge = np.delete(merge, pair[0], axis=0)
        self.weights = np.append((merge > 0) @ self.weights, 0)
        self.points = np.concatenate([np.tensordot(merge, self.points, 1), [point]])
        self.recipes = block_diag(merge @ self.recipes, 1)

    def blend(self, weights: np.ndarray) -> _Blend:
        """Mix the points."""
        point = np.tensordot(weights, self.points, 1)
        return self._judge(weights @ self.recipes, point)

    def between(self, inside: _Blend, outside: _Blend) -> _Blend:
        """Go from one mixture toward another, as far as the bounds allow."""
        room, beyond = self.pull(inside.point).clip(0), -self.pull(outside.point)
        step = (room[beyond > 0] / (room + beyond)[beyond > 0]).min(initial=1)
        shares = step * outside.shares
        shares[: len(inside.shares)] += (1 - step) * inside.shares
        return self._judge(shares, (1 - step) * inside.point + step * outside.point)

    def _judge(self, shares: np.ndarray, point: np.ndarray) -> _Blend:
        slack = min(-_ROUNDING, *(bound.slack(point[1]).min() for bound in self.bounds))
        return _Blend(slack, self.utility(point[0]), shares, point)

    def pull(self, point: np.ndarray) -> np.ndarray:
        """Return the slack of all bounds in one array, as prices are."""
        return np.concatenate([bound.pull(point[1]) for bound in self.bounds])

    def stiffness(self, worth: np.ndarray, scale: float) -> np.ndarray:
        """Return the typical prices of all bounds."""
        return np.concatenate([bound.stiffness(worth, scale) for bound in self.bounds])

    def gain(self, point: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """Return the gradient of ``prices @ pull(point)``, by the observed rates."""
        priced = zip(self.bounds, np.split(prices, self.ends), strict=True)
        return reduce(np.add, (each.gain(point[1], its) for each, its in priced))

    def reweigh(self, prices: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
        """Return the weights of the points that maximise the augmented Lagrangian."""

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            point = np.tensordot(weights.clip(0), self.points, 1)
            new = np.maximum(prices - stiffness * self.pull(point), 0)
            penalty = ((new**2 - prices**2) / stiffness).sum() / 2
            gain = self.utility.gradient(point[0]), self.gain(point, new)
            slopes = np.tensordot(self.points, gain, 3)
            return penalty - self.utility(point[0]), -slopes

        # Many prices are still rough after each step, so care would be wasted on them.
        return minimize_on_simplex(loss, self.weights, 10 if len(prices) < 10 else 5)

    def first_stiffness(self, start: _Blend, scale: float) -> np.ndarray:
        """Return how far a miss moves each price, given the worth of a label's pick."""
        smoothed, (tp, fp, _, _) = start.point
        a, b = abs(optimal_rule(self.sample.gain(self.utility, smoothed))[0].T)
        usual = scale / self.utility.k
        worth = a * tp.sum() / ((tp + fp).sum() or 1) + b
        return self.stiffness(np.clip(worth, usual / 1000, usual) / 2, scale)

    def rule_within(
        self, point: np.ndarray, gain: np.ndarray, prices: np.ndarray, steps: np.ndarray
    ) -> np.ndarray:
        """Move the prices until one rule keeps the bounds alone, with little to spare.

        With thousands of bounds, that finds a way inside sooner than mixing does.
        """
        steps, before = steps / 30, np.zeros(len(steps))
        for _ in range(_REPAIR_PASSES):
            rule = optimal_rule(gain + self.gain(point, prices))
            pull = self.pull(self.point_of(rule))
            if pull.min() >= 0:
                break
            aim = (prices > 0) * self.furthest_aim
            way = np.select([pull < aim / 2, (pull > 2 * aim) & (prices > 0)], [1, -1])
            steps *= np.select([way * before > 0, way * before < 0], [1.3, 0.5], 0.9)
            prices, before = np.maximum(prices + steps * way, 0), way
        return rule


def _search(
    hull: _Hull, stopping: Stopping, top_k_value: float
) -> tuple[_Blend, FrankWolfeResult]:
    """Go from the unconstrained mixture to the best one that keeps the bounds."""
    best = blend = hull.blend(hull.weights)
    scale = max(abs(best.value), abs(top_k_value)) or 1.0
    stiffness = first = hull.first_stiffness(best, scale)
    prices, trend = np.zeros((2, len(first)))
    history, gap, share, n_inside = [top_k_value], np.inf, _ALLOWANCE, 0
    between_repairs = min(_BETWEEN_REPAIRS, stopping.max_iter)
    for n_iter in range(1, stopping.max_iter + 1):
        # A bound is approached from outside, so it is reached by aiming beyond it.
        allowance = share * abs(blend.value)
        aim = (prices > 0) * hull.furthest_aim.clip(0, allowance / (prices.sum() or 1))
        hull.weights = hull.reweigh(prices + stiffness * aim, stiffness)
        found = blend = hull.blend(hull.weights)
        if gap < 10 * allowance or n_iter > stopping.max_iter / 2:
            # Prices this firm would make wild rules, but they tell how to mix them.
            firm = 30 * stiffness
            found = hull.blend(hull.reweigh(prices + firm * aim, firm))
        best = max(best, blend, found, hull.between(best, found))

        pull = hull.pull(blend.point)
        change = np.maximum(stiffness * (aim - pull), -prices)
        prices += change
        own = hull.sample.gain(hull.utility, blend.point[0])
        gain = np.array([own, hull.gain(blend.point, prices)])
        toward = hull.count(optimal_rule(gain.sum(axis=0)))
        gap = max((gain * (toward - blend.point)).sum(), 0) + float(prices @ abs(pull))
        stopping.report(n_iter, found.value, f"least slack {found.slack:.2e}", gap)
        hull.add(toward)
        if not best.is_inside and n_iter % between_repairs == 0:
            # Labels that the objective ranks alike in all rows are chosen in all or in
            # none. A worth of hits, larger with each attempt, tells their rows apart.
            extra = scale * 0.3 * (n_iter // _BETWEEN_REPAIRS - 1) ** 2
            own[0] += extra / (blend.point[1, 0].sum() or 1)
            worth = np.full(own.shape[1], extra / hull.utility.k)
            steps = np.maximum(stiffness, hull.stiffness(worth, extra))
            rule = hull.rule_within(blend.point, own, prices, steps)
            hull.add(hull.count(rule))
            best = max(best, hull.blend(np.eye(len(hull.weights))[-1]))
        history.append(best.value)

        n_inside, close = n_inside + best.is_inside, max(allowance, stopping.tol)
        behind = blend.value - best.value if best.is_inside else np.inf
        has_stalled = n_inside > _PATIENCE and best.value < history[-_PATIENCE] + close
        if behind + (0 if has_stalled else gap) < 3 * close:
            break
        if behind > 3 * close and n_iter > stopping.max_iter / 5:
            share *= 30 ** (1 / stopping.max_iter)
        # A price speeds up while the mixture and the new rule both push it one way.
        is_slow = (change * trend > 0) & (change * (aim - hull.pull(toward)) > 0)
        stiffness = stiffness * np.where(is_slow, 2, np.where(change * trend, 0.8, 1))
        stiffness, trend = np.clip(stiffness, first / 1e3, first * 1e6), change

    kept = np.flatnonzero(best.shares)
    coef = np.concatenate([hull.rules[i] for i in kept])
    mixture = Mixture(coef[..., 0], coef[..., 1], best.shares[kept])
    objectives = np.take(hull.objectives, kept)
    gap += blend.value - best.value
    return best, FrankWolfeResult(mixture, objectives, np.array(history), gap, n_iter)
