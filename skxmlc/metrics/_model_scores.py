"""Asking any fitted classifier for the scores by which it ranks labels."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.multiclass import OneVsRestClassifier

from .._core.exclusion import Exclusion
from .._core.ranking import Ranking, rank
from .._core.request import Ranker
from .._execution.blocks import split_matrix
from .._execution.executor import map_blocks
from .._execution.out_of_core import is_out_of_core
from .._inputs.checks import check_floats, check_k
from .._inputs.features import as_rows
from .._inputs.masks import without_mask
from .._inputs.model_output import marginal_probabilities
from .._inputs.scored import check_same_labels
from .._utils.pipelines import transform, unwrap
from .._utils.rows import count_rows, rows_per_block, select_rows


def best_labels(
    model: Any,
    X: Any,
    k: int,
    n_labels: int,
    n_jobs: int | None,
    excluded: Exclusion | None = None,
) -> Ranking:
    """Return each row's k best labels, never holding the scores of all rows."""

    def keep_best(scores: Any, excluded: Exclusion | None = None) -> Ranking:
        name = f"The output of {type(model).__name__}"
        scores = check_floats(without_mask(scores), name, n_jobs)
        check_same_labels("y_true", n_labels, scores.shape[1])
        return rank(
            scores,
            check_k(k, n_labels),
            excluded=excluded,
            check_as=name,
            n_jobs=n_jobs,
        )

    def best_of(rows: Any, excluded: Exclusion | None) -> Ranking:
        return keep_best(_scores(model, rows, excluded), excluded)

    X = as_rows(X)
    if is_out_of_core(X):
        opened = unwrap(model)
        if isinstance(opened.classifier, Ranker) and not opened.transformers:
            return Ranking.stack(opened.classifier._map_scores(keep_best, X, excluded))
        parts = split_matrix(X, excluded, make=lambda *part: part)
        return Ranking.stack(
            [best_labels(model, x, k, n_labels, n_jobs, some) for x, some in parts]
        )

    n_first = rows_per_block(n_labels)
    if count_rows(X) <= n_first:
        return best_of(X, excluded)
    head, some = (select_rows(part, slice(n_first)) for part in (X, excluded))
    first = _scores(model, head, some)
    # Sparse output is small, and many short calls would only cost time.
    width, first = 0 if sparse.issparse(first) else n_labels, keep_best(first, some)
    rest = (select_rows(part, slice(n_first, None)) for part in (X, excluded))
    return Ranking.stack([first, *map_blocks(best_of, *rest, cells_per_row=width)])


def _scores(model: Any, X: Any, excluded: Exclusion | None) -> Any:
    """Return one column per label or class."""
    classifier = unwrap(model).classifier
    is_rule = isinstance(classifier, Ranker)
    # One-vs-rest claims every method if its first label is constant, so ask its base.
    is_one_vs_rest = isinstance(classifier, OneVsRestClassifier)
    base = classifier.estimator if is_one_vs_rest else classifier
    if not is_rule and hasattr(base, "predict_proba"):
        return marginal_probabilities(model, X)
    if not hasattr(base, "decision_function"):
        raise TypeError(
            f"{type(classifier).__name__} has neither predict_proba nor "
            "decision_function, so it cannot rank labels. Use a classifier that has."
        )
    if excluded and is_rule:
        # The rule must know, so as to fill short rows. A search would not tell it.
        X = transform(unwrap(model).transformers, X)
        scores = classifier.decision_function(X, exclude=excluded)
    else:
        scores = model.decision_function(X)
    if not sparse.issparse(scores) and np.ndim(scores) == 1:
        # Class 1's lead over class 0, which may be infinite.
        return np.minimum(np.column_stack([-scores, scores]), 0)
    return _pin_constant_labels(classifier, scores) if is_one_vs_rest else scores


def _pin_constant_labels(model: OneVsRestClassifier, margins: np.ndarray) -> np.ndarray:
    """Rank a label that was never true last, and one that always was first.

    One-vs-rest fits no model to these, and reports 0 or 1 as if it were a margin.
    """
    constant = [not isinstance(e, type(model.estimator)) for e in model.estimators_]
    extreme = np.finfo(np.float64).max
    return np.where(constant, np.where(margins > 0, extreme, -extreme), margins)
