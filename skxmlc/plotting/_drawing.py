"""What all displays need in order to draw. Only this module imports matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from numpy.typing import ArrayLike

from ..objectives import FBeta, Micro, PowerMean, get_objective
from ..objectives._combined import MetricLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

# Where to draw; None is a new figure.
AxesOrNew: TypeAlias = "Axes | None"
Line: TypeAlias = "Line2D"
# Arguments of matplotlib's ``plot``.
LineStyle: TypeAlias = dict[str, Any] | None
Drawn = TypeVar("Drawn", bound="Display")

_METRIC_NAMES = {
    "Precision": "precision",
    "Recall": "recall",
    "BalancedAccuracy": "balanced accuracy",
    "GMean": "G-mean",
    "HMean": "H-mean",
}


def check_drawing(ax: AxesOrNew) -> None:
    """Fail early, before a display does work that it could not show."""
    try:
        import matplotlib.axes
    except ImportError as error:
        raise ImportError(
            "skxmlc.plotting needs matplotlib. Install it with `pip install "
            "matplotlib`, or install skxmlc with its `plot` extra."
        ) from error
    if not (ax is None or isinstance(ax, matplotlib.axes.Axes)):
        raise TypeError(
            f"ax must be one matplotlib Axes; got {type(ax).__name__}. Of the array "
            "that pyplot.subplots returns, pass one item."
        )


class Display:
    """The steps that every display's ``plot`` takes, and what its methods share.

    Parameters
    ----------
    X : array-like, sparse matrix or sequence of length n_samples
        Test rows, in any form that `estimator` takes.
    ax : matplotlib Axes, default=None
        Where to draw. By default, in a new figure.
    name : str, default=None
        The name to show in the legend.
    line_kw : dict, default=None
        Passed to matplotlib's ``plot``, for each curve.

    Returns
    -------
    display : object
        The display, drawn.
    """

    def _start(self, ax: AxesOrNew) -> Axes:
        """Take the axes given, or those of a new figure."""
        check_drawing(ax)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        return ax

    def _line(self, x: ArrayLike, y: ArrayLike, own: LineStyle, **style: Any) -> Line:
        """Draw a line. The user's `own` style wins, also as ``ls`` or ``c``."""
        from matplotlib import cbook, lines

        style |= cbook.normalize_kwargs(own or {}, lines.Line2D)
        return self.ax_.plot(x, y, **style)[0]

    def _new_label(self, label: str) -> str | None:
        """Return a legend's label, unless an earlier display on these axes gave it."""
        return None if label in self.ax_.get_legend_handles_labels()[1] else label

    def _finish(self: Drawn, xlabel: str, ylabel: str) -> Drawn:
        """Name the axes, and add a grid and, if anything has a name, a legend."""
        self.ax_.set(xlabel=xlabel, ylabel=ylabel)
        self.ax_.grid(visible=True, alpha=0.3)
        if self.ax_.get_legend_handles_labels()[0]:
            self.ax_.legend(fontsize="small")
        return self


def name_average(metric: MetricLike) -> str:
    """Return what an axis calls the value of a `metric` parameter."""
    objective = get_objective(metric)
    if isinstance(objective, Micro):
        return f"Micro {_name_metric(objective.metric)}"
    if isinstance(objective, PowerMean):
        return f"Power mean (p={objective.p:g}) of {_name_metric(objective.metric)}"
    return f"Macro {_name_metric(metric)}"


def _name_metric(metric: MetricLike) -> str:
    objective = get_objective(metric)
    if isinstance(objective, FBeta):
        return f"F{objective.beta:g}"
    if objective is metric or isinstance(metric, str):
        name = type(objective).__name__
        return _METRIC_NAMES.get(name, name)
    name = getattr(metric, "__name__", "")
    return name if name.isidentifier() else "metric"
