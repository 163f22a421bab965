"""Weighing the dense part of the features against the sparse part.

A plain cosine would see only the part with the larger values. Instead, the similarity
is a weighted mean of the two parts' cosines, with the weights under which some training
rows are best predicted by the others.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._utils.sparse import with_values
from ..._utils.types import CSR, Matrix
from ...persistence import saveable_record
from .._shared.joined import best_option, dense_columns, locate, split_columns
from .index import nearest, unit_rows
from .votes import Voters

# The dense part's shares of the similarity. The first is the one to beat.
_SHARES = (0.5, 0.25, 0.0, 0.75, 1.0)
_MOST_TESTED, _MOST_COMPARED = 500, 10_000


@saveable_record
class Balance(NamedTuple):
    """The columns of the dense part, and its share of the similarity."""

    columns: np.ndarray
    share: float

    def apply(self, X: Matrix) -> CSR:
        """Give each part of an array or canonical CSR the length for its share."""
        X = X if sparse.issparse(X) else sparse.csr_array(X)
        is_dense = locate(X, self.columns)[0]
        rest, block = (
            unit_rows(with_values(X, X.data * part)) for part in (~is_dense, is_dense)
        )
        return rest * (1 - self.share) ** 0.5 + block * self.share**0.5


def fit_balance(X: CSR, voters: Voters, k: int, n_labels: int) -> Balance | None:
    """Choose the balance for distinct rows, or return None if X is all of one kind."""
    if (columns := dense_columns(X)) is None:
        return None
    compared = np.arange(X.shape[0])[:: -(-X.shape[0] // _MOST_COMPARED)]
    tested = np.arange(len(compared))[:: -(-len(compared) // _MOST_TESTED)]
    rest, block = map(unit_rows, split_columns(X[compared], columns))
    block = block.toarray()
    cosines = (rest[tested] @ rest.T).toarray(), block[tested] @ block.T
    shortlist = np.broadcast_to(compared.astype(np.int32), cosines[0].shape)
    data, labels, indptr = voters.labels
    shares = sparse.csr_array((data, labels, indptr), (len(indptr) - 1, n_labels))

    def squared_errors(share: float) -> np.ndarray:
        similarity = (1 - share) * cosines[0] + share * cosines[1]
        similarity[np.arange(len(tested)), tested] = 0
        proba = voters.tally(*nearest(shortlist, similarity, k), n_labels)[0]
        return (shares[compared[tested]] - proba).power(2).sum(axis=1)

    losses = np.array([squared_errors(share) for share in _SHARES])
    weight = voters.weight[compared[tested]]
    return Balance(columns, _SHARES[best_option(losses, weight)])
