"""Rows and weights, laid out for the kernels that fit `WIDTH` models at once."""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.linear import compact_rows, project
from ..._kernels.rows import Rows, read_only
from ..._kernels.simd import WIDTH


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
        local_id = np.zeros(n_features, np.uint32)
        n_used = compact_rows(
            *matrix, read_only(rows, np.intp), local_id, data, indices, features
        )
        return cls(Rows(*map(read_only, (data, indices, indptr))), features[:n_used])

    def zero_weights(self, n_models: int) -> np.ndarray:
        """Return a block of zeros of shape (n_features, WIDTH) per `WIDTH` models.

        They are aligned, so that a feature's weights in a block fill one cache line.
        """
        shape = -(-n_models // WIDTH), max(len(self.features), 1), WIDTH
        memory = np.zeros(math.prod(shape) + WIDTH, np.float32)
        skip = -memory.ctypes.data // memory.itemsize % WIDTH
        return memory[skip : skip - WIDTH or None].reshape(shape)

    def times(self, block: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the products of some rows with a block, of shape (n_rows, WIDTH)."""
        out = np.empty((len(rows), WIDTH), np.float32)
        project(*self.rows, read_only(rows, np.intp), block, out)
        return out
