"""The table of metrics, in which scorers, comparisons and reports look them up.

A metric is either a ratio of two weighted sums over rows, or a function of the labels'
confusion matrices, which are such sums too. So it can be added up over batches, or
weighted anew.

A metric is written as its definition alone. `declare` gives it the arguments of its
family, completes its docstring, and enters it in the table::

    @declare(OF_COUNTS)
    def label_coverage_at_k(counts):
        return float(np.mean(counts[0] > 0))
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar

import numpy as np

from ._docs import document_metric

Definition = TypeVar("Definition", bound=Callable)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class RowTerms(NamedTuple):
    """What each row adds to a ratio's two sums, in units of ``2**exponent``."""

    numerator: np.ndarray
    denominator: np.ndarray
    exponent: int = 0

    @classmethod
    def of_mean(cls, values: np.ndarray) -> "RowTerms":
        """Return the terms of the mean of a value per row."""
        return cls(values, np.ones(len(values)))


class Metric(NamedTuple):
    """A metric's public function, and the form in which it can be added up, if any.

    `of_rows` takes the choices, the columns to evaluate and the inverse propensities.
    `of_counts` takes the labels' ``tp, fp, fn, tn``.
    """

    function: Callable[..., Any]
    of_rows: Callable[..., RowTerms] | None = None
    of_counts: Callable[[np.ndarray], float] | None = None
    greater_is_better: bool = True

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        """The parameters of the public function."""
        return inspect.signature(self.function).parameters


METRICS: dict[str, Metric] = {}


@dataclass(frozen=True)
class Family(Generic[Definition, Arguments, Result]):
    """Metrics that take the same arguments, and differ only in their definition.

    Each function takes a definition first. `evaluate` then takes the user's arguments,
    and the others those of a `Metric`'s. `returns` documents the result. With
    `label_averages`, `of_counts` also takes one of them as `average`.
    """

    evaluate: Callable[Concatenate[Definition, Arguments], Result]
    returns: str
    of_rows: Callable[..., RowTerms] | None = None
    of_counts: Callable[..., float] | None = None
    label_averages: tuple[str, ...] = ()


def declare(
    family: Family[Definition, Arguments, Result], *, greater_is_better: bool = True
) -> Callable[[Definition], Callable[Arguments, Result]]:
    """Turn the definition ``<name>_at_k`` into that public function, and enter it."""

    def publish(definition: Definition) -> Callable[Arguments, Result]:
        function: Callable[..., Result] = _with_arguments(family.evaluate, definition)
        document_metric(family.returns)(function)
        name = definition.__name__.removesuffix("_at_k")
        of_rows = family.of_rows and partial(family.of_rows, definition)
        of_counts = family.of_counts and partial(family.of_counts, definition)
        for average in family.label_averages:
            METRICS[f"{average}_{name}"] = Metric(
                partial(function, average=average),
                of_counts=of_counts and partial(of_counts, average=average),
                greater_is_better=greater_is_better,
            )
        of_counts = None if family.label_averages else of_counts
        METRICS[name] = Metric(function, of_rows, of_counts, greater_is_better)
        return function

    return publish


def _with_arguments(
    evaluate: Callable[Concatenate[Definition, Arguments], Result],
    definition: Definition,
) -> Callable[Arguments, Result]:
    """Bind `evaluate` to a definition, under the definition's name and docstring."""
    signature = inspect.signature(partial(evaluate, definition))

    @wraps(definition)
    def function(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{definition.__name__}() {error}") from None
        return evaluate(definition, *args, **kwargs)

    vars(function)["__signature__"] = signature
    function.__annotations__ = dict(list(evaluate.__annotations__.items())[1:])
    return function
