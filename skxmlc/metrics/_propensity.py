"""Propensity-scored metrics, which reward a rare label more than a common one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._core.ranking import Ranking, rank
from .._inputs.checks import check_flag, check_number, check_sample_weight
from .._inputs.label_matrix import label_counts
from .._inputs.named_arrays import PerLabel
from .._inputs.target import Target
from .._utils.sparse import with_values
from .._utils.types import Labels, PerLabelValues, Weights
from ._choices import Choices, check_rewards, rescaled
from ._ranking import row_dcg, row_ndcg
from ._registry import Family, Metric, RowTerms, declare


def inverse_propensity(
    y_train: Labels | Target,
    A: float = 0.55,
    B: float = 1.5,
    *,
    sample_weight: Weights = None,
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


def _row_terms(
    per_row: Callable, choices: Choices, n_jobs: int | None = None, best: bool = True
) -> RowTerms:
    """Return what each row gains, over what its `best` ranking would, or else over 1.

    The unit is the largest reward that any row can gain, so that no sum overflows.
    """
    assert choices.rewards is not None
    Y, chosen = choices.truth.Y, choices.ranking
    can_be_gained = label_counts(Y, choices.weight) > 0
    rewards, exponent = rescaled(choices.rewards * can_be_gained)
    gains = chosen._replace(values=rewards[chosen.labels] * choices.hits)
    achieved = per_row(choices, gains)
    if not best:
        return RowTerms(achieved, np.ones_like(achieved), exponent)
    gains = rank(with_values(Y, rewards[Y.indices]), choices.k, n_jobs=n_jobs)
    return RowTerms(achieved, per_row(choices, gains), exponent)


@dataclass(kw_only=True)
class Rewarded(Family[float]):
    """Metrics defined by their value per row, given what each chosen label gains.

    Parameters
    ----------
    inverse_propensity : array-like of shape (n_labels,) or dict
        The reward for finding each label. A dict, a pandas Series and the result of
        :func:`inverse_propensity` are matched by name where the labels have names,
        and a label that they lack gets the largest reward.
    normalize : bool, default=True
        Divide by the best value that any ranking reaches on `y_true`. This is a
        ratio of two sums over the data set, as in published tables.

    Returns
    -------
    score : float
        Between 0 and 1 if normalised.
    """

    inverse_propensity: PerLabelValues
    normalize: bool = True

    def evaluate(self, per_row: Callable[[Choices, Ranking], np.ndarray]) -> float:
        choices = self.choices()
        rewards = check_rewards(self.inverse_propensity, choices.truth.axis)
        choices = replace(choices, rewards=rewards)
        normalize = check_flag(self.normalize, "normalize")
        terms = _row_terms(per_row, choices, self.n_jobs, best=normalize)
        achieved = choices.mean(terms.numerator)
        if normalize:
            return achieved / most if (most := choices.mean(terms.denominator)) else 0.0
        try:
            return math.ldexp(achieved, terms.exponent)
        except OverflowError:
            raise ValueError(
                "inverse_propensity is so large that the score is too large for a "
                "float. Scale it down, or use normalize=True."
            ) from None

    @classmethod
    def entries(cls, function: Callable, per_row: Callable) -> dict[str, Metric]:
        return {"": Metric(function, partial(_row_terms, per_row))}


@declare(Rewarded)
def ps_precision_at_k(choices: Choices, gains: Ranking) -> np.ndarray:
    """Compute precision@k with each hit worth its label's inverse propensity.

    >>> ps_precision_at_k(y_true, y_score, k=2, inverse_propensity=[1, 2, 3, 4])
    0.5
    """
    return gains.row_sums() / choices.k


@declare(Rewarded)
def ps_recall_at_k(choices: Choices, gains: Ranking) -> np.ndarray:
    """Compute recall@k with each hit worth its label's inverse propensity.

    Each row divides by its plain number of true labels.

    >>> ps_recall_at_k(y_true, y_score, k=2, inverse_propensity=[1, 2, 3, 4])
    0.625
    """
    return gains.row_sums() / np.maximum(choices.n_true, 1)


@declare(Rewarded)
def ps_dcg_at_k(choices: Choices, gains: Ranking) -> np.ndarray:
    """Compute DCG@k with each hit worth its label's inverse propensity.

    >>> ps_dcg_at_k(y_true, y_score, k=2, inverse_propensity=[1, 2, 3, 4])
    0.401...
    """
    return row_dcg(gains)


@declare(Rewarded)
def ps_ndcg_at_k(choices: Choices, gains: Ranking) -> np.ndarray:
    """Compute NDCG@k with each hit worth its label's inverse propensity.

    Each row divides by its plain ideal DCG@k.

    >>> ps_ndcg_at_k(y_true, y_score, k=2, inverse_propensity=[1, 2, 3, 4])
    0.443...
    """
    return row_ndcg(gains, choices.n_true, choices.k)
