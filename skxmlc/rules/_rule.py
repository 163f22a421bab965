"""What the three rules share: from the base's probabilities to k labels per row."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.counting import find_hits
from .._core.decision import Decision, most_frequent
from .._core.exclusion import Exclusion, without_excluded
from .._core.ranking import Ranking
from .._inputs.checks import check_k, check_sample_weight
from .._inputs.target import Target
from .._inputs.training import Training
from .._utils.docs import with_shared_docs
from .._utils.fitting import require_fitted
from .._utils.pipelines import unwrap
from .._utils.rows import count_rows, select_rows, stack_rows
from .._utils.sparse import to_dense
from ..probability._adapter.adapter import BaseAdapter
from ..probability._adapter.fitter import BaseFitter
from ..probability._wrapper import Wrapper


@with_shared_docs
class Rule(Wrapper):
    """A base's probabilities, followed by the top k of a linear function of them.

    A rule defines three methods: `_fit`, which sets ``base_``, `_decide` and
    `_score_hits`.
    """

    k: int

    _is_decision_rule = True
    __metadata_request__score: ClassVar = {"sample_weight": True, "exclude": True}
    __metadata_request__predict: ClassVar = {"k": True, "exclude": True}
    __metadata_request__decision_function: ClassVar = {"exclude": True}

    @abstractmethod
    def _decide(self, proba: Any, draws: np.ndarray | None) -> Decision:
        """Return how to choose for a block of rows, given its part of `_draw`."""

    def _to_rank(
        self, X: Any, excluded: Exclusion | None, marginals: Any = None
    ) -> Any:
        """Return what the rule ranks, reusing a block's marginals if they are given."""
        if (base := self._ranked_base()) is not self.base_:
            return base._block_proba(X, self.n_jobs, excluded)
        return self._marginals(X, excluded) if marginals is None else marginals

    def _draw(self, n_rows: int) -> np.ndarray | None:
        """Return a fresh random number for each row, if the rule needs them.

        They are drawn before the rows are cut, since every copy of the model on a
        worker would draw the same ones.
        """
        return None

    @abstractmethod
    def _score_hits(self, hits: Ranking, Y: Any, weight: np.ndarray) -> float:
        """Return the rule's own metric, given which of the chosen labels are true."""

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, **params: Any
    ) -> tuple[BaseFitter, Training]:
        fitter, data = super()._prepare(X, y, sample_weight, **params)
        self._k = check_k(self.k, data.target.n_labels)
        self._fallback = most_frequent(self.priors_, self._k)
        return fitter, data

    def _fit_base(self, fitter: BaseFitter, data: Training) -> BaseAdapter:
        """Fit the base on all rows. One that needs no fit is tried on them instead."""
        base = fitter.fit(data)
        if fitter.is_prefit:
            X = data.X if base.is_precomputed else select_rows(data.X, slice(0, 2))
            base._map_blocks(lambda rows: base._block_proba(rows, self.n_jobs).shape, X)
        return base

    def _refuse_abstaining_on_classes(self, option: str) -> None:
        if self._multiclass and (self._k == 1 or len(self.classes_) == 2):
            raise ValueError(
                f"{option} can leave a row without a label, which 1-D classes cannot "
                "express. Pass y as a 0/1 matrix with a column for each class."
            )

    def _decision(self, **changes: Any) -> Decision:
        """Return plain top-k with short rows filled, or a variant of it."""
        fillers: dict[str, Any] = {"fallback": self._fallback, "priors": self.priors_}
        return Decision(self._k, n_jobs=self.n_jobs, **fillers, **changes)

    def _exclusion(
        self, X: Any, exclude: Any, k: int | None = None
    ) -> Exclusion | None:
        """Validate the labels that a request for k labels per row excludes."""
        if exclude is None:
            return None
        excluded = Exclusion.read(exclude, self._scored_labels(), count_rows(X))
        return excluded and replace(excluded, n_wanted=k or self._k)

    def _requested_k(self, k: Any) -> int:
        require_fitted(self)
        return self._k if k is None else check_k(k, len(self.classes_))

    def _map_decisions(self, function: Callable, X: Any, *per_row: Any) -> list[Any]:
        """Return ``function(block, draws, *per_row)`` for blocks of checked rows."""
        return self.base_._map_blocks(
            function, X, self._draw(count_rows(X)), *per_row, n_jobs=self.n_jobs
        )

    def _apply(
        self, function: Callable, X: Any, exclude: Any, k: int | None = None
    ) -> list[Any]:
        """Return ``function(decision, what it ranks)`` for each block of X."""
        X, k = self._check_X(X), self._requested_k(k)

        def apply(X: Any, draws: Any, excluded: Exclusion | None) -> Any:
            proba = self._to_rank(X, excluded)
            decision = self._decide(proba, draws)
            if excluded or k != self._k:
                decision = replace(decision, k=k, excluded=excluded)
            return function(decision, proba)

        return self._map_decisions(apply, X, self._exclusion(X, exclude, k))

    def _ranked_base(self) -> BaseAdapter:
        """Return the base whose probabilities the rule ranks."""
        return self.base_

    def _choose_for_one_row(self, X: Any) -> Ranking | None:
        """Answer a single request, with no sparse matrix between the steps."""
        require_fitted(self)
        row = self._ranked_base()._one_row(X)
        if row is None:
            return None
        if self._calibrator:
            row = self._calibrator(row)
        return self._decide(row, self._draw(1)).choose(row)

    def _map_scores(
        self, function: Callable, X: Any, excluded: Exclusion | None
    ) -> list[Any]:
        """Return a function of each block's scores, computed where the block is."""
        return self._apply(
            lambda decision, proba: function(decision.scores(proba)), X, excluded
        )

    def predict(self, X: Any, *, k: int | None = None, exclude: Any = None) -> Any:
        """Choose k labels for each row.

        Parameters
        ----------
        {X}
        k : int, default=None
            The number of labels per row, by default the fitted one. The rule itself
            stays as it is, so NDCG and Frank-Wolfe are optimal only at the fitted k.
        {exclude}
            A row gets the best of the remaining labels, and fewer than k only if fewer
            remain.

        Returns
        -------
        y_pred : list of lists, ndarray or sparse matrix
            If y was tags, a list of tags per row, best first. Otherwise a 0/1 matrix of
            shape (n_samples, n_labels), which is CSR if y was sparse. If y was 1-D and
            k is 1, one class per row instead.
        """
        if k is None and exclude is None and (chosen := self._choose_for_one_row(X)):
            return self._in_form_of_y(chosen)
        chosen = Ranking.stack(self._apply(Decision.choose, X, exclude, k))
        if self._multiclass and self._requested_k(k) == 1:
            _require_a_class(np.diff(chosen.indptr) > 0)
            return self.classes_[chosen.labels]
        return self._in_form_of_y(chosen)

    def decision_function(self, X: Any, *, exclude: Any = None) -> Any:
        """Compute the scores whose top k is `predict`.

        Parameters
        ----------
        {X}
        {exclude}

        Returns
        -------
        scores : {ndarray, sparse matrix} of shape (n_samples, n_labels)
            CSR exactly when `predict_proba` is. A label whose score is ``-inf``, or
            is not stored, is never predicted. For 1-D y with two classes, the second
            class's score minus the first's, of shape (n_samples,).
        """
        scores = stack_rows(self._apply(Decision.scores, X, exclude))
        if self._multiclass and len(self.classes_) == 2:
            scores = to_dense(scores, -np.inf)
            _require_a_class(scores.max(axis=1) > -np.inf)
            return scores[:, 1] - scores[:, 0]
        return self._output(scores, self._stays_sparse(scores), -np.inf)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, exclude: Any = None
    ) -> float:
        """Compute the metric that this rule optimises.

        That is precision@k, NDCG@k, recall@k or Frank-Wolfe's unsmoothed objective. It
        changes with `k`, `metric` and `macro_weight`, so a search over those needs
        ``scoring=``; see :func:`skxmlc.metrics.get_scorer`.

        Parameters
        ----------
        {X}
        {true_labels}
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights.
        {exclude}
            Such a label does not count as a true label of its row either.

        Returns
        -------
        score : float
            Higher is better.
        """
        check_is_fitted(self)
        Y = Target.for_model(self, X, y)[0].Y
        weight = check_sample_weight(sample_weight, Y.shape[0])
        excluded = self._exclusion(X, exclude)
        chosen = Ranking.stack(self._apply(Decision.choose, X, excluded))
        hits = find_hits(chosen, Y)
        return float(self._score_hits(hits, without_excluded(Y, excluded), weight))


def _require_a_class(has_one: np.ndarray) -> None:
    if not has_one.all():
        raise ValueError(
            f"Row {has_one.argmin()} has no class left, which one value per row cannot "
            "express. Exclude fewer classes, or use ranked_labels."
        )


def fitted_k(model: Any) -> int:
    """Return the k that a rule was fitted for, also inside a Pipeline or search."""
    rule = unwrap(model).classifier
    if not isinstance(rule, Rule):
        raise TypeError(
            f"{type(rule).__name__} is not a decision rule, so it has no number of "
            "labels per row. Pass k."
        )
    return rule._k
