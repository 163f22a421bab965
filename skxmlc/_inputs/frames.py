"""Tables that would be read without an error, but not as the user meant them."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from .._utils.warn import warn_caller
from .checks import as_numbers
from .names import column_names

# What pandas calls a row index that it has saved to CSV or Parquet.
_SAVED_INDEX = re.compile(r"Unnamed: \d+(_level_\d+)?|__index_level_\d+__")
_ROWS_TO_INSPECT = 50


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
        wanted = indexes[first]
        if index.equals(wanted) or set(index) != set(wanted):
            continue
        warn_caller(
            f"The row index of {name} has the same values as that of {first} in "
            "another order, but rows are matched by position. If that is right, pass "
            f"{name}.set_axis({first}.index). To match by an index without repeats, "
            f"pass {name}.loc[{first}.index]."
        )
