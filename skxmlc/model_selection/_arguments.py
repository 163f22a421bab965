"""Putting labels and scorers' names in a form that scikit-learn's functions take."""

import inspect
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from .._inputs.checks import canonical_csr
from .._inputs.frames import check_row_order
from .._inputs.tags import as_tags_or_matrix
from .._inputs.target import Target
from .._utils.pipelines import last_step
from .._utils.sparse_structure import check_structure
from .._utils.types import Estimator, Labels, Samples
from ..metrics import get_scorer
from ..probability._adapter.inspection import (
    final_classifier,
    is_builtin,
    needs_dense_y,
)
from ..probability._adapter.labels import give_label_names, with_own_labels
from ..probability._adapter.steps import through_steps
from ..probability._contract import ProbabilityModel

Scoring = str | Callable | Collection[str] | None


def run(function: Callable, estimator: Any, X: Any, y: Any, **options: Any) -> Any:
    """Call one of scikit-learn's functions that fit and score on folds."""
    y = for_folds(estimator, X, y, options["params"])[0]
    estimator = settle_labels(estimator, X, y, options["params"])[0]
    if sparse.issparse(y):
        # Only the decorator that checks argument types objects to a sparse y.
        # skip_parameter_validation would switch off the estimators' checks too.
        function = inspect.unwrap(function)
    options["scoring"] = resolve_names(options["scoring"])
    return function(estimator, X, y, **options)


def for_folds(
    estimator: Estimator, X: Samples, y: Any, params: dict[str, Any] | None
) -> tuple[Any, Target | None]:
    """Return y as the splitters and the estimator take it, and any tags in it."""
    for name, value in {"X": X, **(params or {})}.items():
        check_structure(value, name)
    tags = None
    if isinstance(final_classifier(estimator), ProbabilityModel):
        check_row_order(X=X, y=y)
    # A table of strings needs no help, and to scikit-learn it is several outputs.
    is_table = isinstance(y, np.ndarray) and y.ndim == 2 and y.shape[1] > 1
    if not is_table and isinstance(rows := as_tags_or_matrix(y), list):
        # Validated here, so that an error names a row of y and not one of a fold.
        tags = Target.read(rows)
        # scikit-learn's splitters take sets, and its classifiers a matrix.
        needs_matrix = is_builtin(final_classifier(estimator))
        y = tags.as_given() if needs_matrix else list(map(set, rows))
    if sparse.issparse(y):
        y = canonical_csr(y, "y")
        # A single column is a binary target, whose folds are stratified.
        if y.shape[1] == 1 or needs_dense_y(estimator):
            y = y.toarray()
    return y, tags


def settle_labels(
    estimator: Estimator, X: Samples, y: Labels, params: dict[str, Any] | None
) -> tuple[Estimator, Target | None]:
    """Return the estimator for the folds, and y as its fit on all rows would read it.

    Unnamed columns are matched to tags or classes by which of those occur. A fold may
    lack some, so the estimator is given the outcome for all rows as its `label_names`.
    """
    if y is None or not isinstance(final_classifier(estimator), ProbabilityModel):
        return estimator, None
    parts = [estimator, *estimator.get_params().values()]
    # Steps may need their metadata, which only the fit of a fold is given.
    may_fail = params and any(last_step(part) is not None for part in parts)
    if (target := Target.for_fit(y)).is_matrix or may_fail:
        return estimator, target
    get_X = partial(through_steps, estimator, X, y)
    target = with_own_labels(final_classifier(estimator), target, get_X)
    if target.named_by == "position":
        give_label_names(estimator := clone(estimator), target.names, target.n_labels)
    return estimator, target


def resolve_names(scoring: Any) -> Any:
    """Replace names such as "precision@5" by scorers, and leave the rest."""

    def is_ours(name: object) -> bool:
        return isinstance(name, str) and "@" in name

    if isinstance(scoring, list | tuple | set) and any(map(is_ours, scoring)):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {key: resolve_names(value) for key, value in scoring.items()}
    return get_scorer(scoring) if is_ours(scoring) else scoring
