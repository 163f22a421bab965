"""Frank-Wolfe on a user's arrays."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np
from scipy import sparse

from .._core.block import Block
from .._core.decision import Decision, is_at_most, most_frequent
from .._inputs.axis import LabelAxis, column_names
from .._inputs.checks import (
    as_lazy_matrix,
    check_n_jobs,
    check_probabilities,
    check_sample_weight,
)
from .._inputs.label_matrix import (
    as_row_counts,
    check_label_matrix,
    frequencies,
    label_counts,
)
from .._inputs.tables import check_row_order, check_scores
from .._inputs.target import Target
from .._utils.docs import documented_like
from .._utils.types import CSR, Labels, MatrixLike, Weights
from ..objectives._combined import MetricLike
from ..objectives._constraints import Constraints
from ._ascent import FrankWolfeResult, Stopping
from ._bounds import Bound, read_constraints
from ._confidence import Count, with_margins
from ._constrained import Solution, solve
from ._mixture import Mixture
from ._sample import TuningSample, check_smoothing
from ._utility import Utility


@documented_like(Mixture.predict)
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
    constraints: Constraints = None,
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
    verbose : int, default=0
        If positive, print a line per iteration.
    constraints : list of AtLeast and Exposure, default=None
        What the mixture must meet on these rows, in expectation over its draws.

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
    stopping = Stopping.read(max_iter, tol, verbose)
    check_scores(proba, "proba")
    check_row_order(y_true=y_true, proba=proba, sample_weight=sample_weight)
    Y = _in_columns_of(proba, y_true, n_jobs)
    weight = as_row_counts(check_sample_weight(sample_weight, Y.shape[0]))
    utility = Utility(metric, macro_weight, k, Y.shape[1])
    axis = LabelAxis(Y.shape[1], column_names(proba))
    bounds = read_constraints(constraints, axis, utility.k)
    decision = Decision(utility.k, at_most=is_at_most(budget), n_jobs=n_jobs)
    blocks = Block.of(proba, Y, weight).split().map(_checked, n_jobs).threaded(n_jobs)
    amounts = check_smoothing(smoothing)
    sample = TuningSample(blocks, decision, *amounts, has_truth=y_true is not None)
    priors = sample.positives
    if y_true is not None:
        priors = frequencies(label_counts(Y, weight), weight.sum())
    sample.decision = replace(decision, fallback=most_frequent(priors, utility.k))

    def deal(n_parts: int) -> np.ndarray:
        if y_true is None:
            raise ValueError("A constraint with a confidence needs y_true.")
        part_of, rows = np.full(len(weight), -1), np.flatnonzero(weight)
        part_of[rows] = np.random.default_rng(0).permutation(len(rows)) % n_parts
        return part_of

    def tune(bounds: list[Bound], rows: np.ndarray) -> tuple[Solution, Count]:
        some = TuningSample(blocks.map(Block.only, rows), sample.decision, *amounts)
        solution = solve(utility, bounds, some, replace(stopping, verbose=0))
        return solution, partial(_count_part, sample, solution.result.mixture)

    solution = solve(utility, with_margins(bounds, deal, tune), sample, stopping)
    solution.require_bounds()
    return solution.result


def _count_part(whole: TuningSample, mixture: Mixture, rows: np.ndarray) -> np.ndarray:
    part = TuningSample(whole.blocks.map(Block.only, rows), whole.decision)
    each = zip(mixture.weights, mixture.coef[:, np.newaxis], strict=True)
    rates = reduce(np.add, (weight * part.rates(rule) for weight, rule in each))
    return part.total * np.array([rates, part.rates(None)])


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
