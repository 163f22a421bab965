"""Keeping plain top-k where calibrating and tuning would end clearly below it.

A fit looks too good on the rows that it was tuned on. Cross-validating the tuning is
honest, but triples its cost. So a fit passes at once if it holds up with its possible
luck taken off, and only a doubtful one is cross-validated. Both steps count real hits.
"""

from dataclasses import replace

import numpy as np

from .._inputs.label_matrix import as_row_counts
from .._utils.feedback import warn_caller
from ..optimize._ascent import Stopping
from ..optimize._bounds import Bound
from ..optimize._confidence import Part, by_chance, jackknife
from ..optimize._constrained import keeps
from ..probability._held_out import HeldOut, deal_rows
from ._tuning import Policy, Tuner

# A loss is clear if it exceeds this share of top-k's objective, and if chance alone
# would give one as large with no more than this probability.
_TOLERANCE, _CHANCE = 0.01, 0.02
# Rows are left out a fold at a time. The parts of the folds tell the standard error.
_N_FOLDS, _N_PARTS = 3, 12
# The hits per label that tuning may owe to its own rows, if it sees none of the label's
# outcomes and if it sees all. In simulations they hardly depend on the number of rows.
_LEAST_LUCK, _MOST_LUCK = 0.25, 0.9


def tune_or_keep_top_k(tuner: Tuner, weights: list[float]) -> dict[float, Policy]:
    """Tune for each macro weight, and warn of those for which top-k is kept instead."""
    tuned, calibrated = tuner.tune(weights)
    if not tuner.calibrate and not any(tuner.smoothing):  # The algorithm as published.
        return tuned
    doubtful = _find_doubtful(tuner, tuned, calibrated)
    del calibrated
    seeded = replace(tuner.aside(), random_state=tuned[weights[0]].seed)
    if not (doubtful and (losses := _clear_losses(seeded, list(doubtful)))):
        return tuned
    cases = "; ".join(
        f"{value:.4g} against {baseline:.4g} at macro_weight={weight:g}"
        for weight, (value, baseline) in losses.items()
    )
    warn_caller(
        "On held-out rows, the tuned rule scored clearly below plain top-k of the "
        f"base's own probabilities ({cases}), so plain top-k is kept, without "
        "calibration. More rows or another base may help, as may the default "
        "calibrate, smoothing and sampling."
    )
    plain = replace(seeded, calibrate=False, smoothing=(0.0, 0.0))
    for weight in losses:
        top_k = replace(plain, bounds=doubtful[weight], stopping=Stopping(0, 0, 0))
        tuned |= top_k.tune([weight])[0]
    return tuned


def _find_doubtful(
    tuner: Tuner, tuned: dict[float, Policy], calibrated: HeldOut
) -> dict[float, list[Bound]]:
    """Return the weights, with their bounds, where top-k is allowed and may win."""
    bare = [replace(policy, calibrator=None) for policy in tuned.values()]
    counts = replace(tuner, held_out=calibrated).count(*bare)
    (top_k,) = tuner.count(Policy(tuner.decision))
    return {
        weight: policy.solution.bounds
        for (weight, policy), its_counts in zip(tuned.items(), counts, strict=True)
        if policy.solution
        and keeps(policy.solution.bounds, top_k / top_k[:, 0].sum())
        and _is_doubtful(tuner, weight, its_counts, top_k)
    }


def _is_doubtful(
    tuner: Tuner, macro_weight: float, tuned: np.ndarray, top_k: np.ndarray
) -> bool:
    """Tell whether counts on the tuning rows, less their luck, fall short of top-k."""
    tp, fp, fn, tn = tuned
    shrinkage, _ = tuner.smoothing
    # The mean weight of a row that is drawn in proportion to its weight.
    rows = as_row_counts(tuner.data.weight)
    row_weight = np.average(rows, weights=rows / rows.max())
    # Smoothing hides part of a label's outcomes from the search.
    seen = (tp + fn) / (tp + fn + shrinkage) if shrinkage else 1
    # A label that is chosen much as top-k chooses it can owe little to the tuning.
    changed = abs(tuned[:2] - top_k[:2]).sum(axis=0) / np.maximum(tp + fp, row_weight)
    hits = np.minimum(changed, 1) * (_LEAST_LUCK + seen * (_MOST_LUCK - _LEAST_LUCK))
    # Only the macro metric gives the search a reason to chase a label's luck.
    luck = np.minimum(macro_weight * row_weight * hits, np.minimum(tp, tn))
    utility, total = tuner.utility(macro_weight), top_k[:, 0].sum()
    unlucky = utility((tuned + np.outer([-1, 1, 1, -1], luck)) / total)
    baseline = utility(top_k / total)
    return baseline - unlucky > _TOLERANCE * abs(baseline)


def _clear_losses(
    tuner: Tuner, weights: list[float]
) -> dict[float, tuple[float, float]]:
    """Return the objectives, tuned and of top-k, of the weights that clearly lose."""
    part_of = deal_rows(tuner.held_out, tuner.data, _N_PARTS, seed=0)
    n_parts = part_of.max() + 1
    if n_parts < _N_FOLDS:
        return {}
    parts = (tuner.only(part_of == i) for i in range(n_parts))
    top_k = [Part.of(*part.count(Policy(tuner.decision))) for part in parts]
    counted = tuner.cross_count(weights, part_of, _N_FOLDS)
    tuned = zip(*(list(map(Part.of, counts)) for counts in counted), strict=True)
    losses = {}
    for weight, its_parts in zip(weights, tuned, strict=True):
        utility = tuner.utility(weight)
        values, baselines = jackknife(utility, [*its_parts]), jackknife(utility, top_k)
        loss = baselines - values
        if loss[0] > max(_TOLERANCE * abs(baselines[0]), by_chance(loss, 1 - _CHANCE)):
            losses[weight] = values[0], baselines[0]
    return losses
