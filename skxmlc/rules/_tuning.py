"""Tuning Frank-Wolfe on held-out rows, and counting what a tuned rule chooses.

`fit`, the trade-off path and its display all take these two steps.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from sklearn.utils import check_random_state

from .._core.block import Block
from .._core.decision import Decision
from .._core.exclusion import without_excluded
from .._core.ranking import count_confusion, find_hits
from .._core.training import Training
from .._inputs.checks import check_option
from .._inputs.label_matrix import label_counts
from .._utils.rows import select_rows
from .._utils.types import Matrix, Seed
from ..objectives import get_objective
from ..objectives._combined import MetricLike
from ..optimize._ascent import Stopping
from ..optimize._bounds import Bound
from ..optimize._confidence import Count, with_margins
from ..optimize._constrained import TOLERANCE, Solution, solve
from ..optimize._mixture import RandomStream, draw_rules, hash_rows
from ..optimize._sample import TuningSample, judged_choices
from ..optimize._utility import Utility
from ..probability._calibration import Calibrator, calibrate_held_out, fit_and_calibrate
from ..probability._held_out import HeldOut, deal_rows

SAMPLINGS = ("hash", "independent", "deterministic")


@dataclass(frozen=True, eq=False)
class Policy:
    """How a base's probabilities become labels: calibrate, draw a rule, and apply it.

    `decision` holds the rules, `weights` the mixture's share of each, and `solution`
    the search that found them.
    """

    decision: Decision
    calibrator: Calibrator | None = None
    weights: np.ndarray = field(default_factory=lambda: np.ones(1))
    best_rule: int = 0
    sampling: str = "hash"
    seed: int = 0
    solution: Solution | None = None

    @property
    def chances(self) -> np.ndarray:
        """The probability with which `sampling` gives a row each rule."""
        if check_option(self.sampling, "sampling", SAMPLINGS) == "deterministic":
            return 1.0 * (np.arange(len(self.weights)) == self.best_rule)
        return self.weights

    def decide(self, proba: Matrix, draws: np.ndarray | None) -> Decision:
        """Give each row of calibrated probabilities a rule, by its draw or its hash."""
        if len(self.weights) == 1:
            return self.decision
        if np.count_nonzero(chances := self.chances) == 1:
            draws = np.zeros(proba.shape[0])
        elif draws is None or self.sampling == "hash":
            draws = hash_rows(proba, self.seed, self.decision.n_jobs)
        return replace(self.decision, row_rules=draw_rules(chances, draws))

    def count(self, block: Block, draws: np.ndarray | None) -> np.ndarray:
        """Return ``tp, fp, fn, tn`` on a block that is calibrated already.

        Real draws are counted, since expected counts would overstate macro precision.
        """
        decision = self.decide(block.matrix, select_rows(draws, block.rows))
        hits = find_hits(judged_choices(block, decision), block.Y)
        return count_confusion(hits, block.Y, block.weight)


@dataclass(frozen=True)
class Tuner:
    """The rows and the validated parameters of a ``FrankWolfeMacroClassifier``.

    `utility` gives what is maximised at a macro weight.
    """

    data: Training
    held_out: HeldOut
    decision: Decision
    utility: Callable[[float], Utility]
    bounds: list[Bound]
    calibrate: bool
    smoothing: tuple[float, float]
    sampling: str
    stopping: Stopping
    random_state: Seed

    def only(self, keep: np.ndarray) -> "Tuner":
        """Return a copy with those held-out rows whose numbers a mask marks."""
        return replace(self, held_out=self.held_out.only(keep))

    def aside(self) -> "Tuner":
        """Return a quiet copy, which draws from a RandomState what this one would."""
        quiet = replace(self.stopping, verbose=0)
        return replace(self, stopping=quiet, random_state=deepcopy(self.random_state))

    def tune(self, macro_weights: list[float]) -> tuple[dict[float, Policy], HeldOut]:
        """Return a policy for each macro weight, and the calibrated rows."""
        data, calibrator, calibrated = self.data, None, self.held_out
        if self.calibrate:
            how = data.target.multiclass, self.decision.n_jobs
            calibrator, calibrated = fit_and_calibrate(self.held_out, *how)
        Y = without_excluded(data.target.Y, data.excluded)
        is_known = label_counts(Y, data.weight) > 0
        sample = TuningSample(
            calibrated.blocks, self.decision, *self.smoothing, is_known=is_known
        )
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        deal, tuned = partial(deal_rows, self.held_out, data, seed=0), {}
        for weight in macro_weights:
            try_out = partial(self._try_out, weight, seed)
            bounds = with_margins(self.bounds, deal, try_out)
            found = solve(self.utility(weight), bounds, sample, self.stopping)
            rules = replace(self.decision, coef=found.result.mixture.coef)
            draw = found.result.mixture.weights, found.best_rule, self.sampling, seed
            tuned[weight] = Policy(rules, calibrator, *draw, found)
        return tuned, calibrated

    def _try_out(
        self, weight: float, seed: int, bounds: list[Bound], rows: np.ndarray
    ) -> tuple[Solution, Count]:
        tuner = replace(self.aside(), bounds=bounds, random_state=seed)
        policy = tuner.only(rows).tune([weight])[0][weight]
        assert policy.solution is not None
        both = policy, Policy(self.decision)
        return policy.solution, lambda part: (self.only(part).count(p)[0] for p in both)

    def cross_count(
        self, macro_weights: list[float], part_of: np.ndarray, n_folds: int
    ) -> Iterator[np.ndarray]:
        """Yield, part by part, each weight's counts when tuned on other rows.

        Consecutive parts make up a fold, and are left out of the tuning together.
        """
        for parts in np.array_split(np.arange(part_of.max() + 1), n_folds):
            tuned = self.aside().only(~np.isin(part_of, parts)).tune(macro_weights)[0]
            for part in parts:
                yield self.only(part_of == part).count(*tuned.values())
            del tuned

    def count(self, *policies: Policy) -> np.ndarray:
        """Count policies that share a calibrator."""
        first, rows, draws = policies[0], self.held_out, None
        if first.calibrator:
            rows = calibrate_held_out(first.calibrator, rows, self.decision.n_jobs)
        if first.sampling == "independent":
            draws = RandomStream(first.seed).random(len(self.data))
        counts = rows.blocks.sum(_count_each, draws, *policies)
        if not self.data.unjudged:
            return np.array(counts)
        sample = TuningSample(rows.blocks, self.decision)
        return np.array([sample.observed(each[:2]) for each in counts])

    def unfit_samplings(self, policy: Policy) -> tuple[str, ...]:
        """Refuse a policy that misses a bound; else list the samplings that would."""
        found, unfit = policy.solution, []
        if not (found and found.bounds):
            return ()
        found.require_bounds()
        for sampling in "hash", "deterministic":
            drawn = replace(policy, sampling=sampling)
            (counts,) = self.count(drawn)
            total = counts[:, 0].sum()
            # Draws miss a bound by chance, but identical rows all have the same hash.
            n_errors = 6 * (np.count_nonzero(drawn.chances) > 1)
            for bound in found.bounds:
                chance = n_errors / np.sqrt(total * bound.size) + TOLERANCE
                if (bound.slack(counts / total) < -chance).any():
                    unfit.append(sampling)
        return tuple(dict.fromkeys(unfit))


def _count_each(block: Block, draws: np.ndarray | None, *policies: Policy) -> tuple:
    return tuple(policy.count(block, draws) for policy in policies)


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
