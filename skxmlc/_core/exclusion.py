"""The labels that must not be chosen, for all rows or for each."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from .._inputs.axis import LabelAxis, column_names
from .._inputs.label_lists import read_label_lists
from .._inputs.tables import check_row_order, check_scores
from .._inputs.target import Target
from .._kernels.count import mark_hits
from .._kernels.rows import Rows, read_only
from .._utils.sparse import all_stored, csr_from_parts, entry_rows, keep_entries
from .._utils.types import CSR, LabelLists, Matrix, MatrixLike


@dataclass(frozen=True)
class Exclusion:
    """Labels that are `banned` in every row, and those `listed` for each row.

    `banned` is a mask over the labels, or empty if there are none. `listed` is a
    canonical label matrix. Rows are selected as those of a matrix are, also by the
    searches of scikit-learn, which get this as an argument of `fit`.
    """

    listed: CSR
    banned: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))

    @classmethod
    def read(
        cls,
        value: "LabelLists | Exclusion",
        labels: LabelAxis,
        n_rows: int,
        n_scored: int | None = None,
        name: str = "exclude",
    ) -> "Exclusion | None":
        """Validate an `exclude` parameter. A name that is unknown is ignored."""
        if value is None or isinstance(value, Exclusion):
            return value
        columns, indptr = read_label_lists(value, name, labels, n_rows, n_scored)
        shape = n_rows, labels.size or 0
        if indptr is None:
            banned = np.zeros(shape[1], bool)
            banned[columns] = True
            return cls(sparse.csr_array(shape, dtype=bool), banned)
        parts = np.ones(len(columns), bool), columns, indptr
        listed = sparse.csr_array(parts, shape, copy=True)
        listed.sum_duplicates()
        return cls(listed)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of labels."""
        return self.listed.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: object) -> "Exclusion":
        rows = key[0] if isinstance(key, tuple) else key
        return Exclusion(self.listed[rows], self.banned)

    def of_columns(self, columns: np.ndarray) -> "Exclusion":
        """Select labels, as for a base that knows only those."""
        banned = self.banned[columns] if len(self.banned) else self.banned
        return Exclusion(self.listed[:, columns].sorted_indices(), banned)

    def for_kernels(
        self, shape: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the mask and each row's list, if they fit scores of that shape."""
        if shape != self.shape:
            raise ValueError(
                f"exclude has shape {self.shape}, but the scores have {shape}."
            )
        _, indices, indptr = Rows.of(self.listed)
        return read_only(self.banned), indices, indptr

    def covers(self, matrix: Any) -> np.ndarray:
        """Tell for each stored entry of a dense or canonical matrix if it is excluded.

        A CSR matrix may have further columns, for labels that the model does not know.
        """
        if not sparse.issparse(matrix):
            covered = self.listed.toarray()
            return (covered | self.banned if len(self.banned) else covered).ravel()
        n_labels = max(matrix.shape[1], self.shape[1])
        _, listed, listed_start = self.for_kernels((matrix.shape[0], self.shape[1]))
        _, labels, starts = Rows.of(matrix)
        covered = np.empty(len(labels), bool)
        mark_hits(labels, starts, listed, listed_start, n_labels, covered)
        if len(self.banned):
            covered |= np.pad(self.banned, (0, n_labels - self.shape[1]))[labels]
        return covered

    def covers_slots(self, labels: np.ndarray) -> np.ndarray:
        """Tell which of the labels in an array with a row per row are excluded."""
        starts = np.arange(len(labels) + 1, dtype=np.int64) * labels.shape[1]
        slots = csr_from_parts(labels.ravel(), labels.ravel(), starts, self.shape[1])
        return self.covers(slots).reshape(labels.shape)

    def refuse_overlap(self, matrix: CSR, axis: LabelAxis, what: str) -> None:
        """Refuse a stored entry that is covered. `what` names the two things it is."""
        if (both := self.covers(matrix)).any():
            row, label = entry_rows(matrix)[both][0], matrix.indices[both][0]
            name = int(label) if axis.names is None else axis.names.tolist()[label]
            raise ValueError(
                f"The label {name!r} is both {what} in row {row}. Choose one."
            )

    def remaining(self, matrix: Matrix) -> CSR:
        """Return, as CSR, the entries that are not excluded. Zeros stay stored."""
        return keep_entries(all_stored(matrix), ~self.covers(matrix))


def read_scores(
    scores: MatrixLike, name: str, exclude: LabelLists, as_matrix: Callable[..., Matrix]
) -> tuple[Matrix, LabelAxis, Exclusion | None]:
    """Return ``as_matrix(scores, name)``, with its labels and those excluded."""
    check_scores(scores, name)
    check_row_order(**{name: scores}, exclude=exclude)
    names, matrix = column_names(scores), as_matrix(scores, name)
    axis = LabelAxis(matrix.shape[1], names)
    return matrix, axis, Exclusion.read(exclude, axis, matrix.shape[0])


def joined_masks(first: Exclusion | None, second: Exclusion | None) -> Exclusion | None:
    """Return the cells that either one marks. The second bans no label."""
    if not (first and second):
        return first or second
    return replace(first, listed=first.listed + second.listed)


def without_excluded(matrix: Any, excluded: Exclusion | None) -> Any:
    """Drop the excluded entries, if any, of true labels or of probabilities."""
    return matrix if excluded is None else excluded.remaining(matrix)


def exclude_from_truth(
    truth: Target, known: LabelAxis, exclude: LabelLists | Exclusion
) -> tuple[Target, Exclusion | None]:
    """Return `truth_for`'s labels without the excluded ones, and the model's exclusion.

    A label that the model does not know is gone altogether once no row has it.
    """
    axis = known if truth.n_labels == known.size else truth.axis
    excluded = Exclusion.read(exclude, axis, truth.Y.shape[0], known.size)
    if excluded is None:
        return truth, None
    truth = replace(truth, Y=excluded.remaining(truth.Y))
    if axis is not known:
        truth = truth.in_columns(truth.names_or_numbers[: known.size])
        excluded = excluded.of_columns(np.arange(known.size or 0))
    return truth, excluded
