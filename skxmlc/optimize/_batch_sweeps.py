"""One pass of block ascent: compiled for built-in metrics, and in NumPy for others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import boxcox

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


class Slots(NamedTuple):
    """The labels that each row holds, as positions among its stored entries.

    Row i has the slots ``positions[starts[i]:starts[i + 1]]``. An empty slot
    holds -1, and comes after the full ones.
    """

    positions: np.ndarray
    starts: np.ndarray


class CompiledSweeps:
    """Visits rows in a kernel, at a cost in proportion to their candidates."""

    def __init__(
        self, tally: LabelCounts, kind: int, u: ArrayLike = 0.0, v: ArrayLike = 0.0
    ) -> None:
        u, v = (read_only(np.full(len(tally.value), x), np.float64) for x in (u, v))
        self.tally, self.formula = tally, Formula(kind, u, v)

    def count_in(self, labels: np.ndarray, credit: np.ndarray) -> None:
        """Enter the first choices, with their probabilities."""
        ascent.count_in(self.formula, self.tally, labels, credit)

    def run(
        self, rows: Rows, order: np.ndarray, slots: Slots, terms: Terms
    ) -> tuple[bool, float]:
        """Revise the rows in `order`; tell if any moved, and what they gained."""
        return ascent.sweep(*rows, order, *slots, self.formula, self.tally, terms)


class NumPySweeps:
    """Calls the objective for each row, on all labels: it may tell them by position."""

    def __init__(self, tally: LabelCounts, objective: Objective) -> None:
        self.tally, self.objective = tally, objective

    def _values(self, hits: np.ndarray, count: np.ndarray) -> np.ndarray:
        n_rows = self.tally.n_rows
        counts = ascent.confusion(hits, count, self.tally.positives, n_rows)
        return check_finite(self.objective(*np.divide(counts, n_rows)), "value")

    def count_in(self, labels: np.ndarray, credit: np.ndarray) -> None:
        """Enter the first choices, with their probabilities."""
        hits, count, value, *_ = self.tally
        np.add.at(hits, labels, credit)
        np.add.at(count, labels, 1)
        value[:] = self._values(hits, count)

    def run(
        self, rows: Rows, order: np.ndarray, slots: Slots, terms: Terms
    ) -> tuple[bool, float]:
        """Revise the rows in `order`; tell if any moved, and what they gained."""
        hits, count, value, *_ = self.tally
        every_label = np.arange(len(value))
        spare = np.empty(len(value)), np.empty(len(value), np.uint32)
        any_moved, total = False, 0.0
        for row in order:
            entries = slice(rows.indptr[row], rows.indptr[row + 1])
            p = rows.data[entries].astype(np.float64)
            held = slots.positions[slots.starts[row] : slots.starts[row + 1]]
            labels = every_label if rows.indices is None else rows.indices[entries]

            # One call serves the row: held labels are taken off, all others added.
            sign, old = np.ones(len(p)), held[held >= 0]
            sign[old] = -1
            new_hits, new_count = hits.copy(), count.copy()
            new_hits[labels] += sign * p
            new_count[labels] += sign
            new_value = self._values(new_hits, new_count)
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


def _label_by_label(utility: Utility) -> Objective:
    """Return values per label whose mean rises and falls with the utility's metric."""
    objective = utility.objective
    if utility.is_per_label:
        return objective
    if type(objective) is not objectives.PowerMean or utility.macro_weight < 1:
        raise ValueError(
            "predict_batch judges a row's labels one by one, which this metric does "
            "not allow, since it ties the labels together. It takes a metric per "
            "label, Micro, or PowerMean with macro_weight=1. For others, use "
            "frank_wolfe(proba, None, ...).mixture.predict(proba, ...)."
        )

    def powers(*rates: np.ndarray) -> np.ndarray:
        # (values**p - 1) / p, which rises for every p and is the logarithm at 0.
        return boxcox(objective._searched_values(np.array(rates)), objective.p)

    return objectives.get_objective(powers)


def sweeps_for(
    utility: Utility, tally: LabelCounts
) -> tuple[CompiledSweeps | NumPySweeps, np.ndarray]:
    """Return the sweeps of an objective without its weights per label, and those.

    The kernel is taken where it applies. A subclass may compute something else.
    """
    objective, weight = _label_by_label(utility), np.ones(len(tally.value))
    while type(objective) is objectives.LabelWeighted:
        weight *= objective._scale(len(weight))
        objective = objectives.get_objective(objective.metric)
    if type(objective) in _KINDS:
        costs = objective._costs() if isinstance(objective, HitRatio) else ()
        return CompiledSweeps(tally, _KINDS[type(objective)], *costs), weight
    if type(objective) is objectives.LinearGain:
        anywhere = np.ones((4, len(weight)))
        a, b = optimal_rule(objective.gradient(*anywhere) / tally.n_rows)[0].T.copy()
        return CompiledSweeps(tally, ascent.LINEAR, a, b), weight
    return NumPySweeps(tally, objective), weight
