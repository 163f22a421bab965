"""Tuning Frank-Wolfe on held-out rows, and counting what a tuned rule chooses.

`fit`, the trade-off path and its display all take these two steps.
"""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from .._core.counting import count_confusion, find_hits
from .._core.decision import Decision
from .._execution.blocks import Block
from .._inputs.checks import check_option
from .._utils.rows import select_rows
from .._utils.types import Matrix
from ..objectives import get_objective
from ..optimize._frank_wolfe import FrankWolfeResult, maximize
from ..optimize._mixture import Mixture, RandomStream, draw_rules, hash_rows
from ..optimize._sample import TuningSample
from ..optimize._utility import Utility
from ..probability._calibration.calibrator import Calibrator
from ..probability._calibration.fitting import calibrate_held_out, fit_and_calibrate
from ..probability._held_out import HeldOut

SAMPLINGS = ("hash", "independent", "deterministic")


@dataclass(frozen=True, eq=False)
class Policy:
    """How a base's probabilities become labels: calibrate, draw a rule, and apply it.

    `decision` holds the rules, and `weights` the chance of each.
    """

    decision: Decision
    calibrator: Calibrator | None = None
    weights: Any = (1.0,)
    sampling: str = "hash"
    seed: int = 0

    def decide(self, proba: Any, draws: np.ndarray | None) -> Decision:
        """Give each row of calibrated probabilities its rule."""
        draws = None if self.sampling == "hash" else draws
        n_jobs = self.decision.n_jobs
        rules = rule_of_each_row(self.weights, proba, self.seed, draws, n_jobs)
        return replace(self.decision, row_rules=rules)


def rule_of_each_row(
    weights: np.ndarray,
    proba: Matrix,
    seed: int,
    draws: np.ndarray | None,
    n_jobs: int | None,
) -> np.ndarray | None:
    """Pick each row's rule by its draw, or without draws by a hash of the row."""
    if len(weights) == 1:
        return None
    if np.count_nonzero(weights) == 1:
        draws = np.zeros(proba.shape[0])
    return draw_rules(
        weights, hash_rows(proba, seed, n_jobs) if draws is None else draws
    )


class Tuned(NamedTuple):
    """A policy, and the search that found its mixture."""

    policy: Policy
    result: FrankWolfeResult


def fixed_policies(decision: Decision, rules: list[np.ndarray | None]) -> list[Policy]:
    """Return a policy that fills all k slots for each linear rule. None is top-k."""
    return [Policy(replace(decision, coef=coef, at_most=False)) for coef in rules]


def rule_weights(mixture: Mixture, best_rule: int, sampling: str) -> np.ndarray:
    """Return the probability with which `sampling` gives a row each rule."""
    if check_option(sampling, "sampling", SAMPLINGS) == "deterministic":
        return 1.0 * (np.arange(len(mixture)) == best_rule)
    return mixture.weights


@dataclass(frozen=True)
class Tuner:
    """The validated parameters of a ``FrankWolfeMacroClassifier``."""

    decision: Decision
    metric: Any
    calibrate: bool
    multiclass: bool
    smoothing: tuple[float, float]
    sampling: str
    max_iter: int
    tol: float
    random_state: Any
    verbose: int

    def utility(self, macro_weight: float, n_labels: int) -> Utility:
        """Return what is maximised."""
        return Utility(self.metric, macro_weight, self.decision.k, n_labels)

    def calibrated(self, held_out: HeldOut) -> tuple[Calibrator | None, HeldOut]:
        """Fit a calibrator, if one is wanted, and apply it to the same rows."""
        if not self.calibrate:
            return None, held_out
        return fit_and_calibrate(held_out, self.multiclass, self.decision.n_jobs)

    def search(
        self,
        calibrator: Calibrator | None,
        calibrated: HeldOut,
        macro_weights: list[float],
    ) -> list[Tuned]:
        """Fit a mixture for each macro weight."""
        sample = TuningSample(calibrated.blocks, self.decision, *self.smoothing)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        tuned = []
        for weight in macro_weights:
            utility = self.utility(weight, len(sample.positives))
            result = maximize(utility, sample, self.max_iter, self.tol, self.verbose)
            best = int(result.rule_objectives.argmax())
            weights = rule_weights(result.mixture, best, self.sampling)
            decision = replace(self.decision, coef=result.mixture.coef)
            policy = Policy(decision, calibrator, weights, self.sampling, seed)
            tuned.append(Tuned(policy, result))
        return tuned

    def cross_count(
        self,
        held_out: HeldOut,
        macro_weights: list[float],
        part_of: np.ndarray,
        n_folds: int,
    ) -> Iterator[np.ndarray]:
        """Yield, part by part, each weight's counts when tuned on other rows.

        Consecutive parts make up a fold, and are left out of the tuning together.
        """
        for parts in np.array_split(np.arange(part_of.max() + 1), n_folds):
            others = held_out.only(~np.isin(part_of, parts))
            # A copy, so that each fold draws the same from a RandomState.
            tuned = deepcopy(self).search(*self.calibrated(others), macro_weights)
            policies = [each.policy for each in tuned]
            for part in parts:
                rows = held_out.only(part_of == part)
                yield count_held_out(policies, rows, len(part_of))


def count_block(block: Block, policies: list[Policy], draws: Any) -> tuple:
    """Return each policy's ``tp, fp, fn, tn`` on a block that is calibrated already.

    Real draws are counted, since expected counts would overstate macro precision.
    """
    proba, draws = block.matrix, select_rows(draws, block.rows)
    decisions = (policy.decide(proba, draws) for policy in policies)
    chosen = (replace(d, excluded=block.excluded).choose(proba) for d in decisions)
    hits = (find_hits(labels, block.Y) for labels in chosen)
    return tuple(count_confusion(each, block.Y, block.weight) for each in hits)


def count_held_out(
    policies: list[Policy], held_out: HeldOut, n_rows: int
) -> np.ndarray:
    """Count policies that share a calibrator, on the held-out ones of `n_rows` rows."""
    first, draws = policies[0], None
    if first.calibrator:
        held_out = calibrate_held_out(first.calibrator, held_out, first.decision.n_jobs)
    if first.sampling == "independent":
        draws = RandomStream(first.seed).random(n_rows)
    return np.array(held_out.blocks.sum(count_block, policies, draws))


def measure(
    counts: np.ndarray, metric: Any, k: int, n_known: int | None = None
) -> tuple[float, float]:
    """Return precision@k and the macro metric, given ``tp, fp, fn, tn``.

    Labels beyond the first `n_known` are true labels that the model never saw.
    """
    rates, objective = counts / counts[:, 0].sum(), get_objective(metric)
    values = objective(*rates[:, :n_known])
    if n_known is not None and n_known < rates.shape[1]:
        # An objective with a parameter for each label cannot judge further ones.
        with suppress(ValueError, IndexError):
            values = objective(*rates)
    return float(rates[0].sum() / k), float(np.mean(values))
