"""Rows that a base was not trained on, and the folds that choose them."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Final, NoReturn

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ShuffleSplit,
    check_cv,
)

from .._core.block import Block
from .._core.ranking import Ranking
from .._core.training import Training
from .._execution.blocks import Blocks
from .._execution.out_of_core import itself
from .._inputs.checks import check_number
from .._inputs.label_matrix import as_row_counts
from .._utils.rows import stack_rows
from .._utils.types import CV, Matrix, Seed, Splitter

Split = tuple[np.ndarray, np.ndarray]
# Gives further numbers about any pairs of a row and a label, an array for each kind.
Signals = Callable[[Ranking], list[np.ndarray]]
# Gives the probabilities and signals of the training rows with the given numbers.
Recall = Callable[[np.ndarray], tuple[Matrix, Signals]]

LEAVE_ONE_OUT: Final = "loo"
# Where one base serves all rows, what counts labels does so in the other rows' folds.
COUNTING_FOLDS = 10


@dataclass(frozen=True)
class HeldOut:
    """Blocks of rows that a base was not trained on, with its probabilities for them.

    ``priors[fold]`` are label frequencies that did not count the rows of that fold, and
    `final_priors` are those in the training rows of the base that is kept. A base that
    leaves each row out, and has signals for a stack, gives `recall`. That takes the
    rows in which the signals may count labels.
    """

    blocks: Blocks
    priors: np.ndarray
    final_priors: np.ndarray
    recall: Callable[[np.ndarray], Recall] | None = None

    @classmethod
    def of_each_row(
        cls,
        data: Training,
        proba: Matrix,
        together: np.ndarray,
        recall: Callable[[np.ndarray], Recall] | None = None,
    ) -> "HeldOut":
        """Take all rows' probabilities. Rows of equal `together` were left out so."""
        Y, weight = data.target.Y, as_row_counts(data.weight)
        block = Block.of(proba, Y, weight)._replace(fold=together % COUNTING_FOLDS)
        priors = data.priors_without_each(block.fold, COUNTING_FOLDS)
        return cls(Blocks([block]), priors, data.priors(), recall)

    def in_order(self, n_rows: int) -> tuple[Matrix, np.ndarray]:
        """Return the probabilities and the fold of every row."""
        parts = ((b.matrix, b.fold, b.rows) for b in self.blocks.gather(itself))
        proba, fold, rows = (stack_rows([*each]) for each in zip(*parts, strict=True))
        if np.array_equal(rows, np.arange(n_rows)):
            return proba, fold
        if not np.array_equal(rows[order := rows.argsort()], np.arange(n_rows)):
            raise cannot_leave_out("the base's own cv does not hold out each row once")
        return proba[order], fold[order]

    def only(self, keep: np.ndarray) -> "HeldOut":
        """Keep the rows whose numbers a mask marks."""
        return replace(self, blocks=self.blocks.map(Block.only, keep))

    def masked(self, data: Training) -> "HeldOut":
        """Leave the excluded labels and the unjudged cells out of all counts."""
        if not (data.excluded or data.unjudged):
            return self
        blocks = self.blocks.map(Block.masked, data.excluded, data.unjudged)
        return replace(self, blocks=blocks)


def _row_numbers(block: Block) -> np.ndarray:
    return block.rows[block.weight > 0]


def deal_rows(
    held_out: HeldOut, data: Training, n_parts: int, seed: Seed
) -> np.ndarray:
    """Return the part that each row belongs to, or -1 if it is not held out.

    Groups stay together. There are no more parts than rows, or than groups.
    """
    rows = np.unique(np.concatenate(held_out.blocks.gather(_row_numbers)))
    groups = None if data.groups is None else data.groups[rows]
    n_parts = min(n_parts, len(rows if groups is None else np.unique(groups)))
    part_of = np.full(len(data), -1)
    part_of[rows] = 0
    if n_parts > 1:
        splitter = check_splitter(n_parts, groups is not None, seed)
        assert not isinstance(splitter, str)
        for i, (_, part) in enumerate(splitter.split(rows, None, groups)):
            part_of[rows[part]] = i
    return part_of


