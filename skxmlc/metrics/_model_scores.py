"""Any fitted classifier's best labels, and the true ones in the same columns."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from .._core.exclusion import Exclusion
from .._core.ranking import Ranking, rank
from .._core.request import Ranker
from .._execution.blocks import map_blocks, split_matrix
from .._execution.out_of_core import is_out_of_core
from .._inputs.checks import check_floats, check_k, check_same_rows
from .._inputs.model_output import label_margins, marginal_probabilities, offers
from .._inputs.plain import without_mask
from .._inputs.scored import check_same_labels, truth_for
from .._inputs.tables import as_rows
from .._inputs.target import Target
from .._utils.pipelines import transform, unwrap
from .._utils.rows import count_rows, rows_per_block, select_rows
from .._utils.types import Estimator, Labels, Matrix, Samples


def best_labels(
    model: Estimator,
    X: Samples,
    k: int,
    n_labels: int,
    n_jobs: int | None,
    excluded: Exclusion | None = None,
) -> Ranking:
    """Return each row's k best labels, never holding the scores of all rows."""

    def keep_best(scores: Matrix, excluded: Exclusion | None = None) -> Ranking:
        name = f"The output of {type(model).__name__}"
        scores = check_floats(without_mask(scores), name, n_jobs)
        check_same_labels("y_true", n_labels, scores.shape[1])
        n_best = check_k(k, n_labels)
        return rank(scores, n_best, excluded=excluded, check_as=name, n_jobs=n_jobs)

    def best_of(rows: Samples, excluded: Exclusion | None) -> Ranking:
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


def _scores(model: Estimator, X: Samples, excluded: Exclusion | None) -> Matrix:
    """Return one column per label or class."""
    classifier = unwrap(model).classifier
    is_rule = isinstance(classifier, Ranker)
    if not is_rule and offers(model, "predict_proba"):
        return marginal_probabilities(model, X)
    if not offers(model, "decision_function"):
        raise TypeError(
            f"{type(classifier).__name__} has neither predict_proba nor "
            "decision_function, so it cannot rank labels. Use a classifier that has."
        )
    if excluded and is_rule:
        # The rule must know, so as to fill short rows. A search would not tell it.
        X = transform(unwrap(model).transformers, X)
        scores = classifier.decision_function(X, exclude=excluded)
    else:
        scores = label_margins(model, X)
    if not sparse.issparse(scores) and np.ndim(scores) == 1:
        # Class 1's lead over class 0, which may be infinite.
        return np.minimum(np.column_stack([-scores, scores]), 0)
    return scores


def true_labels(
    model: Estimator, X: Samples, y: Labels, y_train: Labels | None = None
) -> tuple[Target, int, Target | None]:
    """Return y, how many of its labels the model scores, and the training labels.

    A tag that is new to the model gets a column. A new class gives an empty row.
    """
    check_is_fitted(unwrap(model).classifier)

    def read(given: Labels, name: str) -> tuple[Target, int]:
        target, known = truth_for(model, X, given, name)
        n = known.size or 0
        if target.multiclass:
            target = Target(target.Y[:, :n], "sparse", target.names_or_numbers[:n])
        return target, n

    truth, n_known = read(y, "y")
    check_same_rows(truth.Y, count_rows(as_rows(X)))
    if y_train is None:
        return truth, n_known, None
    training, n_trained = read(y_train, "y_train")
    if truth.n_labels == n_known and training.n_labels == n_trained:
        return truth, n_known, Target(training.Y, "sparse")
    # The further columns of the two differ, so only names can match them.
    named = replace(truth, names=truth.names_or_numbers)
    return named, n_known, Target(training.Y, "tags", training.names_or_numbers)
