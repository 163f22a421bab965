"""What `fit` is given: the rows, their labels and their weights."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from .._inputs.axis import LabelAxis
from .._inputs.checks import check_sample_weight
from .._inputs.label_matrix import as_row_counts, frequencies, label_counts
from .._inputs.plain import as_plain
from .._inputs.tables import as_rows
from .._inputs.target import Target
from .._utils.rows import count_rows, select_rows
from .._utils.sparse import keep_entries
from .._utils.sparse_structure import check_structure
from .._utils.types import CSR, LabelLists, Labels, Samples, Weights
from .exclusion import Exclusion


@dataclass(frozen=True)
class Training:
    """The rows to fit on.

    `params` are further arguments for the fit of the base's classifier, and
    `transformer_params` those for the steps of its Pipeline. `excluded` labels are
    left out of whatever is tuned on held-out rows, and `unjudged` cells out of all.
    """

    X: Any  # Whatever the base takes.
    target: Target
    weight: np.ndarray
    groups: np.ndarray | None = None
    params: dict[str, Any] = field(default_factory=dict)
    transformer_params: dict[str, Any] = field(default_factory=dict)
    excluded: Exclusion | None = None
    unjudged: Exclusion | None = None

    @classmethod
    def parse(
        cls, X: Samples, y: Labels | Target, sample_weight: Weights, /, **params: Any
    ) -> "Training":
        """Validate the arguments of `fit`, leaving X as it is."""
        target, X = Target.for_fit(y), as_rows(X)
        n_rows = count_rows(X)
        for name, value in params.items():
            check_structure(value, name)
        groups = as_plain(params.pop("groups", None), "groups")
        groups = None if groups is None else np.asarray(groups)
        for name, values in [("y", target.Y), ("groups", groups)]:
            if values is not None and values.shape[:1] != (n_rows,):
                raise ValueError(
                    f"Inconsistent numbers of samples: X has {n_rows} rows, but "
                    f"{name} has shape {values.shape}. Pass the same rows."
                )
        weight = check_sample_weight(sample_weight, n_rows)
        return cls(X, target, weight, groups, params)

    def with_unjudged(
        self, value: LabelLists | Exclusion, axis: LabelAxis
    ) -> "Training":
        """Validate the cells of y that nobody looked at."""
        if (cells := Exclusion.read(value, axis, len(self), name="unjudged")) is None:
            return self
        if self.target.multiclass:
            raise ValueError(
                "unjudged needs y as tags or a matrix, since a row's one class settles "
                "all of its labels."
            )
        cells.refuse_overlap(self.target.Y, self.target.axis, "true and unjudged")
        # A label that is judged nowhere is left like any other label without rows.
        is_used = 1.0 * (self.weight > 0)
        is_judged = label_counts(cells.listed, is_used) < is_used.sum()
        listed = keep_entries(cells.listed, is_judged[cells.listed.indices])
        return replace(self, unjudged=Exclusion(listed) if listed.nnz else None)

    @property
    def outcomes(self) -> CSR:
        """Y, followed by a second column per label if some cells are unjudged."""
        if not self.unjudged:
            return self.target.Y
        return sparse.hstack([self.target.Y, self.unjudged.listed], "csr", np.int8)

    def judged_weight(self, weight: np.ndarray) -> np.ndarray | float:
        """Add up a weight per row, for each label over the rows where it is judged."""
        lost = label_counts(self.unjudged.listed, weight) if self.unjudged else 0
        return np.maximum(weight.sum() - lost, 0)

    def priors(self, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the labels' frequencies in some rows, by default all."""
        data = self
        if rows is not None:
            data = replace(self, X=None, weight=as_row_counts(self.weight)).take(rows)
        weight = as_row_counts(data.weight)
        counts = label_counts(data.target.Y, weight)
        return frequencies(counts, data.judged_weight(weight))

    def priors_without_each(self, fold: np.ndarray, n_folds: int) -> np.ndarray:
        """Return, for each fold, the labels' frequencies in the other folds."""
        weight, others = as_row_counts(self.weight), 1 - np.eye(n_folds)

        def in_other_folds(Y: CSR) -> np.ndarray:
            sizes, n_labels = np.diff(Y.indptr), Y.shape[1]
            cells = np.repeat(fold.astype(np.int64) * n_labels, sizes) + Y.indices
            counts = np.bincount(cells, np.repeat(weight, sizes), n_folds * n_labels)
            return others @ counts.reshape(n_folds, -1)

        totals = (others @ np.bincount(fold, weight, n_folds))[:, np.newaxis]
        if self.unjudged:
            totals = np.maximum(totals - in_other_folds(self.unjudged.listed), 0)
        return frequencies(in_other_folds(self.target.Y), totals)

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, rows: np.ndarray) -> "Training":
        """Select rows, of everything that has one item per row."""

        def cut(value: Any) -> Any:
            is_list = isinstance(value, list)
            shape = (len(value),) if is_list else getattr(value, "shape", ())
            return select_rows(value, rows) if shape[:1] == (len(self),) else value

        return Training(
            select_rows(self.X, rows),
            replace(self.target, Y=self.target.Y[rows]),
            self.weight[rows],
            None if self.groups is None else self.groups[rows],
            {name: cut(value) for name, value in self.params.items()},
            {name: cut(value) for name, value in self.transformer_params.items()},
            self.excluded and self.excluded[rows],
            self.unjudged and self.unjudged[rows],
        )
