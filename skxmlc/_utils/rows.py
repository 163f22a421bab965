"""Counting, selecting and joining the rows of any container."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, indexable

# A block of dense output is at most this many cells: 128 MB of float64.
_CELLS_PER_BLOCK = 2**24


@dataclass(frozen=True)
class PerRow:
    """A value that `select_rows` cuts: a field has an item per row, or is a scalar."""


def count_rows(X: Any) -> int:
    """Return the number of samples in anything that a classifier may take."""
    shape = getattr(X, "shape", None)
    if shape:
        if any(size != size for size in shape):  # NaN, as after a selection in Dask.
            raise ValueError(
                f"A Dask array has chunks of unknown size: its shape is {shape}. Call "
                "its compute_chunk_sizes() first."
            )
        return shape[0]
    if isinstance(X, str | bytes) or not hasattr(X, "__len__") or shape == ():
        raise TypeError(
            f"X must be a sequence or an array with one item per sample; got "
            f"{type(X).__name__}. Wrap a single sample in a list."
        )
    return len(X)


def select_rows(X: Any, rows: np.ndarray | slice) -> Any:
    """Select rows as scikit-learn's splits do. None stays None."""
    if _is_arrow(X):
        return X[rows] if isinstance(rows, slice) else X.take(rows)
    if isinstance(X, PerRow):
        fields = (item for item in vars(X).items() if not np.isscalar(item[1]))
        return replace(X, **{name: select_rows(value, rows) for name, value in fields})
    return X if X is None else _safe_indexing(*indexable(X), rows)


def _is_arrow(X: object) -> bool:
    """Tell an Arrow table or column, which scikit-learn 1.6 cannot index."""
    return hasattr(type(X), "to_pylist")


def rows_per_block(cells_per_row: int) -> int:
    """Return how many rows have an output that is small enough to hold."""
    return max(1, _CELLS_PER_BLOCK // max(1, cells_per_row))


def row_ranges(n_rows: int, step: int) -> list[slice]:
    """Cut rows into ranges of `step` rows, and a last one for the rest."""
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def stack_rows(blocks: list[Any]) -> Any:
    """Join blocks of rows that are all arrays, all CSR or all lists."""
    if len(blocks) == 1:
        return blocks[0]
    if isinstance(blocks[0], list):
        return [row for block in blocks for row in block]
    if sparse.issparse(blocks[0]):
        return sparse.csr_array(sparse.vstack(blocks, format="csr"))
    return np.concatenate(blocks)


def spread_evenly(rows: np.ndarray, step: float = (5**0.5 - 1) / 2) -> np.ndarray:
    """Give row numbers values in [0, 1), which an irrational step spreads evenly."""
    return (rows + 1) * step % 1


def select_columns(table: Any, columns: np.ndarray) -> Any:
    """Select the columns of a frame by their positions."""
    if _is_arrow(table):
        return table.select(columns.tolist())
    return _safe_indexing(table, columns.tolist(), axis=1)
