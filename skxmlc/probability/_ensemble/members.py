"""The fitted members of a stack, and what they say about a block of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse
from sklearn.base import clone

from ..._core.counting import with_probabilities
from ..._core.ranking import Ranking
from ..._inputs.label_matrix import as_row_counts
from ..._inputs.training import Training
from ..._kernels.neighbors import COUNT, FARTHEST, MAXIMUM, NEAREST, SOFT_MAXIMUM
from ..._utils.pipelines import transform
from ..._utils.sparse import with_values
from ...persistence import Saveable
from .._adapter.adapter import BaseAdapter
from .._adapter.fitter import BaseFitter
from .._adapter.strategies import Fitted
from .._neighbors import MultilabelNeighborsClassifier
from .._neighbors.index import DenseIndex, unit_rows
from .._shared.columns import narrow
from .._shared.profiles import Profiles, strongest, sums_by_label

_CENTROID_FEATURES = 200

# A member's scores, and a function that gives further signals for any pairs.
Opinion = tuple[Any, Callable[[Ranking], list[np.ndarray]]]


class Member(Protocol):
    """Anything that proposes labels."""

    def ask(self, X: Any, n_jobs: int | None) -> Opinion:
        """Score a block of rows."""


@dataclass(frozen=True)
class BaseMember(Saveable):
    """Any base, which gives its probabilities and nothing else."""

    base: BaseAdapter

    def ask(self, X: Any, n_jobs: int | None) -> Opinion:
        """Score a block of rows."""
        return self.base._block_proba(X, n_jobs), lambda pairs: []


@dataclass(frozen=True)
class NeighborsMember(BaseMember):
    """Neighbours, which also tell how similar they and the label's centroid are."""

    centroids: Profiles

    def ask(self, X: Any, n_jobs: int | None) -> Opinion:
        """Score a block of rows."""
        X, model = transform(self.base.transformers, X), self.base.estimators_[0]
        proba, signals = model._signals(X)

        def describe(pairs: Ranking) -> list[np.ndarray]:
            numbered = with_values(proba, np.arange(proba.nnz, dtype=np.float64))
            at = with_probabilities(pairs, numbered, -1).values.astype(np.intp)
            own = (np.append(signals[:, i], np.float32(0)) for i in range(COUNT + 1))
            of_label = [values[at] for values in own]
            of_row = signals[proba.indptr[:-1].clip(max=proba.nnz - 1)]
            if proba.nnz == 0:
                of_row = np.zeros((proba.shape[0], signals.shape[1]))
            cosine, share = self.centroids.compare(_directions(model, X), pairs, n_jobs)
            rows = pairs.rows()
            return [
                of_label[SOFT_MAXIMUM],
                of_label[MAXIMUM],
                np.log1p(of_label[COUNT]),
                of_row[rows, NEAREST],
                of_row[rows, FARTHEST],
                cosine,
                cosine - row_extreme(np.maximum, cosine, pairs, 0)[rows],
                share,
            ]

        return proba, describe


def _directions(model: MultilabelNeighborsClassifier, X: Any) -> Any:
    return unit_rows(narrow(model._check_X(X, reset=False), model._columns))


def fit_member(fitter: BaseFitter, data: Training) -> BaseMember:
    """Fit a base as a member."""
    if type(fitter.classifier) is not MultilabelNeighborsClassifier:
        return BaseMember(fitter.fit(data))
    return fitter.cached(_fit_neighbors, data)


def _fit_neighbors(fitter: BaseFitter, data: Training) -> NeighborsMember:
    transformers, X = fitter.transform(data)
    target = replace(data.target, form="sparse", names=None)
    model = clone(fitter.classifier).fit(X, target, data.weight)
    X, labels = _directions(model, X), np.arange(target.n_labels)
    n_kept = X.shape[1] if isinstance(model._index, DenseIndex) else _CENTROID_FEATURES
    centroids = unit_rows(
        sums_by_label(X, target.Y, as_row_counts(data.weight), n_kept)
    )
    base = BaseAdapter("native", transformers, Fitted([model], labels), 0.0 * labels)
    return NeighborsMember(base, Profiles.of(centroids))


def row_extreme(
    extreme: np.ufunc, values: np.ndarray, pairs: Ranking, default: float
) -> np.ndarray:
    """Reduce the values of each row's pairs. No pair, or NaN, gives the default."""
    found = np.full(len(pairs.indptr) - 1, np.nan)
    has_pairs = np.diff(pairs.indptr) > 0
    found[has_pairs] = extreme.reduceat(values, pairs.indptr[:-1][has_pairs])
    return np.where(np.isnan(found), default, found)


class Evidence(NamedTuple):
    """The pairs of a row and a label that any member proposes.

    `scores` has an array per member, with NaN for the pairs that it does not score.
    """

    pairs: Ranking
    n_labels: int
    scores: list[np.ndarray]
    signals: list[np.ndarray]

    def as_matrix(self, values: np.ndarray) -> Any:
        """Return CSR with a value for each pair."""
        parts = values, self.pairs.labels, self.pairs.indptr
        return sparse.csr_array(parts, shape=(len(parts[2]) - 1, self.n_labels))


def consult(opinions: Sequence[Opinion], n_candidates: int, n_jobs: Any) -> Evidence:
    """Join the members' candidates. Those of dense scores are the best of each row."""
    proposed = (
        scores if sparse.issparse(scores) else strongest(scores, n_candidates)
        for scores, _ in opinions
    )
    union = reduce(add, (with_values(s, np.ones(s.nnz, bool)) for s in proposed))
    pairs = Ranking(indptr=union.indptr, labels=union.indices, values=union.data)
    scores = [
        with_probabilities(pairs, own, np.nan, n_jobs).values.astype(own.dtype)
        for own, _ in opinions
    ]
    signals = [
        signal.astype(np.float32, copy=False)
        for _, describe in opinions
        for signal in describe(pairs)
    ]
    return Evidence(pairs, union.shape[1], scores, signals)
