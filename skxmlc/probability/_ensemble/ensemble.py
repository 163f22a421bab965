"""What the two ensembles share: cross-fitting the members, and asking them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from ..._core.block import Block
from ..._core.request import Request
from ..._core.training import Training
from ..._execution.blocks import map_batches
from ..._execution.out_of_core import in_memory
from ..._inputs.checks import check_n_jobs
from ..._inputs.label_matrix import as_row_counts, label_counts
from ..._inputs.tables import check_row_order
from ..._utils.feedback import progress
from ..._utils.fitting import atomic_fit
from ..._utils.rows import row_ranges, rows_per_block, select_rows, stack_rows
from ..._utils.sparse import configured, normalize_rows, with_values
from ..._utils.types import CSR, CV, LabelLists, Labels, Samples, Splitter, Weights
from ...persistence import saveable_record
from .._classifier import CandidateClassifier
from .._contract import ALWAYS_REQUESTED
from .._held_out import (
    LEAVE_ONE_OUT,
    Folds,
    check_splitter,
    is_leave_one_out,
)
from .evidence import Evidence, LabelCounts, Member, join_evidence
from .second_stage import Average, HeldOutEvidence, SecondStage, fit_second_stage
from .training import Recalled, Trainer, leave_rows_out

Self = TypeVar("Self", bound="Ensemble")

_MOST_PARTS = 3
_ROWS_PER_BLOCK = 2048


@saveable_record
class DefaultFolds(int):
    """The `cv` of a stack that was given none. It equals 3, but is not the user's 3."""

    def __new__(cls) -> "DefaultFolds":
        return super().__new__(cls, 3)

    # scikit-learn's checks allow a subclass of int as a default only if it is callable.
    def __call__(self, of_wrapper: Splitter | None) -> CV:
        """Return the folds of the wrapper, if it holds out rows."""
        return int(self) if of_wrapper is None else of_wrapper

    def _asdict(self) -> dict[str, object]:
        return {}


DEFAULT_FOLDS = DefaultFolds()


def _deal_parts(block: Block, groups: np.ndarray | None) -> np.ndarray:
    """Divide the held-out rows among the second stage's models, in whole groups."""
    if block.fold[-1] > 0 and np.bincount(block.rows).max() == 1:
        return block.fold % _MOST_PARTS
    units = block.rows if groups is None else groups[block.rows]
    return np.unique(units, return_inverse=True)[1] % _MOST_PARTS


