"""Nearest neighbours as a scikit-learn classifier."""

from functools import partial
from typing import Any

import numpy as np

from ..._core.ranking import Ranking, with_probabilities
from ..._core.request import Request
from ..._core.training import Training
from ..._execution.blocks import map_batches
from ..._execution.out_of_core import in_memory
from ..._inputs.checks import check_n_jobs, check_number
from ..._inputs.label_matrix import as_row_counts
from ..._kernels.neighbors import COUNT, MAXIMUM, SOFT_MAXIMUM
from ..._utils.docs import documented_like
from ..._utils.feedback import progress
from ..._utils.fitting import atomic_fit
from ..._utils.rows import stack_rows
from ..._utils.sparse import (
    configured,
    csr_from_parts,
    keep_entries,
    normalize_rows,
    rows_to_csr,
    with_values,
)
from ..._utils.types import CSR, LabelLists, Matrix, Samples
from .._classifier import CandidateClassifier
from .._held_out import HeldOut, Recall, Signals
from .._shared.columns import narrow, used_columns
from .._shared.profiles import Profiles, sums_by_label
from .._shared.repeats import Units, distinct_rows
from .balance import fit_balance
from .index import DenseIndex, build_index, unit_rows
from .votes import Voters, replace_own

_ROWS_PER_BATCH = 512
_CENTROID_FEATURES = 200

# What `Voters.tally` gives, and the similarities of each row's neighbours.
Vote = tuple[CSR, np.ndarray, np.ndarray]


