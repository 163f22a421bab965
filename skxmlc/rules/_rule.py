"""What the three rules share: from the base's probabilities to k labels per row."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
from scipy import sparse

from .._core.decision import Decision, most_frequent
from .._core.exclusion import exclude_from_truth
from .._core.ranking import Ranking, find_hits
from .._core.request import ORDERS, Ranker, Request
from .._core.training import Training
from .._inputs.checks import check_k, check_option, check_sample_weight
from .._inputs.scored import truth_for
from .._utils.rows import count_rows, select_rows, stack_rows
from .._utils.sparse import to_dense, with_further_entries
from .._utils.types import CSR, LabelLists, Labels, Matrix, Predicted, Samples, Weights
from ..probability._adapter.adapter import BaseAdapter
from ..probability._adapter.fitter import BaseFitter
from ..probability._wrapper import Wrapper

Answer = TypeVar("Answer")


class Rule(Wrapper, Ranker):
    """A base's probabilities, followed by the top k of a linear function of them.

    A rule defines `_score_hits`, and `_fit`, which sets ``base_`` and ``_coef``.
    """

    k: int
    _coef: np.ndarray | None
    # What lets a slot stay empty, in the rules that have such a parameter.
    _min_proba: float | None = None
    _at_most = False
    _order = "rule"

    __metadata_request__score: ClassVar = {"sample_weight": True, "exclude": True}
    __metadata_request__predict: ClassVar = {"k": True, "exclude": True}
    __metadata_request__decision_function: ClassVar = {"exclude": True}

    def _decide(self, proba: Matrix, request: Request) -> Decision:
        """Return how to choose for a block of rows, given its usual probabilities."""
        return self._decision(request, self._coef)

    def _ranked_base(self) -> BaseAdapter:
        """Return the base whose probabilities the rule ranks."""
        return self.base_

    def _draw(self, n_rows: int) -> np.ndarray | None:
        """Return a fresh random number for each row, if the rule needs them."""
        return None

    @abstractmethod
    def _score_hits(self, hits: Ranking, Y: CSR, weight: np.ndarray) -> float:
        """Return the rule's own metric, given which of the chosen labels are true."""

    def _set_added(self, name: str, value: object, default: object) -> None:
        """Set a parameter whose name a subclass may have had first."""
        if value is not default or not hasattr(self, name):
            setattr(self, name, value)

    def _read_added(self, name: str, default: Any, is_ours: Callable) -> Any:
        """Return such a parameter, unless a subclass gives it another meaning."""
        value = getattr(self, name, default)
        is_subclass = Rule not in type(self).__bases__
        return default if is_subclass and not is_ours(value) else value

    def _read_order(self) -> str:
        order = self._read_added(
            "order", "rule", lambda v: isinstance(v, str) and v in ORDERS
        )
        return check_option(order, "order", ORDERS)

    def _remember_rows(self, data: Training) -> None:
        super()._remember_rows(data)
        self._k = check_k(self.k, data.target.n_labels)
        self._fallback = most_frequent(self.priors_, self._k)

    def _fit_base(self, fitter: BaseFitter, data: Training) -> BaseAdapter:
        """Fit the base on all rows. One that needs no fit is tried on them instead."""
        base = fitter.fit(data)
        if fitter.is_prefit:
            X = data.X if base.is_precomputed else select_rows(data.X, slice(0, 2))
            check = partial(base._candidates, n_jobs=self.n_jobs)
            base._map_blocks(lambda rows: check(rows).shape, X)
        return base

    def _refuse_abstaining_on_classes(self, option: str) -> None:
        if self._multiclass and (self._k == 1 or len(self.classes_) == 2):
            raise ValueError(
                f"{option} can leave a row without a label, which 1-D classes cannot "
                "express. Pass y as a 0/1 matrix with a column for each class."
            )

    def _decision(
        self, request: Request | None = None, coef: np.ndarray | None = None
    ) -> Decision:
        """Return the top k under some linear rules, with short rows filled."""
        min_proba = request.min_proba if request else None
        return Decision(
            request.k if request else self._k,
            coef,
            None,
            self._fallback,
            self._min_proba if min_proba is None else min_proba,
            self._at_most,
            self.n_jobs,
            self.priors_,
            request.excluded if request else None,
        )

    def _answer(
        self, function: Callable[[Samples, Request], Answer], X: Samples, **asked: Any
    ) -> list[Answer]:
        """Read a request, and return ``function(rows, request)`` for each block."""
        X = self._check_X(X)
        if asked.get("k") is None:
            asked["k"] = self._k
        if asked.get("order", "rule") == "rule":
            asked["order"] = self._order
        request = Request.read(self._labels, count_rows(X), self._draw, **asked)
        return self.base_._map_blocks(function, X, request, n_jobs=self.n_jobs)

    def _proba(self, base: BaseAdapter, X: Samples, request: Request) -> list[Matrix]:
        """Return a block's usual probabilities, and those that a request chooses among.

        Rows that its exclusion leaves short get further candidates. The usual ones keep
        their probabilities, whatever the longer search gives them.
        """
        usual = self._calibrated(base._candidates(X, None, self.n_jobs))
        can_be_short = (
            request.excluded and base.gives_candidates and sparse.issparse(usual)
        )
        if not (can_be_short and len(short := request.short_rows(usual))):
            return [usual, usual]
        X, request = select_rows(X, short), select_rows(request, short)
        further = base._candidates(X, request, self.n_jobs)
        return [usual, with_further_entries(usual, short, self._calibrated(further))]

    def _choose(self, X: Samples, request: Request) -> Ranking:
        if request.by_proba:
            return self._choose_with_proba(X, request)
        usual, values = self._proba(self._ranked_base(), X, request)
        return self._decide(usual, request).choose(values)

    def _choose_with_proba(self, X: Samples, request: Request) -> Ranking:
        """Do `_choose` for the whole request, and give each label's probability."""
        usual, values = _, proba = self._proba(self._ranked_base(), X, request)
        if self._ranked_base() is not self.base_:
            proba = self._proba(self.base_, X, request)[1]
        chosen = self._decide(usual, request).choose(values, proba)
        return request.arrange(chosen, proba)

    def _scores(self, X: Samples, request: Request) -> Matrix:
        usual, values = self._proba(self._ranked_base(), X, request)
        scores = self._decide(usual, request).scores(values)
        return request.arrange_scores(scores, values) if request.by_proba else scores

    def _map_scores(self, function: Callable, X: Samples, exclude: LabelLists) -> list:
        return self._answer(lambda *b: function(self._scores(*b)), X, exclude=exclude)

    def predict(
        self, X: Samples, *, k: int | None = None, exclude: LabelLists = None
    ) -> Predicted:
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
        chosen = Ranking.stack(self._answer(self._choose, X, k=k, exclude=exclude))
        if self._multiclass and (k or self._k) == 1:
            _require_a_class(np.diff(chosen.indptr) > 0)
            return self.classes_[chosen.labels]
        return self._in_form_of_y(chosen)

    def decision_function(self, X: Samples, *, exclude: LabelLists = None) -> Matrix:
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
        scores = stack_rows(self._answer(self._scores, X, exclude=exclude))
        if self._multiclass and len(self.classes_) == 2:
            scores = to_dense(scores, -np.inf)
            _require_a_class(scores.max(axis=1) > -np.inf)
            return scores[:, 1] - scores[:, 0]
        return self._output(scores, -np.inf)

    def score(
        self,
        X: Samples,
        y: Labels,
        sample_weight: Weights = None,
        *,
        exclude: LabelLists = None,
    ) -> float:
        """Compute the metric that this rule optimises.

        That is precision@k, NDCG@k, recall@k or Frank-Wolfe's unsmoothed objective. It
        changes with `k`, `metric` and `macro_weight`, so a search over those needs
        ``scoring=``; see :func:`skxmlc.metrics.get_scorer`.

        Parameters
        ----------
        {X}
        {true_labels}
        {weights}
        {exclude}
            Such a label does not count as a true label of its row either.

        Returns
        -------
        score : float
            Higher is better.
        """
        truth, excluded = exclude_from_truth(*truth_for(self, X, y), exclude)
        weight = check_sample_weight(sample_weight, truth.Y.shape[0])
        chosen = Ranking.stack(self._answer(self._choose, X, exclude=excluded))
        return float(self._score_hits(find_hits(chosen, truth.Y), truth.Y, weight))


def _require_a_class(has_one: np.ndarray) -> None:
    if not has_one.all():
        raise ValueError(
            f"Row {has_one.argmin()} has no class left, which one value per row cannot "
            "express. Exclude fewer classes, or use ranked_labels."
        )
