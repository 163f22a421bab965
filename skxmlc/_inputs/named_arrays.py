"""Scores and per-label numbers that keep their labels' names, to be matched by them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._utils.feedback import warn_caller
from .._utils.sparse import configured
from .._utils.types import CSR
from ..persistence import Saveable, saveable_record
from .axis import LabelAxis, as_names, find_names
from .checks import check_vector


class NamedColumns(Saveable):
    """Gives a CSR matrix `columns` with names, as a frame has.

    Copies and selections keep the names. Any other result is without them.
    """

    columns: np.ndarray | None = None

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)  # type: ignore[misc]
        if isinstance(part, NamedColumns) and self.columns is not None:
            has_columns = isinstance(key, tuple) and len(key) > 1
            part.columns = np.ravel(self.columns[key[1] if has_columns else ...])
        return part

    def copy(self) -> CSR:
        """Copy the scores, and keep the names."""
        return self.astype(self.dtype)  # type: ignore[attr-defined]

    def astype(self, *args: Any, **kwargs: Any) -> CSR:
        """Convert the scores, and keep the names."""
        plain = sparse.csr_array(self).astype(*args, **kwargs)
        return with_column_names(configured(plain), self.columns)


class NamedCSRArray(NamedColumns, sparse.csr_array):
    """A ``csr_array`` whose columns have names."""


class NamedCSRMatrix(NamedColumns, sparse.csr_matrix):
    """A ``csr_matrix`` whose columns have names."""


def with_column_names(matrix: CSR, names: np.ndarray | None) -> CSR:
    """Return the same scores with names for their columns, if there are any."""
    if names is None:
        return matrix
    is_array = isinstance(matrix, sparse.csr_array)
    named = (NamedCSRArray if is_array else NamedCSRMatrix)(matrix)
    named.columns = names
    return named


@saveable_record
class PerLabel(np.ndarray):
    """An array that knows its labels' `names`. Copies do too, but no other result.

    `is_matrix` says whether the labels were a frame's columns, as in `LabelAxis`.
    """

    names: np.ndarray | None = None
    is_matrix: bool = True

    def __new__(
        cls, values: np.ndarray, names: np.ndarray | None, is_matrix: bool = True
    ) -> "PerLabel":
        array = np.asarray(values).view(cls)
        array.names, array.is_matrix = names, is_matrix
        return array

    def __array_wrap__(self, array: Any, *_: Any) -> Any:  # type: ignore[override]
        return np.asarray(array)[()]

    def astype(self, *args: Any, **kwargs: Any) -> Any:
        """Convert the values, and keep the names."""
        values = np.asarray(self).astype(*args, **kwargs)
        return PerLabel(values, self.names, self.is_matrix)

    def copy(self, order: Any = "C") -> "PerLabel":
        """Copy the values, and keep the names."""
        return self.astype(self.dtype, order)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> "PerLabel":
        return self.copy()

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def _asdict(self) -> dict[str, Any]:
        values = np.asarray(self)
        return {"values": values, "names": self.names, "is_matrix": self.is_matrix}


def check_per_label(
    values: Any,
    name: str,
    labels: LabelAxis,
    n_listed: int | None = None,
    *,
    rare: bool,
) -> np.ndarray:
    """Return a non-negative number for each label.

    Values that have names, as in a dict or a pandas Series, are matched by name. Others
    stand for the first `n_listed` labels, by default all. A label without a value is an
    error, unless it is taken to be `rare` and gets the largest.
    """
    size, given = labels.size or 0, _labels_of(values)
    if isinstance(values, Mapping):
        if labels.names is None:
            raise ValueError(
                f"{name} must hold numbers in the order of the columns, because the "
                "labels have no names for a dict's keys to match. Pass an array."
            )
        values = list(values.values())
    elif not labels.matches_by_name(given):
        listed = check_vector(values, name, n_listed or size, "label")
        _warn_if_unrelated(given, labels, name)
        return np.append(listed, np.full(size - len(listed), listed.max()))
    assert given.names is not None
    assert labels.names is not None
    listed = check_vector(values, name, len(given.names), "label")
    found = find_names(labels.names, given.names)
    if (found < 0).all() or ((found < 0).any() and not rare):
        label = labels.names[found < 0].tolist()[0]
        raise ValueError(f"{name} has no value for the label {label!r}. Give it one.")
    return np.where(found < 0, listed.max(), listed[found])


def _labels_of(values: Any) -> LabelAxis:
    if isinstance(values, PerLabel):
        return LabelAxis(None, values.names, values.is_matrix)
    if isinstance(values, Mapping):
        return LabelAxis(None, as_names(values), is_matrix=False)
    return LabelAxis(None, as_names(values.index) if hasattr(values, "iloc") else None)


def _warn_if_unrelated(given: LabelAxis, labels: LabelAxis, name: str) -> None:
    """Warn if tags get values by position, although those are named otherwise."""
    if given.names is None or labels.names is None or labels.is_matrix:
        return
    ours, theirs = given.names.tolist(), labels.names.tolist()
    is_alike = isinstance(ours[0], str) == isinstance(theirs[0], str)
    if is_alike and not given.is_numbered and set(ours).isdisjoint(theirs):
        warn_caller(
            f"The labels of {name}, such as {ours[0]!r}, share no name with those of "
            f"y, such as {theirs[0]!r}, so its values are taken in order. Check that "
            "both are spelled alike."
        )
