"""Predicted probabilities against observed frequencies, for common and rare labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._execution.blocks import map_blocks
from .._inputs.checks import check_number, check_probabilities, check_sample_weight
from .._inputs.label_matrix import label_counts
from .._inputs.model_output import marginal_probabilities, offers
from .._inputs.scored import check_same_labels
from .._inputs.tables import check_row_order, check_scores
from .._inputs.target import Target
from .._utils.docs import documented_like
from .._utils.pipelines import unwrap
from .._utils.sparse import entry_rows, move_columns
from .._utils.types import CSR, Estimator, Labels, Matrix, MatrixLike, Samples, Weights
from ..metrics._arguments import beside_matrix
from ..metrics._model_scores import true_labels
from ..metrics._report import GROUPS, frequency_groups, training_counts
from ._drawing import AxesOrNew, Display, LineStyle, check_drawing

_MARKERS = {"head": "o", "torso": "s", "tail": "^"}
_TICKS = (0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1)


@documented_like(Display)
@dataclass(kw_only=True, eq=False, repr=False)
class ReliabilityDisplay(Display):
    """How often a label is true, against its probability, for head, torso and tail.

    Every pair of a row and a label is binned by its probability, which is 0 where a
    sparse matrix stores none. A curve above the diagonal means that the probabilities
    are too low. The groups are those of :func:`~skxmlc.metrics.report_at_k`; one
    without labels is left out.

    Rare labels mostly have small probabilities, so both axes have a square-root scale,
    on which the bins are equally wide: bin i starts at ``(i / n_bins) ** 2``.

    Parameters
    ----------
    prob_pred, prob_true : dict of str to ndarray of shape (n_bins,)
        For each group, each bin's mean probability and the share of its pairs that are
        true. NaN where a bin is empty.
    counts : dict of str to ndarray of shape (n_bins,)
        The number of pairs in each bin, not counting rows of weight 0.

    Attributes
    ----------
    lines_ : dict of str to matplotlib Line2D
        Each group's curve.
    {drawing_attributes}

    See Also
    --------
    skxmlc.CalibratedMultilabelClassifier : Moves the curves toward the diagonal.

    Examples
    --------
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> from skxmlc.plotting import ReliabilityDisplay
    >>> _, Y, eta = make_long_tail_classification(return_eta=True, random_state=0)
    >>> display = ReliabilityDisplay.from_predictions(Y, eta / 2, n_bins=2)
    >>> (display.prob_true["tail"] / display.prob_pred["tail"]).round()
    array([2., 2.])
    """

    prob_pred: dict[str, np.ndarray]
    prob_true: dict[str, np.ndarray]
    counts: dict[str, np.ndarray]

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Samples,
        y: Labels,
        *,
        y_train: Labels | None = None,
        n_bins: int = 10,
        sample_weight: Weights = None,
        min_count: int = 10,
        ax: AxesOrNew = None,
        name: str | None = None,
        line_kw: LineStyle = None,
    ) -> "ReliabilityDisplay":
        """Measure a fitted classifier's ``predict_proba``, and draw the result.

        Parameters
        ----------
        estimator : classifier
            Any fitted classifier with ``predict_proba``, also a Pipeline or a search.
        {true_labels}
        """
        check_drawing(ax)
        truth, n_known, training = true_labels(estimator, X, y, y_train)
        if not offers(estimator, "predict_proba"):
            raise TypeError(
                f"{type(unwrap(estimator).classifier).__name__} has no predict_proba. "
                "Wrap it in CalibratedMultilabelClassifier to get probabilities."
            )

        def predict(X: Samples) -> Matrix:
            proba = marginal_probabilities(estimator, X)
            proba = check_probabilities(proba, "The estimator's predict_proba")
            check_same_labels("y", n_known, proba.shape[1])
            return proba

        scored = X, predict, np.arange(n_known)
        display = cls(**_measure(*scored, truth, training, n_bins, sample_weight))
        return display.plot(ax, min_count=min_count, name=name, line_kw=line_kw)

    @classmethod
    def from_predictions(
        cls,
        y_true: Labels,
        y_prob: MatrixLike,
        *,
        y_train: Labels | None = None,
        n_bins: int = 10,
        sample_weight: Weights = None,
        min_count: int = 10,
        ax: AxesOrNew = None,
        name: str | None = None,
        line_kw: LineStyle = None,
    ) -> "ReliabilityDisplay":
        """Measure probabilities, and draw the result.

        Parameters
        ----------
        y_true : tag collections, 0/1 matrix or array-like of shape (n_samples,)
            The true labels, as in :func:`~skxmlc.metrics.precision_at_k`. Tags need a
            data frame as `y_prob`, whose columns name the labels.
        y_prob : {array-like, sparse matrix} of shape (n_samples, n_labels)
            Probabilities.
        y_train : tag collections, array-like or sparse matrix, default=None
            The labels whose frequencies define the groups. By default `y_true`, which
            lowers the tail's curve: a label is then in the tail partly because it
            happened to be false in these rows.
        n_bins : int, default=10
            The number of bins.
        {weights}
        """
        check_drawing(ax)
        check_scores(y_prob, "y_prob")
        check_row_order(y_true=y_true, y_prob=y_prob, sample_weight=sample_weight)
        proba = check_probabilities(y_prob, "y_prob")
        truth = Target.read(y_true, "y_true")
        truth, columns = beside_matrix(truth, y_prob, proba.shape, "y_prob")
        scored = proba, None, np.arange(truth.n_labels) if columns is None else columns
        display = cls(**_measure(*scored, truth, y_train, n_bins, sample_weight))
        return display.plot(ax, min_count=min_count, name=name, line_kw=line_kw)

    def plot(
        self,
        ax: AxesOrNew = None,
        *,
        min_count: int = 10,
        name: str | None = None,
        line_kw: LineStyle = None,
    ) -> "ReliabilityDisplay":
        """Draw a curve for each group.

        Parameters
        ----------
        min_count : int, default=10
            Bins with fewer pairs are too noisy to read, and are not drawn.
        name : str, default=None
            Put before the groups' names in the legend.
        """
        min_count = check_number(min_count, "min_count", 1, integer=True)
        ax = self._start(ax)
        if label := self._new_label("perfect calibration"):
            ax.plot([0, 1], [0, 1], color="gray", linestyle=":", label=label)
        self.lines_ = {}
        for group, counts in self.counts.items():
            shown = counts >= min_count
            self.lines_[group] = self._line(
                self.prob_pred[group][shown],
                self.prob_true[group][shown],
                line_kw,
                marker=_MARKERS.get(group, "o"),
                markersize=5,
                label=f"{name}: {group}" if name else group,
            )
        ax.set_xscale("function", functions=(_root, _square))
        ax.set_yscale("function", functions=(_root, _square))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks(_TICKS, [f"{tick:g}" for tick in _TICKS])
        return self._finish("Predicted probability", "Observed frequency")


# Both keep the sign, since the axes' margins reach below 0.
def _root(x: np.ndarray) -> np.ndarray:
    return np.sign(x) * np.sqrt(np.abs(x))


def _square(x: np.ndarray) -> np.ndarray:
    return x * np.abs(x)


def _measure(
    X: Samples,
    predict: Callable[[Samples], Matrix] | None,
    columns: np.ndarray,
    truth: Target,
    train: Labels | Target | None,
    n_bins: int,
    sample_weight: Weights,
) -> dict[str, dict[str, np.ndarray]]:
    """Return the display's parameters. Without `predict`, X is the probabilities.

    `columns` says which true label each column of probabilities is for.
    """
    Y = truth.Y
    n_bins = check_number(n_bins, "n_bins", 1, integer=True)
    weight = check_sample_weight(sample_weight, Y.shape[0])
    seen = label_counts(Y, weight) if train is None else training_counts(truth, train)
    used, group_of = np.unique(frequency_groups(seen, Y.shape[1]), return_inverse=True)
    groups = [GROUPS[i] for i in used]

    def sum_bins(X: Samples, Y: CSR, weight: np.ndarray) -> np.ndarray:
        proba = sparse.csr_array(predict(X) if predict else X)
        proba = move_columns(proba, columns, Y.shape[1])
        return _sum_bins(Y, proba, weight, group_of, n_bins)

    width = Y.shape[1] if predict or not sparse.issparse(X) else 0
    sums = map_blocks(sum_bins, X, Y, weight, cells_per_row=width)
    counts, total, predicted, true = np.sum(sums, axis=0)
    total = np.where(counts > 0, total, np.nan)
    return {
        "prob_pred": dict(zip(groups, predicted / total, strict=True)),
        "prob_true": dict(zip(groups, true / total, strict=True)),
        "counts": dict(zip(groups, counts.astype(np.int64), strict=True)),
    }


def _sum_bins(
    Y: CSR, proba: CSR, weight: np.ndarray, group_of: np.ndarray, n_bins: int
) -> np.ndarray:
    """Return the pairs, their weight, its sum with p and with y, by group and bin."""
    sizes = np.bincount(group_of)
    edges = (np.arange(1, n_bins) / n_bins) ** 2

    def add_up(matrix: CSR, *values: np.ndarray) -> list[np.ndarray]:
        cell = group_of[matrix.indices] * n_bins + np.digitize(matrix.data, edges)
        sums = (np.bincount(cell, each, len(sizes) * n_bins) for each in values)
        return [each.reshape(-1, n_bins).astype(np.float64) for each in sums]

    w = weight[entry_rows(proba)]
    counts, total, predicted = add_up(proba, w > 0, w, w * proba.data)
    hits = proba.multiply(Y)
    (true,) = add_up(hits, weight[entry_rows(hits)])

    # Zeros are not stored, so the first bin gets whatever the others leave.
    for sums, whole in [
        (counts, sizes * np.count_nonzero(weight)),
        (total, sizes * weight.sum()),
        (true, np.bincount(group_of, label_counts(Y, weight))),
    ]:
        sums[:, 0] = np.maximum(whole - sums[:, 1:].sum(axis=1), 0)
    return np.array([counts, total, predicted, true])
