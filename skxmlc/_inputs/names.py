"""The names of labels, and when two sets of columns are matched by them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import numpy as np


def is_missing(value: object) -> bool:
    """Tell whether a value is None, NaN or pandas' NA."""
    same = value == value
    return value is None or (
        np.ndim(same) == 0 and same is not True and same is not np.True_
    )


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
