"""Sparse vectors that describe labels, to be compared with a row's own."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._core.ranking import Ranking
from ..._core.top_k import select
from ..._execution.threads import map_row_ranges
from ..._kernels.neighbors import sparse_products
from ..._kernels.rows import Rows, read_only
from ..._utils.rows import row_ranges, stack_rows
from ..._utils.sparse import rows_to_csr
from ..._utils.types import CSR, Matrix
from ...persistence import saveable_record

_LABELS_PER_PRODUCT = 2048


def strongest(matrix: Matrix, n_kept: int) -> CSR:
    """Keep the largest values of each row of an array or CSR matrix, as CSR."""
    if isinstance(matrix, np.ndarray):
        n_kept = min(n_kept, matrix.shape[1])
    elif np.diff(matrix.indptr).max() <= n_kept:
        return matrix.sorted_indices()
    return rows_to_csr(*select(matrix, n_kept), matrix.shape[1])


def sums_by_label(X: CSR, Y: CSR, weight: np.ndarray, n_kept: int) -> CSR:
    """Add up the CSR rows that have each label, and keep each sum's largest values."""
    by_label = sparse.csr_array(Y.T, dtype=np.float64)
    by_label.data *= weight[by_label.indices]
    X = sparse.csr_array(X, dtype=np.float64)
    parts = row_ranges(Y.shape[1], _LABELS_PER_PRODUCT)
    sums = ((by_label[part] @ X).sorted_indices() for part in parts)
    return stack_rows([strongest(each, n_kept) for each in sums])


@saveable_record
class Profiles(NamedTuple):
    """Label j has the rows from ``starts[j]`` up to ``starts[j + 1]`` of a matrix.

    `rows` holds the three arrays of that CSR matrix.
    """

    rows: tuple[np.ndarray, ...]
    starts: np.ndarray

    @classmethod
    def of(cls, matrix: CSR, starts: np.ndarray | None = None) -> "Profiles":
        """Store a matrix, by default with one row per label."""
        starts = np.arange(matrix.shape[0] + 1) if starts is None else starts
        return cls(tuple(Rows.of(matrix.astype(np.float32))), starts.astype(np.int64))

    def compare(self, X: CSR, pairs: Ranking, n_jobs: int | None) -> np.ndarray:
        """Return each pair's best product, and the share of a profile that X has."""
        rows, labels = Rows.of(X), read_only(pairs.labels, np.int32)
        indptr, n_labels = read_only(pairs.indptr, np.int64), len(self.starts) - 1
        if len(indptr) != len(rows.indptr) or labels.max(initial=-1) >= n_labels:
            raise ValueError("The candidates do not fit the rows and the labels.")
        known = Rows.of_arrays(self.rows), read_only(self.starts, np.int64)
        out = np.empty((2, len(labels)), np.float32)

        def run(part: slice) -> None:
            listed = labels, indptr[part.start :]
            sparse_products(rows.between(part), *known, listed, out)

        map_row_ranges(run, X.shape[0], 16 * len(labels), n_jobs)
        return out
