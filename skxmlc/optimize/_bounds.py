"""Constraints as the solvers see them: one-sided bounds on functions of the rates."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._inputs.axis import LabelAxis
from .._inputs.checks import check_flag, check_number
from .._inputs.label_lists import read_label_lists
from .._inputs.named_arrays import check_per_label
from ..objectives import AtLeast, Exposure, Micro, get_objective
from ..objectives._constraints import Constraint, Constraints, listed
from ..objectives._per_label import HitRatio
from ._utility import Utility

# The size of a limit of 0, by which a miss is measured.
_SIZE_OF_ZERO = 1e-3
_LEEWAY = 0.2


@dataclass(frozen=True, eq=False)
class Bound(ABC):
    """A `limit` on each of some values, from a `constraint`, which may give several.

    A search may aim beyond a limit by less than the share `leeway` of it.
    """

    constraint: Constraint
    limit: np.ndarray
    leeway: np.ndarray

    @cached_property
    def size(self) -> np.ndarray:
        """What a slack is a share of."""
        return np.where(self.limit == 0, _SIZE_OF_ZERO, abs(self.limit))

    @abstractmethod
    def values(self, rates: np.ndarray) -> float | np.ndarray:
        """Return the quantities that are bounded, as users get them."""

    @abstractmethod
    def slack(self, rates: np.ndarray) -> np.ndarray:
        """Return by what share each limit is kept, which is negative if it is not."""

    @abstractmethod
    def gain(self, rates: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """Return the gradient of ``prices @ pull(rates)``."""

    @abstractmethod
    def describe(self, rates: np.ndarray) -> str:
        """Return the value that is furthest from its limit, in words."""

    def pull(self, rates: np.ndarray) -> np.ndarray:
        """Return the slack, in the form that is easiest to search on."""
        return self.slack(rates)

    def stiffness(self, worth: np.ndarray, scale: float) -> np.ndarray:
        """Return a typical price, given the worth of picks and of the objective."""
        return np.array([scale])

    def given(self, top_k: np.ndarray) -> "Bound":
        """Settle what depends on the rates of plain top-k."""
        return self


@dataclass(frozen=True, eq=False)
class Picks(Bound):
    """A floor (`sign` 1) or a cap (-1) on the picks of each column, or on their sum."""

    sign: int
    columns: np.ndarray
    names: np.ndarray
    together: bool

    def of(self, per_label: np.ndarray) -> float | np.ndarray:
        """Select the labels' numbers, and add them up if the bound is on their sum."""
        own = per_label[self.columns]
        return float(own.sum()) if self.together else own

    def values(self, rates: np.ndarray) -> float | np.ndarray:
        return self.of(rates[0] + rates[1])

    def slack(self, rates: np.ndarray) -> np.ndarray:
        return self.sign * (self.values(rates) - self.limit) / self.size

    def gain(self, rates: np.ndarray, prices: np.ndarray) -> np.ndarray:
        gain = np.zeros_like(rates)
        gain[0, self.columns] = gain[1, self.columns] = self.sign * prices / self.size
        return gain

    def stiffness(self, worth: np.ndarray, scale: float) -> np.ndarray:
        return self.size * self.of(worth) / self.of(np.ones_like(worth))

    def describe(self, rates: np.ndarray) -> str:
        i = self.slack(rates).argmin()
        which = "" if self.together else f" for the label {self.names.tolist()[i]!r}"
        return f"{np.take(self.values(rates), i):.4g}{which}"


@dataclass(frozen=True, eq=False)
class Floor(Bound):
    """A floor on a metric: ``limit + optimism + spread / sqrt(support)``.

    A ratio of sums over labels, such as micro precision, has its denominator as its
    support, which weighs the four rates by `costs`. Multiplied out, its floor is
    linear. Any other metric has a support of 1.
    """

    metric: Utility
    costs: np.ndarray | None
    relative: bool
    confidence: float  # 0 if the floor needs no margin, or has got it.
    optimism: float = 0.0
    spread: float = 0.0

    def support(self, rates: np.ndarray) -> float:
        """Return the denominator of a ratio, per row."""
        return 1.0 if self.costs is None else max(self.costs @ rates.sum(axis=1), 1e-9)

    def _needed(self, support: float) -> np.ndarray:
        return self.limit + self.optimism + self.spread / np.sqrt(support)

    def values(self, rates: np.ndarray) -> float:
        return float(np.mean(self.metric.objective(*rates)))

    def slack(self, rates: np.ndarray) -> np.ndarray:
        return (self.values(rates) - self._needed(self.support(rates))) / self.size

    def pull(self, rates: np.ndarray) -> np.ndarray:
        support = self.support(rates)
        return (self.metric(rates) - self._needed(support)) * support / self.size

    def gain(self, rates: np.ndarray, prices: np.ndarray) -> np.ndarray:
        if self.costs is None:
            return prices / self.size * self.metric.gradient(rates)
        gain = np.eye(4)[0] - self._needed(4 * self.support(rates)) * self.costs
        return np.outer(prices / self.size * gain, np.ones(rates.shape[1]))

    def describe(self, rates: np.ndarray) -> str:
        needed = self._needed(self.support(rates))[0]
        why = " for that confidence on so few rows" if self.spread else ""
        return f"{self.values(rates):.4g}, where {needed:.4g} is needed{why}"

    def given(self, top_k: np.ndarray) -> "Floor":
        scale = self.values(top_k) if self.relative else 1
        return replace(self, limit=self.limit * scale, relative=False)


