"""Fitting `WIDTH` models at once, on rows and weights laid out for the kernels."""

from typing import NamedTuple

import numpy as np

from ..._execution.threads import stop_if_cancelled
from ..._kernels.linear import compact_rows, descend_squared_hinge, project
from ..._kernels.rows import Rows, aligned_zeros, read_only
from ..._kernels.simd import WIDTH

# A kernel returns after about this many entries, so that Ctrl-C is heard.
_ENTRIES_PER_CALL = 30_000_000


class Subset(NamedTuple):
    """Some rows, with only the features that occur in them.

    Deep in the tree those are few, so that their weights fit in the processor's cache.
    """

    rows: Rows
    features: np.ndarray

    @classmethod
    def of(cls, matrix: Rows, n_features: int, rows: np.ndarray) -> "Subset":
        """Copy rows out of a float32 CSR matrix."""
        indptr = np.zeros(len(rows) + 1, np.uint64)
        np.cumsum(matrix.indptr[rows + 1] - matrix.indptr[rows], out=indptr[1:])
        size = int(indptr[-1])
        data, indices = np.empty(size, np.float32), np.empty(size, np.uint32)
        features = np.empty(min(size, n_features) + 1, np.uint32)
        local_id, out = np.zeros(n_features, np.uint32), (data, indices, features)
        n_used = compact_rows(matrix, read_only(rows, np.intp), local_id, out)
        return cls(Rows.of_arrays((data, indices, indptr)), features[:n_used])

    def zero_weights(self, n_models: int) -> np.ndarray:
        """Return a block of zeros of shape (n_features, WIDTH) per `WIDTH` models."""
        return aligned_zeros(-(-n_models // WIDTH), max(len(self.features), 1), WIDTH)

    def times(
        self, block: np.ndarray, rows: np.ndarray, prune: float = 0
    ) -> np.ndarray:
        """Multiply some rows by a block's weights beyond `prune`: (n_rows, WIDTH)."""
        out = np.empty((len(rows), WIDTH), np.float32)
        project(self.rows, read_only(rows, np.intp), block, float(prune), out)
        return out


class BlockSolver:
    """Squared-hinge models for a block of children. Each `run` continues the last."""

    def __init__(
        self,
        rows: Rows,
        truth: np.ndarray,
        cost: np.ndarray,
        square_norm: np.ndarray,
        weights: np.ndarray,
        seed: int,
        offset: float,
    ) -> None:
        # A block may have fewer than WIDTH children. The unused models get the sign 0,
        # which keeps their weights at 0.
        signs = np.zeros((len(truth), WIDTH), np.float32)
        signs[:, : truth.shape[1]] = truth * np.float32(2) - 1
        self.signs, self.cost = signs, cost
        self.problem = rows, signs, offset, cost, square_norm
        self.state = np.array([seed], np.uint64)
        self.solution = np.zeros_like(signs), weights
        self.epochs_per_call = max(1, _ENTRIES_PER_CALL // len(rows.data))

    def run(self, rows: np.ndarray, tol: float, max_iter: int) -> tuple[int, bool]:
        """Solve on these rows; return the epochs taken and whether they sufficed."""
        order, n_iter, converged = rows.astype(np.uint32), 0, False
        while n_iter < max_iter and not converged:
            stop_if_cancelled()
            n_epochs = min(self.epochs_per_call, max_iter - n_iter)
            done, converged = descend_squared_hinge(
                *self.problem, order, self.state, n_epochs, tol, *self.solution
            )
            n_iter += done
        return n_iter, converged
