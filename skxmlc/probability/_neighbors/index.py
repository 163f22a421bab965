"""The training rows, laid out for finding those most similar to a new row."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._core.top_k import select
from ..._kernels.neighbors import dense_products, sparse_products, sum_postings
from ..._kernels.rows import Rows, read_only
from ..._utils.sparse import entry_rows, keep_entries, to_dense
from ..._utils.types import CSR, Matrix
from ...persistence import saveable_record

# Rows with a larger share of non-zeros, such as embeddings, are all compared.
_DENSE_SHARE = 0.5
# This many rows per neighbour are shortlisted by the inverted index.
_SHORTLISTED = 6
# A matrix product only rounds differently, so its shortlist needs few spare rows.
_SPARE_ROWS = 16
# The rough similarities that are held at once fill about this many cells.
_CELLS_AT_ONCE = 2**20


def unit_rows(X: Matrix) -> CSR:
    """Scale the rows of an array or CSR matrix to unit length, as float32 CSR."""
    X = sparse.csr_array(X) if isinstance(X, np.ndarray) else X
    row_of, values = entry_rows(X), X.data.astype(np.float64)
    # Working in units of each row's largest value keeps squares from overflowing.
    largest = np.full(X.shape[0], np.finfo(np.float64).tiny)
    np.maximum.at(largest, row_of, np.abs(values))
    values /= largest[row_of]
    length = np.sqrt(np.bincount(row_of, values**2))
    values /= np.where(length > 0, length, 1)[row_of]
    parts = values.astype(np.float32), X.indices, X.indptr
    return sparse.csr_array(parts, shape=X.shape)


def _is_among_largest(postings: CSR, limit: int) -> np.ndarray:
    """Mark the `limit` entries of the largest size in each row of a CSR matrix."""
    keep = np.ones(postings.nnz, bool)
    for feature in np.flatnonzero(np.diff(postings.indptr) > limit):
        part = slice(*postings.indptr[feature : feature + 2])
        order = np.argsort(-np.abs(postings.data[part]), kind="stable")
        keep[part][order[limit:]] = False
    return keep


def nearest(
    shortlist: np.ndarray, similarity: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Keep the k best rows of positive similarity, padded with -1 and 0."""
    positions, similarity = select(similarity, min(k, shortlist.shape[1]))
    rows = shortlist[np.arange(len(shortlist))[:, np.newaxis], positions]
    rows[similarity <= 0] = -1
    return rows, similarity.clip(0, 1)


@saveable_record
class DenseIndex(NamedTuple):
    """Rows of unit length, all of which are compared with a new row."""

    rows: np.ndarray

    def search(self, X: CSR, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the k rows nearest to each of `unit_rows`, and their similarities."""
        X, known = read_only(to_dense(X, 0)), read_only(self.rows)
        step = max(64, _CELLS_AT_ONCE // len(known))
        length = min(k + _SPARE_ROWS, len(known))
        parts = np.split(X, range(step, len(X), step))
        shortlist = np.vstack([select(part @ known.T, length)[0] for part in parts])
        shortlist.sort(axis=1)
        similarity = np.empty(shortlist.shape, np.float32)
        dense_products(X, known, shortlist, similarity)
        return nearest(shortlist, similarity, k)


@saveable_record
class InvertedIndex(NamedTuple):
    """Sparse rows of unit length, and for each feature those in which it weighs most.

    The three arrays of `rows` and of `postings` are those of a CSR matrix.

    Pruning alone would favour the listed rows over all others that have a common
    feature. So the product with a row's pruned entries is estimated, along the mean
    direction of the pruned features. `typical` is that direction, and `unposted` holds
    its product with each row's pruned entries.
    """

    rows: tuple[np.ndarray, ...]
    postings: tuple[np.ndarray, ...]
    typical: np.ndarray
    unposted: np.ndarray

    @classmethod
    def of(cls, X: CSR, rows_per_feature: int | None) -> "InvertedIndex":
        """Index `unit_rows`."""
        postings = X.T.tocsr()
        keep = _is_among_largest(postings, rows_per_feature or X.shape[0])
        pruned = keep_entries(postings, ~keep)
        typical = postings.sum(axis=1) * (np.diff(pruned.indptr) > 0)
        typical = (typical / (np.linalg.norm(typical) or 1)).astype(np.float32)
        postings = keep_entries(postings, keep)
        return cls(
            tuple(Rows.of(X)), tuple(Rows.of(postings)), typical, typical @ pruned
        )

    def search(self, X: CSR, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the k rows nearest to each of `unit_rows`, and their similarities."""
        queries, known = Rows.of(X), Rows.of_arrays(self.rows)
        postings, n_known = Rows.of_arrays(self.postings), len(known.indptr) - 1
        estimate = read_only(self.typical), read_only(self.unposted)
        n_posted = postings.indptr[X.indices + 1] - postings.indptr[X.indices]
        n_found = np.bincount(entry_rows(X), n_posted, X.shape[0])
        n_found = np.minimum(n_found, n_known).astype(np.int64)
        # With fewer than k places, a row's last neighbour would depend on the batch.
        length = min(_SHORTLISTED * k, max(int(n_found.max()), min(k, n_known)))

        def shortlist_of(rows: slice) -> np.ndarray:
            sizes = n_found[rows]
            # The kernel writes one place past the last row that it finds.
            sums = np.empty(sizes.sum() + 1, np.float32)
            found = np.empty(len(sums), np.int32)
            indptr = np.zeros(len(sizes) + 1, np.int32)
            out = sums, found.view(np.uint32), indptr
            sum_postings(queries.between(rows), postings, estimate, sizes.max(), out)
            rough = sparse.csr_array((sums, found, indptr), shape=(len(sizes), n_known))
            return select(rough, length)[0]

        ends = np.flatnonzero(np.diff(n_found.cumsum() // _CELLS_AT_ONCE)) + 1
        parts = pairwise([0, *ends, X.shape[0]])
        shortlist = np.vstack([shortlist_of(slice(*part)) for part in parts])
        shortlist.sort(axis=1)
        starts = read_only(np.arange(len(shortlist) + 1, dtype=np.int64) * length)
        pairs = read_only(shortlist).ravel(), starts
        out = np.empty((2, shortlist.size), np.float32)
        sparse_products(queries, known, starts[:0], pairs, out)
        return nearest(shortlist, out[0].reshape(shortlist.shape), k)


def build_index(X: CSR, rows_per_feature: int | None) -> DenseIndex | InvertedIndex:
    """Index `unit_rows` in the way that suits their share of non-zeros."""
    if X.nnz > _DENSE_SHARE * X.shape[0] * X.shape[1]:
        return DenseIndex(X.toarray())
    return InvertedIndex.of(X, rows_per_feature)
