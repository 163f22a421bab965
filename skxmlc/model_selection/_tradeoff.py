"""The trade-off between precision@k and a macro metric, from one set of base fits."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from sklearn.base import clone

from .._core.training import Training
from .._execution.blocks import Block
from .._inputs.checks import as_numbers, check_number, check_sample_weight
from .._inputs.features import as_rows
from .._utils.docs import with_shared_docs
from .._utils.pipelines import Unwrapped, transform, unwrap
from .._utils.routing import requested_by
from .._utils.sparse_structure import check_structure
from ..persistence import Saveable
from ..probability._adapter.inspection import without_transformers
from ..probability._held_out import HeldOut, deal_rows
from ..rules import FrankWolfeMacroClassifier
from ..rules._frank_wolfe import count_new_rows, fit_each_weight
from ..rules._top_k import reweighting
from ..rules._tuning import Tuner, count_held_out, fixed_policies, measure

_MACRO_WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
# TopKClassifier's `label_weight` and `power`.
_BASELINES = {
    "top-k": (None, 0.0),
    "power 0.25": ("power", 0.25),
    "power 0.5": ("power", 0.5),
    "log": ("log", 0.0),
    "prior": ("prior", 0.0),
}


@dataclass(frozen=True, eq=False, repr=False)
class TradeoffPath(Saveable):
    """What `tradeoff_path` found: a point and a fitted classifier for each weight.

    ``pandas.DataFrame(path)`` has a row for each point.

    Attributes
    ----------
    macro_weights : ndarray of shape (n_points,)
        Increasing, from 0.
    precision, macro : ndarray of shape (n_points,)
        Precision@k and the macro metric, on rows that neither the base nor the mixture
        was fitted on.
    estimators : list of length n_points
        The fitted classifiers. They share one base, so refit only a clone of one.
    baselines : dict
        The ``(precision, macro)`` of plain top-k and of the fixed re-weightings of
        :class:`~skxmlc.TopKClassifier`, on the same rows.
    k : int
        The number of labels per row.
    metric : str, Objective or callable
        The macro metric.

    Examples
    --------
    >>> from skxmlc import FrankWolfeMacroClassifier
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> from skxmlc.model_selection import tradeoff_path
    >>> X, Y = make_long_tail_classification(random_state=0)
    >>> path = tradeoff_path(FrankWolfeMacroClassifier(k=3), X, Y, macro_weights=[1])
    >>> path.macro_weights, path.estimators[1].macro_weight
    (array([0., 1.]), 1.0)
    """

    macro_weights: np.ndarray
    precision: np.ndarray
    macro: np.ndarray
    estimators: list[Any]
    baselines: dict[str, tuple[float, float]]
    k: int
    metric: Any

    def __iter__(self) -> Iterator[dict[str, float]]:
        """Give a record for each point, as ``pandas.DataFrame`` takes them."""
        points = np.column_stack([self.macro_weights, self.precision, self.macro])
        for weight, precision, macro in points.tolist():
            yield {"macro_weight": weight, "precision": precision, "macro": macro}

    def best_index(self, max_precision_loss: float = 1.0) -> int:
        """Find the point with the best macro metric among those precise enough.

        Parameters
        ----------
        max_precision_loss : float, default=1.0
            The share of precision@k that may be given up, relative to the point with
            ``macro_weight=0``: 0.02 is 2%. The default sets no limit.

        Returns
        -------
        index : int
            The position in `macro_weights`.
        """
        loss = check_number(max_precision_loss, "max_precision_loss", 0, 1)
        allowed = self.precision >= (1 - loss) * self.precision[0]
        return int(np.where(allowed, self.macro, -np.inf).argmax())

    def best_estimator(self, max_precision_loss: float = 1.0) -> Any:
        """Return the fitted classifier at `best_index`.

        Parameters
        ----------
        max_precision_loss : float, default=1.0
            The share of precision@k that may be given up.

        Returns
        -------
        estimator : FrankWolfeMacroClassifier or Pipeline
            Ready to predict.
        """
        return self.estimators[self.best_index(max_precision_loss)]

    def __repr__(self) -> str:
        lines = ("{:12.4g} {:12.4f} {:8.4f}".format(*point.values()) for point in self)
        header = f"macro_weight {f'precision@{self.k}':>12}    macro"
        return "\n".join([header, *lines])


@with_shared_docs
def tradeoff_path(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    macro_weights: Any = None,
    n_splits: int = 3,
    sample_weight: Any = None,
    groups: Any = None,
) -> TradeoffPath:
    """Trace precision@k against a macro metric, and fit a classifier for each point.

    The base is fitted as in one call of `fit`. Its held-out rows are then dealt into
    `n_splits` parts. Each part is predicted by a calibrator and mixtures tuned on the
    others, and the counts of all parts give the curve. The classifiers returned are
    tuned on all parts, and equal those that `fit` gives for their `macro_weight`.
    Where `fit` would keep plain top-k and warn, so does this, and the point is top-k's.

    Use the curve to compare points, not to forecast a test score: its models saw fewer
    rows than the final ones, and a macro metric depends on how many rows it is taken
    over. A Pipeline's steps before the rule are fitted on all rows, so one that learns
    from y belongs inside the rule's base.

    Parameters
    ----------
    estimator : FrankWolfeMacroClassifier or Pipeline
        The rule, or a Pipeline that ends in one. It is cloned, so its `cv` cannot be a
        generator. Its `macro_weight` is ignored.
    X : array-like, sparse matrix or sequence of length n_samples
        Whatever `estimator` takes.
    {y}
    macro_weights : array-like of shape (n_points,), default=None
        Numbers from 0 to 1; 0 is always added. By default the tenths, and 0.95.
    n_splits : int, default=3
        The number of parts, shuffled by the rule's `random_state`.
    sample_weight : array-like of shape (n_samples,), default=None
        Row weights, for fitting and for measuring. Steps before the rule get them, and
        `groups`, only if they ask through metadata routing.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group stay together, in the rule's `cv` and in the parts.

    Returns
    -------
    path : TradeoffPath
        The curve, and its classifiers.

    See Also
    --------
    skxmlc.plotting.TradeoffDisplay : Draws the curve.

    Examples
    --------
    >>> from skxmlc import FrankWolfeMacroClassifier
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> from skxmlc.model_selection import tradeoff_path
    >>> X, Y = make_long_tail_classification(random_state=0)
    >>> path = tradeoff_path(FrankWolfeMacroClassifier(k=3, random_state=0), X, Y)
    >>> bool(path.macro[-1] > path.macro[0])
    True
    >>> path.best_estimator(max_precision_loss=0.02).predict(X[:2]).sum(axis=1)
    array([3, 3])
    """
    rule = unwrap(estimator, without_transformers).classifier
    if not isinstance(rule, FrankWolfeMacroClassifier):
        raise TypeError(
            "estimator must be a FrankWolfeMacroClassifier, or a Pipeline that ends in "
            f"one; got {estimator!r}. Wrap it: FrankWolfeMacroClassifier(estimator)."
        )
    weights = _check_macro_weights(macro_weights)
    n_splits = check_number(n_splits, "n_splits", 2, integer=True)
    model = unwrap(clone(estimator), without_transformers)
    metadata = {"sample_weight": sample_weight, "groups": groups}
    X = _fit_transformers(model, as_rows(X), y, **metadata)
    fit = fit_each_weight(model.classifier, X, y, weights.tolist(), **metadata)
    rules, tuner, held_out, data = fit

    tuned = _count_left_out(tuner, held_out, data, n_splits, weights.tolist())
    for i, each in enumerate(rules):
        if each.n_iter_ == 0:  # It kept plain top-k, which was tuned on no row.
            (tuned[i],) = count_held_out([each._policy()], held_out, len(data))
    fixed = fixed_policies(tuner.decision, _baselines(held_out.final_priors))
    counts = np.concatenate([tuned, count_held_out(fixed, held_out, len(data))])
    estimators, k = list(map(model.ending_in, rules)), tuner.decision.k
    precision, macro, baselines = _points(counts, tuner.metric, k)
    return TradeoffPath(
        weights, precision, macro, estimators, baselines, k, rule.metric
    )


def _check_macro_weights(given: Any) -> np.ndarray:
    weights = as_numbers(_MACRO_WEIGHTS if given is None else given, "macro_weights")
    if weights.ndim != 1 or not ((weights >= 0) & (weights <= 1)).all():
        raise ValueError(f"macro_weights must list numbers in [0, 1]; got {given!r}.")
    return np.unique(np.append(weights, 0.0))


def _fit_transformers(model: Unwrapped, X: Any, y: Any, **metadata: Any) -> Any:
    """Fit the steps before the rule in place, and return the rule's input."""
    check_structure(y, "y")
    for pipeline in model.pipelines:
        if len(pipeline) > 1:
            head = pipeline[:-1]
            X = head.fit_transform(
                X, y, **requested_by(head, "fit_transform", metadata)
            )
            pipeline.steps[:-1] = head.steps
    return X


