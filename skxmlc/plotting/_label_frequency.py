"""A metric of each label, averaged over labels of similar frequency."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.checks import as_numbers, check_n_jobs, check_number
from .._inputs.target import Target
from .._utils.docs import documented_like
from .._utils.types import Estimator, Labels, Samples, Weights
from ..metrics._arguments import Scores, check_choices
from ..metrics._choices import Choices
from ..metrics._model_scores import best_labels, true_labels
from ..metrics._registry import Family
from ..metrics._report import training_counts
from ..objectives import get_objective
from ..objectives._combined import MetricLike
from ..rules._ranked_labels import fitted_rule
from ._drawing import AxesOrNew, Display, LineStyle, check_drawing, name_average


@documented_like(Display, Family)
@dataclass(kw_only=True, eq=False, repr=False)
class LabelFrequencyDisplay(Display):
    """A macro metric at k, from the rarest labels to the commonest.

    Labels are binned by the number of rows that have them, and bins without a label
    are left out. The mean of `scores`, weighted by `n_labels`, is the macro metric. As
    there, 0/0 counts as 0, so labels that no test row has pull their bin down.

    To compare models, draw them on the same axes with the same `y_train`.

    Parameters
    ----------
    bins : ndarray of shape (n_bins, 2)
        The lowest and the highest count of each bin.
    scores : ndarray of shape (n_bins,)
        The mean of the metric over each bin's labels.
    n_labels : ndarray of shape (n_bins,)
        The number of labels in each bin.
    k : int
        The number of labels per row.
    metric : str, Objective or callable, default="f1"
        The metric, for the name of the axis.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The curve.
    {drawing_attributes}

    See Also
    --------
    skxmlc.metrics.report_at_k : A table for head, torso and tail labels.

    Examples
    --------
    >>> from skxmlc.plotting import LabelFrequencyDisplay
    >>> y_true = [[1, 0, 1], [1, 1, 0], [1, 0, 0]]
    >>> y_score = [[0.9, 0.6, 0.3], [0.7, 0.8, 0.1], [0.9, 0.1, 0.2]]
    >>> display = LabelFrequencyDisplay.from_predictions(y_true, y_score, k=1)
    >>> display.bins.tolist(), display.n_labels, display.scores
    ([[1, 1], [2, 3]], array([2, 1]), array([0.5, 0.8]))
    """

    bins: np.ndarray
    scores: np.ndarray
    n_labels: np.ndarray
    k: int
    metric: MetricLike = "f1"

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Samples,
        y: Labels,
        *,
        k: int | None = None,
        metric: MetricLike = "f1",
        y_train: Labels | None = None,
        bins: int | ArrayLike = 8,
        sample_weight: Weights = None,
        n_jobs: int | None = None,
        ax: AxesOrNew = None,
        name: str | None = None,
        line_kw: LineStyle = None,
    ) -> "LabelFrequencyDisplay":
        """Measure a fitted classifier, and draw the result.

        Parameters
        ----------
        estimator : classifier
            Fitted. It ranks labels as for :func:`~skxmlc.metrics.get_scorer`.
        {true_labels}
            Such a tag is in the bin of its count, but such a class is in no bin.
        k : int, default=None
            The number of labels per row. By default that of the rule, which may be
            inside a Pipeline or a search.
        """
        check_drawing(ax)
        check_n_jobs(n_jobs)
        truth, n_known, training = true_labels(estimator, X, y, y_train)
        k = fitted_rule(estimator, "k=None", "Pass k.")._k if k is None else k
        ranking = best_labels(estimator, X, k, n_known, n_jobs)
        choices = check_choices(truth, ranking, k, sample_weight, n_jobs)
        display = cls._measure(choices, metric, training, bins)
        return display.plot(ax, name=name, line_kw=line_kw)

    @classmethod
    def from_predictions(
        cls,
        y_true: Labels,
        y_score: Scores,
        *,
        k: int,
        metric: MetricLike = "f1",
        y_train: Labels | None = None,
        bins: int | ArrayLike = 8,
        sample_weight: Weights = None,
        n_jobs: int | None = None,
        ax: AxesOrNew = None,
        name: str | None = None,
        line_kw: LineStyle = None,
    ) -> "LabelFrequencyDisplay":
        """Measure scores or predictions, and draw the result.

        Parameters
        ----------
        k : int
            The number of labels per row.
        metric : str, Objective or callable, default="f1"
            See :func:`skxmlc.objectives.get_objective`.
        y_train : tag collections, array-like or sparse matrix, default=None
            The labels whose rows are counted for binning. By default, `y_true`.
        bins : int or array-like, default=8
            The most bins to use, with edges at powers of two; or increasing counts, at
            each of which a new bin starts.
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights, for the metric. Bins count rows without them.
        """
        check_drawing(ax)
        choices = check_choices(y_true, y_score, k, sample_weight, n_jobs)
        display = cls._measure(choices, metric, y_train, bins)
        return display.plot(ax, name=name, line_kw=line_kw)

    @classmethod
    def _measure(
        cls,
        choices: Choices,
        metric: MetricLike,
        y_train: Labels | Target | None,
        bins: int | ArrayLike,
    ) -> "LabelFrequencyDisplay":
        rates = choices.confusion / choices.weight.sum()
        values = np.asarray(get_objective(metric)(*rates))
        if values.ndim == 0:
            raise ValueError(
                f"This display needs a value per label, but metric={metric!r} gives "
                "one number for all. Use a metric such as 'f1'."
            )
        rows = Target(choices.truth.Y, "sparse") if y_train is None else y_train
        counts = training_counts(choices.truth, rows)[: len(values)].astype(np.int64)

        starts = _bin_starts(bins, counts)
        ends = np.append(starts[1:] - 1, counts.max())
        used, bin_of, n_labels = np.unique(
            np.digitize(counts, starts) - 1, return_inverse=True, return_counts=True
        )
        return cls(
            bins=np.column_stack([starts, ends])[used],
            scores=np.bincount(bin_of, values) / n_labels,
            n_labels=n_labels,
            k=choices.k,
            metric=metric,
        )

    def plot(
        self,
        ax: AxesOrNew = None,
        *,
        name: str | None = None,
        line_kw: LineStyle = None,
    ) -> "LabelFrequencyDisplay":
        """Draw the curve."""
        ax = self._start(ax)
        # As categories, another display's different bins get places of their own.
        ticks = list(map(_name_bin, self.bins, self.n_labels))
        self.line_ = self._line(ticks, self.scores, line_kw, marker="o", label=name)
        ax.update_datalim([(0, 0)])
        ax.tick_params(axis="x", labelsize="small")
        ylabel = f"{name_average(self.metric)}@{self.k}"
        return self._finish("Rows that have the label (labels in the bin)", ylabel)


def _name_bin(counts: np.ndarray, n_labels: int) -> str:
    low, high = counts
    dash = "\N{EN DASH}" + "\n" * int(high >= 10_000)
    return f"{low}\n({n_labels})" if low == high else f"{low}{dash}{high}\n({n_labels})"


def _bin_starts(bins: int | ArrayLike, counts: np.ndarray) -> np.ndarray:
    """Return the lowest count of each bin, beginning with 0."""
    if np.iterable(bins):
        starts = as_numbers(bins, "bins").astype(np.float64)
        whole = (starts >= 0) & (starts < 2**53) & (starts == starts.round())
        if starts.ndim != 1 or not whole.all() or (np.diff(starts) <= 0).any():
            raise ValueError(
                f"bins must be a number of bins, or increasing counts of rows such as "
                f"[1, 10, 100]; got {bins!r}."
            )
        return np.union1d(0, starts[starts <= counts.max()]).astype(np.int64)

    most = check_number(bins, "bins", 1, integer=True)
    # Labels that no row has keep a bin of their own, if there is room for it.
    n_apart = int(most > 1 and counts.min() == 0)
    if most == 1 or not counts.any():
        return np.zeros(1, np.int64)
    low, high = np.log2([counts[counts > 0].min(), counts.max()]).astype(np.int64)
    step = -(-(high - low + 1) // (most - n_apart))
    return np.append(0, 2 ** np.arange(low, high + 1, step, dtype=np.int64))
