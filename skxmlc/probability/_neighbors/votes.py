"""From a row's neighbours to the probabilities of their labels."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._kernels.neighbors import N_SIGNALS, VOTE, count_votes
from ..._kernels.rows import Rows
from ..._utils.sparse import csr_from_parts, keep_entries
from ..._utils.types import CSR
from ...persistence import saveable_record
from .._shared.profiles import strongest

# A row without neighbours gets this many of the most frequent labels.
_N_FREQUENT = 100
# Rows with equal features vote for this many labels, or as many as any one row has.
_MOST_PER_VOTER = 100
# What keeps the last neighbour's vote above 0.
_HEAD_START = 0.2
_NO_ROWS = np.empty(0, np.intp)
_TINY = float(np.finfo(np.float32).tiny)


def _closeness(similarity: np.ndarray) -> np.ndarray:
    """Weigh neighbours by where they stand between the last one and an equal row.

    Similarities lie around 0.2 among texts and above 0.9 among a few measurements, so
    no one function of the similarity alone would suit all features.
    """
    last = similarity[:, -1:]
    return ((similarity - last) / (1 - last).clip(1e-6) + _HEAD_START) ** 2


def replace_own(
    neighbors: np.ndarray, similarity: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Replace neighbour ``own[i, 0]`` of row i by ``own[i, 1]``, and keep one fewer.

    The one that goes is a replacement of -1, or else the farthest.
    """
    neighbors = np.where(neighbors == own[:, :1], own[:, 1:], neighbors)
    order = np.argsort(neighbors < 0, kind="stable")[:, : neighbors.shape[1] - 1 or 1]
    neighbors = np.take_along_axis(neighbors, order, 1)
    return neighbors, np.take_along_axis(similarity, order, 1) * (neighbors >= 0)


@saveable_record
class Voters(NamedTuple):
    """The labels and the weight of each distinct training row.

    `labels` holds the arrays of a CSR matrix: the share of a row's copies that have
    each label. It has one more row at its end, with the most frequent labels.
    """

    labels: tuple[np.ndarray, ...]
    weight: np.ndarray

    @classmethod
    def of(
        cls,
        Y: CSR,
        weight: np.ndarray,
        groups: np.ndarray,
        reduced: np.ndarray = _NO_ROWS,
        removed: np.ndarray = _NO_ROWS,
    ) -> "Voters":
        """Merge the rows of each group.

        Each `reduced` row adds a voter: its group, without the `removed` weight of it.
        """
        total = np.bincount(groups, weight)
        merge = sparse.csr_array(
            (weight / total[groups], (groups, np.arange(len(groups))))
        )
        most = max(_MOST_PER_VOTER, np.diff(Y.indptr).max())
        merged = (merge @ Y).sorted_indices()
        parts = [strongest(merged, most)]
        if len(reduced):
            own = groups[reduced]
            lost = (removed / total[own]).clip(max=1 - 1e-9)[:, np.newaxis]
            rest = strongest(merged, 2 * most)[own] - Y[reduced].multiply(lost)
            rest = keep_entries(rest, rest.data > 1e-12).multiply(1 / (1 - lost))
            parts.append(strongest(rest.tocsr().sorted_indices(), most))
            total = np.append(total, total[own] * (1 - lost[:, 0]))
        frequency = weight @ Y / weight.sum()
        frequency[np.argsort(-frequency, kind="stable")[_N_FREQUENT:]] = 0
        parts.append(sparse.csr_array(frequency[np.newaxis]))
        shares = sparse.vstack(parts, format="csr", dtype=np.float32)
        return cls(
            tuple(Rows.of(shares)), np.append(total / total.max(), 1).clip(_TINY)
        )

    def tally(
        self, neighbors: np.ndarray, similarity: np.ndarray, n_labels: int
    ) -> tuple[CSR, np.ndarray]:
        """Return CSR probabilities, and a row of signals per stored entry.

        The signals are the label's share of the vote; a soft maximum and the maximum of
        similarity among the neighbours that have it; and how many they are.
        """
        is_alone = neighbors[:, 0] < 0
        neighbors[is_alone, 0] = len(self.weight) - 1
        votes = self.weight[neighbors] * _closeness(similarity) * (neighbors >= 0)
        votes /= votes.sum(axis=1, keepdims=True)

        labels = Rows.of_arrays(self.labels)
        n_held = labels.indptr[neighbors + 1] - labels.indptr[neighbors.clip(0)]
        sizes = np.minimum(n_held.sum(axis=1), n_labels).astype(np.int64)
        signals = np.empty((sizes.sum(), N_SIGNALS), np.float32)
        found = np.empty(len(signals), np.uint32)
        indptr = np.zeros(len(sizes) + 1, np.int64)
        out = signals, found, indptr
        count_votes(neighbors, similarity, votes, labels, sizes.max(), out)
        signals, found = signals[: indptr[-1]].copy(), found[: indptr[-1]]
        proba = signals[:, VOTE].clip(_TINY, 1)
        return csr_from_parts(proba, found, indptr, n_labels), signals
