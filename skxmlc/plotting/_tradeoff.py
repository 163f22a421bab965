"""The curve of a macro metric against precision@k."""

from itertools import cycle

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._inputs.checks import check_number
from .._utils.docs import documented_like
from .._utils.pipelines import best_found, is_search, last_step, unwrap
from .._utils.types import Estimator, Labels, Samples, Weights
from ..metrics._model_scores import true_labels
from ..model_selection import TradeoffPath, tradeoff_path
from ..model_selection._tradeoff import remeasure
from ._drawing import AxesOrNew, Display, Line, LineStyle, check_drawing, name_average

_BASELINE_MARKERS = "s^vDP"
# The least distance between two points whose weights are written, in axes' widths.
_ROOM = 0.08


@documented_like(Display)
class TradeoffDisplay(Display):
    """What a macro metric costs in precision@k, for each `macro_weight`.

    The numbers along the curve are macro weights. Plain top-k and the fixed
    re-weightings of :class:`~skxmlc.TopKClassifier` are marked beside it. They rank the
    base's own probabilities, so with ``calibrate=True`` the curve does not start
    exactly at top-k.

    Parameters
    ----------
    path : TradeoffPath
        What :func:`~skxmlc.model_selection.tradeoff_path` returned.

    Attributes
    ----------
    precision, macro : ndarray of shape (n_points,)
        The points drawn: those of `path`, or those on test rows if any were given.
    baselines : dict
        Likewise, the ``(precision, macro)`` of each baseline.
    line_ : matplotlib Line2D
        The curve.
    baseline_markers_ : dict of str to matplotlib Line2D
        Each baseline's marker.
    chosen_marker_ : matplotlib Line2D or None
        The ring around the point that `max_precision_loss` chose.
    {drawing_attributes}

    Examples
    --------
    >>> from skxmlc import FrankWolfeMacroClassifier
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> from skxmlc.plotting import TradeoffDisplay
    >>> X, Y = make_long_tail_classification(random_state=0)
    >>> rule = FrankWolfeMacroClassifier(k=3, random_state=0)
    >>> display = TradeoffDisplay.from_estimator(rule, X, Y, macro_weights=[0.5, 1])
    >>> list(display.baselines)
    ['top-k', 'power 0.25', 'power 0.5', 'log', 'prior']
    >>> model = display.path.best_estimator(max_precision_loss=0.02)
    """

    def __init__(self, path: TradeoffPath) -> None:
        if not isinstance(path, TradeoffPath):
            raise TypeError(
                f"path must be what tradeoff_path returns; got {type(path).__name__}. "
                "For a classifier, use TradeoffDisplay.from_estimator."
            )
        self.path, self._rows = path, "held-out rows"
        self.precision, self.macro = path.precision, path.macro
        self.baselines = path.baselines

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Samples,
        y: Labels,
        *,
        macro_weights: ArrayLike | None = None,
        n_splits: int = 3,
        sample_weight: Weights = None,
        groups: ArrayLike | None = None,
        max_precision_loss: float | None = None,
        ax: AxesOrNew = None,
        name: str | None = None,
        line_kw: LineStyle = None,
    ) -> "TradeoffDisplay":
        """Run :func:`~skxmlc.model_selection.tradeoff_path`, and draw its curve.

        This fits a clone of `estimator`. The display's `path` keeps the classifiers.

        Parameters
        ----------
        estimator : estimator
            A :class:`~skxmlc.FrankWolfeMacroClassifier`, a Pipeline that ends in one,
            or a fitted search around either. A search is not run again: its best
            parameters are taken.
        X, y : object
            The training rows, as for ``fit``.
        macro_weights, n_splits, sample_weight, groups : object
            As in :func:`~skxmlc.model_selection.tradeoff_path`.
        """
        check_drawing(ax)
        if max_precision_loss is not None:
            check_number(max_precision_loss, "max_precision_loss", 0, 1)
        model = unwrap(estimator, last_step, best_found)
        if is_search(model.classifier):
            message = "The %(name)s has no best estimator. Fit it with refit=True."
            check_is_fitted(model.classifier, "best_estimator_", msg=message)
        path = tradeoff_path(
            model.ending_in(model.classifier),
            X,
            y,
            macro_weights=macro_weights,
            n_splits=n_splits,
            sample_weight=sample_weight,
            groups=groups,
        )
        return cls(path).plot(
            ax, max_precision_loss=max_precision_loss, name=name, line_kw=line_kw
        )

    @classmethod
    def from_path(
        cls,
        path: TradeoffPath,
        X: Samples | None = None,
        y: Labels | None = None,
        *,
        sample_weight: Weights = None,
        max_precision_loss: float | None = None,
        ax: AxesOrNew = None,
        name: str | None = None,
        line_kw: LineStyle = None,
    ) -> "TradeoffDisplay":
        """Draw a path as it is, or measured again on test rows. Nothing is fitted.

        Parameters
        ----------
        path : TradeoffPath
            What :func:`~skxmlc.model_selection.tradeoff_path` returned.
        X : array-like, sparse matrix or sequence of length n_samples, default=None
            Test rows, on which to measure the path's classifiers and the baselines.
        y : tag collections, 0/1 matrix or array-like, default=None
            Their labels, which are matched to the classifiers' by name.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.
        """
        check_drawing(ax)
        display = cls(path)
        if X is not None and y is not None:
            Y = true_labels(path.estimators[0], X, y)[0].Y
            points, display._rows = remeasure(path, X, Y, sample_weight), "test rows"
            display.precision, display.macro, display.baselines = points
        elif not (X is None and y is None and sample_weight is None):
            raise ValueError("To measure the path on test rows, pass both X and y.")
        return display.plot(
            ax, max_precision_loss=max_precision_loss, name=name, line_kw=line_kw
        )

    def plot(
        self,
        ax: AxesOrNew = None,
        *,
        max_precision_loss: float | None = None,
        name: str | None = None,
        line_kw: LineStyle = None,
    ) -> "TradeoffDisplay":
        """Draw the curve and the baselines.

        Parameters
        ----------
        max_precision_loss : float, default=None
            If given, ring the point of ``path.best_estimator(max_precision_loss)``.
            Test rows have no say in that choice.
        name : str, default=None
            The curve's name in the legend. By default it says which rows were measured.
        """
        path, loss = self.path, max_precision_loss
        chosen = None if loss is None else path.best_index(loss)
        ax = self._start(ax)
        style = {"marker": "o", "markersize": 4}
        style["label"] = name or f"macro_weight, on {self._rows}"
        self.line_ = self._line(self.precision, self.macro, line_kw, **style)

        def mark(point: tuple, label: str, marker: str, size: float) -> Line:
            style = {"marker": marker, "ms": size, "color": self.line_.get_color()}
            style["fillstyle"] = "full" if label == "top-k" else "none"
            x, y = point
            return self._line(x, y, style, ls="", label=self._new_label(label))

        self.chosen_marker_ = None
        if loss is not None:
            point = self.precision[chosen], self.macro[chosen]
            label = f"chosen for at most {100 * loss:g}% loss"
            self.chosen_marker_ = mark(point, label, "o", 12)
        markers = cycle(_BASELINE_MARKERS)
        self.baseline_markers_ = {
            label: mark(point, label, next(markers), 7)
            for label, point in self.baselines.items()
        }
        ax.margins(0.1)
        self._write_weights(chosen)
        ylabel = f"{name_average(path.metric)}@{path.k}"
        return self._finish(f"Precision@{path.k}", ylabel)

    def _write_weights(self, chosen: int | None) -> None:
        """Write the weights that have room: the chosen one first, then the ends."""
        ax, points = self.ax_, np.column_stack([self.precision, self.macro])
        scaled = points / np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
        written: list[int] = []
        for i in [chosen or 0, 0, *reversed(range(len(points)))]:
            if (np.linalg.norm(scaled[written] - scaled[i], axis=1) > _ROOM).all():
                written.append(i)
                ax.annotate(
                    f"{self.path.macro_weights[i]:g}",
                    points[i],
                    xytext=(6, 6),
                    textcoords="offset points",
                    color=self.line_.get_color(),
                    fontsize="small",
                )
