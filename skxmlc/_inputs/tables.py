"""Checking the columns and the rows of the tables that users pass."""

import re
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from .._utils.feedback import warn_caller
from .._utils.rows import count_rows, select_columns
from .._utils.sparse_structure import check_structure
from .._utils.types import Estimator, Samples
from .axis import LabelAxis, column_names, find_names
from .checks import as_numbers
from .plain import from_tensor, is_sparse_tensor

# What pandas calls a row index that it has saved to CSV or Parquet.
_SAVED_INDEX = re.compile(r"Unnamed: \d+(_level_\d+)?|__index_level_\d+__")
_ROWS_TO_INSPECT = 50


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
    if (own := column_names(table)) is None or names is None:
        return table
    if not LabelAxis(None, own).matches_by_name(LabelAxis(None, names)):
        return table
    found = find_names(names, own)
    if (found < 0).any() or len(own) > len(names):
        odd = set(own.tolist()).symmetric_difference(names.tolist()).pop()
        raise ValueError(
            f"The columns of X are not the labels seen in fit: only one has {odd!r}. "
            "Use the same columns as in fit."
        )
    return select_columns(table, found)


def check_scores(scores: Any, name: str) -> None:
    """Refuse a matrix per label, and warn of a frame's column that is no label."""
    if isinstance(scores, list) and scores and all(map(_is_one_label, scores)):
        raise ValueError(
            f"{name} is a list with a matrix per label, as some predict_proba methods "
            "give, but one matrix with a column per label is needed: "
            f"numpy.column_stack([p @ c for p, c in zip({name}, model.classes_)])"
        )
    if sparse.issparse(scores) or (names := column_names(scores)) is None:
        return
    found = [each for each in names.tolist() if _SAVED_INDEX.fullmatch(str(each))]
    if not found and len(names) > 2:
        n = _ROWS_TO_INSPECT
        head = scores.head(n) if hasattr(type(scores), "head") else scores[:n]
        found = names[_id_columns(as_numbers(head, name))].tolist()
    if found:
        warn_caller(
            f"{name} has the column {found[0]!r}, which looks like row numbers or ids, "
            "but every column is ranked as a label. If it is none, drop it. In pandas: "
            f"{name}.drop(columns={found!r})"
        )


def _is_one_label(proba: object) -> bool:
    """Tell whether an array holds the probabilities of one label's outcomes."""
    if not (isinstance(proba, np.ndarray) and proba.shape[1:] in [(1,), (2,)]):
        return False
    return proba.dtype.kind == "f" and np.allclose(proba.sum(axis=1), 1)


def _id_columns(rows: np.ndarray) -> np.ndarray:
    """Find columns of distinct whole numbers among fractions, or zeros and ones."""
    rows = rows.astype(np.float64)
    whole = np.flatnonzero((rows == rows.round()).all(axis=0) & (rows > 1).any(axis=0))
    if len(rows) < 3 or 2 * len(whole) > rows.shape[1]:
        return whole[:0]
    ordered = np.sort(rows[:, whole], axis=0)
    return whole[(ordered[1:] > ordered[:-1]).all(axis=0)]


def check_row_order(**tables: Any) -> None:
    """Warn if pandas objects name the same rows as the first, but in another order."""
    indexes = {name: t.index for name, t in tables.items() if hasattr(type(t), "iloc")}
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        if not index.equals(indexes[first]) and set(index) == set(indexes[first]):
            warn_caller(
                f"The row index of {name} has the same values as that of {first} in "
                "another order, but rows are matched by position. If that is right, "
                f"pass {name}.set_axis({first}.index). To match by an index without "
                f"repeats, pass {name}.loc[{first}.index]."
            )