@documented_like(CandidateClassifier)
class MultilabelNeighborsClassifier(CandidateClassifier):
    """Label probabilities from the votes of the most similar training rows.

    Similarity is the cosine. A row's candidates are the labels of its neighbours, and
    all other labels get probability 0. A row that has no positive similarity to any
    training row gets the most frequent labels.

    Sparse features are searched through an inverted index, at a cost per row that does
    not grow with the training rows. If most values are non-zero, as in embeddings,
    every training row is compared. Where dense columns are joined to sparse ones, the
    similarity is a weighted mean of the two parts' cosines, and `fit` chooses the
    weights.

    Parameters
    ----------
    n_neighbors : int, default=30
        The number of training rows that vote. Rows with equal features count as one,
        whose vote has their summed weight. It may be changed after `fit`.
    rows_per_feature : int or None, default=1000
        The inverted index lists, for each feature, this many training rows in which it
        weighs most. The best rows found there are then compared exactly. None lists all
        rows, which makes the search exact.

    Attributes
    ----------
    {seen_in_fit}

    Examples
    --------
    >>> from skxmlc import MultilabelNeighborsClassifier
    >>> X = [[1, 0, 0], [1, 1, 0], [0, 0, 1]]
    >>> tags = [["bread"], ["bread", "yeast"], ["wine"]]
    >>> MultilabelNeighborsClassifier().fit(X, tags).predict([[3, 0, 0], [0, 0, 2]])
    [['bread'], ['wine']]
    """

    _centroids: Profiles | None

    def __init__(
        self,
        *,
        n_neighbors: int = 30,
        rows_per_feature: int | None = 1000,
        n_jobs: int | None = None,
        verbose: int = 0,
        label_names: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.rows_per_feature = rows_per_feature
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.label_names = label_names

    def _checked_n_neighbors(self) -> int:
        check_n_jobs(self.n_jobs)
        return check_number(self.n_neighbors, "n_neighbors", 1, integer=True)

    @atomic_fit
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, unjudged: LabelLists = None
    ) -> "MultilabelNeighborsClassifier":
        """Index the training rows.

        Parameters
        ----------
        {features}
        {y}
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights. A weight of 2 is exactly the same as a repeated row.
        {unjudged}
            A label's probability is its share among the neighbours that judged it.

        {fitted}
        """
        k = self._checked_n_neighbors()
        if (limit := self.rows_per_feature) is not None:
            limit = check_number(limit, "rows_per_feature", 1, integer=True)
        X = self._check_X(in_memory(X), reset=True)
        data = self._read_training(X, y, sample_weight, unjudged=unjudged)
        self._centroids = None

        with progress("Neighbours", 3, self.verbose) as report:
            X, self._columns = used_columns(data.X, data.weight)
            Y, weight = data.outcomes, data.weight / data.weight.max()
            self._n_outcomes = Y.shape[1]
            rows, weight, groups, place = distinct_rows(X, Y, weight)
            X = X[rows[np.unique(groups, return_index=True)[1]]]
            self._voters = Voters.of(Y[rows], weight, groups)
            report(1)
            self._balance = fit_balance(X, self._voters, k, self._n_outcomes)
            report(1)
            self._index = build_index(self._unit_rows(X), limit)
            report(1)
        if self._is_asked_to_leave_out and self._handover:
            units = Units.of(groups, place)
            vote = self._vote_left_out(data.X, Y[rows], weight, groups, units)
            recall = partial(self._recall, data, vote)
            self._handover.held_out = HeldOut.of_each_row(
                data, self._finished(vote[0]), units.together(), recall
            )
        return self

    @property
    def _offers_left_out(self) -> bool:
        return True

    def _vote_left_out(
        self, X: Matrix, Y: CSR, weight: np.ndarray, groups: np.ndarray, units: Units
    ) -> Vote:
        """Do `_vote` for the training rows X. The rest describes the distinct ones."""
        sizes = np.bincount(groups)[groups]
        reduced = np.flatnonzero(np.bincount(units.number)[units.number] < sizes)
        voters = Voters.of(Y, weight, groups, reduced, (weight * units.share)[reduced])
        # The last row is for the place -1.
        own = np.full((len(groups) + 1, 2), -1, np.int32)
        own[:-1, 0], own[reduced, 1] = groups, groups[-1] + 1 + np.arange(len(reduced))
        return self._vote(X, voters, own[units.place])

    def _unit_rows(self, X: Any) -> Any:
        return unit_rows(X if self._balance is None else self._balance.apply(X))

    def _vote(
        self, X: Matrix, voters: Voters | None = None, own: np.ndarray | None = None
    ) -> Vote:
        """Let the neighbours of checked rows vote. For `own`, see `replace_own`."""
        k = self._checked_n_neighbors() + (own is not None)
        voters = voters or self._voters

        def search(batch: Matrix, own: np.ndarray | None) -> Vote:
            found = self._index.search(self._unit_rows(narrow(batch, self._columns)), k)
            found = found if own is None else replace_own(*found, own)
            shares, votes = voters.tally(*found, self._n_outcomes)
            return *self._among_judged(shares, votes), found[1]

        batches = map_batches((X, own), search, _ROWS_PER_BATCH, self.n_jobs)
        proba, *others = (stack_rows([*parts]) for parts in zip(*batches, strict=True))
        return configured(proba), others[0], others[1]

    def _among_judged(self, shares: CSR, votes: np.ndarray) -> tuple[CSR, np.ndarray]:
        """Divide each label's share of the vote by that of those who judged it."""
        if self._n_outcomes == (n_labels := len(self.classes_)):
            return shares, votes
        own = keep_entries(shares, is_label := shares.indices < n_labels)
        pairs = Ranking(own.indices + n_labels, own.data, own.indptr)
        judged = 1 - with_probabilities(pairs, shares, 0.0).values.astype(np.float32)
        parts = own.data / judged.clip(own.data), own.indices, own.indptr
        return csr_from_parts(*parts, n_labels), votes[is_label]

    def _candidates(self, X: Samples, request: Request | None = None) -> CSR:
        X = self._check_X(X, reset=False)
        return self._finished(self._vote(X)[0])

    def _finished(self, proba: CSR) -> CSR:
        if not self._multiclass:
            return proba
        proba = configured(normalize_rows(proba))
        if len(self.classes_) != 2:
            return proba
        # A rule scores two classes by their difference, so both must be candidates.
        return rows_to_csr(np.tile([0, 1], (proba.shape[0], 1)), proba.toarray(), 2)

    def _learn_signals(self, data: Training) -> None:
        X = unit_rows(narrow(self._check_X(data.X, reset=False), self._columns))
        self._centroids = self._centroids_of(X, data.target.Y, data.weight)

    def _centroids_of(self, directions: CSR, Y: CSR, weight: np.ndarray) -> Profiles:
        is_dense = isinstance(self._index, DenseIndex)
        n_kept = directions.shape[1] if is_dense else _CENTROID_FEATURES
        sums = sums_by_label(directions, Y, as_row_counts(weight), n_kept)
        return Profiles.of(unit_rows(sums))

    def _pair_signals(
        self, X: Samples, request: Request | None = None
    ) -> tuple[CSR, Signals]:
        if self._centroids is None:
            return super()._pair_signals(X)
        X = self._check_X(X, reset=False)
        vote = self._vote(X)
        return vote[0], partial(self._signals, X, vote, self._centroids)

    def _recall(self, data: Training, vote: Vote, train: np.ndarray) -> Recall:
        """Stand in for `_pair_signals`, with the centroids of the rows in `train`."""
        X = unit_rows(narrow(data.X[train], self._columns))
        centroids = self._centroids_of(X, data.target.Y[train], data.weight[train])
        proba, votes, similarity = vote
        numbered = with_values(proba, np.arange(proba.nnz))

        def of_rows(rows: np.ndarray) -> tuple[CSR, Signals]:
            some = numbered[rows]
            own = some, votes[some.data], similarity[rows]
            return proba[rows], partial(self._signals, data.X[rows], own, centroids)

        return of_rows

    def _signals(
        self, X: Matrix, vote: Vote, centroids: Profiles, pairs: Ranking
    ) -> list[np.ndarray]:
        """Tell how similar the neighbours are, and the centroid of the label's rows."""
        proba, votes, similarity = vote
        last = (np.count_nonzero(similarity, axis=1) - 1).clip(0)
        nearest, farthest = similarity[:, 0], similarity[np.arange(len(last)), last]
        numbered = with_values(proba, np.arange(proba.nnz, dtype=np.float64))
        at = with_probabilities(pairs, numbered, -1).values.astype(np.intp)
        soft_maximum, maximum, count = (
            np.append(votes[:, i], np.float32(0))[at]
            for i in (SOFT_MAXIMUM, MAXIMUM, COUNT)
        )
        directions, rows = unit_rows(narrow(X, self._columns)), pairs.rows()
        cosine, share = centroids.compare(directions, pairs, self.n_jobs)
        lag = cosine - pairs.row_extremes(np.maximum, cosine, 0)[rows]
        of_row = nearest[rows], farthest[rows]
        return [soft_maximum, maximum, np.log1p(count), *of_row, cosine, lag, share]
