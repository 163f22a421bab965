"""Splitters that spread every label over the folds."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.utils import check_random_state

from .._inputs.checks import check_same_rows
from .._inputs.target import Target
from .._kernels.rows import Rows
from .._kernels.stratify import deal_rows, swap_rows
from .._utils.docs import documented_like
from .._utils.rows import count_rows
from .._utils.types import CSR, Labels, Samples
from ..persistence import Saveable

Splits = Iterator[tuple[np.ndarray, np.ndarray]]

_ROUNDS_OF_SWAPS = 4


def _label_matrix(X: Samples, y: Labels | None) -> CSR:
    if y is None:
        raise ValueError("A stratified split needs the labels, but y is None.")
    Y = Target.read(y).Y
    check_same_rows(Y, count_rows(X))
    return Y


def _stratify(Y: CSR, sizes: list[int], rng: np.random.RandomState) -> np.ndarray:
    """Return each row's fold. `sizes` must add up to the number of rows."""
    (n_rows, n_labels), (_, labels, indptr) = Y.shape, Rows.of(Y)
    frequency = np.bincount(Y.indices, minlength=n_labels)
    # Rows go by their rarest label, which has the least room for error.
    keys = (frequency * np.int64(n_labels) + np.arange(n_labels))[Y.indices]
    has_labels, rarest = np.diff(Y.indptr) > 0, np.full(n_rows, 2**62)
    rarest[has_labels] = np.minimum.reduceat(keys, Y.indptr[:-1][has_labels])
    shuffled = rng.permutation(n_rows)
    order = shuffled[np.argsort(rarest[shuffled], kind="stable")]

    fold_of = np.empty(n_rows, np.int32)
    counts = np.zeros((n_labels, len(sizes)), np.int32)
    state = 1 / np.maximum(frequency, 1), np.array(sizes, float), counts, fold_of
    deal_rows(labels, indptr, order, *state)
    # Neighbours in that order share their rarest label, so a swap leaves it spread.
    for shift in range(1, min(_ROUNDS_OF_SWAPS + 1, n_rows)):
        swap_rows(labels, indptr, order, shift, *state)
    return fold_of


class MultilabelStratifiedKFold(Saveable, KFold):
    """K folds, each of which gets its share of every label's rows.

    This is iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011): rows with
    the rarest labels are dealt first. Here a row's fold is chosen by all of its labels,
    and swaps of rows improve the result. The folds' sizes differ by at most one.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, from 2 to the number of rows.
    shuffle : bool, default=False
        Whether `random_state` decides among equally good folds. With False, the same
        labels always give the same folds.
    random_state : int, RandomState instance or None, default=None
        Seeds the shuffle.

    Examples
    --------
    >>> from skxmlc.model_selection import MultilabelStratifiedKFold
    >>> tags = [["rare"], ["rare", "usual"], ["usual"], ["usual"]]
    >>> for _, test in MultilabelStratifiedKFold(2).split(tags, tags):
    ...     print(sum("rare" in tags[row] for row in test), "of", len(test))
    1 of 2
    1 of 2
    """

    def split(self, X: Samples, y: Labels, groups: object = None) -> Splits:
        """Generate the row numbers of each split.

        Parameters
        ----------
        X : array-like, sparse matrix or sequence of length n_samples
            Only its length matters.
        y : tag collections, 0/1 matrix or array-like of shape (n_samples,)
            The labels to spread. A sparse matrix stays sparse.
        groups : object, default=None
            Ignored, with a warning.

        Returns
        -------
        splits : iterator of (ndarray, ndarray)
            The training rows and the test rows, each in increasing order.
        """
        Y = _label_matrix(X, y)
        plain = KFold(self.n_splits).split(Y, groups=groups)
        rng = check_random_state(self.random_state if self.shuffle else 0)
        fold_of = _stratify(Y, [len(test) for _, test in plain], rng)
        return (
            (np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
            for fold in range(self.n_splits)
        )


class MultilabelStratifiedShuffleSplit(Saveable, ShuffleSplit):
    """Random splits, whose two parts get their share of every label's rows.

    The method is that of :class:`MultilabelStratifiedKFold`. The parts have exactly the
    sizes that ``ShuffleSplit`` gives them.

    Parameters
    ----------
    n_splits : int, default=10
        The number of splits.
    test_size : float or int, default=None
        The share or number of test rows. None is the rest of `train_size`, or else 0.1.
    train_size : float or int, default=None
        The share or number of training rows. None is the rest.
    random_state : int, RandomState instance or None, default=None
        Seeds the splits.

    Examples
    --------
    >>> from skxmlc.model_selection import MultilabelStratifiedShuffleSplit
    >>> tags = [["rare"]] * 4 + [["usual"]] * 16
    >>> splitter = MultilabelStratifiedShuffleSplit(1, test_size=0.25)
    >>> train, test = next(splitter.split(tags, tags))
    >>> [tags[row] for row in test]
    [['rare'], ['usual'], ['usual'], ['usual'], ['usual']]
    """

    @documented_like(MultilabelStratifiedKFold.split)
    def split(self, X: Samples, y: Labels, groups: object = None) -> Splits:
        """Generate the row numbers of each split."""
        Y, rng = _label_matrix(X, y), check_random_state(self.random_state)
        plain = ShuffleSplit(
            1, test_size=self.test_size, train_size=self.train_size, random_state=0
        )
        sizes = [*map(len, next(plain.split(Y, groups=groups)))]
        sizes += [unused] if (unused := Y.shape[0] - sum(sizes)) else []
        folds = (_stratify(Y, sizes, rng) for _ in range(self.n_splits))
        return ((np.flatnonzero(of == 0), np.flatnonzero(of == 1)) for of in folds)
