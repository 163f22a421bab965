"""One set of columns for labels that come in parts: in batches, or from systems."""

from collections.abc import Hashable, Iterable
from typing import TypeAlias

import numpy as np

from .._inputs.axis import check_names

# The names of the columns of y_true and of y_score, where they are frames.
FrameColumns: TypeAlias = list[set[Hashable] | None]


class Vocabulary:
    """The labels so far, each with its column. No call's cost follows their number."""

    def __init__(self, names: Iterable[Hashable] = ()) -> None:
        self.names: list[Hashable] = []
        self.column_of: dict[Hashable, int] = {}
        self.extend(names)

    def extend(self, further: Iterable[Hashable]) -> None:
        """Give new labels the next columns."""
        for name in further:
            self.column_of[name] = len(self.names)
            self.names.append(name)

    def find(self, labels: np.ndarray) -> tuple[np.ndarray, list[Hashable]]:
        """Return each label's column, and the new ones to `extend` by for that."""
        own, names = labels.tolist(), self.names
        if not (own and names) or own == names:
            return np.arange(len(own)), own[len(names) :]
        if isinstance(own[0], str) != isinstance(names[0], str):
            raise ValueError(
                f"Some labels are named like {names[0]!r}, and others like {own[0]!r}, "
                "which is of another type. Name the labels alike everywhere."
            )
        check_names(own, "A frame's list of columns")
        columns = np.array([self.column_of.get(name, -1) for name in own], np.intp)
        further = labels[columns < 0].tolist()
        columns[columns < 0] = len(names) + np.arange(len(further))
        return columns, further


def usual_order(names: list, frames: FrameColumns) -> np.ndarray:
    """Order labels as one call does: the frames' columns, then other tags sorted."""
    framed = set().union(*filter(None, frames))
    first = [j for j, name in enumerate(names) if name in framed]
    others = [j for j, name in enumerate(names) if name not in framed]
    return np.array(first + sorted(others, key=names.__getitem__), np.intp)
