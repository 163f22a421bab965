"""Expected test utility: choosing labels for all rows of a known batch together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from .._core.decision import Decision, is_at_most, linear_rule, optimal_rule
from .._core.exclusion import read_scores, without_excluded
from .._core.ranking import Ranking, expected_counts
from .._inputs.checks import check_k, check_number, check_option, check_probabilities
from .._kernels.ascent import COVERAGE, Formula, LabelCounts, Terms, confusion
from .._kernels.rows import Rows
from .._kernels.select import NO_COEF, NO_INDICES, select_top_k
from .._utils.docs import documented_like
from .._utils.feedback import warn_caller
from .._utils.types import LabelLists, Matrix, MatrixLike, Seed
from ..objectives import Micro, Objective, get_objective
from ..objectives._combined import NAMED, MetricLike
from ..objectives._constraints import Constraints
from ._ascent import Stopping
from ._batch_sweeps import Sweeps, compiled, unweighted
from ._bounds import read_constraints
from ._caps import assign, fill, read_caps
from ._frank_wolfe import frank_wolfe
from ._mixture import Mixture
from ._utility import Utility, check_finite

_COVERAGE = "label_coverage"
# Gains are differences of the metric's values, and as uncertain as their last digits.
_ROUNDING = 1e-14


@documented_like(Mixture.predict, frank_wolfe)
def predict_batch(
    proba: MatrixLike,
    *,
    k: int,
    metric: MetricLike = "f1",
    macro_weight: float = 1.0,
    budget: str = "exact",
    n_init: int = 2,
    max_iter: int = 100,
    tol: float = 1e-6,
    random_state: Seed = None,
    exclude: LabelLists = None,
    constraints: Constraints = None,
) -> Matrix:
    """Choose k labels per row to maximise a macro metric over this very batch.

    Block coordinate ascent visits the rows in random order, giving each its best
    labels while the others stay fixed, and ends at a local optimum. It needs no true
    labels, but trusts the probabilities, and a row's labels depend on the other rows.

    What is maximised is the metric of the expected confusion matrices. That is the
    expected metric itself if the metric is linear, and otherwise approaches it as a
    label's expected counts grow. Expected label coverage is exact.

    Parameters
    ----------
    proba : {array-like, sparse matrix} of shape (n_samples, n_labels)
        Calibrated probabilities. A sparse row chooses among its stored entries, zeros
        included; all other labels have probability 0 there.
    metric : str, Objective or callable, default="f1"
        Whatever :func:`skxmlc.objectives.get_objective` takes, or "label_coverage":
        the share of labels with at least one hit. Built-in objectives are compiled.
        Your own is called per row and pass, on all labels, and is much slower; so is
        ``PowerMean``, which needs ``macro_weight=1``. ``Micro`` is solved exactly. Any
        other metric that ties the labels together is refused.
    budget : {"exact", "at_most"}, default="exact"
        "exact" fills a row that stores fewer than k entries with the labels whose
        probabilities have the largest sums over the batch. "at_most" fills nothing,
        and leaves a slot empty when no label has a positive gain.
    n_init : int, default=2
        The number of starts, of which the best result is kept. The first is plain
        top-k, so the result is never worse than that; the others are random.
    max_iter : int, default=100
        The most passes over the rows per start. It warns if they are not enough.
    tol : float, default=1e-6
        Stop when a pass gains less than this. With 0, go on until no single row can
        do better.
    random_state : int, RandomState instance or None, default=None
        Seeds the starts and the order of the rows.
    constraints : list of Exposure, default=None
        Hard caps: no label gets more than ``floor(at_most * n_samples)`` rows. A row
        whose candidates are all taken is filled with labels that have room. Floors and
        bounds on a sum of labels are refused.

    See Also
    --------
    skxmlc.FrankWolfeMacroClassifier : The same metrics, deciding each row on its own.

    Examples
    --------
    Label 0 is the likelier in both rows, but one row is enough to cover it:

    >>> from skxmlc.optimize import predict_batch
    >>> proba = [[0.9, 0.1], [0.6, 0.4]]
    >>> predict_batch(proba, k=1, metric="label_coverage", random_state=0)
    array([[1, 0],
           [0, 1]])
    """
    at_most = is_at_most(budget)
    macro_weight = check_number(macro_weight, "macro_weight", 0, 1)
    check_number(n_init, "n_init", 1, integer=True)
    stopping, rng = Stopping.read(max_iter, tol, 0), check_random_state(random_state)
    proba, axis, excluded = read_scores(proba, "proba", exclude, check_probabilities)
    n_rows, n_labels = proba.shape
    decision = Decision(check_k(k, n_labels), at_most=at_most, excluded=excluded)
    bounds = read_constraints(constraints, axis, decision.k)
    caps = read_caps(bounds, proba.shape, decision) if bounds else None
    search = _Search(without_excluded(proba, excluded), decision, metric, macro_weight)

    best = search.climb(search.top_k(), stopping, rng)
    for _ in range(n_init - 1 if search.pooled is None else 0):
        result = search.climb(search.random(rng), stopping, rng)
        if result.utility - best.utility > _ROUNDING * abs(best.utility):
            best = result
    counts = np.bincount(best.labels[best.labels >= 0], minlength=n_labels)
    if caps is not None and (counts > caps).any():
        start = search.within(caps, sparse.issparse(proba))
        best = search.climb(start, stopping, rng)
        if not at_most:
            fill(best.labels.reshape(n_rows, -1), best.credit, caps, search.decision)
    if not best.converged:
        warn_caller(
            f"predict_batch was still gaining after max_iter={max_iter} passes. Raise "
            "max_iter or tol.",
            ConvergenceWarning,
        )
    slots = Ranking(best.labels, best.labels, search.slot_start)
    chosen = slots.kept(best.labels >= 0).indicator(n_labels, np.int64)
    return chosen if sparse.issparse(proba) else chosen.toarray()


class _Result(NamedTuple):
    labels: np.ndarray
    credit: np.ndarray
    utility: float  # Up to a constant.
    converged: bool


class _Search:
    """A batch and its objective. Arrays over slots are flat, as in `Sweeps`."""

    def __init__(
        self, proba: Matrix, decision: Decision, metric: MetricLike, macro_weight: float
    ) -> None:
        (n_rows, n_labels), k, at_most = proba.shape, decision.k, decision.at_most
        self.proba, self.rows, self.k, self.at_most = proba, Rows.of(proba), k, at_most
        self.sizes = np.diff(self.rows.indptr).astype(np.intp)
        # A row that is never filled needs no more slots than it has entries.
        self.n_slots = np.minimum(self.sizes, k) if at_most else np.full(n_rows, k)
        self.slot_start = np.append(0, np.cumsum(self.n_slots, dtype=np.int64))
        positives = expected_counts(proba, np.ones(n_rows))[0].copy()
        self.decision = replace(decision, priors=positives)
        hits, count, value = np.zeros((3, n_labels))
        self.tally = LabelCounts(hits, count, value, positives, float(n_rows))

        self.pooled: Objective | None = None
        self.utility: Utility | None = None
        self.caps = np.empty(0)
        formula: Formula | Objective
        weight = np.ones(n_labels)
        if isinstance(metric, str):
            check_option(metric, "metric", [*NAMED, _COVERAGE])
        if metric == _COVERAGE:
            formula = compiled(COVERAGE, n_labels)
        else:
            self.utility = utility = Utility(metric, macro_weight, k, n_labels)
            if type(utility.objective) is Micro:
                formula = self.pooled = get_objective(utility.objective.metric)
            else:
                formula, weight = unweighted(utility, n_rows)
        self.sweeps = Sweeps(self.rows, self.slot_start, formula, self.tally)
        self.weight = weight * macro_weight / n_labels
        self.hit_worth = (1 - macro_weight) / (k * n_rows)

    def _per_slot(self, per_row: np.ndarray) -> np.ndarray:
        return np.repeat(per_row, self.n_slots)

    def _consecutive(self, first: np.ndarray) -> np.ndarray:
        """Fill each row's slots from its position `first` on, wrapping around."""
        slots = np.arange(self.slot_start[-1]) - self._per_slot(self.slot_start[:-1])
        sizes = self._per_slot(self.sizes)
        positions = (self._per_slot(first) + slots) % np.maximum(sizes, 1)
        return np.where(slots < sizes, positions, -1).astype(np.int32)

    def top_k(self) -> np.ndarray:
        """Return the positions of each row's likeliest labels."""
        is_long = self.sizes >= self.k
        if is_long.all():
            return _top_positions(self.rows, self.k)
        positions = self._consecutive(np.zeros_like(self.sizes))
        long_rows = Rows.of(self.proba[np.flatnonzero(is_long)])
        positions[self._per_slot(is_long)] = _top_positions(long_rows, self.k)
        return positions

    def random(self, rng: np.random.RandomState) -> np.ndarray:
        """Return consecutive positions in each row, from a random start."""
        first = rng.random_sample(len(self.sizes)) * self.sizes
        return self._consecutive(first.astype(np.intp))

    def within(self, caps: np.ndarray, can_fill: bool) -> np.ndarray:
        """Keep to caps from now on, and return a start that does.

        It is the optimum of a linear metric. For others it has the most expected hits.
        """
        n_rows, n_labels = self.proba.shape
        self.caps, rule = caps, linear_rule(np.ones(n_labels))
        if self.utility is not None and self.pooled is None:
            positives, rules = self.tally.positives, []
            for share in 0.3, 0.6:
                hits, count = share * positives, share * (positives + n_rows) / 2
                gain = self.utility.gradient(self.sweeps.rates(hits, count))
                rules.append(optimal_rule(gain))
            rule = rules[0] if np.allclose(rules[0], rules[1], 1e-4, 0) else rule
        decision = replace(self.decision, coef=rule)
        return assign(self.proba, decision, caps, self.slot_start, can_fill)

    def climb(
        self, positions: np.ndarray, stopping: Stopping, rng: np.random.RandomState
    ) -> _Result:
        """Improve `positions`, pass after pass."""
        if self.pooled is not None:
            return self._best_cut(positions, self.pooled)
        labels, credit = self._look_up(positions)
        self.sweeps.count_in(labels[labels >= 0], credit[labels >= 0])
        may_be_short = self.at_most or len(self.caps)
        has_choice = np.flatnonzero(self.sizes > (0 if may_be_short else self.k))
        for _ in range(stopping.max_iter):
            scale = np.abs(self.weight * self.tally.value).max() + self.hit_worth
            margin = _ROUNDING * scale
            terms = Terms(self.weight, self.hit_worth, self.at_most, margin, self.caps)
            order = rng.permutation(has_choice)
            moved, gain = self.sweeps.run(order, positions, terms)
            if converged := not moved or abs(gain) < stopping.tol:
                break
        labels, credit = self._look_up(positions)
        utility = self.weight @ self.tally.value + self.hit_worth * credit.sum()
        return _Result(labels, credit, utility, converged)

    def _best_cut(self, positions: np.ndarray, metric: Objective) -> _Result:
        """Solve a micro average, by cutting the likeliest labels at the best point.

        Such a metric sees only the number of choices and their hits, and for any number
        the likeliest choices have the most hits.
        """
        labels, credit = self._look_up(positions)
        if self.at_most:
            order = np.argsort(-credit, kind="stable")
            n_cells = np.prod(self.proba.shape, dtype=float)
            hits = np.append(0, credit[order].cumsum())
            count = np.arange(len(order) + 1.0)
            counts = confusion(hits, count, self.tally.positives.sum(), n_cells)
            values = np.array(metric(*np.divide(counts, n_cells)), ndmin=1)
            if len(values) != len(hits):
                raise ValueError(
                    "predict_batch needs Micro of a metric with a value per label."
                )
            macro = self.weight.sum() * check_finite(values, "value")
            utility = macro + self.hit_worth * hits
            labels[order[utility.argmax() :]] = -1
        return _Result(labels, credit, 0.0, True)

    def _look_up(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels at `positions`, with short rows filled, and their eta."""
        data, indices, indptr = self.rows
        labels, credit = positions.copy(), np.zeros(len(positions))
        held = positions >= 0
        entries = (self._per_slot(indptr[:-1].astype(np.intp)) + positions)[held]
        credit[held] = data[entries]
        if indices is not None:
            labels[held] = indices[entries]
        if not (self.at_most or len(self.caps)):
            self.decision.fill(labels.reshape(-1, self.k))
        return labels, credit


def _top_positions(rows: Rows, k: int) -> np.ndarray:
    """Return the positions of each row's k largest entries, row after row."""
    positions = np.empty((len(rows.indptr) - 1, k), np.int32)
    # Without column indices, the kernel answers with positions in the row.
    entries = rows.data, NO_INDICES, rows.indptr
    out = positions, np.empty(positions.shape)
    select_top_k(*entries, NO_COEF, NO_INDICES, None, False, *out)
    return positions.ravel()
