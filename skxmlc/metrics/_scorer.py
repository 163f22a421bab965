"""Scorers for scikit-learn's searches and cross-validation."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import TypeAlias, cast

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

from .._core.exclusion import exclude_from_truth
from .._inputs.checks import (
    check_flag,
    check_n_jobs,
    check_number,
    check_option,
)
from .._inputs.named_arrays import check_per_label
from .._inputs.scored import truth_for
from .._utils.types import Estimator, LabelLists, Labels, Samples, Weights
from ..persistence import Saveable
from ._arguments import GAINS, read_gains
from ._classification import check_zero_division
from ._model_scores import best_labels
from ._registry import METRICS, Metric

# A search turns a scorer's error into NaN, and only after a fit. So the options that
# can be judged without data are checked when the scorer is made.
_OPTION_CHECKS: dict[str, Callable] = {
    "beta": partial(check_number, name="beta", low=0),
    "gain": lambda gain: gain is None or check_option(gain, "gain", GAINS),
    "n_jobs": check_n_jobs,
    "normalize": partial(check_flag, name="normalize"),
    "zero_division": check_zero_division,
}
_NOT_OPTIONS = {"y_true", "y_score", "k", "average", "sample_weight"}
_Alias: TypeAlias = bool | str | None


def _scored_metrics() -> dict[str, Metric]:
    """Name the scorers. As in scikit-learn, that of a loss negates it, and says so."""
    return {
        name if metric.greater_is_better else f"neg_{name}": metric
        for name, metric in METRICS.items()
    }


class _Scorer(Saveable):
    """A metric at k, called as ``scorer(estimator, X, y_true)``."""

    def __init__(self, metric: str, k: int, options: dict[str, object]) -> None:
        self._metric = metric
        self._k = k
        self._options = options
        self._requests: dict[str, _Alias] = {"sample_weight": None, "exclude": True}

    def __repr__(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in self._options.items())
        return f"get_scorer('{self._metric}@{self._k}'{options})"

    def __call__(
        self,
        estimator: Estimator,
        X: Samples,
        y_true: Labels,
        sample_weight: Weights = None,
        *,
        exclude: LabelLists = None,
    ) -> float:
        """Score a fitted classifier. Greater is better."""
        options = dict(self._options)
        n_jobs = cast("int | None", options.get("n_jobs"))
        given = read_gains(y_true, cast(str | None, options.get("gain")))
        truth, known = truth_for(estimator, X, given, "y_true", n_jobs)
        truth, excluded = exclude_from_truth(truth, known, exclude)
        n_known = known.size or 0
        ranking = best_labels(estimator, X, self._k, n_known, n_jobs, excluded)
        if (name := "inverse_propensity") in options:
            # A label that training never saw is as rare as any.
            options[name] = check_per_label(
                options[name], name, truth.axis, n_known, rare=True
            )
        metric = _scored_metrics()[self._metric]
        value = metric.function(
            truth, ranking, k=self._k, sample_weight=sample_weight, **options
        )
        return value if metric.greater_is_better else -value

    def set_score_request(self, **requests: _Alias) -> "_Scorer":
        """Say if routing passes `sample_weight` and `exclude`, or by what alias."""
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request is only available when metadata routing is enabled. "
                "Use sklearn.set_config(enable_metadata_routing=True)."
            )
        if unknown := sorted(requests.keys() - self._requests.keys()):
            raise TypeError(
                f"A scorer takes sample_weight and exclude, not {unknown[0]}."
            )
        self._request(requests)  # Refuses an invalid alias.
        self._requests = self._requests | requests
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return what this scorer asks of metadata routing."""
        return self._request(self._requests)

    def _request(self, aliases: dict[str, _Alias]) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        for name, alias in aliases.items():
            request.score.add_request(param=name, alias=alias)
        return request

    def _accept_sample_weight(self) -> bool:
        # Without routing, a search asks this of every scorer in a `scoring` dict.
        return True


def get_scorer(name: str, **kwargs: object) -> _Scorer:
    """Make a scorer for the `scoring` parameter of a search or a cross-validation.

    A decision rule, also inside a Pipeline or a search, is judged by its
    ``decision_function``. Any other classifier is judged by its probabilities, or
    by its ``decision_function`` if it has none.

    Parameters
    ----------
    name : str
        A metric and a budget, such as "precision@5", "ndcg@3" or "macro_f1@5"; see
        :func:`get_scorer_names`. Without ``macro_``, ``micro_`` or ``weighted_``, the
        average is over samples.
    **kwargs : dict
        Further arguments of the metric, such as `beta`, `labels`, `zero_division` or
        `inverse_propensity`.

    Returns
    -------
    scorer : callable
        A picklable ``scorer(estimator, X, y_true, sample_weight=None)``. `y_true` is
        tags, a 0/1 matrix or 1-D classes, matched to the model's labels by name where
        both have names. A true label that the model does not know is a miss, and counts
        in a macro average. With ``exclude=``, as in a rule's `predict`, those labels
        are neither chosen nor counted as true. Under metadata routing the scorer
        requests `exclude`; for weights, call its
        ``set_score_request(sample_weight=True)``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skxmlc.metrics import get_scorer
    >>> X, y = load_iris(return_X_y=True)
    >>> get_scorer("hit_rate@2")(GaussianNB().fit(X, y), X, y)
    1.0
    """
    if not isinstance(name, str):
        raise TypeError(f"name must be a string such as 'precision@5'; got {name!r}.")
    if not (match := re.fullmatch(r"(.*)@(-?[0-9]+)", name)):
        raise ValueError(
            f"Unknown scorer {name!r}. Use a metric and a number of labels, such as "
            "'precision@5'; get_scorer_names() lists the metrics."
        )
    metric = check_option(match[1], "metric", sorted(_scored_metrics()))
    k = check_number(int(match[2]), "k", 1, integer=True)

    parameters = inspect.signature(_scored_metrics()[metric].function).parameters
    allowed = [key for key in parameters if key not in _NOT_OPTIONS]
    for key, value in kwargs.items():
        if key not in allowed:
            raise TypeError(
                f"The {metric} scorer has no option {key!r}; it takes "
                f"{', '.join(allowed)}. k and the average belong in its name, as in "
                "'macro_f1@5', and sample_weight in its call."
            )
        if key in _OPTION_CHECKS:
            _OPTION_CHECKS[key](value)
    for key in allowed:
        if parameters[key].default is inspect.Parameter.empty and key not in kwargs:
            raise TypeError(f"The {metric} scorer needs get_scorer(..., {key}=...).")
    return _Scorer(metric, k, kwargs)


def get_scorer_names() -> list[str]:
    """List the names that :func:`get_scorer` takes.

    Returns
    -------
    names : list of str
        Sorted. Each ends in "@k", where a number is to replace the k.

    Examples
    --------
    >>> from skxmlc.metrics import get_scorer_names
    >>> get_scorer_names()[:3]
    ['average_precision@k', 'balanced_accuracy@k', 'catalog_coverage@k']
    """
    return sorted(f"{metric}@k" for metric in _scored_metrics())
