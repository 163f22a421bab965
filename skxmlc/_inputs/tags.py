"""Reading tag collections: for each row, the names of its labels."""

import re
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from .._execution.out_of_core import is_dask_array
from .._utils.sparse import csr_from_parts
from .axis import as_list, as_names, column_names, is_missing
from .plain import as_plain, is_tensor

_COLLECTIONS = list, tuple, Set, np.ndarray
_FLOATS = float, np.floating
_NUMBER = re.compile(r"[0-9.]+")


def as_tags_or_matrix(y: Any, name: str = "y") -> Any:
    """Return a list of the rows if they are tag collections, and otherwise no list.

    Lists of numbers are a matrix. Lists that are neither a matrix nor valid tags count
    as tags, so that `encode_tags` can name the row at fault.
    """
    y = as_plain(y, name)
    rows = _listed_rows(y)
    kinds = set(map(type, rows))
    if any(issubclass(kind, Set | Mapping) for kind in kinds):
        return rows
    if not any(issubclass(kind, _COLLECTIONS) for kind in kinds):
        return y if sparse.issparse(y) or is_dask_array(y) else np.asarray(y)
    if (first_row := _first_filled(rows)) is None or _has_string(first_row):
        return rows
    try:
        array = np.asarray(rows)
    except ValueError:
        return rows
    if array.dtype.kind in "OU" and _has_string(array):
        return rows
    is_plain = isinstance(y, list | tuple)
    return array if is_plain or np.isin(array, [0, 1]).all() else rows


def _first_filled(rows: list[Any]) -> Any:
    """Return the first row that is a collection with an item, or None."""
    collections = (row for row in rows if isinstance(row, _COLLECTIONS))
    return next((row for row in collections if getattr(row, "size", row)), None)


def _has_string(row: Any) -> bool:
    items = row.flat if isinstance(row, np.ndarray) else row
    return any(isinstance(item, str) for item in items)


def _listed_rows(y: Any) -> list[Any]:
    """List the rows of a container that could hold tag collections; else give none."""
    if isinstance(y, list | tuple):
        return list(y)
    if sparse.issparse(y) or is_dask_array(y) or is_tensor(y):
        return []
    columns = column_names(y)
    if columns is None and (hasattr(y, "to_pylist") or hasattr(y, "to_list")):
        return as_list(y)
    if columns is not None and len(columns) != 1:
        return []
    array = np.asarray(y)
    if array.dtype.kind not in "OU" or array.size == 0:
        return []
    if array.ndim == 1 or array.shape[1:] == (1,):
        return array.ravel().tolist()
    # NumPy makes a table of lists that are equally long.
    is_text = array.ndim == 2 and isinstance(array.flat[0], str)
    has_tag = is_text and not all(_NUMBER.fullmatch(str(cell)) for cell in array.flat)
    return array.tolist() if has_tag else []


def check_rows(rows: list[Any], name: str) -> None:
    """Refuse a row that is no collection."""
    if all(issubclass(kind, _COLLECTIONS) for kind in set(map(type, rows))):
        return
    i, row = next((i, r) for i, r in enumerate(rows) if not isinstance(r, _COLLECTIONS))
    if isinstance(row, str):
        fault = f"the bare string {row[:60]!r}. Put it in a list, or split it into tags"
    elif is_missing(row):
        fault = f"missing ({row!r}). Use [] for a row without tags, or drop the row"
    else:
        fault = f"a {type(row).__name__}. Use a list of strings, or a set"
    raise ValueError(f"{name} holds collections of tags, but row {i} is {fault}.")


def _tag_error(rows: list[Any], name: str, is_bad: Callable, remedy: str) -> ValueError:
    """Build the error for the first bad tag."""
    i, tag = next((i, t) for i, row in enumerate(rows) for t in row if is_bad(t))
    shown = tag.item() if isinstance(tag, np.generic) else tag
    return ValueError(f"Row {i} of {name} has the tag {shown!r}, {remedy}")


def _sorted_tags(rows: list[Any], flat: list[Any], name: str) -> list[Any]:
    """Return the distinct tags, once they are known to be of one sortable kind."""
    try:
        tags = set(flat)
    except TypeError:
        remedy = "which cannot be a name. Give each row one flat list of strings."
        raise _tag_error(rows, name, partial(_is_refused, hash), remedy) from None
    if any(is_missing(tag) for tag in tags if type(tag) is not str):
        remedy = "which is a missing value. Leave it out of the row."
        raise _tag_error(rows, name, is_missing, remedy)
    try:
        return sorted(tags)
    except TypeError:
        first = flat[0]
    is_unlike = partial(_is_refused, lambda tag: sorted([first, tag]))
    remedy = "Give all tags one type, for instance with str(tag)."
    if not any(map(is_unlike, tags)):
        raise ValueError(f"The tags of {name} cannot be sorted. {remedy}")
    remedy = f"but other tags, such as {first!r}, have another type. {remedy}"
    raise _tag_error(rows, name, is_unlike, remedy)


