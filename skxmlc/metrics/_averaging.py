"""From the chosen labels to one score: averages over rows, labels or all cells."""

from collections.abc import Callable

import numpy as np

from .._inputs.checks import check_number, check_option
from .._utils.types import Labels, Names, Weights
from ..objectives._per_label import Precision, Ratio
from ._arguments import Scores, check_choices
from ._choices import Choices, defined_mean, rescaled
from ._registry import Family, RowTerms

ROW_AVERAGES = ("samples", "rows")
LABEL_AVERAGES = ("macro", "micro", "weighted")


def check_zero_division(value: float) -> float:
    """Return the value to give to 0/0."""
    if isinstance(value, float | np.floating) and np.isnan(value):
        return np.nan
    return check_number(value, "zero_division", 0, 1)


def over_rows(choices: Choices, values: np.ndarray, average: str) -> float | np.ndarray:
    """Return a value per row as it is, or its mean."""
    is_mean = check_option(average, "average", ROW_AVERAGES) == "samples"
    return choices.mean(values) if is_mean else values


def _scaled_up(counts: np.ndarray) -> np.ndarray:
    """Rescale tiny counts, a share of which could round to 0."""
    return rescaled(counts)[0] if counts[:, 0].sum() < 1 else counts


def label_values(
    counts: np.ndarray, ratio: Ratio, zero_division: float = 0.0
) -> np.ndarray:
    """Apply a ratio to each label's ``tp, fp, fn, tn``."""
    tp, fp, fn, tn = _scaled_up(counts)
    return ratio(tp, fp, fn, tn, zero_division)


def over_labels(
    counts: np.ndarray, ratio: Ratio, average: str, zero_division: float = 0.0
) -> float:
    """Average a ratio over labels."""
    counts = _scaled_up(counts)
    if average == "micro":
        counts = counts.sum(axis=1, keepdims=True)
    values = label_values(counts, ratio, zero_division)
    # As in scikit-learn, labels count alike if none of them has a true row.
    if average == "weighted" and (true := counts[0] + counts[2])[values >= 0].any():
        return defined_mean(values, true)
    return defined_mean(values)


def row_values(
    choices: Choices, ratio: Ratio, columns: np.ndarray, zero_division: float = 0.0
) -> np.ndarray:
    """Apply a ratio to each row's counts among some columns."""
    selected = np.zeros(choices.truth.n_labels)
    selected[columns] = 1
    chosen = selected[choices.ranking.labels]
    tp = choices.row_sums(chosen * choices.hits)
    fp = choices.row_sums(chosen) - tp
    fn = choices.truth.Y @ selected - tp
    tn = len(columns) - tp - fp - fn
    if isinstance(ratio, Precision):
        # Precision@k divides by k: an empty slot is a wasted one.
        fp += choices.k - np.diff(choices.ranking.indptr)
    return ratio(tp, fp, fn, tn, zero_division)


def _averaged(
    choices: Choices, ratio: Ratio, average: str | None, labels: Names, on_zero: float
) -> float | np.ndarray:
    """Apply a ratio to the counts of each row, of each label, or of all."""
    if average is not None:
        check_option(average, "average", ROW_AVERAGES + LABEL_AVERAGES)
    on_zero = check_zero_division(on_zero)
    choices, columns = choices.select(labels)
    if average in ROW_AVERAGES:
        return over_rows(choices, row_values(choices, ratio, columns, on_zero), average)
    if average is None:
        return label_values(choices.confusion[:, columns], ratio, on_zero)
    return over_labels(choices.confusion[:, columns], ratio, average, on_zero)


def _evaluate(
    ratio: Callable[[], Ratio],
    y_true: Labels,
    y_score: Scores,
    *,
    k: int,
    average: str | None = "samples",
    labels: Names = None,
    zero_division: float = 0.0,
    sample_weight: Weights = None,
    n_jobs: int | None = None,
) -> float | np.ndarray:
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return _averaged(choices, ratio(), average, labels, zero_division)


def _evaluate_with_beta(
    ratio: Callable[[float], Ratio],
    y_true: Labels,
    y_score: Scores,
    *,
    k: int,
    beta: float,
    average: str | None = "samples",
    labels: Names = None,
    zero_division: float = 0.0,
    sample_weight: Weights = None,
    n_jobs: int | None = None,
) -> float | np.ndarray:
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
    return _averaged(choices, ratio(beta), average, labels, zero_division)


_RETURNS = """
    score : float or ndarray of shape (n_samples,) or (n_labels,)
        An array if `average` is "rows" or None.
    """
# Each is defined by its objective.
RATIO = Family(
    _evaluate,
    _RETURNS,
    of_rows=lambda ratio, choices, columns, _: RowTerms.of_mean(
        row_values(choices, ratio(), columns)
    ),
    of_counts=lambda ratio, counts, average: over_labels(counts, ratio(), average),
    label_averages=LABEL_AVERAGES,
)
RATIO_WITH_BETA = Family(_evaluate_with_beta, _RETURNS, label_averages=LABEL_AVERAGES)
