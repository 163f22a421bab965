"""Recording the columns of X in `fit`, and checking them afterwards."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from .._utils.rows import count_rows, select_columns
from .._utils.sparse_structure import check_structure
from .._utils.types import Estimator, Samples
from .axis import LabelAxis
from .names import column_names, find_names
from .tensors import from_tensor, is_sparse_tensor


def track_features(
    estimator: Estimator, X: Samples, *, reset: bool, any_order: bool = False
) -> Samples:
    """Record or check the number and names of X's columns, without converting X.

    Only tables have columns: the lengths of texts or token lists mean nothing. With
    `any_order`, named columns are returned in the order that they had in `fit`.
    """
    shape = getattr(X, "shape", ())
    if len(shape) == 2 and (reset or not has_known_features(estimator, X)):
        if any_order:
            X = in_column_order(X, getattr(estimator, "feature_names_in_", None))
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    return X


def has_known_features(estimator: Estimator, X: Any) -> bool:
    """Tell if a matrix surely has the right columns, faster than scikit-learn does."""
    return (
        (sparse.issparse(X) or isinstance(X, np.ndarray))
        and X.shape[1] == getattr(estimator, "n_features_in_", None)
        and not hasattr(estimator, "feature_names_in_")
    )


def as_rows(X: Samples) -> Any:
    """Return X in a form whose rows can be counted, and selected safely.

    A dense tensor stays one, since the base may want it so.
    """
    if is_sparse_tensor(X):
        X = from_tensor(X, "X")
    elif not hasattr(X, "__len__") and hasattr(X, "__array__"):
        X = np.asarray(X)
    count_rows(X)
    check_structure(X, "X")
    return X


def in_column_order(table: Samples, names: np.ndarray | None) -> Any:
    """Put a frame of probabilities in the order of the labels that it had in `fit`."""
    own = column_names(table)
    if (
        own is None
        or names is None
        or not LabelAxis(None, own).matches_by_name(LabelAxis(None, names))
    ):
        return table
    found = find_names(names, own)
    if (found < 0).any() or len(own) > len(names):
        odd = set(own.tolist()).symmetric_difference(names.tolist()).pop()
        raise ValueError(
            f"The columns of X are not the labels seen in fit: only one has {odd!r}. "
            "Use the same columns as in fit."
        )
    return select_columns(table, found)
