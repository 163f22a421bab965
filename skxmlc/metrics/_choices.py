"""Each row's chosen labels, marked right or wrong: all that a metric needs to know."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from .._core.ranking import Ranking, count_confusion
from .._inputs.axis import LabelAxis, as_list, check_names, find_names, joined_names
from .._inputs.checks import check_column_numbers
from .._inputs.named_arrays import check_per_label
from .._inputs.target import Target
from .._utils.feedback import warn_caller
from .._utils.types import Names, PerLabelValues


@dataclass(frozen=True)
class Choices:
    """A ranking beside the truth.

    The ranking's values say which of its labels are true. Its rows may be shorter than
    k, so that memory follows the labels chosen and not the number of slots.
    `selected` are the columns to evaluate, and `rewards` the inverse propensities.
    """

    ranking: Ranking
    k: int
    truth: Target
    weight: np.ndarray
    selected: np.ndarray | slice = field(default_factory=lambda: slice(None))
    rewards: np.ndarray | None = None

    @property
    def hits(self) -> np.ndarray:
        """Whether each chosen label is true."""
        return self.ranking.values

    @property
    def n_true(self) -> np.ndarray:
        """The number of true labels in each row."""
        return np.diff(self.truth.Y.indptr)

    @property
    def confusion(self) -> np.ndarray:
        """The selected labels' weighted ``tp, fp, fn, tn``, of shape (4, n_labels)."""
        counts = count_confusion(self.ranking, self.truth.Y, self.weight)
        return counts[:, self.selected]

    def mean(self, values: np.ndarray) -> float:
        """Average one value per row."""
        return defined_mean(values, self.weight)

    def in_used_columns(self) -> tuple["Choices", np.ndarray]:
        """Keep only the labels that are true or chosen, and say which those were."""
        Y, chosen = self.truth.Y, self.ranking
        used, new = np.unique(np.append(Y.indices, chosen.labels), return_inverse=True)
        Y = sparse.csr_array((Y.data, new[: Y.nnz], Y.indptr), (Y.shape[0], len(used)))
        ranking = chosen._replace(labels=new[Y.nnz :])
        return replace(self, ranking=ranking, truth=Target(Y, "sparse")), used

    def select(self, labels: Names, rewards: PerLabelValues | None = None) -> "Choices":
        """Apply the parameters `labels` and `inverse_propensity`."""
        truth, selected = select_labels(self.truth, labels)
        if rewards is not None:
            rewards = check_rewards(rewards, self.truth.axis)
            # The columns that only `labels` brought in are true nowhere.
            rewards = np.pad(rewards, (0, truth.n_labels - len(rewards)))
        return replace(self, truth=truth, selected=selected, rewards=rewards)


def check_rewards(values: PerLabelValues, labels: LabelAxis) -> np.ndarray:
    """Return the inverse propensity of each label."""
    return check_per_label(values, "inverse_propensity", labels, rare=True)


def select_labels(
    truth: Target, labels: Names, *, warn: bool = True
) -> tuple[Target, np.ndarray]:
    """Find the columns that a `labels` parameter selects.

    A name that neither side has gets an empty column, after the others.
    """
    if labels is None:
        return truth, np.arange(truth.n_labels)
    listed = as_list(labels) if np.iterable(labels) else []
    if any(isinstance(label, bool | np.bool_) for label in listed):
        raise ValueError("labels is a mask. Pass columns: numpy.flatnonzero(labels).")
    is_named = any(isinstance(label, str | tuple) for label in listed)
    if truth.names is not None and (is_named or truth.form == "tags"):
        wanted = check_names(labels, "labels")
        if warn and (find_names(wanted, truth.names) < 0).all():
            warn_caller(
                f"None of labels, such as {listed[0]!r}, is true or scored in "
                "these rows. Check that they are the labels' names."
            )
        names = joined_names(truth.names, wanted)
        return truth.in_columns(names), find_names(wanted, names)
    columns = check_column_numbers(labels, "labels", truth.n_labels)
    if len(np.unique(columns)) < len(columns):
        raise ValueError("labels has duplicates. Name each column once.")
    return truth, columns


def rescaled(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Return non-negative values over 2**n, such that the largest is near 1, and n.

    This rounds nothing, and keeps sums and products within the range of floats.
    """
    exponent = int(np.frexp(values.max(initial=0))[1])
    return np.ldexp(values, -exponent), exponent


def defined_mean(values: np.ndarray, weight: np.ndarray | float = 1.0) -> float:
    """Return the weighted mean of the values that are not NaN, or NaN if none is."""
    weight, _ = rescaled(np.where(np.isnan(values), 0.0, weight))
    total = weight.sum()
    return float(np.nansum(values * weight) / total) if total else np.nan
