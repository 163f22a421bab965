"""The table of metrics, in which scorers, comparisons and reports look them up.

A metric is either a ratio of two weighted sums over rows, or a function of the labels'
confusion matrices, which are such sums too. So it can be added up over batches, or
weighted anew.

A metric is written as its definition alone. `declare` gives it the arguments of its
family, completes its docstring, and enters it in the table::

    @declare(OfCounts)
    def label_coverage_at_k(counts):
        return float(np.mean(counts[0] > 0))
"""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import wraps
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar, cast

import numpy as np

from .._utils.docs import documented_like
from .._utils.types import Labels, Weights
from ._arguments import Scores, check_choices
from ._choices import Choices

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# In a metric's signature, these follow its other parameters.
_LAST = "sample_weight", "n_jobs", "gain"
_EXAMPLES = """\
Examples
--------
>>> from skxmlc.metrics import {name}
>>> y_true = [[1, 0, 1, 0], [0, 1, 0, 0]]
>>> y_score = [[0.9, 0.6, 0.3, 0.1], [0.8, 0.7, 0.1, 0.2]]
>>> """


class RowTerms(NamedTuple):
    """What each row adds to a ratio's two sums, in units of ``2**exponent``."""

    numerator: np.ndarray
    denominator: np.ndarray
    exponent: int = 0


class Metric(NamedTuple):
    """A metric's public function, and the form in which it can be added up, if any.

    `of_counts` takes the labels' ``tp, fp, fn, tn``.
    """

    function: Callable[..., Any]
    of_rows: Callable[[Choices], RowTerms] | None = None
    of_counts: Callable[[np.ndarray], float] | None = None
    greater_is_better: bool = True

    @classmethod
    def of_mean(cls, function: Callable, per_row: Callable) -> "Metric":
        """Return the metric that is the mean of a value per row."""
        return cls(function, lambda c: RowTerms(per_row(c), np.ones_like(c.weight)))


METRICS: dict[str, Metric] = {}


@dataclass
class Family(Generic[Result]):
    """The arguments that every metric takes.

    A subclass adds those of some metrics, which then differ only in their definition.
    Its docstring describes them and the result. Several subclasses add `labels`.

    Parameters
    ----------
    y_true : tag collections, 0/1 matrix or array-like of shape (n_samples,)
        The true labels: a list or set of tags per row, a 0/1 matrix or data frame,
        or each row's one true column. Where both `y_true` and `y_score` have names,
        they are matched by name, and the labels are those of either side.
    y_score : ranked lists of tags, or matrix of shape (n_samples, n_labels)
        Of lists, such as those of ``predict`` or :func:`~skxmlc.ranked_labels`,
        each row's first k tags are chosen. Of a matrix, dense, sparse or a data
        frame, each row's k best scores are, and ties go to the lower column.
        ``-inf``, masked cells and unstored entries are never chosen, nor are the
        zeros of a prediction: a 0/1 matrix of booleans or integers, or of floats if
        `y_true` has floats too.
    k : int
        The budget of labels per row, from 1 to `n_labels`.
    labels : array-like, default=None
        The labels to evaluate, in order; by default all. Give tags if `y_true` is
        tags, and otherwise names or column numbers. They are selected after
        ranking, so the other labels still compete for the k slots.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative row weights.
    n_jobs : int, default=None
        Number of threads. None means 1, and -1 means all cores.
    """

    y_true: Labels
    y_score: Scores
    _: KW_ONLY
    k: int
    sample_weight: Weights = None
    n_jobs: int | None = None
    gain: str | None = field(default=None, init=False)  # A subclass may offer it.

    def choices(self) -> Choices:
        """Validate the shared arguments, and rank."""
        shared = self.y_true, self.y_score, self.k, self.sample_weight, self.n_jobs
        return check_choices(*shared, self.gain)

    def evaluate(self, definition: Callable, /) -> Result:
        """Compute one of the family's metrics."""
        raise NotImplementedError

    @classmethod
    def entries(cls, function: Callable, definition: Callable, /) -> dict[str, Metric]:
        """Return a metric's entries in the table, each by the prefix of its name."""
        raise NotImplementedError


def declare(
    arguments: Callable[Arguments, Family[Result]], *, greater_is_better: bool = True
) -> Callable[[Callable], Callable[Arguments, Result]]:
    """Turn the definition ``<name>_at_k`` into that public function, and enter it."""
    family = cast(type[Family], arguments)
    parameters = sorted(
        inspect.signature(family).parameters.values(),
        key=lambda each: (each.default is not each.empty, each.name in _LAST),
    )
    result = family.evaluate.__annotations__["return"]
    signature = inspect.Signature(parameters, return_annotation=result)

    def publish(definition: Callable) -> Callable[Arguments, Result]:
        name = definition.__name__

        @wraps(definition)
        def function(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            try:
                signature.bind(*args, **kwargs)
            except TypeError as error:
                raise TypeError(f"{name}() {error}") from None
            return arguments(*args, **kwargs).evaluate(definition)

        vars(function)["__signature__"] = signature
        annotations = {each.name: each.annotation for each in parameters}
        function.__annotations__ = annotations | {"return": result}
        if text := inspect.getdoc(definition):  # Absent under python -OO.
            function.__doc__ = text.replace(">>> ", _EXAMPLES.format(name=name), 1)
        for prefix, metric in family.entries(function, definition).items():
            entry = metric._replace(greater_is_better=greater_is_better)
            METRICS[prefix + name.removesuffix("_at_k")] = entry
        return documented_like(*family.__mro__)(function)

    return publish