def is_leave_one_out(cv: CV) -> bool:
    """Tell whether `cv` asks for the estimates from one fit."""
    return isinstance(cv, str) and cv == LEAVE_ONE_OUT


def cannot_leave_out(cause: str) -> ValueError:
    """Build the error for what needs folds."""
    return ValueError(f"cv='loo' cannot be used, as {cause}. Use folds, such as cv=3.")


class HiddenLabels:
    """Stands in for y where transformers are fitted once, and fails if it is read.

    Their tags do not tell which of them learn from y: ``SelectKBest`` denies it.
    """

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise cannot_leave_out("a transformer before the base learns from y")

    __array__ = __len__ = __iter__ = __getitem__ = __eq__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # Pickling and hashing look for such names.
            raise AttributeError(name)
        self._refuse()


def check_splitter(cv: CV, grouped: bool, random_state: Seed) -> Splitter:
    """Turn `cv` into a splitter. Unlike ``check_cv``, numbers shuffle the rows.

    "loo" stays as it is, for the base to act on.
    """
    if is_leave_one_out(cv):
        if grouped:
            raise cannot_leave_out("it cannot keep the rows of groups together")
        return LEAVE_ONE_OUT
    if isinstance(cv, numbers.Integral):
        n_splits = check_number(cv, "cv", 2, integer=True)
        folds = GroupKFold if grouped else KFold
        return folds(n_splits, shuffle=True, random_state=random_state)
    if isinstance(cv, numbers.Real):
        share = check_number(cv, "cv", 0, 1, strict=True)
        single = GroupShuffleSplit if grouped else ShuffleSplit
        return single(1, test_size=share, random_state=random_state)
    if cv is None or isinstance(cv, str):
        raise ValueError(
            "cv must be a float in (0, 1), an integer >= 2, 'loo', a splitter or an "
            f"iterable of splits; got cv={cv!r}. For a fitted base, use "
            "FrozenEstimator."
        )
    return check_cv(cv)


@dataclass(frozen=True)
class Folds:
    """The (training, held-out) row numbers of each split of some `data`."""

    data: Training
    splits: list[Split]

    @classmethod
    def cut(cls, splitter: Splitter, data: Training) -> "Folds":
        """Ask a splitter, and check its answer."""
        rows = np.arange(len(data))
        assert not isinstance(splitter, str)
        made = splitter.split(data.X, data.target.as_given(), data.groups)
        try:
            splits = [(rows[train], rows[held_out]) for train, held_out in made]
        except IndexError as error:
            raise ValueError(f"cv must give row numbers of X: {error}") from error
        if not splits or not all(
            data.weight[train].any() and len(held) for train, held in splits
        ):
            raise ValueError(
                "cv must give at least one split, each with held-out rows and with "
                "training rows whose sample_weight is not all zero."
            )
        if not any(data.weight[held].any() for _, held in splits):
            raise ValueError(
                "Every held-out row has sample_weight zero. Use another split."
            )
        return cls(data, splits)

    @classmethod
    def of(cls, data: Training, fold: np.ndarray) -> "Folds":
        """Hold out each row once, given its fold."""
        masks = (fold == each for each in np.unique(fold))
        return cls(data, [(np.flatnonzero(~m), np.flatnonzero(m)) for m in masks])

    def block(self, proba: Matrix | None) -> Block:
        """Put the truth beside the probabilities of each split's held-out rows in turn.

        A row's weight is divided among the splits that hold it out.
        """
        rows = np.concatenate([rows for _, rows in self.splits])
        weight = as_row_counts(self.data.weight)[rows] / np.bincount(rows)[rows]
        sizes = [len(rows) for _, rows in self.splits]
        fold = np.repeat(np.arange(len(sizes)), sizes)
        return Block(proba, self.data.target.Y[rows], weight, rows, fold)

    def held_out(self, proba: Matrix, refit: bool = True) -> HeldOut:
        """Do as `block`, and add the frequencies in the training rows."""
        priors = [self.data.priors(train) for train, _ in self.splits]
        final_priors = self.data.priors() if refit else priors[0]
        return HeldOut(Blocks([self.block(proba)]), np.array(priors), final_priors)
