"""A table of metrics for several budgets, from sums over the rows of one ranking."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np

from .._core.ranking import complete_confusion
from .._inputs.checks import check_number
from .._inputs.label_matrix import label_counts
from .._inputs.target import Target
from .._utils.docs import documented_like
from .._utils.types import Labels, Names, PerLabelValues, Weights
from ..persistence import Saveable
from ._arguments import Scores, check_choices
from ._choices import Choices, rescaled
from ._registry import METRICS, Family
from ._table import ResultTable

# The lines of a report that are sums over rows, without and with inverse propensities.
_PER_ROW, _REWARDED = ("precision", "recall", "ndcg"), ("ps_precision", "ps_ndcg")

# The lines of a report that come from the labels' counts.
_PER_LABEL = "macro_precision", "macro_recall", "macro_f1", "label_coverage"

GROUPS = "head", "torso", "tail"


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

    def add(self, choices: Choices, columns: np.ndarray, n_labels: int) -> None:
        """Count more rows, whose label j is ``columns[j]`` of the `n_labels` here."""
        if n_labels > (width := self.counts.shape[1]):
            further = max(n_labels - width, width)  # Doubling keeps the copies rare.
            self.counts = np.pad(self.counts, [(0, 0), (0, further)])
        Y, weight = choices.truth.Y, choices.weight
        names = _PER_ROW + (_REWARDED if choices.rewards is not None else ())
        metrics = {name: f for name in names if (f := METRICS[name].of_rows)}
        relative, exponent = rescaled(weight)

        self.weight += weight.sum()
        np.add.at(self.counts[0], columns[Y.indices], np.repeat(weight, choices.n_true))
        for i, k in enumerate(self.budgets):
            first = replace(choices, ranking=choices.ranking.first(k), k=k)
            chosen, each = columns[first.ranking.labels], weight[first.ranking.rows()]
            np.add.at(self.counts[1 + 2 * i], chosen, each * first.hits)
            np.add.at(self.counts[2 + 2 * i], chosen, each * ~first.hits)
            for name, of_rows in metrics.items():
                terms = of_rows(first)
                unit = Fraction(2) ** (exponent + terms.exponent)
                sums = self.ratios[k].setdefault(name, [Fraction(), Fraction()])
                sums[0] += unit * Fraction((relative * terms.numerator).sum())
                sums[1] += unit * Fraction((relative * terms.denominator).sum())

    def in_columns(self, columns: np.ndarray, n_labels: int) -> "Tally":
        """Return a copy of these columns' sums, with zeros up to `n_labels`."""
        tally, further = copy(self), n_labels - len(columns)
        tally.counts = np.pad(self.counts[:, columns], [(0, 0), (0, further)])
        return tally

    def report(
        self, truth: Target, columns: np.ndarray, y_train: Labels | None
    ) -> "Report":
        """Report on some columns. `truth` only has to say what the labels are."""
        counts = self.positives if y_train is None else training_counts(truth, y_train)
        third = frequency_groups(counts, truth.n_labels)[columns]
        groups = {name: np.sort(columns[third == i]) for i, name in enumerate(GROUPS)}
        report = Report()
        report.groups = {
            name: truth.classes[group] if truth.form == "tags" else group
            for name, group in groups.items()
        }
        metrics = {name: f for name in _PER_LABEL if (f := METRICS[name].of_counts)}
        for i, k in enumerate(self.budgets):
            sums = self.ratios[k].items()
            values = {name: float(a / b) if b else 0.0 for name, (a, b) in sums}
            tp, fp = self.counts[1 + 2 * i], self.counts[2 + 2 * i]
            confusion = complete_confusion(tp, fp, self.positives, self.weight)
            for name, of_counts in metrics.items():
                values[name] = of_counts(confusion[:, columns])
            for (prefix, group), name in product(groups.items(), metrics):
                if len(group) and name.startswith("macro_"):
                    values[f"{prefix}_{name}"] = metrics[name](confusion[:, group])
            for name, value in values.items():
                report.setdefault(name, {})[k] = value
        return report


class Report(ResultTable):
    """The result of :func:`report_at_k`: ``report[metric][k]``, printed as a table.

    ``pandas.DataFrame(report)`` has a row for each k and a column for each metric.

    Attributes
    ----------
    groups : dict of str to ndarray
        The "head", "torso" and "tail" labels: their tags if `y_true` was tags, and
        otherwise their columns.

    Examples
    --------
    >>> from skxmlc.metrics import report_at_k
    >>> report = report_at_k([[1, 0, 1]], [[0.9, 0.6, 0.3]], k=[1, 2])
    >>> report["precision"]
    {1: 1.0, 2: 0.5}
    >>> report.groups["head"]
    array([0, 2])
    """

    groups: dict[str, np.ndarray]

    def _cells(self) -> tuple[list[list[object]], int]:
        budgets = next(iter(self.values()), {})
        lines = [[name, *values.values()] for name, values in self.items()]
        return [["", *(f"@{k}" for k in budgets)], *lines], 1


