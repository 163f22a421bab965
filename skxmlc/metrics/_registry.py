"""The table of metrics, in which scorers, comparisons and reports look them up.

A metric is either a ratio of two weighted sums over rows, or a function of the labels'
confusion matrices, which are such sums too. So it can be added up over batches, or
weighted anew. A decorator on its public function says which, and enters it here.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from ..objectives._per_label import Ratio
from ._averaging import LABEL_AVERAGES, over_labels, row_values
from ._choices import Choices
from ._docs import Function, document_metric


class RowTerms(NamedTuple):
    """What each row adds to a ratio's two sums, in units of ``2**exponent``."""

    numerator: np.ndarray
    denominator: np.ndarray
    exponent: int = 0

    @classmethod
    def of_mean(cls, values: np.ndarray) -> "RowTerms":
        """Return the terms of the mean of a value per row."""
        return cls(values, np.ones(len(values)))


# From the choices, the columns to evaluate, and each label's inverse propensity.
OfRows: TypeAlias = Callable[[Choices, np.ndarray, np.ndarray | None], RowTerms]
# From the labels' ``tp, fp, fn, tn``.
OfCounts: TypeAlias = Callable[[np.ndarray], float]


class Metric(NamedTuple):
    """A metric's public function, and the form in which it can be added up, if any."""

    function: Callable[..., float]
    of_rows: OfRows | None = None
    of_counts: OfCounts | None = None
    greater_is_better: bool = True

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        """The parameters of the public function."""
        return inspect.signature(self.function).parameters

    @property
    def needs_rewards(self) -> bool:
        """Whether it takes inverse propensities."""
        return "inverse_propensity" in self.parameters


METRICS: dict[str, Metric] = {}


def declare(
    *,
    of_rows: OfRows | None = None,
    of_counts: OfCounts | None = None,
    greater_is_better: bool = True,
) -> Callable[[Function], Function]:
    """Enter the function ``<name>_at_k`` as the metric `name`, and document it."""

    def enter(function: Function) -> Function:
        name = function.__name__.removesuffix("_at_k")
        METRICS[name] = Metric(function, of_rows, of_counts, greater_is_better)
        return document_metric(function)

    return enter


def declare_mean(
    per_row: Callable[[Choices], np.ndarray],
) -> Callable[[Function], Function]:
    """Declare the mean of a value per row, in which every label counts."""
    return declare(of_rows=lambda choices, *_: RowTerms.of_mean(per_row(choices)))


def declare_ratio(objective: Ratio | None) -> Callable[[Function], Function]:
    """Declare a ratio of counts over rows, and also in each average over labels.

    None stands for an objective that depends on an argument of the function.
    """

    def enter(function: Function) -> Function:
        name = function.__name__.removesuffix("_at_k")
        for average in LABEL_AVERAGES:
            METRICS[f"{average}_{name}"] = Metric(
                partial(function, average=average),
                of_counts=objective
                and partial(over_labels, objective=objective, average=average),
            )
        return declare(of_rows=objective and partial(_ratios, objective))(function)

    return enter


def _ratios(
    objective: Ratio, choices: Choices, columns: np.ndarray, rewards: object
) -> RowTerms:
    return RowTerms.of_mean(row_values(choices, objective, columns))
