"""The label axis: which label stands behind each column of a matrix."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.types import GetX
from ..persistence import Saveable
from .names import find_names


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
