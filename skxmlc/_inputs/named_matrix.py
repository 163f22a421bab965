"""Sparse scores that keep the names of a frame's columns."""

from typing import Any

import numpy as np
from scipy import sparse

from .._utils.sparse import configured
from .._utils.types import CSR
from ..persistence import Saveable


class NamedColumns(Saveable):
    """Gives a CSR matrix `columns` with names, as a frame has.

    Copies and selections keep the names. Any other result is without them.
    """

    columns: np.ndarray | None = None

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)  # type: ignore[misc]
        if isinstance(part, NamedColumns) and self.columns is not None:
            has_columns = isinstance(key, tuple) and len(key) > 1
            part.columns = np.ravel(self.columns[key[1] if has_columns else ...])
        return part

    def copy(self) -> CSR:
        """Copy the scores, and keep the names."""
        return self.astype(self.dtype)  # type: ignore[attr-defined]

    def astype(self, *args: Any, **kwargs: Any) -> CSR:
        """Convert the scores, and keep the names."""
        plain = sparse.csr_array(self).astype(*args, **kwargs)
        return with_column_names(configured(plain), self.columns)


class NamedCSRArray(NamedColumns, sparse.csr_array):
    """A ``csr_array`` whose columns have names."""


class NamedCSRMatrix(NamedColumns, sparse.csr_matrix):
    """A ``csr_matrix`` whose columns have names."""


def with_column_names(matrix: CSR, names: np.ndarray | None) -> CSR:
    """Return the same scores with names for their columns, if there are any."""
    if names is None:
        return matrix
    is_array = isinstance(matrix, sparse.csr_array)
    named = (NamedCSRArray if is_array else NamedCSRMatrix)(matrix)
    named.columns = names
    return named
