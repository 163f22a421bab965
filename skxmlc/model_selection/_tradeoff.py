"""The trade-off between precision@k and a macro metric, from one set of base fits."""

from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from .._core.block import Block
from .._core.decision import Decision
from .._inputs.checks import as_numbers, check_number, check_sample_weight
from .._inputs.tables import as_rows, check_row_order
from .._utils.docs import documented_like
from .._utils.pipelines import Unwrapped, transform, unwrap
from .._utils.routing import requested_by
from .._utils.sparse_structure import check_structure
from .._utils.types import CSR, Estimator, LabelLists, Labels, Samples, Weights
from ..objectives._combined import MetricLike
from ..persistence import Saveable
from ..probability._adapter.inspection import without_transformers
from ..probability._held_out import deal_rows
from ..rules import FrankWolfeMacroClassifier
from ..rules._guard import tune_or_keep_top_k
from ..rules._top_k import reweighting
from ..rules._tuning import Policy, Tuner, measure

_MACRO_WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
_N_REFINEMENTS = 4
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
    estimators: list[Estimator]
    baselines: dict[str, tuple[float, float]]
    k: int
    metric: MetricLike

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

    @documented_like(best_index)
    def best_estimator(self, max_precision_loss: float = 1.0) -> Estimator:
        """Return the fitted classifier at `best_index`.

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


def tradeoff_path(
    estimator: Estimator,
    X: Samples,
    y: Labels,
    *,
    macro_weights: ArrayLike | None = None,
    n_splits: int = 3,
    sample_weight: Weights = None,
    groups: ArrayLike | None = None,
    exclude: LabelLists = None,
    unjudged: LabelLists = None,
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
        Numbers from 0 to 1; 0 is always added. By default the tenths and 0.95, and
        further weights wherever precision falls steeply between two of them.
    n_splits : int, default=3
        The number of parts, shuffled by the rule's `random_state`.
    sample_weight : array-like of shape (n_samples,), default=None
        Row weights, for fitting and for measuring. Steps before the rule get them, and
        `groups`, only if they ask through metadata routing.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group stay together, in the rule's `cv` and in the parts.
    {exclude}
        They are left out of the tuning, as in `fit`, and out of the curve.
    {unjudged}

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
    X, fitted = _fit_steps(model, as_rows(X), y, metadata), model.classifier
    fitter, data = fitted._prepare(X, y, exclude=exclude, unjudged=unjudged, **metadata)
    tuner = fitted._hold_out(fitter, data)
    fitted._finish(fitter)
    if fitted._reads_scores:
        check_row_order(X=X, y=y, exclude=exclude, **metadata)
    left_out = _count_left_out(tuner, n_splits, weights, macro_weights is None)
    weights, estimators, k = sorted(left_out), [], tuner.decision.k
    # A copy, so that each use of the tuner draws from a RandomState what `fit` would.
    final = replace(tuner, random_state=deepcopy(tuner.random_state))
    for weight, policy in tune_or_keep_top_k(final, weights).items():
        each = copy(fitted).set_params(macro_weight=weight)
        each._keep(policy, tuner.unfit_samplings(policy))
        estimators.append(model.ending_in(each))
        if each.n_iter_ == 0:  # It kept plain top-k, which was tuned on no row.
            (left_out[weight],) = tuner.count(policy)
    fixed = tuner.count(*_baselines(tuner.decision, tuner.held_out.final_priors))
    counts = np.array([*map(left_out.get, weights), *fixed])
    precision, macro, baselines = _points(counts, fitted.metric, k)
    return TradeoffPath(
        np.array(weights), precision, macro, estimators, baselines, k, rule.metric
    )


def _check_macro_weights(given: ArrayLike | None) -> list[float]:
    weights = as_numbers(_MACRO_WEIGHTS if given is None else given, "macro_weights")
    if weights.ndim != 1 or not ((weights >= 0) & (weights <= 1)).all():
        raise ValueError(f"macro_weights must list numbers in [0, 1]; got {given!r}.")
    return np.unique(np.append(weights, 0.0)).tolist()


def _fit_steps(model: Unwrapped, X: Samples, y: Labels, metadata: dict) -> Samples:
    """Fit the steps before the rule in place, and return the rule's input."""
    check_structure(y, "y")
    for pipeline in model.pipelines:
        if len(pipeline) > 1:
            head = pipeline[:-1]
            requested = requested_by(head, "fit_transform", metadata)
            X = head.fit_transform(X, y, **requested)
            pipeline.steps[:-1] = head.steps
    return X


