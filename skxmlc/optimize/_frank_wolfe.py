"""Frank-Wolfe over the confusion tensors that classifiers with a budget can reach."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy import sparse

from .._core.decision import (
    Decision,
    is_at_most,
    linear_rule,
    most_frequent,
    optimal_rule,
)
from .._execution.blocks import Block, split_rows
from .._inputs.axis import LabelAxis
from .._inputs.checks import (
    as_lazy_matrix,
    check_n_jobs,
    check_number,
    check_probabilities,
    check_sample_weight,
)
from .._inputs.frames import check_row_order, check_scores
from .._inputs.label_matrix import as_row_counts, check_label_matrix, label_priors
from .._inputs.names import column_names
from .._inputs.target import Target
from .._utils.types import CSR, Labels, MatrixLike, Weights
from ..objectives._combined import MetricLike
from ..persistence import Saveable
from ._line_search import line_search
from ._mixture import Mixture
from ._sample import TuningSample, check_smoothing
from ._utility import Utility

# A mixture with more (rule, label) pairs than this, 16 MB of them, is pruned.
_LARGE_MIXTURE, _MAX_PRUNING_LOSS = 2**20, 1e-4


@dataclass(frozen=True)
class FrankWolfeResult(Saveable):
    """What `frank_wolfe` found.

    Attributes
    ----------
    mixture : Mixture
        The rules with a positive weight.
    rule_objectives : ndarray of shape (n_rules,)
        The objective that each of those rules reaches alone.
    objective_history : ndarray of shape (n_iter + 1,)
        The objective of plain top-k, then that after each iteration.
    duality_gap : float
        The slope of the objective from `mixture` toward the next rule. It bounds the
        distance to the optimum only if the metric is concave and the counts are those
        expected under the probabilities. Otherwise it is a diagnostic, and can be
        negative. If the mixture was pruned, what that cost is added.
    n_iter : int
        The number of iterations run.

    Examples
    --------
    >>> from skxmlc.optimize import frank_wolfe
    >>> result = frank_wolfe([[0.9, 0.1], [0.6, 0.4]], [[1, 0], [0, 1]], k=1)
    >>> result.objective_history[[0, -1]].round(3)
    array([0.333, 1.   ])
    """

    mixture: Mixture
    rule_objectives: np.ndarray
    objective_history: np.ndarray
    duality_gap: float
    n_iter: int


def frank_wolfe(
    proba: MatrixLike,
    y_true: Labels | None,
    *,
    k: int,
    metric: MetricLike = "f1",
    macro_weight: float = 1.0,
    smoothing: float | str = 0,
    budget: str = "exact",
    sample_weight: Weights = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> FrankWolfeResult:
    """Find the mixture of linear rules that maximises a macro metric at k.

    This is the optimiser inside :class:`~skxmlc.FrankWolfeMacroClassifier`, which
    describes the method and the parameters that the two share.

    Parameters
    ----------
    proba : {array-like, sparse matrix} of shape (n_samples, n_labels)
        Probabilities from a model that was not trained on these rows. A memory-mapped
        matrix or a Dask array is read a block of rows at a time.
    y_true : {array-like, sparse matrix} of shape (n_samples, n_labels) or None
        The true labels, as 0 and 1. If `proba` is a data frame, they may also be tags
        or a frame, which are matched to its columns by name. With None the counts are
        those expected under `proba`, which gives the optimum for that population.
    k : int
        The number of labels per row.
    metric : str, Objective or callable, default="f1"
        See :func:`skxmlc.objectives.get_objective`.
    macro_weight : float, default=1.0
        The share of the macro metric in the objective; the rest is precision@k.
    smoothing : float or "auto", default=0
        In rows; it suits calibrated probabilities only.
    budget : {"exact", "at_most"}, default="exact"
        Whether a slot stays empty when no label has a positive gain.
    sample_weight : array-like of shape (n_samples,), default=None
        Row weights. For `smoothing` a weight of 2 is two rows; weights that total less
        than their effective number of rows are scaled up to it.
    max_iter : int, default=100
        The most iterations to run.
    tol : float, default=1e-6
        Stop when an iteration gains no more than this.
    n_jobs : int, default=None
        Number of threads. None means 1, and -1 means all cores.
    verbose : int, default=0
        If positive, print a line per iteration.

    Returns
    -------
    result : FrankWolfeResult
        The mixture, and how the search went.

    Examples
    --------
    >>> from skxmlc.optimize import frank_wolfe
    >>> result = frank_wolfe([[0.9, 0.1], [0.6, 0.4]], [[1, 0], [0, 1]], k=1)
    >>> result.mixture
    Mixture(1 rules, 2 labels)
    """
    check_n_jobs(n_jobs)
    check_stopping(max_iter, tol)
    check_scores(proba, "proba")
    check_row_order(y_true=y_true, proba=proba, sample_weight=sample_weight)
    Y = _in_columns_of(proba, y_true, n_jobs)
    weight = as_row_counts(check_sample_weight(sample_weight, Y.shape[0]))
    utility = Utility(metric, macro_weight, k, Y.shape[1])
    decision = Decision(utility.k, at_most=is_at_most(budget), n_jobs=n_jobs)
    blocks = (
        split_rows(Block.of(proba, Y, weight)).map(_checked, n_jobs).threaded(n_jobs)
    )
    shrinkage, damping = check_smoothing(smoothing)
    # Without any true label, any shrinkage replaces all outcomes by probabilities.
    sample = TuningSample(blocks, decision, shrinkage + (y_true is None), damping)
    frequencies = sample.positives if y_true is None else label_priors(Y, weight)
    sample.decision = replace(decision, fallback=most_frequent(frequencies, utility.k))
    return maximize(utility, sample, max_iter, tol, verbose)


def _in_columns_of(proba: MatrixLike, y_true: Labels | None, n_jobs: int | None) -> CSR:
    """Return the label matrix, without the labels that `proba` does not score."""
    if y_true is None:
        return sparse.csr_array(as_lazy_matrix(proba, "proba").shape, dtype=np.int8)
    truth, names = Target.read(y_true, "y_true", n_jobs), column_names(proba)
    truth, columns = truth.aligned(LabelAxis(None, names), "y_true")
    if columns is not None:
        return truth.Y[:, columns].sorted_indices()
    return truth.Y if truth.is_matrix else check_label_matrix(y_true, "y_true")


def _checked(block: Block, n_jobs: int | None) -> Block:
    return block._replace(matrix=check_probabilities(block.matrix, "proba", n_jobs))


def check_stopping(max_iter: int, tol: float) -> None:
    """Validate the parameters that end the search."""
    check_number(max_iter, "max_iter", 1, integer=True)
    check_number(tol, "tol", 0)


def maximize(
    utility: Utility, sample: TuningSample, max_iter: int, tol: float, verbose: int
) -> FrankWolfeResult:
    """Run Frank-Wolfe from plain top-k, on validated input."""
    rules = [linear_rule(np.ones(len(sample.positives)))]
    weights = np.ones(1)
    # A sum over labels needs no damping, and would get that of them all.
    is_damped = not utility.pools_labels(len(sample.positives))
    rates = sample.rates(None, is_damped)
    history = [utility(rates)]
    alone = [rates]

    while True:
        gain = utility.gradient(rates)
        rule = optimal_rule(gain)
        toward = sample.rates(rule, is_damped)
        gap = float((gain * (toward - rates)).sum())
        if len(history) > max_iter:
            break  # The last pass only measured the final mixture's gap.
        step, value = line_search(utility.between(rates, toward))
        # A gain within rounding error is none, even at tol=0.
        improved = value - history[-1] > max(tol, 1e-14 * abs(value))
        history.append(value if improved else history[-1])
        if verbose:
            print(
                f"[Frank-Wolfe] iteration {len(history) - 1}: objective "
                f"{history[-1]:.6f}, step {step * improved:.4f}, gap {gap:.2e}"
            )
        if not improved:
            break
        rates = (1 - step) * rates + step * toward
        weights = np.append((1 - step) * weights, step)
        rules.append(rule)
        alone.append(toward)
        if step == 1:
            weights, rules, alone = weights[-1:], rules[-1:], alone[-1:]

    if len(rules) * rates.shape[1] > _LARGE_MIXTURE:
        floor = history[-1] - min(100 * tol, _MAX_PRUNING_LOSS)
        weights, rates = _prune(utility, weights, alone, rates, floor)
        gap += history[-1] - utility(rates)
    kept = np.flatnonzero(weights)
    coef = np.concatenate([rules[i] for i in kept])
    mixture = Mixture(coef[..., 0], coef[..., 1], weights[kept])
    objectives = np.array([utility(alone[i]) for i in kept])
    return FrankWolfeResult(
        mixture, objectives, np.array(history), gap, len(history) - 1
    )


def _prune(
    utility: Utility,
    weights: np.ndarray,
    alone: list[np.ndarray],
    rates: np.ndarray,
    floor: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Drop each rule, worst first, unless that takes the objective below `floor`."""
    for r in np.argsort([utility(each) for each in alone])[:-1]:
        others = weights * (np.arange(len(weights)) != r)
        others /= others.sum()
        without = reduce(np.add, (others[i] * alone[i] for i in np.flatnonzero(others)))
        if utility(without) >= floor:
            weights, rates = others, without
    return weights, rates
