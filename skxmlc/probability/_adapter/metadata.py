"""Getting weights, groups, exclusions and validation sets to any wrapped base."""

import inspect
import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ..._core.training import Training
from ..._inputs.plain import beside_tensor
from ..._inputs.scored import check_same_labels
from ..._inputs.target import Target
from ..._utils.pipelines import is_search, last_step
from ..._utils.types import Estimator, Labels, Seed
from .._contract import ProbabilityModel
from .inspection import LABEL_WRAPPERS, final_classifier, layers, uses_global_generator

# Routed under a name of its own, the weights reach the classifier that asks for it,
# and no transformer or scorer on the way must say whether it wants them.
_ALIAS = "skxmlc_row_weight"
# Held by a fit that draws from it, so that results do not depend on other threads.
_GLOBAL_GENERATOR = threading.RLock()


def _members(classifier: Estimator) -> list[Estimator]:
    """List the classifiers that an ensemble or a calibrator fits."""
    if isinstance(classifier, ProbabilityModel):  # It passes the weights on by itself.
        return []
    return [
        part
        for part in classifier.get_params().values()
        if isinstance(part, BaseEstimator)
        and is_classifier(part)
        and not isinstance(part, FrozenEstimator)
    ]


def takes_weights(estimator: Estimator) -> bool:
    """Tell whether the innermost classifier and its members take `sample_weight`."""
    parts = [estimator, *_members(layers(estimator)[-1])]
    return all(has_fit_parameter(layers(part)[-1], "sample_weight") for part in parts)


def passes_on(estimator: Estimator, name: str) -> bool:
    """Tell whether a base of ours takes some metadata, to use or hand on."""
    final = final_classifier(estimator)
    is_ours = isinstance(final, ProbabilityModel)
    return is_ours and bool(get_routing_for_object(final).consumes("fit", [name]))


def takes_argument(estimator: Estimator, name: str) -> bool:
    """Tell whether a `fit` of ours, which a subclass may shorten, has room for it."""
    if not passes_on(estimator, name):
        return False
    parameters = inspect.signature(final_classifier(estimator).fit).parameters.values()
    return any(p.name == name or p.kind is p.VAR_KEYWORD for p in parameters)


def _weight_keyword(estimator: Estimator) -> str | None:
    """Return the argument that carries weights without routing, if there is one."""
    if isinstance(estimator, LABEL_WRAPPERS):
        return None
    if isinstance(estimator, Pipeline):
        keyword = _weight_keyword(last_step(estimator))
        return keyword and f"{estimator.steps[-1][0]}__{keyword}"
    if is_search(estimator):
        # Without routing, weights crash a search that has a dict of plain callables.
        several = isinstance(estimator.scoring, dict)
        return None if several else _weight_keyword(estimator.estimator)
    wrapped = any(len(layers(part)) > 1 for part in _members(estimator))
    return None if wrapped else "sample_weight"


def _request_weights(estimator: Estimator) -> str:
    """Make the innermost classifier ask for weights; return the argument to use."""
    *wrappers, classifier = layers(estimator)
    classifier.set_fit_request(sample_weight=_ALIAS if wrappers else True)
    for part in classifier.get_params().values():
        can_ask = hasattr(part, "set_fit_request")
        if can_ask and has_fit_parameter(part, "sample_weight"):
            part.set_fit_request(sample_weight=is_classifier(part))
    return _ALIAS if wrappers else "sample_weight"


def fit_classifier(estimator: Estimator, data: Training, y: Labels) -> Estimator:
    """Fit a fresh clone on `y`, whether or not the user has metadata routing on."""
    params = dict(data.params)
    weighted = bool((data.weight != 1).any())
    given = {"groups": data.groups, "exclude": data.excluded, "unjudged": data.unjudged}
    for name, value in given.items():
        if value is not None and takes_argument(estimator, name):
            params.setdefault(name, value)
    cvs = (getattr(layer, "cv", None) for layer in layers(estimator))
    asked = (get_routing_for_object(cv).consumes("split", ["groups"]) for cv in cvs)
    if data.groups is not None and any(asked):
        params["groups"] = data.groups
    # An argument that this fit does not name was requested by an estimator inside.
    passed_on = not all(has_fit_parameter(estimator, name) for name in params)
    routed = passed_on or (weighted and _weight_keyword(estimator) is None)
    is_ours = isinstance(final_classifier(estimator), ProbabilityModel)
    convert = partial(beside_tensor, X=None if is_ours else data.X)
    alone = _GLOBAL_GENERATOR if uses_global_generator(estimator) else nullcontext()
    with alone, config_context(enable_metadata_routing=routed):
        if weighted:
            keyword = (_request_weights if routed else _weight_keyword)(estimator)
            params[str(keyword)] = convert(data.weight.copy())
        estimator.fit(data.X, convert(y), **params)
    return estimator


def resample(data: Training, random_state: Seed) -> Training:
    """Repeat rows in proportion to their weights, for a base that takes none.

    The draw is systematic: a row's count is its expected count rounded up or down,
    which adds far less noise than independent draws. Small whole weights are
    reproduced exactly.
    """
    weight, n_rows = data.weight, len(data)
    if (weight == np.round(weight)).all() and weight.sum() <= 10 * n_rows:
        repeats = weight.astype(np.intp)
    else:
        # In a random order, or the draw could resonate with a period in the rows.
        rng = check_random_state(random_state)
        order = rng.permutation(n_rows)
        edges = np.cumsum(weight[order]) * (n_rows / weight.sum()) + rng.uniform()
        repeats = np.empty(n_rows, np.intp)
        repeats[order] = np.diff(edges.astype(np.intp), prepend=0)
    data = data.take(np.repeat(np.arange(n_rows), repeats))
    return replace(data, weight=np.ones(len(data)))


def map_validation_labels(data: Training, function: Callable, *args: Any) -> Training:
    """Apply ``function(y, *args)`` to the labels that boosters take to stop early."""
    params = dict(data.params)
    for name in params.keys() & {"y_val", "eval_y", "eval_set"}:
        if (value := params[name]) is None:
            continue
        if name == "eval_set":
            pairs = [value] if isinstance(value, tuple) else value
            params[name] = [(X, function(y, *args)) for X, y in pairs]
        elif name == "eval_y" and isinstance(value, tuple):
            params[name] = tuple(function(y, *args) for y in value)
        else:
            params[name] = function(value, *args)
    return replace(data, params=params)


def in_columns_of(y: Labels, target: Target) -> Any:
    """Return labels as CSC in the columns of y. A vector serves all labels alike."""
    if (given := Target.read(y, "The validation set's y")).multiclass:
        return y
    given, columns = given.aligned(target.axis, "the validation set")
    if columns is None:
        given = given.by_position("The validation set's y")
        check_same_labels("The validation set's y", given.n_labels, target.n_labels)
    return given.Y.tocsc() if columns is None else given.Y.tocsc()[:, columns]


def label_columns(Y: Any, labels: np.ndarray | int, dtype: DTypeLike) -> Any:
    """Select one label, or several, from the result of `in_columns_of`."""
    if not sparse.issparse(Y):
        return Y
    return Y[:, np.ravel(labels)].toarray().reshape(-1, *np.shape(labels)).astype(dtype)
