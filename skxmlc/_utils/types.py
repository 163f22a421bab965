"""Names for the kinds of value that pass through the package."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

import joblib
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator


class Shaped(Protocol):
    """A container of another library, such as a data frame, tensor or Dask array."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of rows, and of columns if it has any."""


# What has been validated.
CSR: TypeAlias = sparse.csr_array | sparse.csr_matrix
Matrix: TypeAlias = np.ndarray | CSR

# What users pass.
MatrixLike: TypeAlias = ArrayLike | Shaped
Samples: TypeAlias = MatrixLike | Sequence[object]
Labels: TypeAlias = MatrixLike | Sequence[Collection[Hashable]]
LabelLists: TypeAlias = Labels | Collection[Hashable] | None
Names: TypeAlias = Collection[Hashable] | None
PerLabelValues: TypeAlias = ArrayLike | Mapping[Hashable, float]
Weights: TypeAlias = ArrayLike | None
Seed: TypeAlias = int | np.random.RandomState | None
Estimator: TypeAlias = BaseEstimator
Splitter: TypeAlias = BaseCrossValidator | Literal["loo"]
CV: TypeAlias = float | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]
Memory: TypeAlias = str | Path | joblib.Memory | None

# What `predict` gives: a matrix, a class per row, or a list of tags per row.
Predicted: TypeAlias = Matrix | list[list[Hashable]]
# Gives X, which may mean fitting or applying transformers, or None if it is not known.
GetX: TypeAlias = Callable[[], Samples | None]
