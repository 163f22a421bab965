"""True labels, laid out in the columns of a fitted classifier."""

from dataclasses import replace
from typing import Any

from sklearn.utils.validation import check_is_fitted

from .._inputs.checks import check_same_rows
from .._inputs.features import as_rows
from .._inputs.scored import truth_for
from .._inputs.target import Target
from .._utils.pipelines import unwrap
from .._utils.rows import count_rows


def true_labels(
    model: Any, X: Any, y: Any, y_train: Any = None
) -> tuple[Target, int, Target | None]:
    """Return y, how many of its labels the model scores, and the training labels.

    A tag that is new to the model gets a column. A new class gives an empty row.
    """
    check_is_fitted(unwrap(model).classifier)
    truth, known = truth_for(model, X, y)
    n_known = known.size or 0
    check_same_rows(truth.Y, count_rows(as_rows(X)))
    if truth.multiclass:
        truth = _first_columns(truth, n_known)
    if y_train is None:
        return truth, n_known, None
    training, known = truth_for(model, X, y_train, "y_train")
    n_trained = known.size or 0
    if training.multiclass:
        training = _first_columns(training, n_trained)
    if truth.n_labels == n_known and training.n_labels == n_trained:
        return truth, n_known, Target(training.Y, "sparse")
    # The further columns of the two differ, so only names can match them.
    named = replace(truth, names=truth.names_or_numbers)
    return named, n_known, Target(training.Y, "tags", training.names_or_numbers)


def _first_columns(target: Target, n: int) -> Target:
    return Target(target.Y[:, :n], "sparse", target.names_or_numbers[:n])
