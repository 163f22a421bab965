"""Putting any feature matrix in the one form and scale that the tree expects."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._kernels.rows import Rows, append_ones, read_only, scale_rows
from ..._utils.sparse import to_dense
from ..._utils.types import CSR, Matrix
from ...persistence import saveable_record
from .._shared.joined import dense_columns, split_columns

# Features with a larger share of non-zeros, such as embeddings, are treated as dense.
_DENSE_SHARE = 0.5
# Up to this many columns are too: scaling such rows to unit length would lose too much.
_FEW_COLUMNS = 32
# The bulk of a dense column lies between these quantiles, taken from a sample of rows.
_BULK, _BULK_ROWS = (0.02, 0.98), 2000
# A sparse column is out of scale if it differs from the typical one by this factor.
_OUT_OF_SCALE = 10.0
# A column that is non-zero in this share of rows takes little memory to centre.
_FULL_SHARE = 0.9


@saveable_record
class Scaling(NamedTuple):
    """What to subtract from each column, and what then to divide it by.

    Dense features are first clipped to `bounds`, which has a row of lower limits and a
    row of upper ones. For sparse features `bounds` is None and `center` a sparse row.
    """

    center: Any
    scale: np.ndarray
    bounds: np.ndarray | None

    @property
    def n_filled(self) -> int:
        """The number of columns that are stored in every row once it is scaled."""
        return len(self.center.data if self.bounds is None else self.scale)


@saveable_record
class JoinedScaling(NamedTuple):
    """The scalings of a sparse part and of the dense `columns` beside it.

    Each gives rows of about unit length, which `lengths` then multiplies.
    """

    sparse_part: Scaling
    dense_part: Scaling
    columns: np.ndarray
    lengths: np.ndarray

    @property
    def n_filled(self) -> int:
        """The number of columns that are stored in every row once it is scaled."""
        return self.sparse_part.n_filled + self.dense_part.n_filled


def fit_scaling(X: CSR, weight: np.ndarray, n_features: int) -> Scaling | JoinedScaling:
    """Find the scaling of canonical CSR features without stored zeros.

    `n_features` is the width that X had before any unused columns were left out.
    """
    n_rows = X.shape[0]
    share = weight / weight.sum()
    if (columns := dense_columns(X)) is not None:
        rest, block = split_columns(X, columns)
        parts = _sparse_scaling(rest, share), _dense_scaling(block, share)
        return JoinedScaling(*parts, columns, np.ones(2))
    if n_features <= _FEW_COLUMNS or X.nnz > _DENSE_SHARE * n_rows * n_features:
        return _dense_scaling(X.toarray().astype(np.float64, copy=False), share)
    return _sparse_scaling(X, share)


def _moments(X: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and standard deviation, overwriting X."""
    # Working in units of each column's largest value keeps squares from overflowing.
    unit = np.maximum(X.max(axis=0), -X.min(axis=0))
    X /= np.where(unit > 0, unit, 1)
    mean = np.einsum("i,ij->j", share, X)
    X -= mean
    std = np.sqrt(np.einsum("i,ij,ij->j", share, X, X))
    return mean * unit, np.where(std > 1e-12, std * unit, 0)


