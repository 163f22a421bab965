"""Predictions for each row, from the model of the fold that left it out."""

from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import model_selection
from sklearn.utils import get_tags

from .._inputs.axis import find_names, joined_names
from .._inputs.checks import check_option
from .._inputs.scored import scored_labels
from .._inputs.tags import tag_lists
from .._inputs.target import Target
from .._utils.pipelines import last_step, unwrap
from .._utils.rows import count_rows, select_rows, stack_rows
from .._utils.sparse import configured, move_columns
from .._utils.types import CV, Estimator, Labels, Matrix, Predicted, Samples
from ..probability._cross_fit import hold_out
from ..probability._held_out import LEAVE_ONE_OUT, cannot_leave_out, is_leave_one_out
from ..rules import TopKClassifier
from ._cross_validation import cross_validate, for_folds, settle_labels

# What each method gives a label that a fold's model has never seen.
_UNSEEN = {
    "predict": 0,
    "predict_proba": 0,
    "predict_log_proba": -np.inf,
    "decision_function": -np.inf,
}


def cross_val_predict(
    estimator: Estimator,
    X: Samples,
    y: Any = None,
    *,
    groups: ArrayLike | None = None,
    cv: CV | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Predicted | list[np.ndarray]:
    """Run :func:`sklearn.model_selection.cross_val_predict`, on tags or a sparse y too.

    Parameters
    ----------
    estimator, X, y, groups : object
        As in :func:`cross_validate`.
    cv, n_jobs, verbose, params, pre_dispatch, method : object
        As in scikit-learn. With ``method="predict_proba"``, `cv` may also be "loo". A
        label tree, the neighbours or a stack of them is then fitted once, and estimates
        what it would give each row without that row.

    Returns
    -------
    predictions : list of lists, ndarray or sparse matrix
        What `method` gives, for all rows in order. If y is tags, "predict" gives lists
        of tags. Other methods have the columns that a fit on all rows would give. A tag
        that a fold never saw has probability 0, and a score that is ``-inf`` or not
        stored.

    Examples
    --------
    >>> from skxmlc import TopKClassifier
    >>> from skxmlc.model_selection import cross_val_predict
    >>> X, tags = [[1, 0], [0, 1]] * 2, [["bread"], ["wine"]] * 2
    >>> cross_val_predict(TopKClassifier(), X, tags, cv=2)
    [['bread'], ['wine'], ['bread'], ['wine']]
    """
    options = {"groups": groups, "cv": cv, "n_jobs": n_jobs, "verbose": verbose}
    options |= {"params": params, "pre_dispatch": pre_dispatch, "method": method}
    check_option(method, "method", _UNSEEN)
    if is_leave_one_out(cv):
        if method != "predict_proba":
            raise cannot_leave_out(f"it gives only 'predict_proba', not {method!r}")
        return _left_out(estimator, X, y, groups=groups, **params or {})
    y, tags = for_folds(estimator, X, y, params)
    estimator, labels = settle_labels(estimator, X, y, params)
    labels = labels or (tags if isinstance(y, list) else None)
    # scikit-learn would renumber y, and lose its names and always-true labels.
    if labels or sparse.issparse(y) or _is_label_matrix(y):
        result = _predict_folds(estimator, X, y, labels, options)
    else:
        result = model_selection.cross_val_predict(estimator, X, y, **options)
    if tags and method == "predict" and not isinstance(result, list):
        chosen = Target.read(result).Y
        return tag_lists(chosen.indices, chosen.indptr, tags.classes)
    return result


def _left_out(estimator: Estimator, X: Samples, y: Labels, **params: Any) -> Matrix:
    """Fit once, as a rule would, and return the probabilities as the estimator does."""
    # A Pipeline takes its classifier's arguments as step__name, and a rule as name.
    pipelines = unwrap(estimator, last_step).pipelines
    prefix = "".join(f"{each.steps[-1][0]}__" for each in pipelines)
    params = {name.removeprefix(prefix): value for name, value in params.items()}
    rule, weight = TopKClassifier(estimator), params.pop("sample_weight", None)
    fitter, data = rule._prepare(X, y, weight, **params)
    rule.base_, held_out = hold_out(fitter, data, LEAVE_ONE_OUT, refit=True)
    proba = held_out.in_order(len(data))[0]
    return rule._output(proba)


def _is_label_matrix(y: Labels | None) -> bool:
    array = np.asarray(y)
    return array.ndim == 2 and array.shape[1] > 1 and bool(np.isin(array, [0, 1]).all())


def _no_score(estimator: Estimator, X: Samples, y: Labels) -> float:
    return 0.0


def _predict_folds(
    estimator: Estimator, X: Samples, y: Labels, labels: Target | None, options: dict
) -> Predicted | list[np.ndarray]:
    if not hasattr(estimator, method := options.pop("method")):
        raise AttributeError(f"{type(estimator).__name__} has no method {method}.")
    options |= {"return_estimator": True, "return_indices": True}
    options |= {"scoring": _no_score, "error_score": "raise"}
    folds = cross_validate(estimator, X, y, **options)
    models, rows = folds["estimator"], folds["indices"]
    order = np.concatenate(rows["test"])
    if not np.array_equal(np.sort(order), np.arange(count_rows(X))):
        raise ValueError(
            "cross_val_predict only works for partitions: cv must hold out each row "
            "exactly once."
        )
    is_pairwise, blocks = get_tags(estimator).input_tags.pairwise, []
    for model, train, test in zip(models, rows["train"], rows["test"], strict=True):
        part = select_rows(X, test)
        blocks.append(getattr(model, method)(part[:, train] if is_pairwise else part))
    unseen, order = _UNSEEN[method], np.argsort(order)
    if isinstance(blocks[0], list) and method != "predict":
        return [proba[order] for proba in _per_label(blocks, models, y, unseen)]
    has_columns = any(len(getattr(block, "shape", ())) == 2 for block in blocks)
    if labels and not labels.is_matrix and has_columns:
        blocks = _in_same_columns(blocks, models, labels, unseen)
    return configured(select_rows(stack_rows(blocks), order))


def _per_label(
    blocks: list[list[np.ndarray]], models: list[Estimator], y: Labels, unseen: float
) -> Iterator[np.ndarray]:
    """Join the matrices, with a column per outcome, that forests give per label."""
    for j, column in enumerate(np.asarray(y).T):
        parts = [block[j] for block in blocks]
        outcomes = [model.classes_[j] for model in models]
        move = partial(_moved, everyone=np.unique(column), unseen=unseen)
        yield stack_rows([*map(move, parts, outcomes)])


def _in_same_columns(
    blocks: list[Matrix], models: list[Estimator], tags: Target, unseen: float
) -> list[Matrix]:
    """Give every fold's scores a column for each tag that any fold knows."""
    known = [scored_labels(model, lambda: None).names for model in models]
    named = [names for names in known if names is not None]
    if len(named) < len(known):
        raise TypeError(
            f"{type(models[0]).__name__} does not say which tags its columns stand "
            "for, and they may differ between folds. Pass y as a 0/1 matrix."
        )
    if all(np.array_equal(names, named[0]) for names in named):
        return blocks
    everyone = reduce(joined_names, named, tags.classes)
    return [*map(partial(_moved, everyone=everyone, unseen=unseen), blocks, named)]


def _moved(
    block: Matrix, own: np.ndarray, everyone: np.ndarray, unseen: float
) -> Matrix:
    """Move scores from the columns of a fold's `own` labels to those of all."""
    columns, n_columns = find_names(own, everyone), len(everyone)
    if sparse.issparse(block):
        return move_columns(sparse.csr_array(block), columns, n_columns)
    if block.ndim == 1:
        raise ValueError(
            "A fold has only two of the classes, and so one score per row. Use folds "
            "that have all classes, or method='predict_proba'."
        )
    moved = np.full((len(block), n_columns), unseen, block.dtype)
    moved[:, columns] = block
    return moved
