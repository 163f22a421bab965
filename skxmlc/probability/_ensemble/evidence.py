"""What the members of a stack say about a block of rows."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from ..._core.counting import with_probabilities
from ..._core.ranking import Ranking
from ..._core.request import Request
from ..._utils.sparse import with_values
from ..._utils.types import CSR, Matrix
from .._held_out import Signals
from .._shared.profiles import strongest


class Member(Protocol):
    """Anything that proposes labels: a `BaseAdapter`, or the search for label texts."""

    @property
    def gives_candidates(self) -> bool:
        """Whether its scores are sparse."""

    def _pair_signals(
        self, X: Any, request: Request | None = None, n_jobs: int | None = None
    ) -> tuple[Matrix, Signals]:
        """Score a block of rows."""


class Evidence(NamedTuple):
    """The pairs of a row and a label that any member proposes.

    `scores` has an array per member, with NaN for the pairs that it does not score.
    """

    pairs: Ranking
    n_labels: int
    scores: list[np.ndarray]
    signals: list[np.ndarray]

    def as_matrix(self, values: np.ndarray) -> CSR:
        """Return CSR with a value for each pair."""
        parts = values, self.pairs.labels, self.pairs.indptr
        return sparse.csr_array(parts, shape=(len(parts[2]) - 1, self.n_labels))


def join_evidence(
    answers: Sequence[tuple[Matrix, Signals]], n_candidates: int, n_jobs: int | None
) -> Evidence:
    """Join the members' candidates. Those of dense scores are the best of each row."""
    proposed = (
        scores if sparse.issparse(scores) else strongest(scores, n_candidates)
        for scores, _ in answers
    )
    union = reduce(add, (with_values(s, np.ones(s.size, bool)) for s in proposed))
    pairs = Ranking(indptr=union.indptr, labels=union.indices, values=union.data)
    scores = [
        with_probabilities(pairs, own, np.nan, n_jobs).values.astype(own.dtype)
        for own, _ in answers
    ]
    signals = [
        signal.astype(np.float32, copy=False)
        for _, describe in answers
        for signal in describe(pairs)
    ]
    return Evidence(pairs, union.shape[1], scores, signals)
