"""The canonical form of true labels: a CSR matrix that stores a one for each."""

from typing import Any

import numpy as np
from scipy import sparse

from .._execution.blocks import map_blocks
from .._execution.out_of_core import in_memory, is_dask_array
from .._execution.threads import map_row_ranges
from .._utils.rows import row_ranges, stack_rows
from .._utils.types import CSR
from .checks import as_matrix, canonical_csr
from .plain import from_tensor
from .tags import as_tags_or_matrix

_CELLS_PER_SCAN = 2**18


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _dense_to_csr(y: np.ndarray, n_jobs: int | None) -> CSR:
    """Convert to CSR several times faster than SciPy, by scanning booleans."""
    n_rows, n_labels = y.shape
    step = max(1, _CELLS_PER_SCAN // n_labels)

    def nonzero_cells(rows: slice) -> np.ndarray:
        scans = row_ranges(len(part := y[rows]), step)
        found = [np.flatnonzero(part[at] != 0) + at.start * n_labels for at in scans]
        return np.concatenate(found) + rows.start * n_labels

    cells = np.concatenate(map_row_ranges(nonzero_cells, n_rows, y.size, n_jobs))
    rows, columns = np.divmod(cells, n_labels)
    indptr = np.searchsorted(rows, np.arange(n_rows + 1))
    return sparse.csr_array((y[rows, columns] * 1.0, columns, indptr), shape=y.shape)


def check_label_matrix(y: Any, name: str = "y", n_jobs: int | None = None) -> CSR:
    """Return a new CSR array that stores a one for each true label, and no more.

    A sparse matrix that stores the same true label twice has that label once.
    """
    if isinstance(y := as_tags_or_matrix(y, name), list):
        raise ValueError(
            f"{name} holds collections of tags, but here it must be a 0/1 matrix. "
            "Convert it with MultiLabelBinarizer(sparse_output=True)."
        )
    y = as_matrix(gather_labels(y, name)[0], name)
    if sparse.issparse(y):
        matrix = canonical_csr(y, name, n_jobs)
        stored = y.data if y.format in ("csr", "csc", "coo") else matrix.data
    else:
        matrix = _dense_to_csr(y, n_jobs)
        stored = matrix.data
    if not (_is_binary(stored) or _is_binary(matrix.data)):
        example = stored[(stored != 0) & (stored != 1)][0]
        raise ValueError(
            f"{name} must hold only 0 and 1, but contains "
            f"{'NaN' if np.isnan(example) else example}. Threshold counts or -1/+1 "
            f"labels with {name} > 0. Pass each row's label ids as a set, or convert "
            "them with MultiLabelBinarizer."
        )
    index = np.int32 if matrix.nnz <= np.iinfo(np.int32).max else np.int64
    ones = (matrix.data != 0).astype(np.int8)
    parts = ones, matrix.indices.astype(index), matrix.indptr.astype(index)
    matrix = sparse.csr_array(parts, shape=matrix.shape)
    matrix.eliminate_zeros()
    return matrix


def gather_labels(y: Any, name: str) -> tuple[Any, bool]:
    """Bring a Dask `y` here, as CSR unless it may be classes; tell if it was sparse."""
    if is_dask_array(y) and y.ndim == 2 and y.shape[1] != 1:
        parts = map_blocks(
            lambda b: (check_label_matrix(b, name), sparse.issparse(b)), y
        )
        blocks, kinds = zip(*parts, strict=True)
        return stack_rows(list(blocks)), kinds[0]
    y = from_tensor(in_memory(y), name)
    return y, sparse.issparse(y)


def label_counts(Y: CSR, weight: np.ndarray) -> np.ndarray:
    """Return the total weight of the rows that have each label."""
    return Y.T @ weight


def as_row_counts(weight: np.ndarray) -> np.ndarray:
    """Return weights that can be set against a prior that is measured in rows.

    Light weights, such as those that sum to 1, would be drowned by it. They are scaled
    up to total their effective number of rows, ``sum(w)^2 / sum(w^2)``. Whole numbers
    never total less than that, so they still stand for repeated rows.
    """
    if not weight.any():
        return weight
    relative = weight / weight.max()
    heaviest = relative.sum() / np.square(relative).sum()
    return relative * heaviest if heaviest > weight.max() else weight


def frequencies(counts: np.ndarray, total: Any) -> np.ndarray:
    """Return shares of the rows, given half a row more of each outcome."""
    # Beside huge weights, the half row that keeps a frequency below 1 is rounded away.
    return np.minimum((counts + 0.5) / (total + 1), 1 - 1e-12)