@documented_like(Family)
def report_at_k(
    y_true: Labels,
    y_score: Scores,
    *,
    k: int | Iterable[int] = (1, 3, 5),
    labels: Names = None,
    y_train: Labels | None = None,
    inverse_propensity: PerLabelValues | None = None,
    sample_weight: Weights = None,
    n_jobs: int | None = None,
) -> Report:
    """Tabulate the main metrics for several k, with common and rare labels apart.

    Taken from the most frequent down, the head labels hold the first third of all
    label occurrences, the torso the second and the tail the last. Equally frequent
    labels stay together, so a group may be empty; it is then left out of the table.

    Parameters
    ----------
    k : int or iterable of int, default=(1, 3, 5)
        The budgets, each from 1 to `n_labels`.
    labels : array-like, default=None
        The labels to evaluate, as in :func:`precision_at_k`; by default all. Each keeps
        the group that it has among all labels. NDCG and the ``ps_`` metrics have no
        such option, and always count every label.
    y_train : tag collections, array-like or sparse matrix, default=None
        The labels whose frequencies define the groups. By default, `y_true`.
    inverse_propensity : array-like of shape (n_labels,) or dict, default=None
        If given, the normalised ``ps_precision`` and ``ps_ndcg`` are added.

    Returns
    -------
    report : Report
        A dict, ``report[metric][k]``, that prints as a table.

    Examples
    --------
    >>> from skxmlc.metrics import report_at_k
    >>> y_true = [[1, 0, 1], [1, 1, 0], [1, 0, 0]]
    >>> y_score = [[0.9, 0.6, 0.3], [0.7, 0.8, 0.1], [0.9, 0.1, 0.2]]
    >>> report_at_k(y_true, y_score, k=[1, 2])
                                @1      @2
    precision               1.0000  0.6667
    recall                  0.6667  0.8333
    ndcg                    1.0000  0.8710
    macro_precision         0.6667  0.5000
    macro_recall            0.5556  0.6667
    macro_f1                0.6000  0.5556
    label_coverage          0.6667  0.6667
    head_macro_precision    1.0000  1.0000
    head_macro_recall       0.6667  1.0000
    head_macro_f1           0.8000  1.0000
    torso_macro_precision   0.5000  0.2500
    torso_macro_recall      0.5000  0.5000
    torso_macro_f1          0.5000  0.3333
    """
    tally = Tally(check_budgets(k))
    choices = check_choices(y_true, y_score, max(tally.budgets), sample_weight, n_jobs)
    choices = choices.select(labels, inverse_propensity)
    columns = np.arange(choices.truth.n_labels)
    tally.add(choices, columns, len(columns))
    return tally.report(choices.truth, columns[choices.selected], y_train)


def check_budgets(k: int | Iterable[int]) -> list[int]:
    """Return the distinct budgets of a `k` that is one or several."""
    budgets = list(k) if np.iterable(k) and not isinstance(k, str) else [k]
    if not budgets:
        raise ValueError("k is empty. Give at least one budget, such as k=[1, 3, 5].")
    return list(dict.fromkeys(check_number(k, "k", 1, integer=True) for k in budgets))


def training_counts(truth: Target, y_train: Labels | Target) -> np.ndarray:
    """Count the training rows of each label, and then of those that only they have."""
    training = Target.read(y_train, "y_train")
    training, columns = training.aligned(truth.axis, "y_train")
    if columns is None:
        training = training.by_position("y_train", truth.n_labels)
    counts = label_counts(training.Y, np.ones(training.Y.shape[0]))
    if columns is not None:
        return np.append(counts[columns], np.delete(counts, columns))
    if len(counts) != truth.n_labels:
        raise ValueError(
            f"y_train has {len(counts)} labels, but y_true has {truth.n_labels}. "
            "Pass the same labels, in the same order."
        )
    return counts


def frequency_groups(counts: np.ndarray, n_labels: int) -> np.ndarray:
    """Place labels in `GROUPS` by the share of occurrences that commoner ones hold."""
    descending = np.sort(counts)[::-1]
    running = np.append(0.0, np.cumsum(descending))
    ahead = running[np.searchsorted(-descending, -counts[:n_labels])]
    return np.digitize(3 * ahead, [running[-1], 2 * running[-1]])
