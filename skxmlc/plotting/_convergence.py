"""How Frank-Wolfe's objective rose."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._inputs.checks import check_option
from .._utils.docs import documented_like
from .._utils.pipelines import unwrap
from .._utils.types import Estimator
from ..rules import FrankWolfeMacroClassifier
from ._drawing import AxesOrNew, Display, LineStyle


@documented_like(Display)
class ConvergenceDisplay(Display):
    """Frank-Wolfe's objective after each iteration, starting from plain top-k.

    A curve that still rises at its end asks for a larger `max_iter`. It is measured on
    the rows that the mixture was tuned on, after smoothing, so it does not estimate
    the test score.

    Parameters
    ----------
    objective_history : array-like of shape (n_iter + 1,)
        The ``objective_history_`` of a :class:`~skxmlc.FrankWolfeMacroClassifier`, or
        the ``objective_history`` that :func:`~skxmlc.optimize.frank_wolfe` returns.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The curve.
    {drawing_attributes}

    Examples
    --------
    >>> from skxmlc import FrankWolfeMacroClassifier
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> from skxmlc.plotting import ConvergenceDisplay
    >>> X, Y = make_long_tail_classification(random_state=0)
    >>> model = FrankWolfeMacroClassifier(k=3, random_state=0).fit(X, Y)
    >>> display = ConvergenceDisplay.from_estimator(model)
    >>> len(display.line_.get_xdata()) == model.n_iter_ + 1
    True
    """

    def __init__(self, objective_history: ArrayLike) -> None:
        self.objective_history = objective_history

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        *,
        kind: str = "objective",
        ax: AxesOrNew = None,
        name: str | None = None,
        line_kw: LineStyle = None,
    ) -> "ConvergenceDisplay":
        """Draw the history of a fitted rule.

        Parameters
        ----------
        estimator : estimator
            A fitted :class:`~skxmlc.FrankWolfeMacroClassifier`, or a fitted Pipeline
            or search around one.
        """
        rule = unwrap(estimator).classifier
        check_is_fitted(rule)
        if not isinstance(rule, FrankWolfeMacroClassifier):
            raise TypeError(
                "estimator must be a FrankWolfeMacroClassifier, or a Pipeline or "
                f"refitted search around one; got {type(rule).__name__}."
            )
        display = cls(rule.objective_history_)
        return display.plot(ax, kind=kind, name=name, line_kw=line_kw)

    def plot(
        self,
        ax: AxesOrNew = None,
        *,
        kind: str = "objective",
        name: str | None = None,
        line_kw: LineStyle = None,
    ) -> "ConvergenceDisplay":
        """Draw the curve.

        Parameters
        ----------
        kind : {"objective", "gain"}, default="objective"
            "gain" draws what each iteration added, on a log scale, to compare with
            `tol`. A last iteration that added nothing has no point.
        """
        is_gain = check_option(kind, "kind", ["objective", "gain"]) == "gain"
        ax = self._start(ax)
        values = np.asarray(self.objective_history, dtype=float)
        iterations = np.arange(len(values))
        titles = "Iteration (0 is plain top-k)", "Objective on the tuning rows"
        if is_gain:
            titles = "Iteration", "Gain in the objective"
            gains = np.diff(values, prepend=values[0])
            iterations, values = iterations[gains > 0], gains[gains > 0]
            ax.set_yscale("log")
        self.line_ = self._line(iterations, values, line_kw, marker=".", label=name)
        ax.locator_params("x", integer=True, min_n_ticks=1)
        return self._finish(*titles)
