"""Fitting a stack's members: on each fold, or once with each row left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..._core.request import Request
from ..._core.training import Training
from ..._inputs.target import Target
from ..._utils.rows import stack_rows
from ..._utils.types import Matrix, Samples
from .._adapter.fitter import BaseFitter
from .._contract import no_signals
from .._cross_fit import check_can_leave_out, leave_each_out
from .._held_out import COUNTING_FOLDS, Recall, Signals
from .evidence import Member

# Fits a member on the training rows with the given numbers; None means all.
Trainer = Callable[[np.ndarray | None], Member]


@dataclass(frozen=True)
class Recalled:
    """Stands in for a member, with what it says of training `rows` without them."""

    recall: Recall
    gives_candidates: bool
    rows: np.ndarray

    def _pair_signals(
        self, X: Samples, request: Request | None = None, n_jobs: int | None = None
    ) -> tuple[Matrix, Signals]:
        return self.recall(self.rows)


@dataclass(frozen=True)
class LeftOut:
    """A member of all rows, with each row's fold and its probabilities without it."""

    member: Member
    proba: Matrix
    fold: np.ndarray
    recall: Callable[[np.ndarray], Recall] | None

    def __call__(self, train: np.ndarray | None) -> Member:
        """Be the member's `Trainer`, which has nothing more to fit."""
        if train is None:
            return self.member
        recall = self.recall(train) if self.recall else self._without_signals
        return Recalled(recall, sparse.issparse(self.proba), train[:0])

    def _without_signals(self, rows: np.ndarray) -> tuple[Matrix, Signals]:
        return self.proba[rows], no_signals


@dataclass(frozen=True)
class BaseTrainer:
    """The `Trainer` of a base. `extra` rows are fitted on, but never held out."""

    fitter: BaseFitter
    data: Training
    extra: Training | None = None

    def __call__(self, rows: np.ndarray | None) -> Member:
        """Fit the base."""
        own = self.data if rows is None else self.data.take(rows)
        member = self.fitter.fit(self._with_extra(own))
        if rows is None:
            self.fitter.warn_of_failures()
        return member

    def leave_out(self) -> LeftOut:
        """Fit the base once, on all rows."""
        all_rows = self._with_extra(self.data)
        member, held_out = leave_each_out(self.fitter, all_rows)
        proba, fold = held_out.in_order(len(all_rows))
        return LeftOut(member, proba, fold[: len(self.data)], held_out.recall)

    def _with_extra(self, own: Training) -> Training:
        if (extra := self.extra) is None:
            return own
        cells = own.unjudged
        if cells:
            none = sparse.csr_array(extra.target.Y.shape, dtype=bool)
            cells = replace(cells, listed=stack_rows([cells.listed, none]))
        return Training(
            stack_rows([own.X, extra.X]),
            Target(stack_rows([own.target.Y, extra.target.Y]), "sparse"),
            np.append(own.weight, extra.weight),
            unjudged=cells,
        )


def leave_rows_out(
    trainers: Sequence[Trainer], n_rows: int
) -> tuple[list[Trainer], np.ndarray]:
    """Fit the bases once. Return what stands in for the trainers, and each row's fold.

    The other members, and all that counts labels, learn from the other rows' folds.
    Those are the first base's, which keep repeated rows together.
    """
    bases = {
        i: each
        for i, each in enumerate(trainers)
        if isinstance(each, BaseTrainer) and not each.fitter.is_prefit
    }
    for base in bases.values():
        check_can_leave_out(base.fitter, base.data)
        if base.fitter.memory is None:  # Else the member may need no fit at all.
            base.fitter.transform(base.data, hide_y=True)
    done, folds = list(trainers), []
    for i, base in bases.items():
        done[i] = left_out = base.leave_out()
        folds.append(left_out.fold)
    return done, folds[0] if folds else np.arange(n_rows) % COUNTING_FOLDS
