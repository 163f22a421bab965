"""Tuning Frank-Wolfe on held-out rows, and counting what a tuned rule chooses.

`fit`, the trade-off path and its display all take these two steps.
"""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.utils import check_random_state

from .._core.counting import count_confusion, find_hits
from .._core.decision import Decision
from .._execution.blocks import Block
from .._inputs.checks import check_option
from .._utils.rows import select_rows
from .._utils.types import Matrix, Seed
from ..objectives import get_objective
from ..objectives._combined import MetricLike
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

    `decision` holds the rules, `weights` the chance of each, and `result` the search
    that found them.
    """

    decision: Decision
    calibrator: Calibrator | None = None
    weights: np.ndarray = field(default_factory=lambda: np.ones(1))
    sampling: str = "hash"
    seed: int = 0
    result: FrankWolfeResult | None = None

    def decide(self, proba: Matrix, draws: np.ndarray | None) -> Decision:
        """Give each row of calibrated probabilities a rule, by its draw or its hash."""
        if len(self.weights) == 1:
            return self.decision
        if np.count_nonzero(self.weights) == 1:
            draws = np.zeros(proba.shape[0])
        elif draws is None or self.sampling == "hash":
            draws = hash_rows(proba, self.seed, self.decision.n_jobs)
        return replace(self.decision, row_rules=draw_rules(self.weights, draws))

    def count(self, block: Block, draws: np.ndarray | None) -> np.ndarray:
        """Return ``tp, fp, fn, tn`` on a block that is calibrated already.

        Real draws are counted, since expected counts would overstate macro precision.
        """
        decision = self.decide(block.matrix, select_rows(draws, block.rows))
        chosen = replace(decision, excluded=block.excluded).choose(block.matrix)
        return count_confusion(find_hits(chosen, block.Y), block.Y, block.weight)


def rule_weights(mixture: Mixture, best_rule: int, sampling: str) -> np.ndarray:
    """Return the probability with which `sampling` gives a row each rule."""
    if check_option(sampling, "sampling", SAMPLINGS) == "deterministic":
        return 1.0 * (np.arange(len(mixture)) == best_rule)
    return mixture.weights


@dataclass(frozen=True)
class Tuner:
    """The validated parameters of a ``FrankWolfeMacroClassifier``."""

    decision: Decision
    metric: MetricLike
    calibrate: bool
    multiclass: bool
    smoothing: tuple[float, float]
    sampling: str
    max_iter: int
    tol: float
    random_state: Seed
    verbose: int

    def utility(self, macro_weight: float, n_labels: int) -> Utility:
        """Return what is maximised."""
        return Utility(self.metric, macro_weight, self.decision.k, n_labels)

    def tune(
        self, held_out: HeldOut, macro_weights: list[float]
    ) -> tuple[list[Policy], HeldOut]:
        """Return a policy for each macro weight, and the calibrated rows."""
        calibrator, n_jobs = None, self.decision.n_jobs
        if self.calibrate:
            calibrator, held_out = fit_and_calibrate(held_out, self.multiclass, n_jobs)
        sample = TuningSample(held_out.blocks, self.decision, *self.smoothing)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        tuned = []
        for weight in macro_weights:
            utility = self.utility(weight, len(sample.positives))
            result = maximize(utility, sample, self.max_iter, self.tol, self.verbose)
            best = int(result.rule_objectives.argmax())
            weights = rule_weights(result.mixture, best, self.sampling)
            rules = replace(self.decision, coef=result.mixture.coef)
            tuned.append(
                Policy(rules, calibrator, weights, self.sampling, seed, result)
            )
        return tuned, held_out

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
            policies, _ = deepcopy(self).tune(others, macro_weights)
            for part in parts:
                rows = held_out.only(part_of == part)
                yield count_held_out(policies, rows, len(part_of))


def _count_each(
    block: Block, policies: list[Policy], draws: np.ndarray | None
) -> tuple:
    return tuple(policy.count(block, draws) for policy in policies)


def count_held_out(
    policies: list[Policy], held_out: HeldOut, n_rows: int
) -> np.ndarray:
    """Count policies that share a calibrator, on the held-out ones of `n_rows` rows."""
    first, draws = policies[0], None
    if first.calibrator:
        held_out = calibrate_held_out(first.calibrator, held_out, first.decision.n_jobs)
    if first.sampling == "independent":
        draws = RandomStream(first.seed).random(n_rows)
    return np.array(held_out.blocks.sum(_count_each, policies, draws))


def measure(
    counts: np.ndarray, metric: MetricLike, k: int, n_known: int | None = None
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
