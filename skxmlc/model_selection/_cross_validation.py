"""scikit-learn's cross-validation, for tags and for a sparse y."""

from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.metrics import check_scoring

from ._arguments import resolve_names, run


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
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


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: float | str = np.nan,
) -> np.ndarray:
    """Run :func:`sklearn.model_selection.cross_val_score`, on tags or a sparse y too.

    Parameters
    ----------
    estimator, X, y, groups : object
        As in :func:`cross_validate`.
    scoring : str or callable, default=None
        One metric, such as "precision@5". None is the estimator's ``score``.
    cv, n_jobs, verbose, params, pre_dispatch, error_score : object
        As in scikit-learn.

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
