"""The label axis: which name stands behind each column, and how two axes match."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._utils.types import GetX
from ..persistence import Saveable


def is_missing(value: object) -> bool:
    """Tell whether a value is None, NaN or pandas' NA."""
    same = value == value
    is_unequal = np.ndim(same) == 0 and same is not True and same is not np.True_
    return value is None or is_unequal


def as_list(values: Any) -> list[Any]:
    """Return the items of a sequence, or of a NumPy, pandas, polars or Arrow column."""
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            return getattr(values, method)()
    return list(values)


def as_names(values: Iterable[object]) -> np.ndarray:
    """Return an array of Python objects, or of integers if all names are integers."""
    names = [name.item() if isinstance(name, np.generic) else name for name in values]
    is_number = names and all(type(name) is int and abs(name) < 2**63 for name in names)
    return np.fromiter(names, np.int64 if is_number else object, len(names))


def column_names(table: Any) -> np.ndarray | None:
    """Return the names of a pandas, polars or Arrow table's columns; else None."""
    if getattr(table, "columns", None) is None:
        return None
    # Arrow's `columns` are the data. In pandas, any attribute may be a column.
    is_arrow = hasattr(type(table), "column_names")
    return np.asarray(table.column_names if is_arrow else table.columns, dtype=object)


def fault_in(names: list[Hashable]) -> str | None:
    """Say why some names cannot stand for labels, if they cannot."""
    counts = Counter(names)
    if len(counts) < len(names):
        return f"repeats {counts.most_common(1)[0][0]!r}"
    missing = (name for name in names if type(name) is not str and is_missing(name))
    return next((f"contains the missing value {name!r}" for name in missing), None)


def check_names(values: object, name: str) -> np.ndarray:
    """Validate a parameter that lists the names of labels."""
    if isinstance(values, str | bytes | Set | Mapping) or not np.iterable(values):
        raise TypeError(
            f"{name} must list the labels' names in order, but is a "
            f"{type(values).__name__}. Pass a list, such as ['bread', 'yeast']."
        )
    names = as_list(values)
    if not names or not all(isinstance(each, Hashable) for each in names):
        raise ValueError(f"{name} must be a flat list with at least one name.")
    if fault := fault_in(names):
        raise ValueError(f"{name} {fault}. Give each label one name of its own.")
    return as_names(names)


def find_names(wanted: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Return where each wanted name stands among `names`, or -1 if it is not there."""
    position = {name: i for i, name in enumerate(names.tolist())}
    if len(position) < len(names) or len(set(wanted.tolist())) < len(wanted):
        fault = fault_in(names.tolist()) or fault_in(wanted.tolist())
        raise ValueError(
            f"The labels cannot be matched by name, because one side {fault}. Give "
            "each column a name of its own."
        )
    return np.array([position.get(name, -1) for name in wanted.tolist()], np.intp)


def joined_names(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the first names, followed by those that only the second have."""
    further = second[find_names(second, first) < 0].tolist()
    return as_names(first.tolist() + further) if further else first


@dataclass(frozen=True, eq=False)
class LabelAxis(Saveable):
    """The labels behind some columns: how many there are, and their names, if known.

    A fit settles its axis once, before any fold is cut, and the model keeps it.

    `is_matrix` is False where the columns were made from tags or classes, so that the
    user never chose their order. Where those were integers that had to be taken for the
    numbers of unnamed columns, `guessed_from` lists the ones that occurred. Names that
    are borrowed from a base, since y had none, leave the column numbers in use too.
    """

    size: int | None
    names: np.ndarray | None
    is_matrix: bool = True
    guessed_from: np.ndarray | None = None
    is_borrowed: bool = False

    def __getstate__(self) -> dict[str, object]:
        state = super().__getstate__()
        state.pop("column_of", None)
        return state

    @cached_property
    def column_of(self) -> dict[Hashable, int]:
        """Each name's column. For a million labels, a request could not wait for it."""
        assert self.names is not None
        columns = find_names(self.names, self.names)  # Refuses a name that is repeated.
        return dict(zip(self.names.tolist(), columns.tolist(), strict=True))

    def of_size(self, size: int) -> "LabelAxis":
        """Settle the number of columns. Names for another number do not apply."""
        return self if size == self.size else LabelAxis(size, None)

    @property
    def is_numbered(self) -> bool:
        """Whether the names are merely a matrix's column numbers."""
        names = [] if self.names is None else self.names.tolist()
        return self.is_matrix and names == list(range(len(names)))

    def matches_by_name(self, other: "LabelAxis") -> bool:
        """Tell whether names, rather than positions, say which columns go together."""
        if self.names is None or other.names is None:
            return False
        ours, theirs = self.names.tolist(), other.names.tolist()
        if ours == theirs or not (shared := set(ours).intersection(theirs)):
            return False
        # The 0, 1, 2 that pandas makes up are names only beside a selection of them.
        if self.is_numbered and (other.is_numbered or len(shared) < len(theirs)):
            return False
        if other.is_numbered and len(shared) < len(ours):
            return False
        if not (self.is_matrix and other.is_matrix and len(ours) == len(theirs)):
            return True
        pairs = zip(ours, theirs, strict=True)
        return any(a != b and (a in shared or b in shared) for a, b in pairs)


class Labelled:
    """A model that can say which labels its columns stand for."""

    @property
    def _reads_scores(self) -> bool:
        """Whether, once fitted, it takes X's named columns for labels, in any order."""
        return False

    @property
    def _multiclass(self) -> bool:
        """Whether it was fitted on one class per row."""
        return False

    def _scored_labels(self, get_X: GetX) -> LabelAxis:
        """Describe the columns of the output for X, which may be costly to get."""
        raise NotImplementedError
