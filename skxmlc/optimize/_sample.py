"""The held-out rows that Frank-Wolfe tunes on."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from .._core.block import Block
from .._core.decision import Decision
from .._core.exclusion import without_excluded
from .._core.ranking import (
    Ranking,
    complete_confusion,
    count_chosen,
    count_true_candidates,
    expected_counts,
    find_hits,
)
from .._execution.blocks import Blocks
from .._inputs.checks import check_number, check_option
from .._inputs.label_matrix import label_counts
from .._utils.sparse import with_values
from ._utility import Utility

_AUTO_SMOOTHING, _SHRINKAGE_PER_ROW = 3.0, 30.0


def check_smoothing(smoothing: float | str) -> tuple[float, float]:
    """Return the shrinkage and the damping that a `smoothing` parameter stands for."""
    if isinstance(smoothing, str):
        check_option(smoothing, "smoothing", ["auto"])
        smoothing = _AUTO_SMOOTHING
    rows = check_number(smoothing, "smoothing", 0)
    return _SHRINKAGE_PER_ROW * rows, rows


def _count_rows(block: Block) -> tuple:
    """Return the weight of each label's positives, of its unjudged rows, and of all."""
    block.check_shapes()
    lost = label_counts(block.unjudged.listed, block.weight) if block.unjudged else 0
    return label_counts(block.Y, block.weight), lost, block.weight.sum()


def _count_surplus(block: Block) -> tuple[np.ndarray]:
    """Return each label's expected number of true candidates, less the observed."""
    proba = block.remaining().matrix
    observed = count_true_candidates(proba, block.Y, block.weight)
    return (expected_counts(proba, block.weight)[0] - observed,)


def judged_choices(block: Block, decision: Decision) -> Ranking:
    """Choose, and drop the choices of which nobody knows whether they are right."""
    chosen = replace(decision, excluded=block.excluded).choose(block.matrix)
    if not block.unjudged:
        return chosen
    return chosen.kept(~find_hits(chosen, block.unjudged.listed).values)


def _count_rule(
    block: Block, decision: Decision, expected_share: np.ndarray | None, both: bool
) -> tuple:
    chosen, n_labels = judged_choices(block, decision), block.Y.shape[1]
    hits = find_hits(chosen, block.Y, decision.n_jobs)
    observed = counts = count_chosen(hits, block.weight, n_labels)
    if expected_share is not None:
        # Counting twice and blending by label spares a look-up for each choice.
        credit = np.where(chosen.values >= 0, chosen.values, hits.values)
        expected = count_chosen(hits._replace(values=credit), block.weight, n_labels)
        counts = observed + expected_share * (expected - observed)
    return (counts, observed) if both else (counts,)


def _count_candidates(block: Block) -> tuple[np.ndarray]:
    """Return the total weight of the rows in which each label can be chosen."""
    proba = without_excluded(block.matrix, block.excluded)
    if not sparse.issparse(proba):
        return (np.full(proba.shape[1], block.weight.sum()),)
    return (label_counts(with_values(proba, np.ones(proba.nnz)), block.weight),)


class TuningSample:
    """Blocks of validated probabilities, on which any linear rule can be counted.

    With `shrinkage` s, a label with c positives has the share s / (s + c) of each
    outcome replaced by its probability, in the rows where it is a candidate. `damping`
    is added to each label's fp and fn. Both are in rows, so both fade as c grows.
    Without `has_truth`, all counts are those expected. A label that `is_known` from
    other rows is not new, even if these lack it.
    A label's counts are multiplied by its `scale`, to make up for unjudged rows.
    """

    def __init__(
        self,
        blocks: Blocks,
        decision: Decision,
        shrinkage: float = 0.0,
        damping: float = 0.0,
        has_truth: bool = True,
        is_known: np.ndarray | bool = False,
    ) -> None:
        self.blocks, self.decision = blocks, decision
        positives, lost, total = blocks.sum(_count_rows)
        self.total, self.has_truth, self.is_known = total, has_truth, is_known
        self.scale = total / np.where(total - lost > 1e-9 * total, total - lost, total)
        self.true_positives, self.expected_share = positives * self.scale, None
        # Without any true label, any shrinkage replaces all outcomes by probabilities.
        if shrinkage := shrinkage + (not has_truth):
            self.expected_share = shrinkage / (shrinkage + positives)
            surplus = self.expected_share * blocks.sum(_count_surplus)[0]
            positives = np.clip(positives + surplus, 0, total)
        self.positives, self.damping = positives * self.scale, damping * self.scale

    @cached_property
    def is_new(self) -> np.ndarray:
        """Which labels have neither a positive nor a candidate, and are not known."""
        is_unseen = (self.positives == 0) & np.logical_not(self.is_known)
        return is_unseen & (self.candidates == 0) if is_unseen.any() else is_unseen

    @cached_property
    def candidates(self) -> np.ndarray:
        """The share of the rows in which each label can be chosen."""
        return self.blocks.sum(_count_candidates)[0] / self.total

    def gain(self, utility: Utility, rates: np.ndarray) -> np.ndarray:
        """Return the gradient, in which a new label is taken for a typical one.

        One with neither a positive nor a candidate would pass for the rarest of all.
        """
        if self.is_new.all() or not self.is_new.any():
            return utility.gradient(rates)

        def typical(values: np.ndarray) -> np.ndarray:
            median = np.median(values[:, ~self.is_new], axis=1, keepdims=True)
            return np.where(self.is_new, median, values)

        if utility.is_per_label:  # Then the label keeps its own weight in the metric.
            return utility.gradient(typical(rates))
        return typical(utility.gradient(rates))

    def rates(self, coef: np.ndarray | None, is_damped: bool = True) -> np.ndarray:
        """Return a rule's ``tp, fp, fn, tn`` as shares. None is top-k."""
        return self._smoothed(self._count(coef, False)[0], is_damped)

    def both_rates(self, coef: np.ndarray | None, is_damped: bool) -> np.ndarray:
        """Stack a rule's `rates` and those that are observed, without smoothing."""
        counts, seen = self._count(coef, True)
        observed = self.observed(seen) / self.total
        plain = observed if self.has_truth else self._smoothed(counts, False)
        return np.array([self._smoothed(counts, is_damped), plain])

    def observed(self, chosen: np.ndarray) -> np.ndarray:
        """Return ``tp, fp, fn, tn`` of all rows, given ``tp, fp`` of the judged."""
        tp, fp = chosen * self.scale
        return complete_confusion(tp, fp, self.true_positives, self.total)

    def _count(self, coef: np.ndarray | None, both: bool) -> tuple:
        decision = replace(self.decision, coef=coef)
        return self.blocks.sum(_count_rule, decision, self.expected_share, both)

    def _smoothed(self, chosen: np.ndarray, is_damped: bool) -> np.ndarray:
        tp, fp = chosen * self.scale
        counts = complete_confusion(tp, fp, self.positives, self.total)
        counts[1:3] += self.damping * is_damped
        counts /= self.total + 2 * self.damping * is_damped
        return counts
