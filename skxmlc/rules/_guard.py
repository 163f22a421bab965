"""Keeping plain top-k where calibrating and tuning would end clearly below it.

A fit looks too good on the rows that it was tuned on. Cross-validating the tuning is
honest, but triples its cost. So a fit passes at once if it holds up with its possible
luck taken off, and only a doubtful one is cross-validated. Both steps count real hits.
"""

import warnings
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from .._core.training import Training
from .._inputs.label_matrix import as_row_counts
from ..optimize._utility import Utility
from ..probability._held_out import HeldOut, deal_rows
from ._tuning import Policy, Tuner, count_held_out

# A loss is clear if it exceeds this share of top-k's objective, and if chance alone
# would give one as large with no more than this probability.
_TOLERANCE, _CHANCE = 0.01, 0.02
# Rows are left out a fold at a time. The parts of the folds tell the standard error.
_N_FOLDS, _N_PARTS = 3, 12
# The hits per label that tuning may owe to its own rows, if it sees none of the label's
# outcomes and if it sees all. In simulations they hardly depend on the number of rows.
_LEAST_LUCK, _MOST_LUCK = 0.25, 0.9


def tune_or_keep_top_k(
    tuner: Tuner, held_out: HeldOut, data: Training, macro_weights: list[float]
) -> list[Policy]:
    """Tune for each macro weight, and warn of those for which top-k is kept instead."""
    tuned, calibrated = tuner.tune(held_out, macro_weights)
    if not tuner.calibrate and not any(tuner.smoothing):  # The algorithm as published.
        return tuned
    bare = [replace(policy, calibrator=None) for policy in tuned]
    counts = count_held_out(bare, calibrated, len(data))
    del calibrated
    (top_k,) = count_held_out([Policy(tuner.decision)], held_out, len(data))
    # The mean weight of a row that is drawn in proportion to its weight.
    rows = as_row_counts(data.weight)
    row_weight = float(np.average(rows, weights=rows / rows.max()))
    doubtful = [
        weight
        for weight, its_counts in zip(macro_weights, counts, strict=True)
        if _is_doubtful(tuner, weight, its_counts, top_k, row_weight)
    ]
    seeded = replace(tuner, random_state=tuned[0].seed, verbose=0)
    losses = _clear_losses(seeded, held_out, data, doubtful) if doubtful else {}
    if losses:
        _warn(losses)
        plain = replace(seeded, calibrate=False, smoothing=(0.0, 0.0), max_iter=0)
        for weight in losses:
            (tuned[macro_weights.index(weight)],), _ = plain.tune(held_out, [weight])
    return tuned


def _objective(utility: Utility, counts: np.ndarray) -> float:
    return utility(counts / counts[:, 0].sum())


def _is_doubtful(
    tuner: Tuner,
    macro_weight: float,
    tuned: np.ndarray,
    top_k: np.ndarray,
    row_weight: float,
) -> bool:
    """Tell whether counts on the tuning rows, less their luck, fall short of top-k."""
    tp, fp, fn, tn = tuned
    shrinkage, _ = tuner.smoothing
    # Smoothing hides part of a label's outcomes from the search.
    seen = (tp + fn) / (tp + fn + shrinkage) if shrinkage else 1
    # A label that is chosen much as top-k chooses it can owe little to the tuning.
    changed = abs(tuned[:2] - top_k[:2]).sum(axis=0) / np.maximum(tp + fp, row_weight)
    hits = np.minimum(changed, 1) * (_LEAST_LUCK + seen * (_MOST_LUCK - _LEAST_LUCK))
    # Only the macro metric gives the search a reason to chase a label's luck.
    luck = np.minimum(macro_weight * row_weight * hits, np.minimum(tp, tn))
    utility = tuner.utility(macro_weight, len(tp))
    unlucky = _objective(utility, tuned + np.outer([-1, 1, 1, -1], luck))
    baseline = _objective(utility, top_k)
    return baseline - unlucky > _TOLERANCE * abs(baseline)


def _clear_losses(
    tuner: Tuner, held_out: HeldOut, data: Training, weights: list[float]
) -> dict[float, tuple[float, float]]:
    """Return the objectives, tuned and of top-k, of the weights that clearly lose."""
    part_of = deal_rows(held_out, data, _N_PARTS, seed=0)
    n_parts = part_of.max() + 1
    if n_parts < _N_FOLDS:
        return {}
    parts = (held_out.only(part_of == i) for i in range(n_parts))
    plain = [Policy(tuner.decision)]
    top_k = np.concatenate([count_held_out(plain, part, len(data)) for part in parts])
    tuned = np.stack([*tuner.cross_count(held_out, weights, part_of, _N_FOLDS)], 1)
    losses = {}
    for weight, counts in zip(weights, tuned, strict=True):
        utility = tuner.utility(weight, top_k.shape[-1])
        value, values = _jackknife(utility, counts)
        baseline, baselines = _jackknife(utility, top_k)
        error = np.sqrt((n_parts - 1) * np.var(baselines - values))
        by_chance = stdtrit(n_parts - 1, 1 - _CHANCE) * error
        if baseline - value > max(_TOLERANCE * abs(baseline), by_chance):
            losses[weight] = value, baseline
    return losses


def _jackknife(utility: Utility, parts: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the objective of all parts' counts, and that with each part left out."""
    others = (np.delete(parts, i, axis=0).sum(axis=0) for i in range(len(parts)))
    values = [_objective(utility, counts) for counts in others]
    return _objective(utility, parts.sum(axis=0)), np.array(values)


def _warn(losses: dict[float, tuple[float, float]]) -> None:
    cases = "; ".join(
        f"{tuned:.4g} against {top_k:.4g} at macro_weight={weight:g}"
        for weight, (tuned, top_k) in losses.items()
    )
    warnings.warn(
        "On held-out rows, the tuned rule scored clearly below plain top-k of the "
        f"base's own probabilities ({cases}), so plain top-k is kept, without "
        "calibration. More rows or another base may help, as may the default "
        "calibrate, smoothing and sampling.",
        UserWarning,
        stacklevel=6,
    )