def read_constraints(
    constraints: Constraints, labels: LabelAxis, k: int
) -> list[Bound]:
    """Validate a `constraints` parameter."""
    bounds: list[Bound] = []
    for each in listed(constraints):
        if not isinstance(each, Constraint):
            raise TypeError(
                "constraints must list AtLeast and Exposure objects from "
                f"skxmlc.objectives; got {each!r:.60}."
            )
        try:
            # A copy, so that one which is listed twice gets a value for each mention.
            if isinstance(each := copy(each), AtLeast):
                bounds.append(_read_floor(each, labels.size or 0, k))
            else:
                bounds += _read_exposure(each, labels)
        except (TypeError, ValueError) as error:
            raise type(error)(f"In {name_of(each)}: {error}") from None
    return bounds


def name_of(constraint: Constraint) -> str:
    """Return a constraint on one line."""
    return " ".join(repr(constraint).split())


def _read_floor(floor: AtLeast, n_labels: int, k: int) -> Floor:
    metric, costs = Utility(floor.metric, 1, k, n_labels), None
    if isinstance(metric.objective, Micro):
        ratio = get_objective(metric.objective.metric)
        if isinstance(ratio, HitRatio):
            costs = np.array([1, *ratio._costs(), 0])
    if (confidence := floor.confidence) is not None:
        confidence = check_number(confidence, "confidence", 0.5, 1, strict=True)
    limit, leeway = np.array([check_number(floor.value, "value")]), np.array([_LEEWAY])
    relative = check_flag(floor.relative, "relative")
    return Floor(floor, limit, leeway, metric, costs, relative, confidence or 0)


def _read_exposure(exposure: Exposure, axis: LabelAxis) -> list[Picks]:
    together = check_flag(exposure.together, "together")
    columns, per_row = np.arange(axis.size or 0), None
    if exposure.labels is not None:
        columns, per_row = read_label_lists(exposure.labels, "labels", axis, 1)
    if per_row is not None or not 0 < len(columns) == len(np.unique(columns)):
        raise ValueError("labels must be a flat list of one or more distinct labels.")
    names = columns if axis.names is None else axis.names[columns]
    is_set = isinstance(exposure.labels, set | frozenset)

    def read(name: str) -> np.ndarray:
        given = getattr(exposure, name)
        if together or not np.iterable(given):
            return np.full(1 if together else len(names), check_number(given, name, 0))
        if is_set and not isinstance(given, Mapping):
            raise TypeError(f"labels is a set, which has no order for {name}.")
        return check_per_label(given, name, LabelAxis(len(names), names), rare=False)

    sides = {1: "at_least", -1: "at_most"}
    limits = {s: read(n) for s, n in sides.items() if getattr(exposure, n) is not None}
    if not limits:
        raise ValueError("There is no bound. Give at_least or at_most.")
    low, high = limits.get(1, 0), limits.get(-1, np.inf)
    if np.any(low > high):
        raise ValueError("at_least is above at_most. Lower the one or raise the other.")
    leeway = np.minimum(1 - low / np.maximum(high, 1e-300), _LEEWAY)
    return [
        Picks(exposure, limit, leeway, sign, columns, names, together)
        for sign, limit in limits.items()
    ]


def caps_per_label(bounds: list[Bound], n_labels: int, n_slots: float) -> np.ndarray:
    """Return the largest share of the rows that each label may get, if slots fit."""
    caps = np.ones(n_labels)
    capping = [each for each in bounds if isinstance(each, Picks) and each.sign < 0]
    for each in capping:
        caps[each.columns] = np.minimum(caps[each.columns], each.limit)
    if caps.sum() < n_slots * (1 - 1e-9):
        names = " with ".join(name_of(each.constraint) for each in capping)
        raise ValueError(
            f"{names} cannot be met: the caps sum to {caps.sum():.4g} picks per row, "
            f"but a row has {n_slots:.4g}. An equal cap must be "
            f"{n_slots / n_labels:.4g} or more, unless budget='at_most'."
        )
    return caps


def check_reach(bounds: list[Bound], candidates: np.ndarray, k: int) -> None:
    """Refuse floors on picks that the labels' candidates, or the slots, cannot give."""
    for each in bounds:
        if isinstance(each, Picks) and each.sign > 0:
            reach = np.array([candidates, 0 * candidates])
            if each.limit.sum() > k * (1 + 1e-9):
                why = f"it needs {each.limit.sum():.4g} picks per row, but k is {k}"
            elif each.slack(reach).min() < -1e-9:
                why = f"the candidates per row allow at most {each.describe(reach)}"
            else:
                continue
            raise ValueError(f"{name_of(each.constraint)} cannot be met: {why}.")
