"""Reading the labels that a request excludes or includes."""

import numbers
from collections.abc import Hashable, Mapping, Set
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from .._execution.out_of_core import in_memory, is_dask_array
from .._utils.types import MatrixLike
from .axis import LabelAxis, as_list, column_names
from .plain import as_plain
from .tags import check_rows
from .target import Target


def read_label_lists(
    value: Any, name: str, labels: LabelAxis, n_rows: int, n_scored: int | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the columns that a parameter lists, and where each row's start among them.

    None for the starts means that one flat collection stands for all rows. Labels are
    names where `labels` has them, and otherwise column numbers. A matrix may have just
    the first `n_scored` of them. Only "exclude" and "unjudged" skip unknown names.
    """
    value = as_plain(value, name)
    is_collection = np.iterable(value) or sparse.issparse(value)
    if isinstance(value, str | bytes | Mapping) or not is_collection:
        raise TypeError(
            f"{name} must be a collection of labels, one such collection per row, or a "
            f"0/1 matrix; got {value!r:.60}. Put a single label in a list."
        )
    if _is_table(value):
        columns, indptr = _read_matrix(value, name, labels, n_scored)
    else:
        rows = as_list(in_memory(value))
        if not _is_nested(value, rows, labels):
            _refuse_mask_of_labels(rows, name, labels)
            columns = _find(rows, name, labels)
            return columns[columns >= 0], None
        columns, indptr = _read_rows(rows, name, labels, n_scored)
    if len(indptr) - 1 != n_rows:
        raise ValueError(
            f"{name} has {len(indptr) - 1} rows, but there are {n_rows} samples. "
            "Give one collection per row, or one flat collection for all rows."
        )
    return columns, indptr


def _is_table(value: Any) -> bool:
    """Tell whether a value can only be meant as a 0/1 matrix."""
    if sparse.issparse(value) or (is_dask_array(value) and value.ndim == 2):
        return True
    if isinstance(value, np.ndarray):
        if value.ndim != 2 or value.dtype.kind not in "biuf":
            return False
        # Three distinct labels are not all 0 or 1.
        is_binary = value.min(initial=0) == 0 and value.max(initial=0) <= 1
        return value.dtype.kind in "bf" or (is_binary and value.shape[1] > 2)
    return column_names(value) is not None


def _is_nested(value: object, items: list[Hashable], labels: LabelAxis) -> bool:
    if isinstance(value, Set):
        return False
    names_are_tuples = labels.names is not None and isinstance(labels.names[0], tuple)
    rows = list, Set, np.ndarray, () if names_are_tuples else tuple
    return any(issubclass(kind, rows) for kind in set(map(type, items)))


def _read_matrix(
    value: MatrixLike, name: str, labels: LabelAxis, n_scored: int | None
) -> tuple[np.ndarray, np.ndarray]:
    target = Target.read(value, name)
    if target.form == "tags":  # A frame whose one column holds the collections.
        return _read_rows(np.asarray(value).ravel().tolist(), name, labels, n_scored)
    if labels.names is not None and target.axis.matches_by_name(labels):
        target = target.in_columns(labels.names)
        if target.n_labels > len(labels.names):
            _meet_unknown(name, target.names_or_numbers[-1])
        target = replace(target, Y=target.Y[:, : len(labels.names)])
    if target.n_labels not in (labels.size, n_scored):
        raise ValueError(
            f"{name} is a matrix with {target.n_labels} columns, but there are "
            f"{n_scored or labels.size} labels. Give it one for each, or list each "
            "row's labels."
        )
    return target.Y.indices, target.Y.indptr


def _read_rows(
    rows: list[Any], name: str, labels: LabelAxis, n_scored: int | None
) -> tuple[np.ndarray, np.ndarray]:
    check_rows(rows, name)
    flat, sizes = list(chain.from_iterable(rows)), list(map(len, rows))
    if len(set(sizes)) == 1 and not any(isinstance(row, Set) for row in rows):
        is_shaped = sizes[0] in (labels.size, n_scored) or sizes[0] > 2
        bits = (isinstance(x, numbers.Real | np.bool_) and x in (0, 1) for x in flat)
        if is_shaped and all(bits):
            return _read_matrix(np.array(rows), name, labels, n_scored)
    columns = _find(flat, name, labels)
    n_before = np.append(0, np.cumsum(columns >= 0, dtype=np.int64))
    return columns[columns >= 0], n_before[np.cumsum([0, *sizes], dtype=np.int64)]


def _refuse_mask_of_labels(items: list[Hashable], name: str, labels: LabelAxis) -> None:
    is_flags = any(isinstance(item, bool | np.bool_) for item in items[:1])
    is_wide = len(items) > 2 and len(items) == labels.size
    if is_flags or (is_wide and set(items) <= {0, 1}):
        raise ValueError(
            f"{name} looks like a mask over the labels. List the labels instead, for "
            f"instance with numpy.flatnonzero({name}), or give a matrix with all rows."
        )


def _meet_unknown(name: str, label: Hashable) -> None:
    if name not in ("exclude", "unjudged"):
        raise ValueError(
            f"{name} has the label {label!r}, which the model does not know."
        )


def _find(items: list[Hashable], name: str, labels: LabelAxis) -> np.ndarray:
    """Return each label's column, or -1 for one that is skipped."""
    if not items:
        return np.empty(0, np.intp)
    is_text = labels.names is not None and isinstance(labels.names[0], str)
    by_number = labels.is_borrowed and is_text and not isinstance(items[0], str)
    if labels.names is None or by_number:
        return _check_numbers(items, name, labels.size or 0)
    names, column_of = labels.names, labels.column_of
    columns = np.array([column_of.get(item, -1) for item in items], np.intp)
    for i in np.flatnonzero(columns < 0).tolist():
        if isinstance(items[i], str) != is_text:
            raise ValueError(
                f"{name} has {items[i]!r}, but this model's labels go by their names, "
                f"such as {names.tolist()[0]!r}. List names, or give a 0/1 matrix."
            )
        _meet_unknown(name, items[i])
    return columns


def _check_numbers(items: list[Any], name: str, n_labels: int) -> np.ndarray:
    """Validate column numbers. As in the result of `top_k`, -1 is an empty slot."""
    columns = np.asarray(items)
    is_whole = columns.ndim == 1 and columns.dtype.kind in "iu"
    if is_whole and columns.min() >= -1 and columns.max() < n_labels:
        return columns.astype(np.intp)
    integer = int | np.integer
    wrong = (x for x in items if not (isinstance(x, integer) and -1 <= x < n_labels))
    raise ValueError(
        f"{name} has {next(wrong, items[0])!r}, but these labels have no names, so it "
        f"must hold column numbers from 0 to {n_labels - 1}."
    )
