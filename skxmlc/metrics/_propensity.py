"""Propensity-scored metrics, which reward a rare label more than a common one."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.ranking import Ranking, rank
from .._inputs.checks import check_flag, check_number, check_sample_weight
from .._inputs.label_matrix import label_counts
from .._inputs.names import LabelAxis
from .._inputs.per_label import PerLabel, check_per_label
from .._inputs.target import Target
from .._utils.sparse import with_values
from ._arguments import check_choices
from ._choices import Choices, rescaled
from ._ranking import row_dcg, row_ndcg
from ._registry import RowTerms, declare


def inverse_propensity(
    y_train: Any, A: float = 0.55, B: float = 1.5, *, sample_weight: Any = None
) -> np.ndarray:
    """Compute 1 + (ln n - 1) * ((B + 1) / (count + B))^A for each label.

    This is the usual model, in extreme classification, of 1 / P(a relevant label was
    recorded), for a label that `count` of `n` training rows have. With fewer than e
    rows it would fall below 1, and is 1 instead. Published tables use the defaults,
    except for Wikipedia data (A=0.5, B=0.4) and Amazon data (A=0.6, B=2.6).

    Parameters
    ----------
    y_train : tag collections, 0/1 matrix or array-like of shape (n_samples,)
        Training labels, in any form that the metrics take as `y_true`.
    A : float, default=0.55
        How fast the result falls as a label gets more common. At least 0.
    B : float, default=1.5
        Added to each count. Positive.
    sample_weight : array-like of shape (n_samples,), default=None
        How many rows each row stands for. Their scale matters.

    Returns
    -------
    inverse_propensity : ndarray of shape (n_labels,)
        At least 1, and largest for the rarest labels. Tags are in sorted order. If the
        labels have names, the array remembers them, and the metrics match it by name.

    Examples
    --------
    >>> from skxmlc.metrics import inverse_propensity
    >>> inverse_propensity([[1, 0]] * 99 + [[1, 1]]).round(2)
    array([1.47, 4.61])
    """
    A, B = check_number(A, "A", 0), check_number(B, "B", 0, strict=True)
    training = Target.read(y_train, "y_train")
    if training.multiclass and training.is_numbers:
        training = training.by_position("y_train")
    Y, names = training.Y, training.names
    weight = check_sample_weight(sample_weight, Y.shape[0])
    scale = max(np.log(weight.sum()) - 1, 0.0)
    with np.errstate(over="ignore"):
        rarity = ((B + 1) / (label_counts(Y, weight) + B)) ** A
        values = 1 + scale * rarity if scale else np.ones_like(rarity)
    if not np.isfinite(values).all():
        raise ValueError(
            f"With A={A} and B={B}, the rarest label's inverse propensity is too large "
            "for a float. Use a smaller A or a larger B."
        )
    return values if names is None else PerLabel(values, names, training.is_matrix)


def check_rewards(values: Any, labels: LabelAxis) -> np.ndarray:
    """Return the inverse propensity of each label."""
    return check_per_label(values, "inverse_propensity", labels, rare=True)


class Rewarded(NamedTuple):
    """A row-wise metric in which each hit gains its label's reward.

    Gains are in units of ``2**exponent``, so that their sums cannot overflow.
    """

    choices: Choices
    metric: str
    rewards: np.ndarray
    exponent: int

    @classmethod
    def of(cls, choices: Choices, metric: str, rewards: np.ndarray) -> "Rewarded":
        """Take the unit from the largest reward that any row can gain."""
        is_true = label_counts(choices.truth.Y, choices.weight) > 0
        return cls(choices, metric, *rescaled(rewards * is_true))

    def achieved(self) -> np.ndarray:
        """Return the value of each row's choices."""
        chosen = self.choices.ranking
        gains = self.rewards[chosen.labels] * self.choices.hits
        return self._values(chosen._replace(values=gains))

    def best(self, n_jobs: int | None = None) -> np.ndarray:
        """Return the best value that any ranking reaches in each row."""
        Y = self.choices.truth.Y
        gains = with_values(Y, self.rewards[Y.indices])
        return self._values(rank(gains, self.choices.k, n_jobs=n_jobs))

    def _values(self, gains: Ranking) -> np.ndarray:
        k, n_true = self.choices.k, self.choices.n_true
        if self.metric == "dcg":
            return row_dcg(gains)
        if self.metric == "ndcg":
            return row_ndcg(gains, n_true, k)
        slots = k if self.metric == "precision" else np.maximum(n_true, 1)
        return gains.row_sums() / slots


