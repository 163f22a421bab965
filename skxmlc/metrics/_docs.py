"""The parts of their docstrings that the metrics share."""

import inspect
from collections.abc import Callable
from typing import TypeVar

Function = TypeVar("Function", bound=Callable)

_PARAMETERS = {
    "y_true": """
        y_true : tag collections, 0/1 matrix or array-like of shape (n_samples,)
            The true labels: a list or set of tags per row, a 0/1 matrix or data frame,
            or each row's one true column. Where both `y_true` and `y_score` have names,
            they are matched by name, and the labels are those of either side.
        """,
    "y_score": """
        y_score : ranked lists of tags, or matrix of shape (n_samples, n_labels)
            Of lists, such as those of ``predict`` or :func:`~skxmlc.ranked_labels`,
            each row's first k tags are chosen. Of a matrix, dense, sparse or a data
            frame, each row's k best scores are, and ties go to the lower column.
            ``-inf``, masked cells and unstored entries are never chosen, nor are the
            zeros of a prediction: a 0/1 matrix of booleans or integers, or of floats if
            `y_true` has floats too.
        """,
    "k": """
        k : int
            The budget of labels per row, from 1 to `n_labels`.
        """,
    "beta": """
        beta : float
            How many times more recall matters than precision.
        """,
    "average": """
        average : str or None, default="samples"
            "samples" is the mean over rows, and "rows" gives a value for each row.
            "macro" is the mean over all labels, true somewhere or not, and "weighted"
            weighs each label by its true rows. "micro" adds up the counts first. None
            gives a value for each label.
        """,
    "labels": """
        labels : array-like, default=None
            The labels to evaluate, in order; by default all. Give tags if `y_true` is
            tags, and otherwise names or column numbers. They are selected after
            ranking, so the other labels still compete for the k slots.
        """,
    "gain": """
        gain : {"linear", "exponential"}, default=None
            Lets a matrix `y_true` hold grades r >= 0. A hit is then worth r, or
            2^r - 1. With None, anything but 0 and 1 is refused.
        """,
    "zero_division": """
        zero_division : {0.0, 1.0, np.nan}, default=0.0
            The value of 0/0. NaN leaves such rows or labels out of the mean.
        """,
    "inverse_propensity": """
        inverse_propensity : array-like of shape (n_labels,) or dict
            The reward for finding each label. A dict, a pandas Series and the result of
            :func:`inverse_propensity` are matched by name where the labels have names,
            and a label that they lack gets the largest reward.
        """,
    "normalize": """
        normalize : bool, default=True
            Divide by the best value that any ranking reaches on `y_true`. This is a
            ratio of two sums over the data set, as in published tables.
        """,
    "sample_weight": """
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative row weights.
        """,
    "n_jobs": """
        n_jobs : int, default=None
            Number of threads. None means 1, and -1 means all cores.
        """,
}

_ROW_AVERAGE = """
    average : {"samples", "rows"}, default="samples"
        "samples" is the mean over rows, and "rows" gives a value for each row.
    """
_SECTIONS = """\
Parameters
----------
{parameters}

Returns
-------
{returns}

Examples
--------
>>> from skxmlc.metrics import {name}
>>> y_true = [[1, 0, 1, 0], [0, 1, 0, 0]]
>>> y_score = [[0.9, 0.6, 0.3, 0.1], [0.8, 0.7, 0.1, 0.2]]
>>> """


def document_metric(returns: str) -> Callable[[Function], Function]:
    """Put the shared sections between a metric's description and its example."""

    def document(function: Function) -> Function:
        names = inspect.signature(function).parameters
        entries = _PARAMETERS | ({} if "labels" in names else {"average": _ROW_AVERAGE})
        sections = _SECTIONS.format(
            parameters="\n".join(inspect.cleandoc(entries[name]) for name in names),
            returns=inspect.cleandoc(returns),
            name=function.__name__,
        )
        if docstring := inspect.getdoc(function):  # Absent under python -OO.
            function.__doc__ = docstring.replace(">>> ", sections, 1)
        return function

    return document
