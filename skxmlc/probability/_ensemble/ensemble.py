"""What the two ensembles share: cross-fitting the members, and asking them."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.utils import check_random_state

from ..._execution.blocks import Block, Blocks
from ..._execution.executor import map_batches
from ..._execution.out_of_core import in_memory
from ..._inputs.checks import check_n_jobs
from ..._inputs.label_matrix import as_row_counts, label_counts, label_priors
from ..._inputs.target import Target
from ..._inputs.training import Training
from ..._utils.docs import with_shared_docs
from ..._utils.fitting import atomic_fit
from ..._utils.rows import row_ranges, rows_per_block, select_rows, stack_rows
from ..._utils.sparse import configured, normalize_rows, with_values
from .._candidates import CandidateClassifier
from .._cross_fit import HeldOut, Split, check_splitter, make_splits, share_weights
from .inputs import LabelCounts
from .members import Evidence, Member, consult
from .second_stage import Average, Lesson, SecondStage, fit_second_stage

Self = TypeVar("Self", bound="Ensemble")
# Fits a member on the training rows with the given numbers; None means all.
Trainer = Callable[[np.ndarray | None], Member]

_DEFAULT_FOLDS = _MOST_PARTS = 3
_ROWS_PER_BLOCK = 2048


def _deal_parts(splits: list[Split], data: Training) -> list[np.ndarray]:
    """Divide the held-out rows among the second stage's models, in whole groups."""
    held_out = [rows for _, rows in splits]
    if len(splits) > 1 and np.bincount(np.concatenate(held_out)).max() == 1:
        return [np.full(len(rows), i % _MOST_PARTS) for i, rows in enumerate(held_out)]
    groups = np.arange(len(data)) if data.groups is None else data.groups
    known = np.unique(groups[np.concatenate(held_out)])
    return [np.searchsorted(known, groups[rows]) % _MOST_PARTS for rows in held_out]


@with_shared_docs
class Ensemble(CandidateClassifier):
    """Members that propose labels, and a second stage that scores their proposals."""

    cv: Any
    random_state: Any
    label_names: Any
    _second_stage: Average | SecondStage

    # Weights are always used, so with routing on nobody needs to ask for them.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    def _prepare(self, data: Training, seed: int) -> tuple[Any, Sequence[Trainer]]:
        """Check the parameters; return X as the members take it, and their trainers."""
        raise NotImplementedError

    def _with_own_labels(self, target: Target, X: Any) -> Target:
        """Add the labels that can be predicted though y lacks them. X may be None."""
        raise NotImplementedError

    def _combination(self) -> Any:
        """Return an `Average`, a classifier of pairs, or None for the network."""
        return None

    def _has_held_out_rows(self) -> bool:
        return True

    def _random_state(self) -> Any:
        return self.random_state

    def _rows_at_once(self, members: list[Member]) -> int:
        bases = [member.base for member in members if hasattr(member, "base")]
        is_dense = not all(base.gives_candidates for base in bases)
        return min(_ROWS_PER_BLOCK, rows_per_block(is_dense * len(self.classes_)))

    @atomic_fit
    def fit(
        self: Self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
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

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._fit_and_hold_out(X, y, sample_weight, groups)
        return self

    def _fit_and_hold_out(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, cv: Any = None
    ) -> HeldOut | None:
        """Fit. `cv` is that of a wrapper, and takes the place of the default."""
        check_n_jobs(self.n_jobs)
        self._check_verbose()
        seed = int(check_random_state(self._random_state()).randint(2**31 - 1))
        X = self._check_X(in_memory(X), reset=True)
        data = Training.parse(X, y, sample_weight, self.label_names, groups=groups)
        if self.label_names is None:
            data = replace(data, target=self._with_own_labels(data.target, data.X))
        self._remember_labels(data.target, self.label_names)
        Y, weight = data.target.Y, as_row_counts(data.weight)
        n_rows_with = label_counts(Y, 1.0 * (weight > 0))
        self._always_true = np.flatnonzero(n_rows_with == np.count_nonzero(weight))
        labels_per_row = np.average(np.diff(Y.indptr), weights=weight)
        self._n_candidates = int(np.clip(15 * labels_per_row, 100, 1000))

        combination, splits = self._combination(), []
        if not isinstance(combination, Average):
            is_default = (
                isinstance(self.cv, numbers.Integral) and self.cv == _DEFAULT_FOLDS
            )
            cv = cv if cv is not None and is_default else self.cv
            splits = make_splits(check_splitter(cv, groups is not None, seed), data)
        X, trainers = self._prepare(data, seed)
        with self._progress(
            "Ensemble", (len(splits) + 1) * len(trainers) + 1
        ) as report:

            def fit_members(rows: np.ndarray | None) -> list[Member]:
                members = []
                for trainer in trainers:
                    members.append(trainer(rows))
                    report(1)
                return members

            blocks: list[Block] = []
            self._second_stage = combination
            if splits:
                lessons = self._cross_fit(fit_members, replace(data, X=X), splits)
                self._second_stage, blocks = fit_second_stage(
                    lessons, data, combination, seed, self.n_jobs
                )
            report(1)
            self._members = fit_members(None)
        if not splits:
            return None
        *fields, _ = zip(*blocks, strict=True)
        whole = Block(*(stack_rows([*parts]) for parts in fields))
        whole = whole._replace(matrix=self._finished(whole.matrix))
        priors = [label_priors(Y[train], weight[train]) for train, _ in splits]
        return HeldOut(Blocks([whole]), np.array(priors), label_priors(Y, weight))

    def _cross_fit(
        self, fit_members: Callable, data: Training, splits: list[Split]
    ) -> list[Lesson]:
        lessons, weight = [], share_weights(splits, as_row_counts(data.weight))
        for fold, parts in enumerate(_deal_parts(splits, data)):
            train, held_out = splits[fold]
            members = fit_members(train)
            counts = LabelCounts.of(replace(data, X=None).take(train))
            for some in row_ranges(len(held_out), self._rows_at_once(members)):
                rows = held_out[some]
                evidence = self._consult(members, select_rows(data.X, rows))
                folds = np.full(len(rows), fold)
                block = Block(None, data.target.Y[rows], weight[rows], rows, folds)
                lessons.append(Lesson(evidence, counts, block, parts[some]))
        return lessons

    def _consult(self, members: list[Member], X: Any) -> Evidence:
        opinions = [member.ask(X, self.n_jobs) for member in members]
        return consult(opinions, self._n_candidates, self.n_jobs)

    def _finished(self, proba: Any) -> Any:
        if len(self._always_true):
            is_sure = np.isin(proba.indices, self._always_true)
            proba = with_values(proba, np.maximum(proba.data, is_sure))
        if not self._multiclass:
            return proba
        return normalize_rows(with_values(proba, proba.data.clip(1e-30)))

    def _score_block(self, X: Any) -> Any:
        evidence = self._consult(self._members, X)
        return evidence.as_matrix(self._second_stage(evidence, self.n_jobs))

    def _search_rows(self, X: Any) -> Any:
        check_n_jobs(self.n_jobs)
        X, step = self._check_X(X, reset=False), self._rows_at_once(self._members)
        blocks = map_batches((X,), self._score_block, step)
        return configured(self._finished(stack_rows(blocks)))
