"""A report on rows that come in batches."""

from collections.abc import Hashable, Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._inputs.axis import as_names, column_names, joined_names
from .._inputs.checks import as_numbers, check_n_jobs, check_sample_weight
from .._inputs.named_arrays import _labels_of
from .._inputs.tables import check_row_order
from .._inputs.target import Form, Target
from .._utils.docs import documented_like
from .._utils.types import Labels, Names, PerLabelValues, Weights
from ..persistence import Saveable
from ._arguments import Scores, read_hits, require_labels
from ._choices import Choices, check_rewards, select_labels
from ._report import Report, Tally, check_budgets, report_at_k
from ._vocabulary import FrameColumns, Vocabulary, usual_order


@documented_like(report_at_k)
class RunningReport(Saveable):
    """:func:`report_at_k` over batches, in memory that does not grow with the rows.

    The result is that of one call on all rows. A mean of the batches' own reports is
    not: a macro metric is far too low in a batch, where most labels have no true row.

    Matrices and frames must have the same labels in every batch. Lists of tags may
    bring new ones.

    Parameters
    ----------
    y_train : tag collections, array-like or sparse matrix, default=None
        The labels whose frequencies define the head, torso and tail. By default, the
        true labels of all batches.
    inverse_propensity : array-like of shape (n_labels,) or dict, default=None
        If given, the normalised ``ps_precision`` and ``ps_ndcg`` are added. Beside
        lists of tags it must have names, as a dict does.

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
        self._names: Vocabulary | None = None
        self._options: _Options | None = None
        self._frames: FrameColumns = [None, None]

    def update(
        self, y_true: Labels, y_score: Scores, *, sample_weight: Weights = None
    ) -> None:
        """Add a batch of rows. One that is refused leaves the report as it was.

        Parameters
        ----------
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative row weights, on the same scale in all batches.
        """
        if _is_empty(y_true) and _is_empty(y_score):
            return
        check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
        given = Target.read(y_true, "y_true", self._n_jobs)
        hits, k, truth = read_hits(given, y_score, max(self._budgets), self._n_jobs)
        sides = given.names if given.is_matrix else None, column_names(y_score)
        frames = [None if names is None else set(names.tolist()) for names in sides]
        if truth.is_matrix and not any(frames):
            truth = replace(truth, names=None)
        weight = _check_weight(sample_weight, truth.Y.shape[0])
        choices, further = Choices(hits, k, truth, weight), list[Hashable]()
        if self._n_rows:
            self._check_same_labels(truth, frames)
        known = self._names or Vocabulary()
        if truth.names is None:
            choices, columns = choices.in_used_columns()
        else:
            columns, further = known.find(truth.names)
        selected, rewards = self._options_for(truth, columns, further, any(frames))
        choices = replace(choices, selected=selected, rewards=rewards)

        known.extend(further)
        self._tally.add(choices, columns, max(len(known.names), truth.n_labels))
        self._n_rows += len(weight)
        self._form, self._frames = truth.form, frames
        self._names = None if truth.names is None else known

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
        names, order = None, np.arange(len(self._tally.positives))
        if self._names:
            order = usual_order(self._names.names, self._frames)
            names = as_names(self._names.names)[order]
        require_labels(len(order))
        check_sample_weight(float(self._tally.weight > 0), 1)
        truth = Target(sparse.csr_array((0, len(order))), self._form, names)
        if self._rewards is not None:
            check_rewards(self._rewards, truth.axis)  # No batch had to match any.
        truth, selected = select_labels(truth, self._labels)
        tally = self._tally.in_columns(order, truth.n_labels)
        return tally.report(truth, selected, self._y_train)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        del state["_options"]
        return state | {"_names": self._names and as_names(self._names.names)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if state["_names"] is not None:
            self._names = Vocabulary(state["_names"].tolist())
        # The counts are added to in place, and may have been mapped read-only.
        self._tally, self._options = deepcopy(self._tally), None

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

    def _options_for(
        self, batch: Target, columns: np.ndarray, further: list[Hashable], framed: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return which of a batch's labels are selected, and their rewards."""
        if self._labels is None and self._rewards is None:
            return np.arange(len(columns)), None
        # Beside a frame the options may go by position, which a new label upsets.
        if self._options is None or (framed and further):
            truth = batch
            if self._names:
                names = as_names(self._names.names + further)
                truth = Target(sparse.csr_array((0, len(names))), batch.form, names)
            self._options = _Options(truth, self._labels, self._rewards, framed)
        if (column_of := self._options.column_of) is not None:
            own = batch.names_or_numbers.tolist()
            columns = np.array([column_of.get(name, -1) for name in own], np.intp)
        is_selected, rewards = self._options.is_selected, self._options.rewards
        selected = np.flatnonzero(is_selected[columns])
        return selected, None if rewards is None else rewards[columns]


class _Options:
    """`labels` and `inverse_propensity`, matched once to the labels' columns.

    Tags, which have no fixed columns, are looked up in `column_of`. The last column is
    for those that neither option names.
    """

    def __init__(
        self, truth: Target, labels: Names, given: PerLabelValues | None, framed: bool
    ) -> None:
        is_tags = truth.names is not None and not framed
        if given is not None and is_tags:
            if (rewarded := _labels_of(given).names) is None:
                raise ValueError(
                    "inverse_propensity has no names, but batches of tags have no "
                    "fixed order of labels. Pass a dict, or "
                    "inverse_propensity(training tags)."
                )
            truth = truth.in_columns(joined_names(truth.classes, rewarded))
        wider, selected = select_labels(truth, labels, warn=False)
        self.column_of = wider.axis.column_of if is_tags else None
        self.is_selected = np.full(width := wider.n_labels + 1, labels is None)
        self.is_selected[selected] = True
        self.rewards: np.ndarray | None = None
        if given is not None:
            rewards = check_rewards(given, truth.axis)
            self.rewards = np.pad(rewards, (0, width - len(rewards)), "maximum")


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


def _describe(form: Form, names: object, frames: FrameColumns) -> str:
    """Say in what way a batch gives its labels."""
    if names is None:
        return "columns without names"
    sides = zip(["y_true", "y_score"], frames, strict=True)
    framed = [f"named columns of {side}" for side, columns in sides if columns]
    return " and ".join(["tags"] * (form == "tags") + framed)
