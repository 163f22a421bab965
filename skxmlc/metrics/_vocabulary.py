"""One set of columns for labels that come in parts: in batches, or from systems."""

from collections.abc import Hashable
from typing import TypeAlias

import numpy as np

from .._inputs.names import as_names, check_names, column_names
from .._inputs.target import Target
from ._choices import Choices

# The names of the columns of y_true and of y_score, where they are frames.
FrameColumns: TypeAlias = list[set[Hashable] | None]


def column_sets(truth: Target, y_score: object) -> FrameColumns:
    """Return the names of the columns of each side."""
    sides = truth.names if truth.is_matrix else None, column_names(y_score)
    return [None if names is None else set(names.tolist()) for names in sides]


def in_shared_columns(choices: Choices, known: np.ndarray) -> Choices:
    """Give the labels the columns that `known` names, and new ones further columns."""
    own = choices.truth.names_or_numbers.tolist()
    if own == (names := known.tolist()):
        return choices
    if own and names and isinstance(own[0], str) != isinstance(names[0], str):
        raise ValueError(
            f"Some labels are named like {names[0]!r}, and others like {own[0]!r}, "
            "which is of another type. Name the labels alike everywhere."
        )
    if own:
        check_names(own, "A frame's list of columns")
    column_of = dict(zip(names, range(len(names)), strict=True))
    columns = [column_of.setdefault(name, len(column_of)) for name in own]
    if further := list(column_of)[len(names) :]:
        known = np.append(known, as_names(further)) if names else as_names(further)
    return choices.in_columns(np.array(columns, np.intp), known)


def usual_order(names: np.ndarray, frames: FrameColumns) -> np.ndarray:
    """Order labels as one call does: the frames' columns, then other tags sorted."""
    framed, listed = set().union(*filter(None, frames)), names.tolist()
    first = [j for j, name in enumerate(listed) if name in framed]
    others = [j for j, name in enumerate(listed) if name not in framed]
    return np.array(first + sorted(others, key=listed.__getitem__), np.intp)