def _count_left_out(
    tuner: Tuner, n_splits: int, weights: list[float], refine: bool
) -> dict[float, np.ndarray]:
    """Return each weight's counts, with each part of the rows tuned on the others."""
    data = tuner.data
    part_of = deal_rows(tuner.held_out, data, n_splits, deepcopy(tuner.random_state))
    if (n_units := part_of.max() + 1) < n_splits:
        raise ValueError(
            f"Only {n_units} {'row' if data.groups is None else 'group'}(s) with a "
            f"positive weight are held out, too few for n_splits={n_splits}. Lower "
            "n_splits, or give the rule a cv that holds out more."
        )
    counts: dict[float, np.ndarray] = {}
    for _ in range(1 + refine * _N_REFINEMENTS):
        if weights:
            total = reduce(np.add, tuner.cross_count(weights, part_of, n_splits))
            counts.update(zip(weights, total, strict=True))
            weights = _finer_weights({w: counts[w][0].sum() for w in sorted(counts)})
    return counts


def _finer_weights(hits: dict[float, float]) -> list[float]:
    """Split each step that loses over 1% of precision, and over all steps before it."""
    return [
        float(f"{(low + high) / 2 if low else high / 4:.3g}")
        for low, high in pairwise(hits)
        if hits[low] - hits[high] > max(0.01 * hits[0], hits[0] - hits[low])
    ]


def _baselines(decision: Decision, priors: np.ndarray) -> list[Policy]:
    rules = (reweighting(*how, priors) for how in _BASELINES.values())
    return [Policy(replace(decision, coef=coef, at_most=False)) for coef in rules]


def _points(
    counts: np.ndarray, metric: MetricLike, k: int, n_known: int | None = None
) -> tuple:
    """Return precision, macro and baselines, from rules' and then baselines' counts."""
    points = [measure(each, metric, k, n_known) for each in counts]
    n_rules = -len(_BASELINES)
    precision, macro = np.transpose(points[:n_rules])
    return precision, macro, dict(zip(_BASELINES, points[n_rules:], strict=True))


def remeasure(path: TradeoffPath, X: Samples, Y: CSR, sample_weight: Weights) -> tuple:
    """Return a path's `_points` on other rows, from one pass of the base."""
    rules = [unwrap(each).classifier for each in path.estimators]
    first, policies = rules[0], [rule._policy() for rule in rules]
    policies += _baselines(first._decision(), first.priors_)
    # The rules share one calibrator, but one that kept plain top-k has none.
    calibrator = next((each.calibrator for each in policies if each.calibrator), None)

    def count(X: Samples, Y: CSR, weight: np.ndarray, draws: np.ndarray | None) -> list:
        proba = first.base_._candidates(X, None, first.n_jobs)
        raw = block = Block.of(proba, Y, weight)
        if calibrator:
            block = raw._replace(matrix=calibrator(proba, first.n_jobs))
        return [p.count(block if p.calibrator else raw, draws) for p in policies]

    X = first._check_X(transform(unwrap(path.estimators[0]).transformers, X))
    weight = check_sample_weight(sample_weight, Y.shape[0])
    draws = first._draw(len(weight))
    counts = np.sum(first.base_._map_blocks(count, X, Y, weight, draws), axis=0)
    return _points(counts, path.metric, path.k, len(first.classes_))
