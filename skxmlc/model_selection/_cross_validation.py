"""scikit-learn's cross-validation and curves, for tags and for a sparse y."""

import inspect
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import model_selection
from sklearn.base import clone
from sklearn.metrics import check_scoring

from .._inputs.checks import canonical_csr
from .._inputs.tables import check_row_order
from .._inputs.tags import as_tags_or_matrix
from .._inputs.target import Target
from .._utils.docs import documented_like
from .._utils.pipelines import last_step
from .._utils.sparse_structure import check_structure
from .._utils.types import CV, Estimator, Labels, Samples, Seed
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


def cross_validate(
    estimator: Estimator,
    X: Samples,
    y: Labels | None = None,
    *,
    groups: ArrayLike | None = None,
    scoring: Scoring = None,
    cv: CV | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: float | str = np.nan,
) -> dict[str, Any]:
    """Run :func:`sklearn.model_selection.cross_validate`, on tags or a sparse y too.

    Parameters
    ----------
    estimator : estimator
        The model to fit on each split.
    X : array-like or sparse matrix
        The samples, in any form that `estimator` takes.
    y : tag collections, array-like or sparse matrix, default=None
        The labels. Tags may be lists or sets, with any `cv`; scikit-learn's own
        classifiers get them as a matrix. A sparse matrix stays sparse, except for
        scikit-learn's classifiers other than ``OneVsRestClassifier``, which need it
        dense.
    groups : array-like of shape (n_samples,), default=None
        As in scikit-learn.
    scoring : str, callable, list, tuple or dict, default=None
        As in scikit-learn. A name may also be one of
        :func:`skxmlc.metrics.get_scorer`, such as "precision@5".
    cv, n_jobs, verbose, params, pre_dispatch : object
        As in scikit-learn.
    return_train_score, return_estimator, return_indices, error_score : object
        As in scikit-learn.

    Returns
    -------
    scores : dict of ndarray of shape (n_splits,)
        Scores and times, as in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn.multiclass import OneVsRestClassifier
    >>> from skxmlc.model_selection import cross_validate
    >>> X, Y = make_multilabel_classification(return_indicator="sparse", random_state=0)
    >>> model = OneVsRestClassifier(RidgeClassifier())
    >>> sorted(cross_validate(model, X, Y, scoring=["ndcg@3", "macro_f1@3"]))
    ['fit_time', 'score_time', 'test_macro_f1@3', 'test_ndcg@3']
    """
    return run(model_selection.cross_validate, **locals())


@documented_like(cross_validate)
def cross_val_score(
    estimator: Estimator,
    X: Samples,
    y: Labels | None = None,
    *,
    groups: ArrayLike | None = None,
    scoring: Scoring = None,
    cv: CV | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: float | str = np.nan,
) -> np.ndarray:
    """Run :func:`sklearn.model_selection.cross_val_score`, on tags or a sparse y too.

    Parameters
    ----------
    scoring : str or callable, default=None
        One metric, such as "precision@5". None is the estimator's ``score``.

    Returns
    -------
    scores : ndarray of shape (n_splits,)
        The score on each split's test rows.

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn.multiclass import OneVsRestClassifier
    >>> from skxmlc.model_selection import cross_val_score
    >>> X, Y = make_multilabel_classification(return_indicator="sparse", random_state=0)
    >>> model = OneVsRestClassifier(RidgeClassifier())
    >>> cross_val_score(model, X, Y, scoring="precision@1", cv=2)
    array([0.78, 0.64])
    """
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise TypeError(
            f"scoring must be one name or scorer; got {scoring!r}. Use cross_validate "
            "for several."
        )
    scoring = {"score": check_scoring(estimator, resolve_names(scoring))}
    return cross_validate(**locals())["test_score"]


@documented_like(cross_val_score)
def learning_curve(
    estimator: Estimator,
    X: Samples,
    y: Labels,
    *,
    groups: ArrayLike | None = None,
    train_sizes: ArrayLike = (0.1, 0.325, 0.55, 0.775, 1.0),
    cv: CV | None = None,
    scoring: Scoring = None,
    exploit_incremental_learning: bool = False,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    shuffle: bool = False,
    random_state: Seed = None,
    error_score: float | str = np.nan,
    return_times: bool = False,
    params: dict[str, Any] | None = None,
) -> tuple[np.ndarray, ...]:
    """Run :func:`sklearn.model_selection.learning_curve`, on tags or a sparse y too.

    Parameters
    ----------
    y : tag collections, array-like or sparse matrix
        As in :func:`cross_validate`.
    train_sizes, random_state : object
        As in scikit-learn.
    exploit_incremental_learning, shuffle, return_times : bool, default=False
        As in scikit-learn.

    Returns
    -------
    curve : tuple of ndarray
        The numbers of training rows, and the training and test scores, each of shape
        (n_sizes, n_splits). With `return_times`, the times to fit and score follow.

    Examples
    --------
    >>> from skxmlc import TopKClassifier
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> from skxmlc.model_selection import learning_curve
    >>> X, Y = make_long_tail_classification(200, n_labels=10, random_state=0)
    >>> sizes, train, test = learning_curve(
    ...     TopKClassifier(), X, Y, train_sizes=[0.5, 1], cv=2, scoring="recall@3"
    ... )
    >>> sizes, test.shape
    (array([ 50, 100]), (2, 2))
    """
    return run(model_selection.learning_curve, **locals())


@documented_like(learning_curve)
def validation_curve(
    estimator: Estimator,
    X: Samples,
    y: Labels,
    *,
    param_name: str,
    param_range: Collection[object],
    groups: ArrayLike | None = None,
    cv: CV | None = None,
    scoring: Scoring = None,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    error_score: float | str = np.nan,
    params: dict[str, Any] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Run :func:`sklearn.model_selection.validation_curve`, on tags or a sparse y too.

    Parameters
    ----------
    param_name, param_range : object
        As in scikit-learn.

    Returns
    -------
    train_scores, test_scores : ndarray of shape (n_values, n_splits)
        The scores for each value of the parameter.

    Examples
    --------
    >>> from skxmlc import TopKClassifier
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> from skxmlc.model_selection import validation_curve
    >>> X, Y = make_long_tail_classification(200, n_labels=10, random_state=0)
    >>> train, test = validation_curve(
    ...     TopKClassifier(label_weight="power"), X, Y, param_name="power",
    ...     param_range=[0, 0.25, 0.5], cv=2, scoring="macro_f1@3",
    ... )
    >>> test.shape
    (3, 2)
    """
    return run(model_selection.validation_curve, **locals())