def _is_refused(operation: Callable[[Any], object], tag: object) -> bool:
    """Tell whether a tag has the wrong type for an operation."""
    with suppress(TypeError):
        operation(tag)
        return False
    return True


def _as_python(tag: Any) -> object:
    is_number = is_tensor(tag) and tag.ndim == 0
    return tag.item() if is_number else getattr(tag, "as_py", lambda: tag)()


def number_tags(
    rows: list[Any], name: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each tag's number, where each row starts, and the sorted names."""
    check_rows(rows, name)
    flat = list(chain.from_iterable(rows))
    if flat and (hasattr(flat[0], "as_py") or is_tensor(flat[0])):
        # The items of an Arrow row or of a tensor do not compare as their values do.
        flat = [_as_python(tag) for tag in flat]
    tags = _sorted_tags(rows, flat, name)
    number_of = {tag: number for number, tag in enumerate(tags)}
    indptr = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    numbers = np.fromiter(map(number_of.__getitem__, flat), np.int32, len(flat))
    return numbers, indptr, as_names(tags)


def encode_tags(rows: list[Any], name: str) -> tuple[Any, np.ndarray]:
    """Return the canonical label matrix of tag collections, and its sorted names."""
    numbers, indptr, names = number_tags(rows, name)
    listed = (i for i, row in enumerate(rows) if len(row) and not isinstance(row, Set))
    is_text = len(names) == 0 or isinstance(names[0], str)
    if not is_text and (i := next(listed, None)) is not None:
        raise ValueError(
            f"Row {i} of {name} lists {as_list(rows[i])[:5]}, which could be tags or "
            "part of a matrix. Tags that are not strings must come in sets: [set(row) "
            f"for row in {name}], with {name} a column and not a whole table. A matrix "
            "needs 0 and 1 in rows of equal length, as MultiLabelBinarizer makes them."
        )
    parts = np.ones(len(numbers), bool), numbers, indptr
    Y = sparse.csr_array(csr_from_parts(*parts, len(names)))
    Y.sum_duplicates()
    if Y.nnz < len(numbers) and len(names) <= 2 and set(names) <= {"0", "1"}:
        raise ValueError(
            f"{name} holds '0' and '1' as text. For a 0/1 matrix, convert them to "
            "numbers. If they are tags, put each row's in a set."
        )
    return Y.astype(np.int8), names


def ranked_tags(y_score: Any, beside_tags: bool) -> list[list[Any]] | None:
    """Return each row's tags, best first, or None if these are scores.

    Rows may list tags, or the pairs of `ranked_labels`. Lists of numbers are tags only
    `beside_tags`, where a matrix without names would mean nothing.
    """
    is_table = isinstance(y_score, np.ndarray) and y_score.ndim == 2
    if beside_tags and is_table and _has_string(y_score[:1]):
        return y_score.tolist()
    rows = _listed_rows(y_score)
    if (first_row := _first_filled(rows)) is None:
        return rows if rows and all(isinstance(r, _COLLECTIONS) for r in rows) else None
    first = next(iter(getattr(first_row, "flat", first_row)))
    is_named = _is_pair(first) or isinstance(first, str)
    if not (is_named or beside_tags):
        return None
    check_rows(rows, "y_score")
    if not is_named and _are_scores(rows):
        return None
    if any(issubclass(kind, Set) for kind in set(map(type, rows))):
        raise ValueError(
            "y_score holds sets, which have no order. List each row's tags, best first."
        )
    if not _is_pair(first):
        return rows
    if not all(map(_is_pair, chain.from_iterable(rows))):
        remedy = "but other items are (tag, probability) pairs. Use one form for all."
        raise _tag_error(rows, "y_score", lambda item: not _is_pair(item), remedy)
    return [[tag for tag, _ in row] for row in rows]


def _is_pair(item: Any) -> bool:
    """Tell whether an item is a tag and its probability, as `ranked_labels` gives."""
    is_two = isinstance(item, list | tuple) and len(item) == 2
    return is_two and isinstance(item[1], _FLOATS)


def _are_scores(rows: list[Any]) -> bool:
    """Tell whether lists of numbers hold a float, or are the rows of a 0/1 matrix."""
    kinds = set(map(type, chain.from_iterable(rows)))
    if any(issubclass(kind, _FLOATS) for kind in kinds):
        return True
    is_binary = all(item in (0, 1) for item in chain.from_iterable(rows))
    return is_binary and any(len(set(row)) < len(row) for row in rows)


def tag_lists(
    labels: np.ndarray, indptr: np.ndarray, names: np.ndarray
) -> list[list[Any]]:
    """Return the names of ``labels[indptr[i]:indptr[i + 1]]`` for each row i."""
    flat = names[labels].tolist()
    return [flat[start:stop] for start, stop in pairwise(indptr.tolist())]
