"""Several systems side by side, with intervals from a paired bootstrap."""

import inspect
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from .._core.ranking import complete_confusion
from .._inputs.axis import as_names
from .._inputs.checks import check_number, check_option
from .._inputs.tables import check_row_order
from .._inputs.target import Target
from .._kernels.formulas import ratio
from .._utils.docs import documented_like
from .._utils.rows import row_ranges, rows_per_block
from .._utils.sparse import move_columns
from .._utils.types import Labels, Names, PerLabelValues, Seed, Weights
from ._arguments import Scores, check_choices
from ._choices import Choices, rescaled
from ._registry import METRICS, Family
from ._table import ResultTable
from ._vocabulary import Vocabulary

Name = TypeVar("Name", bound=Hashable)


@documented_like(Family)
def compare_at_k(
    y_true: Labels,
    systems: Mapping[Name, Scores],
    *,
    k: int,
    metrics: str | Iterable[str] = ("precision", "recall", "ndcg", "macro_f1"),
    baseline: Name | None = None,
    n_resamples: int = 1000,
    confidence_level: float = 0.95,
    labels: Names = None,
    inverse_propensity: PerLabelValues | None = None,
    sample_weight: Weights = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> ResultTable:
    """Compare systems on the same rows, with intervals for their differences.

    Rows are resampled, alike for all systems. The intervals therefore cover the luck of
    the test rows, but not that of training. Each is the bootstrap's percentile
    interval, moved so that the resamples' mean lies at the measured value.

    A macro metric depends on the number of rows, since a rare label scores 0 where no
    row has it. Its interval is for test sets of this size, not for an endless one.

    Parameters
    ----------
    systems : mapping
        For each system's name, its scores or ranked tags. All are judged on the same
        labels: those that any of them, or `y_true`, has.
    metrics : str or iterable of str, optional
        Names as in :func:`get_scorer_names`, without ``@k``; all but F-beta's. By
        default "precision", "recall", "ndcg" and "macro_f1".
    baseline : object, default=None
        The name of the system that differences are taken from; by default the first.
    n_resamples : int, default=1000
        The number of bootstrap samples.
    confidence_level : float, default=0.95
        The share of test sets whose interval should cover the truth.
    inverse_propensity : array-like of shape (n_labels,) or dict, default=None
        The rewards for the ``ps_`` metrics.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative row weights. A row is resampled together with its weight.
    random_state : int, RandomState instance or None, default=None
        Seeds the resampling.

    Returns
    -------
    comparison : dict
        ``comparison[column][system, metric]``, which prints as a table and goes into
        ``pandas.DataFrame``. The columns are "value", "low" and "high", and then
        "difference", "difference_low" and "difference_high".

    Examples
    --------
    >>> from skxmlc.metrics import compare_at_k
    >>> true = [["bread"], ["wine"]] * 50
    >>> systems = {"old": [["bread"]] * 100, "new": true[:80] + [["bread"]] * 20}
    >>> table = compare_at_k(true, systems, k=1, metrics="precision", random_state=0)
    >>> round(table["difference"]["new", "precision"], 2)
    0.4
    >>> table["difference_low"]["new", "precision"] > 0
    True
    """
    if not isinstance(systems, Mapping) or not systems:
        raise ValueError(
            "systems must map at least one name to its scores, as {'mine': scores} "
            "does."
        )
    baseline = next(iter(systems)) if baseline is None else baseline
    if baseline not in systems:
        raise ValueError(f"baseline={baseline!r} is not among {list(systems)}.")
    names = _check_metrics(metrics, inverse_propensity)
    n_resamples = check_number(n_resamples, "n_resamples", 2, integer=True)
    level = check_number(confidence_level, "confidence_level", 0, 1, strict=True)
    rng = check_random_state(random_state)

    tables = {f"systems[{name!r}]": scores for name, scores in systems.items()}
    check_row_order(y_true=y_true, **tables, sample_weight=sample_weight)
    truth, ranked = Target.read(y_true, "y_true", n_jobs), []
    for name, scores in systems.items():
        try:
            ranked.append(check_choices(truth, scores, k, sample_weight, n_jobs))
        except ValueError as error:
            message = f"The system {name!r} cannot be judged. {error}"
            raise ValueError(message) from error
    ranked = _in_same_columns(ranked)

    measures = [
        _Measure(each.select(labels, inverse_propensity), names) for each in ranked
    ]
    weight, _ = rescaled(ranked[0].weight)
    rows = np.flatnonzero(weight)
    blocks = [[measure(weight[:, np.newaxis]) for measure in measures]]
    step = rows_per_block(8 * max(ranked[0].truth.Y.shape))
    for some in row_ranges(n_resamples, step):
        weights = np.zeros((len(weight), len(range(n_resamples)[some])))
        for column in weights.T:
            drawn = rng.randint(len(rows), size=len(rows))
            column[rows] = np.bincount(drawn, minlength=len(rows)) * weight[rows]
        blocks.append([measure(weights) for measure in measures])
    values = np.concatenate(blocks, axis=-1)

    differences = values - values[list(systems).index(baseline)]
    figures = [*_with_interval(values, level), *_with_interval(differences, level)]
    lines = [(system, name) for system in systems for name in names]
    header = "value", "low", "high", "difference", "difference_low", "difference_high"
    return ResultTable(
        (column, dict(zip(lines, each.ravel().tolist(), strict=True)))
        for column, each in zip(header, figures, strict=True)
    )


def _check_metrics(
    metrics: str | Iterable[str], rewards: PerLabelValues | None
) -> list[str]:
    names = list(dict.fromkeys([metrics] if isinstance(metrics, str) else metrics))
    if not names:
        raise ValueError("metrics is empty. Name at least one, such as 'precision'.")
    offered = [name for name, each in METRICS.items() if each.of_rows or each.of_counts]
    for name in names:
        check_option(name, "metric", sorted(offered))
        parameters = inspect.signature(METRICS[name].function).parameters
        if rewards is None and "inverse_propensity" in parameters:
            raise ValueError(f"The metric {name!r} needs inverse_propensity.")
    return names


def _in_same_columns(ranked: list[Choices]) -> list[Choices]:
    """Give all systems the same columns: the labels that any of them has."""
    shared, truths = Vocabulary(), [each.truth for each in ranked]
    for i, each in enumerate(ranked):
        if (truth := each.truth).names is not None:
            columns, further = shared.find(truth.names)
            shared.extend(further)
            Y = move_columns(truth.Y, columns, len(shared.names))
            truths[i] = replace(truth, Y=Y, names=as_names(shared.names))
            moved = each.ranking._replace(labels=columns[each.ranking.labels])
            ranked[i] = replace(each, ranking=moved)
    widest = max(truths, key=lambda truth: (truth.names is not None, truth.n_labels))
    return [replace(each, truth=widest) for each in ranked]


class _Measure:
    """One system's metrics, under any weights of the rows."""

    def __init__(self, choices: Choices, names: list[str]) -> None:
        self.names, Y = names, choices.truth.Y
        of_rows = {name: f for name in names if (f := METRICS[name].of_rows)}
        self.terms = {name: f(choices) for name, f in of_rows.items()}
        where = choices.ranking.labels, choices.ranking.indptr
        marks = (
            sparse.csr_array((1.0 * is_so, *where), Y.shape)
            for is_so in (choices.hits, ~choices.hits)
        )
        self.outcomes = [each[:, choices.selected].T for each in (*marks, Y)]

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """Return a row for each metric, with a value for each column of weights."""
        values: dict[str, np.ndarray | list[float]] = {
            name: ratio(terms.numerator @ weights, terms.denominator @ weights, 0.0)
            for name, terms in self.terms.items()
        }
        if others := {name: f for name in self.names if (f := METRICS[name].of_counts)}:
            sums = [(each @ weights).T for each in self.outcomes]
            counts = [*map(complete_confusion, *sums, weights.sum(axis=0))]
            values |= {name: [*map(f, counts)] for name, f in others.items()}
        return np.array([values[name] for name in self.names])


def _with_interval(values: np.ndarray, level: float) -> list[np.ndarray]:
    """Return the measured values, which come first, and the ends of their intervals."""
    measured, resampled = values[..., 0], values[..., 1:]
    ends = np.quantile(resampled, [(1 - level) / 2, (1 + level) / 2], axis=-1)
    return [measured, *(measured + (ends - resampled.mean(axis=-1)))]
