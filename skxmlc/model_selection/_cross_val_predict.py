"""Predictions for each row, from the model of the fold that left it out."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import model_selection
from sklearn.utils import get_tags

from .._inputs.checks import check_option
from .._inputs.names import LabelAxis, as_names, find_names
from .._inputs.tags import tag_lists
from .._inputs.target import Target
from .._utils.pipelines import unwrap
from .._utils.rows import count_rows, select_rows, stack_rows
from .._utils.sparse import configured, move_columns
from ._arguments import for_folds
from ._cross_validation import cross_validate

# What each method gives a label that a fold's model has never seen.
_UNSEEN = {
    "predict": 0,
    "predict_proba": 0,
    "predict_log_proba": -np.inf,
    "decision_function": -np.inf,
}


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Any:
    """Run :func:`sklearn.model_selection.cross_val_predict`, on tags or a sparse y too.

    Parameters
    ----------
    estimator, X, y, groups : object
        As in :func:`cross_validate`.
    cv, n_jobs, verbose, params, pre_dispatch, method : object
        As in scikit-learn.

    Returns
    -------
    predictions : list of lists, ndarray or sparse matrix
        What `method` gives, for all rows in order. If y is tags, "predict" gives lists
        of tags, and other methods have a column for each tag: sorted, unless the
        estimator fixes their order. A tag that a fold never saw has probability 0, and
        a score that is ``-inf`` or not stored.

    Examples
    --------
    >>> from skxmlc import TopKClassifier
    >>> from skxmlc.model_selection import cross_val_predict
    >>> X, tags = [[1, 0], [0, 1]] * 2, [["bread"], ["wine"]] * 2
    >>> cross_val_predict(TopKClassifier(), X, tags, cv=2)
    [['bread'], ['wine'], ['bread'], ['wine']]
    """
    options = {"groups": groups, "cv": cv, "n_jobs": n_jobs, "verbose": verbose}
    options |= {"params": params, "pre_dispatch": pre_dispatch}
    check_option(method, "method", _UNSEEN)
    y, tags = for_folds(estimator, X, y, params)
    if sparse.issparse(y) or (tags and isinstance(y, list)):
        result = _predict_folds(estimator, X, y, tags, method, options)
    else:
        result = model_selection.cross_val_predict(
            estimator, X, y, method=method, **options
        )
    if tags and method == "predict" and not isinstance(result, list):
        chosen = Target.read(result).Y
        return tag_lists(chosen.indices, chosen.indptr, tags.classes)
    return result


def _no_score(estimator: Any, X: Any, y: Any) -> float:
    return 0.0


def _predict_folds(
    estimator: Any,
    X: Any,
    y: Any,
    tags: Target | None,
    method: str,
    options: dict[str, Any],
) -> Any:
    if not hasattr(estimator, method):
        raise AttributeError(f"{type(estimator).__name__} has no method {method}.")
    kept: dict[str, Any] = {"return_estimator": True, "return_indices": True}
    folds = cross_validate(
        estimator, X, y, scoring=_no_score, error_score="raise", **kept, **options
    )
    models, rows = folds["estimator"], folds["indices"]
    order = np.concatenate(rows["test"])
    if not np.array_equal(np.sort(order), np.arange(count_rows(X))):
        raise ValueError(
            "cross_val_predict only works for partitions: cv must hold out each row "
            "exactly once."
        )
    if get_tags(estimator).input_tags.pairwise:
        parts = [
            X[test][:, train]
            for train, test in zip(rows["train"], rows["test"], strict=True)
        ]
    else:
        parts = [select_rows(X, test) for test in rows["test"]]
    blocks = [getattr(m, method)(part) for m, part in zip(models, parts, strict=True)]
    if tags and isinstance(y, list) and not isinstance(blocks[0], list):
        blocks = _in_same_columns(blocks, models, tags, _UNSEEN[method])
    return configured(select_rows(stack_rows(blocks), np.argsort(order)))


def _in_same_columns(
    blocks: list[Any], models: list[Any], tags: Target, unseen: float
) -> list[Any]:
    """Give every fold's scores a column for each tag that any fold knows."""
    known = [
        LabelAxis.of_model(unwrap(model).classifier, None).names for model in models
    ]
    named = [names for names in known if names is not None]
    if len(named) < len(known):
        raise TypeError(
            f"{type(models[0]).__name__} does not say which tags its columns stand "
            "for, and they may differ between folds. Pass y as a 0/1 matrix."
        )
    if all(np.array_equal(names, named[0]) for names in named):
        return blocks
    everyone, moved = as_names(sorted(set(tags.classes).union(*named))), []
    for block, names in zip(blocks, named, strict=True):
        columns = find_names(names, everyone)
        if sparse.issparse(block):
            moved.append(move_columns(block.tocsr(), columns, len(everyone)))
        else:
            moved.append(np.full((len(block), len(everyone)), unseen, block.dtype))
            moved[-1][:, columns] = block
    return moved
