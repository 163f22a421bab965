"""The held-out rows that Frank-Wolfe tunes on."""

from dataclasses import replace

import numpy as np

from .._core.counting import (
    complete_confusion,
    count_chosen,
    count_true_candidates,
    expected_counts,
    find_hits,
)
from .._core.decision import Decision
from .._core.exclusion import without_excluded
from .._execution.blocks import Block, Blocks
from .._inputs.checks import check_number, check_option
from .._inputs.label_matrix import label_counts

_AUTO_SMOOTHING, _SHRINKAGE_PER_ROW = 3.0, 30.0


def check_smoothing(smoothing: float | str) -> tuple[float, float]:
    """Return the shrinkage and the damping that a `smoothing` parameter stands for."""
    if isinstance(smoothing, str):
        check_option(smoothing, "smoothing", ["auto"])
        smoothing = _AUTO_SMOOTHING
    rows = check_number(smoothing, "smoothing", 0)
    return _SHRINKAGE_PER_ROW * rows, rows


def _count_positives(block: Block) -> tuple[np.ndarray, float]:
    block.check_shapes()
    return label_counts(block.Y, block.weight), block.weight.sum()


def _count_surplus(block: Block) -> tuple[np.ndarray]:
    """Return each label's expected number of true candidates, less the observed."""
    proba = without_excluded(block.matrix, block.excluded)
    observed = count_true_candidates(proba, block.Y, block.weight)
    return (expected_counts(proba, block.weight)[0] - observed,)


def _count_rule(
    block: Block, decision: Decision, expected_share: np.ndarray | None
) -> tuple:
    decision = replace(decision, excluded=block.excluded)
    chosen = decision.choose(block.matrix)
    hits = find_hits(chosen, block.Y, decision.n_jobs)
    counts = count_chosen(hits, block.weight, block.Y.shape[1])
    if expected_share is not None:
        # Counting twice and blending by label spares a look-up for each choice.
        credit = np.where(chosen.values >= 0, chosen.values, hits.values)
        expected = count_chosen(
            hits._replace(values=credit), block.weight, block.Y.shape[1]
        )
        counts += expected_share * (expected - counts)
    return tuple(counts)


class TuningSample:
    """Blocks of validated probabilities, on which any linear rule can be counted.

    With `shrinkage` s, a label with c positives has the share s / (s + c) of each
    outcome replaced by its probability, in the rows where it is a candidate. `damping`
    is added to each label's fp and fn. Both are in rows, so both fade as c grows.
    """

    def __init__(
        self,
        blocks: Blocks,
        decision: Decision,
        shrinkage: float = 0.0,
        damping: float = 0.0,
    ) -> None:
        self.blocks, self.decision, self.damping = blocks, decision, damping
        self.positives, self.total = blocks.sum(_count_positives)
        self.expected_share = None
        if shrinkage:
            self.expected_share = shrinkage / (shrinkage + self.positives)
            surplus = self.expected_share * blocks.sum(_count_surplus)[0]
            self.positives = np.clip(self.positives + surplus, 0, self.total)

    def rates(self, coef: np.ndarray | None, is_damped: bool = True) -> np.ndarray:
        """Return a rule's ``tp, fp, fn, tn`` as shares. None is top-k."""
        decision = replace(self.decision, coef=coef)
        tp, fp = self.blocks.sum(_count_rule, decision, self.expected_share)
        counts = complete_confusion(tp, fp, self.positives, self.total)
        counts[1:3] += self.damping * is_damped
        counts /= self.total + 2 * self.damping * is_damped
        return counts
