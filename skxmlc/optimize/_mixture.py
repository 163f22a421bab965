"""A random choice among linear rules."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_random_state

from .._core.decision import Decision, is_at_most
from .._core.exclusion import read_scores
from .._core.ranking import expected_counts
from .._core.top_k import select, top_k
from .._inputs.checks import (
    as_numbers,
    check_k,
    check_n_jobs,
    check_option,
    check_probabilities,
    check_vector,
)
from .._kernels.select import hash_slots
from .._utils.docs import documented_like
from .._utils.types import LabelLists, Matrix, MatrixLike, Seed
from ..persistence import Saveable

_HASHED_LABELS = 3


class Mixture(Saveable):
    """A randomised classifier: rule r takes the top k of ``a[r] * eta + b[r]``.

    Parameters
    ----------
    a, b : array-like of shape (n_rules, n_labels)
        The slope and intercept of each rule.
    weights : array-like of shape (n_rules,)
        The probability that a row takes each rule. They must sum to 1.

    Attributes
    ----------
    coef : ndarray of shape (n_rules, n_labels, 2)
        `a` and `b` side by side. The attributes `a` and `b` are views of it.

    Examples
    --------
    >>> from skxmlc.optimize import Mixture
    >>> mixture = Mixture(a=[[1, 1], [1, 4]], b=[[0, 0], [0, -1]], weights=[0.75, 0.25])
    >>> mixture
    Mixture(2 rules, 2 labels)
    >>> mixture.a[1]
    array([1., 4.])
    """

    def __init__(self, a: ArrayLike, b: ArrayLike, weights: ArrayLike) -> None:
        a, b = as_numbers(a, "a"), as_numbers(b, "b")
        if a.ndim != 2 or a.shape != b.shape:
            raise ValueError(
                "a and b must both have shape (n_rules, n_labels); got "
                f"{a.shape} and {b.shape}."
            )
        self.coef = np.stack([a, b], axis=-1, dtype=np.float64)
        if not np.isfinite(self.coef).all():
            raise ValueError("a or b contains NaN or infinity. Use finite numbers.")
        self.weights = check_vector(weights, "weights", len(a), "rule")
        if not np.isclose(self.weights.sum(), 1):
            raise ValueError(f"weights must sum to 1, not to {self.weights.sum()}.")

    @property
    def a(self) -> np.ndarray:
        """The slopes, of shape (n_rules, n_labels)."""
        return self.coef[..., 0]

    @property
    def b(self) -> np.ndarray:
        """The intercepts, of shape (n_rules, n_labels)."""
        return self.coef[..., 1]

    @documented_like(top_k)
    def predict(
        self,
        proba: MatrixLike,
        *,
        k: int,
        budget: str = "exact",
        sampling: str = "independent",
        random_state: Seed = None,
        exclude: LabelLists = None,
        n_jobs: int | None = None,
    ) -> Matrix:
        """Draw a rule for each row, and choose its k labels.

        Parameters
        ----------
        proba : {array-like, sparse matrix} of shape (n_samples, n_labels)
            Probabilities. A sparse row chooses among its stored entries.
        k : int
            The number of labels per row.
        budget : {"exact", "at_most"}, default="exact"
            As in :func:`predict_batch`. Use the one that the mixture was found for.
        sampling : {"independent", "hash"}, default="independent"
            Whether each row's rule is a fresh draw, or follows from its probabilities,
            as in :class:`~skxmlc.FrankWolfeMacroClassifier`.
        random_state : int, RandomState instance or None, default=None
            Seeds the draws. With "hash", None is the seed 0.

        Returns
        -------
        y_pred : {ndarray, sparse matrix} of shape (n_samples, n_labels)
            A 0/1 matrix; CSR if `proba` is sparse.

        Examples
        --------
        >>> from skxmlc.optimize import Mixture
        >>> Mixture(a=[[1, 4]], b=[[0, 0]], weights=[1]).predict([[0.6, 0.2]], k=1)
        array([[0, 1]])
        """
        check_n_jobs(n_jobs)
        check = partial(check_probabilities, n_jobs=n_jobs)
        proba, _, excluded = read_scores(proba, "proba", exclude, check)
        n_rows, n_labels = proba.shape
        if check_option(sampling, "sampling", ["independent", "hash"]) == "hash":
            seed = check_random_state(random_state or 0).randint(2**31 - 1)
            draws = hash_rows(proba, seed, n_jobs)
        else:
            draws = check_random_state(random_state).random_sample(n_rows)
        decision = Decision(
            check_k(k, n_labels),
            self.coef,
            draw_rules(self.weights, draws),
            at_most=is_at_most(budget),
            n_jobs=n_jobs,
            priors=expected_counts(proba, np.ones(n_rows))[0].copy(),
            excluded=excluded,
        )
        chosen = decision.choose(proba).indicator(n_labels, np.int64)
        return chosen if sparse.issparse(proba) else chosen.toarray()

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        return f"Mixture({len(self)} rules, {self.coef.shape[1]} labels)"


class RandomStream(Saveable):
    """The numbers of ``default_rng(seed).random``, kept as two integers.

    A Generator pickled under NumPy 2 does not load under NumPy 1.
    """

    def __init__(self, seed: int) -> None:
        self.seed, self.n_drawn = seed, 0

    def random(self, size: int) -> np.ndarray:
        """Return the next `size` numbers, each in [0, 1)."""
        start, self.n_drawn = self.n_drawn, self.n_drawn + size
        bits = np.random.PCG64(self.seed).advance(start)
        return np.random.Generator(bits).random(size)


def draw_rules(weights: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Turn numbers in [0, 1) into rule numbers with the given probabilities."""
    return np.asarray(weights).cumsum()[:-1].searchsorted(uniform, side="right")


def hash_rows(proba: Matrix, seed: int, n_jobs: int | None) -> np.ndarray:
    """Return a number in [0, 1) per row, from its likeliest labels alone.

    Probabilities are rounded, because their last bits change with the batch, and the
    labels' hashes are summed, so that near-ties may come in either order. A zero is
    skipped, stored or not. Saved models rely on this function staying as it is.
    """
    labels, values = select(proba, min(_HASHED_LABELS, proba.shape[1]), n_jobs=n_jobs)
    return hash_slots(labels, values, np.uint64(seed))
