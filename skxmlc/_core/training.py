"""What `fit` is given: the rows, their labels and their weights."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._inputs.checks import check_sample_weight
from .._inputs.features import as_rows
from .._inputs.masks import refuse_mask
from .._inputs.target import Target
from .._inputs.tensors import from_tensor
from .._utils.rows import count_rows, select_rows
from .._utils.sparse_structure import check_structure
from .._utils.types import Labels, Samples, Weights
from .exclusion import Exclusion


@dataclass(frozen=True)
class Training:
    """The rows to fit on.

    `params` are further arguments for the fit of the base's classifier, and
    `transformer_params` those for the steps of its Pipeline. `excluded` labels are
    left out of whatever is tuned on held-out rows.
    """

    X: Any  # Whatever the base takes.
    target: Target
    weight: np.ndarray
    groups: np.ndarray | None = None
    params: dict[str, Any] = field(default_factory=dict)
    transformer_params: dict[str, Any] = field(default_factory=dict)
    excluded: Exclusion | None = None

    @classmethod
    def parse(
        cls, X: Samples, y: Labels | Target, sample_weight: Weights, /, **params: Any
    ) -> "Training":
        """Validate the arguments of `fit`, leaving X as it is."""
        target, X = Target.for_fit(y), as_rows(X)
        n_rows = count_rows(X)
        for name, value in params.items():
            check_structure(value, name)
        groups = from_tensor(params.pop("groups", None), "groups")
        refuse_mask(groups, "groups")
        groups = None if groups is None else np.asarray(groups)
        for name, values in [("y", target.Y), ("groups", groups)]:
            if values is not None and values.shape[:1] != (n_rows,):
                raise ValueError(
                    f"Inconsistent numbers of samples: X has {n_rows} rows, but "
                    f"{name} has shape {values.shape}. Pass the same rows."
                )
        weight = check_sample_weight(sample_weight, n_rows)
        return cls(X, target, weight, groups, params)

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, rows: np.ndarray) -> "Training":
        """Select rows, of everything that has one item per row."""

        def per_row(value: Any) -> bool:
            if isinstance(value, list):
                return len(value) == len(self)
            return getattr(value, "shape", ())[:1] == (len(self),)

        def cut(params: dict[str, Any]) -> dict[str, Any]:
            return {
                n: select_rows(v, rows) if per_row(v) else v for n, v in params.items()
            }

        return Training(
            select_rows(self.X, rows),
            replace(self.target, Y=self.target.Y[rows]),
            self.weight[rows],
            None if self.groups is None else self.groups[rows],
            cut(self.params),
            cut(self.transformer_params),
            self.excluded and self.excluded[rows],
        )
