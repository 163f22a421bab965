"""What a user can demand of a rule, beside its objective."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

from sklearn.base import BaseEstimator

from .._utils.types import Names, PerLabelValues
from ..persistence import Saveable
from ._combined import MetricLike


@dataclass(repr=False, eq=False)
class AtLeast(Saveable, BaseEstimator):
    """The constraint that a metric reaches a value, on the held-out rows.

    Parameters
    ----------
    metric : str, Objective or callable
        See `get_objective`. A name such as "precision" is the mean over labels. The
        share of all picks that are right is ``Micro("precision")``.
    value : float
        The least value allowed.
    relative : bool, default=False
        Whether `value` is a share of what plain top-k reaches on the same rows, with
        the probabilities that the rule uses.
    confidence : float, default=None
        From 0.5 to 1. The probability with which the bound is to hold on new rows as
        well. It is raised by what tuning gains on its own rows, and by a margin for
        chance. Both come from cross-validating the tuning, which triples its cost.

    Examples
    --------
    >>> from skxmlc.objectives import AtLeast, Micro
    >>> AtLeast(Micro("precision"), 0.9)
    AtLeast(metric=Micro(metric='precision'), value=0.9)
    """

    metric: MetricLike
    value: float
    _: KW_ONLY
    relative: bool = False
    confidence: float | None = None


@dataclass(repr=False, eq=False)
class Exposure(Saveable, BaseEstimator):
    """The constraint that labels are picked neither too seldom nor too often.

    Parameters
    ----------
    labels : collection, default=None
        Names where there are names, and otherwise column numbers. None is all labels.
    at_least, at_most : float, array-like or dict, default=None
        Bounds on the picks per row: 0.08 is 8% of the rows. Each is one number, or one
        for each of `labels`.
    together : bool, default=False
        Whether the bounds are on the labels' sum, and not on each label.

    Examples
    --------
    >>> from skxmlc.objectives import Exposure
    >>> Exposure(["jam", "tea"], at_least=0.5, together=True)
    Exposure(at_least=0.5, labels=['jam', 'tea'], together=True)
    """

    labels: Names = None
    _: KW_ONLY
    at_least: PerLabelValues | None = None
    at_most: PerLabelValues | None = None
    together: bool = False


Constraint: TypeAlias = AtLeast | Exposure
# Whatever a `constraints` parameter takes.
Constraints: TypeAlias = Constraint | Collection[Constraint] | None


def listed(constraints: Constraints) -> list[Constraint]:
    """Return a `constraints` parameter as a list, whose items are not yet checked."""
    if isinstance(constraints, Collection):
        return list(constraints)
    return [] if constraints is None else [constraints]


def has_constraint(value: Constraints) -> bool:
    """Tell whether a value is meant as a `constraints` parameter."""
    return any(isinstance(each, Constraint) for each in listed(value))
