"""A report on rows that come in batches."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import sparse

from .._inputs.axis import LabelAxis
from .._inputs.checks import as_numbers, check_n_jobs, check_sample_weight
from .._inputs.names import joined_names
from .._inputs.per_label import _labels_of
from .._inputs.target import Form, Target
from .._utils.types import Labels, Names, PerLabelValues, Weights
from ..persistence import Saveable
from ._arguments import Scores, read_hits, require_labels
from ._choices import Choices
from ._propensity import check_rewards
from ._report import Report, check_budgets, tabulate
from ._tally import Tally
from ._vocabulary import FrameColumns, column_sets, in_shared_columns, usual_order


class RunningReport(Saveable):
    """:func:`report_at_k` over batches, in memory that does not grow with the rows.

    The result is that of one call on all rows. A mean of the batches' own reports is
    not: a macro metric is far too low in a batch, where most labels have no true row.

    Matrices and frames must have the same labels in every batch. Lists of tags may
    bring new ones.

    Parameters
    ----------
    k : int or iterable of int, default=(1, 3, 5)
        The budgets, each from 1 to `n_labels`.
    labels : array-like, default=None
        The labels to evaluate, as in :func:`report_at_k`; by default all.
    y_train : tag collections, array-like or sparse matrix, default=None
        The labels whose frequencies define the head, torso and tail. By default, the
        true labels of all batches.
    inverse_propensity : array-like of shape (n_labels,) or dict, default=None
        If given, the normalised ``ps_precision`` and ``ps_ndcg`` are added. Beside
        lists of tags it must have names, as a dict does.
    n_jobs : int, default=None
        Number of threads. None means 1, and -1 means all cores.

    Examples
    --------
    >>> from skxmlc.metrics import RunningReport
    >>> running = RunningReport(k=1)
    >>> running.update([[1, 0]], [[0.9, 0.2]])
    >>> running.update([[0, 1]], [[0.3, 0.8]])
    >>> running.compute()["macro_f1"]
    {1: 1.0}
    """

    def __init__(
        self,
        *,
        k: int | Iterable[int] = (1, 3, 5),
        labels: Names = None,
        y_train: Labels | None = None,
        inverse_propensity: PerLabelValues | None = None,
        n_jobs: int | None = None,
    ) -> None:
        check_n_jobs(n_jobs)
        self._budgets = check_budgets(k)
        self._labels = labels
        self._y_train = y_train
        self._rewards = inverse_propensity
        self._n_jobs = n_jobs
        self.reset()

    def __repr__(self) -> str:
        return f"<RunningReport at k={self._budgets}, of {self._n_rows:,} rows>"

    def reset(self) -> None:
        """Forget all batches and their labels, as at the start of an epoch."""
        self._tally = Tally(self._budgets)
        self._n_rows = 0
        self._form: Form = "sparse"
        self._names: np.ndarray | None = None
        self._frames: FrameColumns = [None, None]

    def update(
        self, y_true: Labels, y_score: Scores, *, sample_weight: Weights = None
    ) -> None:
        """Add a batch of rows. One that is refused leaves the report as it was.

        Parameters
        ----------
        y_true, y_score : tag collections, array-like or sparse matrix
            True labels, and scores or ranked tags, as in :func:`precision_at_k`.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative row weights, on the same scale in all batches.
        """
        if _is_empty(y_true) and _is_empty(y_score):
            return
        given = Target.read(y_true, "y_true", self._n_jobs)
        hits, k, truth = read_hits(given, y_score, max(self._budgets), self._n_jobs)
        frames = column_sets(given, y_score)
        if truth.is_matrix and not any(frames):
            truth = replace(truth, names=None)
        weight = _check_weight(sample_weight, truth.Y.shape[0])
        choices = Choices(hits, k, truth, weight)
        if self._n_rows:
            self._check_same_labels(truth, frames)
            if self._names is not None:
                choices = in_shared_columns(choices, self._names)
        rewards = self._rewards_so_far(choices.truth, is_framed=any(frames))
        self._tally.add(choices, self._labels, rewards)
        self._n_rows += len(weight)
        self._form, self._names, self._frames = truth.form, choices.truth.names, frames

    def compute(self) -> Report:
        """Report on the rows so far. More may be added afterwards.

        Returns
        -------
        report : Report
            What :func:`report_at_k` gives for all those rows at once.
        """
        if not self._n_rows:
            raise ValueError(
                "There are no rows to report on. Call update(y_true, y_score) before "
                "compute(), and again after reset()."
            )
        tally, names = self._tally, self._names
        require_labels(n_labels := len(tally.positives))
        check_sample_weight(float(tally.weight > 0), 1)
        if names is not None:
            order = usual_order(names, self._frames)
            tally, names = tally.reordered(order), names[order]
        truth = Target(sparse.csr_array((0, n_labels)), self._form, names)
        if self._rewards is not None:
            check_rewards(self._rewards, truth.axis)  # No batch had to match any.
        return tabulate(tally, truth, self._labels, self._y_train)

    def _check_same_labels(self, truth: Target, frames: FrameColumns) -> None:
        remedy = "Give every batch the same labels, or call reset() first."
        sides = zip(["y_true", "y_score"], self._frames, frames, strict=True)
        for side, before, now in sides:
            if before and now and before != now:
                name = min(before ^ now, key=repr)
                raise ValueError(
                    f"This batch has other labels than the earlier ones: its {side} "
                    f"{'has' if name in now else 'lacks'} the column {name!r}. {remedy}"
                )
        was = _describe(self._form, self._names, self._frames)
        if was != (is_now := _describe(truth.form, truth.names, frames)):
            raise ValueError(
                f"This batch has its labels as {is_now}, but the earlier ones had them "
                f"as {was}. {remedy}"
            )
        if truth.names is None and truth.n_labels != len(self._tally.positives):
            raise ValueError(
                f"This batch has {truth.n_labels} labels, but the earlier ones had "
                f"{len(self._tally.positives)}. {remedy}"
            )

    def _rewards_so_far(self, truth: Target, is_framed: bool) -> np.ndarray | None:
        """Return the inverse propensities of the labels that have been seen."""
        if self._rewards is None:
            return None
        if is_framed or truth.names is None:
            return check_rewards(self._rewards, truth.axis)
        if (rewarded := _labels_of(self._rewards).names) is None:
            raise ValueError(
                "inverse_propensity has no names, but batches of tags have no fixed "
                "order of labels. Pass a dict, or inverse_propensity(training tags)."
            )
        # The first few tags need not be among those that have a reward.
        names = joined_names(truth.names, rewarded)
        rewards = check_rewards(self._rewards, LabelAxis(len(names), names, False))
        return rewards[: truth.n_labels]


def _is_empty(batch: Labels | Scores) -> bool:
    if isinstance(batch, list | tuple):
        return not batch
    return tuple(getattr(batch, "shape", ())[:1]) == (0,)


def _check_weight(sample_weight: Weights, n_rows: int) -> np.ndarray:
    """Allow what one call does not: that all these rows weigh nothing."""
    if sample_weight is not None:
        weight = as_numbers(sample_weight, "sample_weight")
        if weight.shape in ((), (n_rows,)) and not weight.any():
            return np.zeros(n_rows)
    return check_sample_weight(sample_weight, n_rows)


def _describe(form: Form, names: np.ndarray | None, frames: FrameColumns) -> str:
    """Say in what way a batch gives its labels."""
    if names is None:
        return "columns without names"
    sides = zip(["y_true", "y_score"], frames, strict=True)
    framed = [f"named columns of {side}" for side, columns in sides if columns]
    return " and ".join(["tags"] * (form == "tags") + framed)