def _rewarded_terms(
    metric: str, choices: Choices, columns: np.ndarray, rewards: np.ndarray | None
) -> RowTerms:
    assert rewards is not None
    # Labels that only `columns` brought in are true nowhere.
    rewards = np.pad(rewards, (0, choices.truth.n_labels - len(rewards)))
    rows = Rewarded.of(choices, metric, rewards)
    return RowTerms(rows.achieved(), rows.best(), rows.exponent)


def _propensity_scored(
    choices: Choices, metric: str, rewards: Any, normalize: bool, n_jobs: int | None
) -> float:
    rows = Rewarded.of(choices, metric, check_rewards(rewards, choices.truth.axis))
    achieved = choices.mean(rows.achieved())
    if check_flag(normalize, "normalize"):
        best = choices.mean(rows.best(n_jobs))
        return achieved / best if best else 0.0
    try:
        return math.ldexp(achieved, rows.exponent)
    except OverflowError:
        raise ValueError(
            "inverse_propensity is so large that the score is too large for a float. "
            "Scale it down, or use normalize=True."
        ) from None


@declare(of_rows=partial(_rewarded_terms, "precision"))
def ps_precision_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    inverse_propensity: Any,
    normalize: bool = True,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """Compute precision@k with each hit worth its label's inverse propensity.

    {parameters}

    Returns
    -------
    score : float
        Between 0 and 1 if normalised.

    Examples
    --------
    {example}
    >>> ps_precision_at_k(y_true, y_score, k=2, inverse_propensity=[1, 2, 3, 4])
    0.5
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return _propensity_scored(
        choices, "precision", inverse_propensity, normalize, n_jobs
    )


@declare(of_rows=partial(_rewarded_terms, "recall"))
def ps_recall_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    inverse_propensity: Any,
    normalize: bool = True,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """Compute recall@k with each hit worth its label's inverse propensity.

    Each row divides by its plain number of true labels.

    {parameters}

    Returns
    -------
    score : float
        Between 0 and 1 if normalised.

    Examples
    --------
    {example}
    >>> ps_recall_at_k(y_true, y_score, k=2, inverse_propensity=[1, 2, 3, 4])
    0.625
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return _propensity_scored(choices, "recall", inverse_propensity, normalize, n_jobs)


@declare(of_rows=partial(_rewarded_terms, "dcg"))
def ps_dcg_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    inverse_propensity: Any,
    normalize: bool = True,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """Compute DCG@k with each hit worth its label's inverse propensity.

    {parameters}

    Returns
    -------
    score : float
        Between 0 and 1 if normalised.

    Examples
    --------
    {example}
    >>> ps_dcg_at_k(y_true, y_score, k=2, inverse_propensity=[1, 2, 3, 4])
    0.401...
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return _propensity_scored(choices, "dcg", inverse_propensity, normalize, n_jobs)


@declare(of_rows=partial(_rewarded_terms, "ndcg"))
def ps_ndcg_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int,
    inverse_propensity: Any,
    normalize: bool = True,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """Compute NDCG@k with each hit worth its label's inverse propensity.

    Each row divides by its plain ideal DCG@k.

    {parameters}

    Returns
    -------
    score : float
        Between 0 and 1 if normalised.

    Examples
    --------
    {example}
    >>> ps_ndcg_at_k(y_true, y_score, k=2, inverse_propensity=[1, 2, 3, 4])
    0.443...
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return _propensity_scored(choices, "ndcg", inverse_propensity, normalize, n_jobs)