def _dense_scaling(X: np.ndarray, share: np.ndarray) -> Scaling:
    """Standardise the columns, so that the mean squared row norm is 1.

    One extreme value would make the rest of its column look constant. So values are
    first clipped, to lie no further outside the bulk than the bulk is wide.
    """
    sample = X[:: -(-len(X) // _BULK_ROWS)]
    low, high = np.quantile(sample, _BULK, axis=0, method="inverted_cdf")
    with np.errstate(over="ignore"):
        reach = np.where(high > low, high - low, np.inf)
        bounds = np.array([low - reach, high + reach])
    mean, std = _moments(np.clip(X, *bounds, out=X), share)
    scale = std * np.sqrt(np.count_nonzero(std))
    return Scaling(mean, np.where(std > 0, scale, np.inf), bounds)


def _sparse_scaling(X: CSR, share: np.ndarray) -> Scaling:
    """Keep the columns' relative scales, such as IDF weights, unless they are far off.

    A column that is rarely zero, such as a year among words, would dominate the length
    of each row. It is centred, and shrunk if it is larger than the typical column.
    """
    n_features = X.shape[1]
    entry_share = np.repeat(share, np.diff(X.indptr))
    present = np.bincount(X.indices, entry_share, n_features)
    # A column's size is a geometric mean, which a few extreme values hardly move.
    logs = np.bincount(X.indices, entry_share * np.log(np.abs(X.data)), n_features)
    size = np.exp(logs / np.where(present > 0, present, 1)) * (present > 0)

    is_full, center = present > _FULL_SHARE, np.zeros((1, n_features))
    if is_full.sum() > _FEW_COLUMNS:
        # A row of great weight makes its columns full, and centring would fill them.
        is_full &= np.bincount(X.indices, minlength=n_features) > X.shape[0] / 2
    if is_full.any():
        columns = X[:, is_full].toarray().astype(np.float64, copy=False)
        center[0, is_full], size[is_full] = _moments(columns, share)

    scale, varies = np.ones(n_features), size > 0
    if varies.any():
        size = size[varies]
        typical = np.median(size)
        odd = np.abs(np.log(size) - np.log(typical)) > np.log(_OUT_OF_SCALE)
        rescaled = odd | (odd.mean() > 0.1) | (is_full[varies] & (size > typical))
        scale[:] = typical
        scale[varies] = np.where(rescaled, size, typical)
    scale[is_full & ~varies] = np.inf
    return Scaling(sparse.csr_array(center), scale, None)


def _scaled(X: Matrix, scaling: Scaling | JoinedScaling | None) -> Rows:
    """Return the scaled features in float64, as sparse rows."""
    n_rows, n_features = X.shape
    if isinstance(scaling, JoinedScaling):
        rest, block = split_columns(X, scaling.columns)
        values, indices, indptr = _scaled(block, scaling.dense_part)
        block = sparse.csr_array((values, scaling.columns[indices], indptr), X.shape)
        rest = sparse.csr_array(tuple(_scaled(rest, scaling.sparse_part)), X.shape)
        return Rows.of(rest * scaling.lengths[0] + block * scaling.lengths[1])
    if scaling is not None and scaling.bounds is not None:
        values = np.clip(to_dense(X, 0), *scaling.bounds)
        with np.errstate(over="ignore"):
            values -= scaling.center
            values /= scaling.scale
        indices = np.tile(np.arange(n_features, dtype=np.uint32), n_rows)
        return Rows.of(values)._replace(indices=read_only(indices))

    X = sparse.csr_array(X) if isinstance(X, np.ndarray) else X
    if scaling is None:
        return Rows.of(X.astype(np.float64, copy=False))
    if len(scaling.center.data):
        X = X - scaling.center[np.zeros(n_rows, np.intp)]
    if len(scaling.scale) != n_features:
        raise ValueError(f"The model is for {len(scaling.scale)} features.")
    rows, values = Rows.of(X), np.empty(len(X.data))
    scale_rows(rows, read_only(scaling.scale), values)
    return rows._replace(data=read_only(values))


def design_rows(X: Matrix, scaling: Scaling | JoinedScaling | None) -> Rows:
    """Scale an array or canonical CSR, and append a column of ones, in float32."""
    return Rows.of_arrays(append_ones(_scaled(X, scaling), X.shape[1]))


def design_matrix(X: Matrix, scaling: Scaling | JoinedScaling | None) -> CSR:
    """Return `design_rows` as a CSR matrix."""
    data, indices, indptr = design_rows(X, scaling)
    indptr = indptr.astype(np.int32 if len(data) < 2**31 else np.int64)
    shape = X.shape[0], X.shape[1] + 1
    return sparse.csr_array((data, indices.view(np.int32), indptr), shape=shape)
