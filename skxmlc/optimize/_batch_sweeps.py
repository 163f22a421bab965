"""One pass of block ascent: compiled for built-in metrics, and in NumPy for others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import objectives
from .._core.decision import optimal_rule
from .._kernels import ascent
from .._kernels.ascent import Formula, LabelCounts, Terms
from .._kernels.rows import Rows, read_only
from ..objectives import Objective
from ..objectives._per_label import HitRatio
from ._utility import Utility, check_finite

_KINDS: dict[type, int] = {
    objectives.BalancedAccuracy: ascent.BALANCED_ACCURACY,
    objectives.GMean: ascent.GMEAN,
    objectives.HMean: ascent.HMEAN,
    objectives.Precision: ascent.F_MEASURE,
    objectives.Recall: ascent.F_MEASURE,
    objectives.FBeta: ascent.F_MEASURE,
    objectives.Jaccard: ascent.JACCARD,
}


def compiled(
    kind: int, n_labels: int, u: ArrayLike = 0.0, v: ArrayLike = 0.0
) -> Formula:
    """Lay out a built-in metric for the kernels."""
    return Formula(kind, *(read_only(np.full(n_labels, x), np.float64) for x in (u, v)))


@dataclass(frozen=True)
class Sweeps:
    """Revises the labels that each row holds, as positions among its stored entries.

    Row i has the slots ``positions[starts[i]:starts[i + 1]]``. An empty slot
    holds -1, and comes after the full ones.

    A `Formula` runs in a kernel, at a cost in proportion to the rows' candidates. An
    objective is called for each row, on all labels: it may tell them by position.
    """

    rows: Rows
    starts: np.ndarray
    metric: Formula | Objective
    tally: LabelCounts

    def count_in(self, labels: np.ndarray, credit: np.ndarray) -> None:
        """Start the tally anew from some choices, with their probabilities."""
        hits, count, value, *_ = self.tally
        hits[:] = count[:] = 0
        if isinstance(self.metric, Formula):
            return ascent.count_in(self.metric, self.tally, labels, credit)
        np.add.at(hits, labels, credit)
        np.add.at(count, labels, 1)
        value[:] = check_finite(self.metric(*self.rates(hits, count)), "value")

    def rates(self, hits: np.ndarray, count: np.ndarray) -> np.ndarray:
        """Return ``tp, fp, fn, tn`` as shares, given each label's hits and picks."""
        *_, positives, n_rows = self.tally
        return np.divide(ascent.confusion(hits, count, positives, n_rows), n_rows)

    def run(
        self, order: np.ndarray, positions: np.ndarray, terms: Terms
    ) -> tuple[bool, float]:
        """Revise the rows in `order`; tell if any moved, and what they gained."""
        rows, starts, metric, tally = self.rows, self.starts, self.metric, self.tally
        if isinstance(metric, Formula):
            return ascent.sweep(*rows, order, positions, starts, metric, tally, terms)
        hits, count, value, *_ = tally
        every_label = np.arange(len(value))
        spare = np.empty(len(value)), np.empty(len(value), np.uint32)
        any_moved, total = False, 0.0
        for row in order:
            entries = slice(rows.indptr[row], rows.indptr[row + 1])
            p = rows.data[entries].astype(np.float64)
            held = positions[starts[row] : starts[row + 1]]
            labels = every_label if rows.indices is None else rows.indices[entries]

            # One call serves the row: held labels are taken off, all others added.
            sign, old = np.ones(len(p)), held[held >= 0]
            sign[old] = -1
            new_hits, new_count = hits.copy(), count.copy()
            new_hits[labels] += sign * p
            new_count[labels] += sign
            new_value = check_finite(metric(*self.rates(new_hits, new_count)), "value")
            change = sign * (new_value[labels] - value[labels])
            gains = terms.weight[labels] * change + terms.hit_worth * p
            if len(terms.caps):
                gains[(new_count > terms.caps)[labels]] = -np.inf

            moved, gain = ascent.choose(gains, held, terms.at_most, terms.margin, spare)
            if moved:
                any_moved, total = True, total + gain
                j = labels[np.setxor1d(old, held[held >= 0], assume_unique=True)]
                hits[j], count[j], value[j] = new_hits[j], new_count[j], new_value[j]
        return any_moved, total


def unweighted(utility: Utility, n_rows: int) -> tuple[Formula | Objective, np.ndarray]:
    """Return a metric for `Sweeps` without its weights per label, and those.

    The kernel is taken where it applies. A subclass may compute something else.
    """
    objective, weight = utility.objective, np.ones(utility.n_labels)
    if type(objective) is objectives.PowerMean and utility.macro_weight == 1:
        return objectives.get_objective(objective._powers), weight
    if not utility.is_per_label:
        raise ValueError(
            "predict_batch judges a row's labels one by one, which this metric does "
            "not allow, since it ties the labels together. It takes a metric per "
            "label, Micro, or PowerMean with macro_weight=1. For others, use "
            "frank_wolfe(proba, None, ...).mixture.predict(proba, ...)."
        )
    while type(objective) is objectives.LabelWeighted:
        weight *= objective._scale(len(weight))
        objective = objectives.get_objective(objective.metric)
    if type(objective) in _KINDS:
        costs = objective._costs() if isinstance(objective, HitRatio) else ()
        return compiled(_KINDS[type(objective)], len(weight), *costs), weight
    if type(objective) is objectives.LinearGain:
        anywhere = np.ones((4, len(weight)))
        a, b = optimal_rule(objective.gradient(*anywhere) / n_rows)[0].T
        return compiled(ascent.LINEAR, len(weight), a, b), weight
    return objective, weight