def _count_left_out(
    tuner: Tuner, held_out: HeldOut, data: Training, n_splits: int, weights: list[float]
) -> np.ndarray:
    """Return each weight's counts, with each part of the rows tuned on the others."""
    part_of = deal_rows(held_out, data, n_splits, deepcopy(tuner.random_state))
    if (n_units := part_of.max() + 1) < n_splits:
        raise ValueError(
            f"Only {n_units} {'row' if data.groups is None else 'group'}(s) with a "
            f"positive weight are held out, too few for n_splits={n_splits}. Lower "
            "n_splits, or give the rule a cv that holds out more."
        )
    return reduce(np.add, tuner.cross_count(held_out, weights, part_of, n_splits))


def _baselines(priors: np.ndarray) -> list[np.ndarray | None]:
    return [reweighting(*how, priors) for how in _BASELINES.values()]


def _points(
    counts: np.ndarray, metric: Any, k: int, n_known: int | None = None
) -> tuple:
    """Return precision, macro and baselines, from rules' and then baselines' counts."""
    points = [measure(each, metric, k, n_known) for each in counts]
    n_rules = -len(_BASELINES)
    precision, macro = np.transpose(points[:n_rules])
    return precision, macro, dict(zip(_BASELINES, points[n_rules:], strict=True))


def remeasure(path: TradeoffPath, X: Any, Y: Any, sample_weight: Any) -> tuple:
    """Return a path's `_points` on other rows, from one pass of the base."""
    rules = [unwrap(each).classifier for each in path.estimators]
    X = transform(unwrap(path.estimators[0]).transformers, X)
    rows = Block.of(X, Y, check_sample_weight(sample_weight, Y.shape[0]))
    counts = count_new_rows(rules, _baselines(rules[0].priors_), rows)
    return _points(counts, path.metric, path.k, len(rules[0].classes_))