class Ensemble(CandidateClassifier):
    """Members that propose labels, and a second stage that scores their proposals."""

    cv: Any
    random_state: Any
    _second_stage: Average | SecondStage

    __metadata_request__fit = ALWAYS_REQUESTED

    def _prepare(self, data: Training, seed: int) -> tuple[Any, Sequence[Trainer]]:
        """Check the parameters; return X as the members take it, and their trainers."""
        raise NotImplementedError

    def _combination(self) -> Any:
        """Return an `Average`, a classifier of pairs, or None for the network."""
        return None

    @property
    def _offers_held_out(self) -> bool:
        return True

    @property
    def _offers_left_out(self) -> bool:
        return True

    def _random_state(self) -> Any:
        return self.random_state

    def _rows_at_once(self, members: list[Member]) -> int:
        is_dense = not all(member.gives_candidates for member in members)
        return min(_ROWS_PER_BLOCK, rows_per_block(is_dense * len(self.classes_)))

    @atomic_fit
    def fit(
        self: Self,
        X: Samples,
        y: Labels,
        sample_weight: Weights = None,
        groups: ArrayLike | None = None,
        *,
        exclude: LabelLists = None,
        unjudged: LabelLists = None,
    ) -> Self:
        """Fit the members on each fold and on all rows, and then the second stage.

        Parameters
        ----------
        X : array-like, sparse matrix or sequence of length n_samples
            The rows, in the form that the class describes.
        {y}
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights, for the members and for the second stage.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group are held out together.
        exclude : collection, collection per row or 0/1 matrix, default=None
            Labels that a rule will be told not to choose, as in its ``fit``. The second
            stage does not learn from them, nor does a member's calibration.
        {unjudged}

        {fitted}
        """
        check_n_jobs(self.n_jobs)
        seed = int(check_random_state(self._random_state()).randint(2**31 - 1))
        X = self._check_X(in_memory(X), reset=True)
        data = self._read_training(
            X, y, sample_weight, exclude, groups=groups, unjudged=unjudged
        )
        Y, weight = data.target.Y, as_row_counts(data.weight)
        used = 1.0 * (weight > 0)
        is_always_true = label_counts(Y, used) == data.judged_weight(used)
        self._always_true = np.flatnonzero(is_always_true)
        labels_per_row = np.average(np.diff(Y.indptr), weights=weight)
        self._n_candidates = int(np.clip(15 * labels_per_row, 100, 1000))

        self._second_stage, splitter = self._combination(), self._splitter(data, seed)
        is_loo = is_leave_one_out(splitter)
        folds = None if is_loo or splitter is None else Folds.cut(splitter, data)
        X, trainers = self._prepare(data, seed)
        if is_loo:
            trainers, fold = leave_rows_out(trainers, len(data))
            folds = Folds.of(data, fold)
        n_fits = len(trainers) * (1 + len(folds.splits) if folds else 1)
        with progress("Ensemble", n_fits + 1, self.verbose) as report:

            def fit_members(rows: np.ndarray | None) -> list[Member]:
                members = []
                for trainer in trainers:
                    members.append(trainer(rows))
                    report(1)
                return members

            if folds:
                self._fit_second_stage(folds, X, fit_members, seed)
            report(1)
            self._members = fit_members(None)
        if self._reads_scores:
            check_row_order(X=data.X, y=y, sample_weight=sample_weight, exclude=exclude)
        return self

    def _splitter(self, data: Training, seed: int) -> Splitter | None:
        """Return what chooses the held-out rows, if any are needed."""
        if not self._offers_held_out:
            return LEAVE_ONE_OUT if self._is_asked_to_leave_out else None
        cv, of_wrapper = self.cv, self._handover and self._handover.splitter
        cv = cv(of_wrapper) if isinstance(cv, DefaultFolds) else cv
        return check_splitter(cv, data.groups is not None, seed)

    def _fit_second_stage(
        self, folds: Folds, X: Samples, fit_members: Callable, seed: int
    ) -> None:
        data = folds.data
        batches: list[HeldOutEvidence] = []
        whole = folds.block(None).masked(data.excluded, data.unjudged)
        parts = _deal_parts(whole, data.groups)

        def examine(fold: int, train: np.ndarray) -> Iterator[HeldOutEvidence]:
            members, places = fit_members(train), np.flatnonzero(whole.fold == fold)
            counts = LabelCounts.of(replace(data, X=None).take(train))
            for some in row_ranges(len(places), self._rows_at_once(members)):
                rows = (block := whole.take(places[some])).rows
                asked = [
                    replace(each, rows=rows) if isinstance(each, Recalled) else each
                    for each in members
                ]
                found = self._evidence(asked, select_rows(X, rows))
                # Signals take most of the memory of a fit, and need few digits.
                found.signals[:] = (each.astype(np.float16) for each in found.signals)
                yield HeldOutEvidence(found, counts, block, parts[places[some]])

        for fold, (train, _) in enumerate(folds.splits):
            batches += examine(fold, train)
        self._second_stage, left_out = fit_second_stage(
            batches, data, self._combination(), seed, self.n_jobs
        )
        if self._handover and self._handover.splitter:
            proba = self._finished(stack_rows(list(left_out)))
            self._handover.held_out = folds.held_out(proba)

    def _evidence(
        self, members: list[Member], X: Samples, request: Request | None = None
    ) -> Evidence:
        answers = [member._pair_signals(X, request, self.n_jobs) for member in members]
        return join_evidence(answers, self._n_candidates, self.n_jobs)

    def _finished(self, proba: Any) -> Any:
        if len(self._always_true):
            is_sure = np.isin(proba.indices, self._always_true)
            proba = with_values(proba, np.maximum(proba.data, is_sure))
        if not self._multiclass:
            return proba
        return normalize_rows(with_values(proba, proba.data.clip(1e-30)))

    def _score_block(self, X: Any, request: Request | None) -> CSR:
        evidence = self._evidence(self._members, X, request)
        return evidence.as_matrix(self._second_stage(evidence, self.n_jobs))

    def _candidates(self, X: Samples, request: Request | None = None) -> CSR:
        check_n_jobs(self.n_jobs)
        X, step = self._check_X(X, reset=False), self._rows_at_once(self._members)
        blocks = map_batches((X, request), self._score_block, step)
        return configured(self._finished(stack_rows(blocks)))
