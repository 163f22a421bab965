"""The sums over rows from which a report is made."""

from copy import copy
from fractions import Fraction

import numpy as np

from .._core.counting import complete_confusion
from ..persistence import Saveable
from ._choices import Choices, rescaled
from ._registry import METRICS

# The lines of a report that are sums over rows, without and with inverse propensities.
_PER_ROW, _REWARDED = ("precision", "recall", "ndcg"), ("ps_precision", "ps_ndcg")


class Tally(Saveable):
    """Sums for several budgets, whose size follows the labels and not the rows.

    Labels' counts grow row by row, so they are the same to the last bit however the
    rows come in batches, and labels that are equally frequent stay so.
    """

    def __init__(self, budgets: list[int]) -> None:
        self.budgets = budgets
        self.weight = 0.0
        # Each label's true rows, and then its tp and fp for each budget.
        self.counts = np.zeros((1 + 2 * len(budgets), 0))
        # Fractions have no largest value, as floats do.
        self.ratios: dict[int, dict[str, list[Fraction]]] = {k: {} for k in budgets}

    @property
    def positives(self) -> np.ndarray:
        """The total weight of each label's true rows."""
        return self.counts[0]

    def add(self, choices: Choices, columns: np.ndarray) -> None:
        """Count more rows, whose label j has the column ``columns[j]`` here."""
        Y, weight = choices.truth.Y, choices.weight
        names = _PER_ROW + (_REWARDED if choices.rewards is not None else ())
        metrics = {name: f for name in names if (f := METRICS[name].of_rows)}
        relative, exponent = rescaled(weight)

        self.weight += weight.sum()
        np.add.at(self.counts[0], columns[Y.indices], np.repeat(weight, choices.n_true))
        for i, k in enumerate(self.budgets):
            first = choices.first(k)
            chosen, each = columns[first.ranking.labels], weight[first.ranking.rows()]
            np.add.at(self.counts[1 + 2 * i], chosen, each * first.hits)
            np.add.at(self.counts[2 + 2 * i], chosen, each * ~first.hits)
            for name, of_rows in metrics.items():
                terms = of_rows(first)
                unit = Fraction(2) ** (exponent + terms.exponent)
                sums = self.ratios[k].setdefault(name, [Fraction(), Fraction()])
                sums[0] += unit * Fraction((relative * terms.numerator).sum())
                sums[1] += unit * Fraction((relative * terms.denominator).sum())

    def make_room(self, n_labels: int) -> None:
        """Have at least so many columns. Doubling them keeps the copies rare."""
        if n_labels > (width := self.counts.shape[1]):
            further = max(n_labels - width, width)
            self.counts = np.pad(self.counts, [(0, 0), (0, further)])

    def in_columns(self, columns: np.ndarray, n_labels: int) -> "Tally":
        """Return a copy of these columns' sums, with zeros up to `n_labels`."""
        tally, further = copy(self), n_labels - len(columns)
        tally.counts = np.pad(self.counts[:, columns], [(0, 0), (0, further)])
        return tally

    def row_means(self, k: int) -> dict[str, float]:
        """Return the metrics that are averaged over rows."""
        ratios = self.ratios[k].items()
        return {name: float(a / b) if b else 0.0 for name, (a, b) in ratios}

    def confusion(self, k: int) -> np.ndarray:
        """Return each label's ``tp, fp, fn, tn``."""
        tp, fp = self.counts[1 + 2 * self.budgets.index(k) :][:2]
        return complete_confusion(tp, fp, self.positives, self.weight)
