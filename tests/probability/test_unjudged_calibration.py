"""The calibration counts judged cells only, as plain loops over those cells do.

Each stage of the oracle starts from the fitted parts before it, so that a difference
shows in the stage that causes it.
"""

import tracemalloc
from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit

from skxmlc import (
    CalibratedMultilabelClassifier,
    FrankWolfeMacroClassifier,
    PrecomputedProbabilities,
)
from skxmlc.probability import _calibration
from skxmlc.probability._shared import score_map

N_ROWS, N_LABELS, N_FOLDS = 400, 8, 10
rng = np.random.default_rng(0)
LOGITS = rng.normal(np.linspace(0.5, -4, N_LABELS), 1.5, (N_ROWS, N_LABELS))
PROBA = expit(0.7 * LOGITS + rng.normal(0, 0.7, N_LABELS))
# Two labels came late, a few other cells were skipped, and so was all of one row.
UNJUDGED = rng.random(PROBA.shape) < 0.05
UNJUDGED[:300, 0] = UNJUDGED[:150, 3] = UNJUDGED[7] = True
Y = (rng.random(PROBA.shape) < expit(LOGITS)) & ~UNJUDGED
WEIGHT = rng.integers(0, 4, N_ROWS) * 1.0
IS_CANDIDATE = (rng.random(PROBA.shape) < 0.7) | (np.arange(N_LABELS) == 1)

ESTIMATORS = [
    CalibratedMultilabelClassifier(PrecomputedProbabilities()),
    FrankWolfeMacroClassifier(PrecomputedProbabilities(), max_iter=2, random_state=0),
]


def name_of(model):
    return type(model).__name__


def frequencies(rows):
    weight = WEIGHT[rows]
    return (weight @ Y[rows] + 0.5) / (weight @ ~UNJUDGED[rows] + 1)


def frequency_levels():
    """Return each label's level without each fold's rows, and last with all rows."""
    folds = np.arange(N_ROWS) % N_FOLDS
    logs = np.log([frequencies(folds != fold) for fold in range(N_FOLDS + 1)])
    low, high = logs[:-1].min(), logs[:-1].max()
    return np.clip((logs - low) / max(high - low, 3), 0, 1)


def nearest(value, low, high, n_points):
    return np.abs(np.linspace(low, high, n_points) - value).argmin()


def brute_force(calibrator, knots, is_candidate):
    """Return the counts of each stage, as the weights of all cells and of true ones."""
    by_score = np.zeros((2, len(knots) + 1, 2))
    by_row, by_level = np.zeros((2, 65, 65, 49)), np.zeros((2, 641, 25))
    by_label = np.zeros((3, N_LABELS))
    scores, logits, probas = calibrator.score_map.table
    levels = frequency_levels()
    for i, weight in enumerate(WEIGHT):
        # What describes a row is known at prediction too, so it takes every candidate.
        mapped = np.interp(PROBA[i, is_candidate[i]], scores, probas)
        logs = np.clip(np.log([mapped.sum(), mapped.max()]), -4, 4)
        total, largest = (nearest(log, -4, 4, 65) for log in logs)
        for j in np.flatnonzero(is_candidate[i] & ~UNJUDGED[i]):
            score, counts = PROBA[i, j], weight * np.array([1, Y[i, j]])
            by_score[:, sum(knots <= score), int(score not in knots)] += counts

            logit = np.interp(score, scores, logits)
            if abs(logit) < 6:
                by_row[:, total, largest, nearest(logit, -6, 6, 49)] += counts

            x, level = logit + logs @ calibrator.row_slopes, levels[i % N_FOLDS, j]
            by_level[:, nearest(x, -40, 40, 641), nearest(level, 0, 1, 25)] += counts

            grid = np.linspace(-40, 40, 641)
            on_curves = [np.interp(x, grid, curve) for curve in calibrator.curves.T]
            p = expit(np.interp(level, np.linspace(0, 1, 4), on_curves))
            by_label[:, j] += weight * np.array([Y[i, j], p, p * (1 - p)])
    return by_score, by_row, by_level, by_label


@pytest.fixture
def results(monkeypatch):
    """Collect what each stage of a calibration returns, by the stage's name."""
    found = defaultdict(list)

    def watch(module, name):
        def watched(*args, function=getattr(module, name)):  # noqa: B008
            found[name].append(result := function(*args))
            return result

        monkeypatch.setattr(module, name, watched)

    for name in "_choose_knots", "_count_by_score":
        watch(score_map, name)
    for name in "_count_by_row", "_count_by_label", "_compare_counts":
        watch(_calibration, name)
    return found


@pytest.mark.parametrize("model", ESTIMATORS, ids=name_of)
@pytest.mark.parametrize("is_sparse", [False, True], ids=["dense", "candidates"])
def test_every_count_and_the_shifts_equal_brute_force(model, is_sparse, results):
    is_candidate = IS_CANDIDATE if is_sparse else np.ones_like(IS_CANDIDATE)
    proba = sparse.csr_array(PROBA * is_candidate) if is_sparse else PROBA
    model.fit(proba, Y * 1, WEIGHT, unjudged=UNJUDGED)
    # The first are those of all rows. Frank-Wolfe may go on to check itself on folds.
    found, calibrator = (
        {name: all_[0] for name, all_ in results.items()},
        model._calibrator,
    )

    assert_allclose(model.priors_, frequencies(slice(None)))
    assert_allclose(calibrator.frequency_level, frequency_levels()[-1], atol=1e-6)
    knots = found["_choose_knots"]
    assert np.isin(knots, PROBA[is_candidate & ~UNJUDGED]).all()

    by_score, by_row, by_level, by_label = brute_force(calibrator, knots, is_candidate)
    assert_allclose(found["_count_by_score"][::-1], by_score)
    assert_allclose(found["_count_by_row"], by_row)
    assert_allclose(found["_count_by_label"], by_level)
    assert_allclose(found["_compare_counts"], by_label, rtol=1e-6)

    observed, expected, variance = by_label
    information = np.maximum(variance, expected - observed) + 20
    shift = np.log(1 + (observed - expected) / information)
    assert_allclose(calibrator.shift, shift, atol=1e-6)
    assert abs(shift).max() > 0.1


def one_per_row(columns, n_labels):
    parts = np.ones(len(columns), bool), columns, np.arange(len(columns) + 1)
    return sparse.csr_array(parts, (len(columns), n_labels))


@pytest.mark.parametrize("model", ESTIMATORS, ids=name_of)
def test_a_late_label_on_a_million_rows_needs_no_dense_matrix(model):
    n_rows, n_old, n_labels = 1_000_000, 900_000, 5000
    rng = np.random.default_rng(0)
    late = one_per_row(np.zeros(n_rows, np.int32), n_labels)
    proba = 1.0 * (late + one_per_row(rng.integers(1, n_labels, n_rows), n_labels))
    proba.data = rng.random(proba.nnz)
    y, unjudged = proba.copy(), late.copy()
    y.data = 1.0 * (rng.random(y.nnz) < y.data)
    y.data[: 2 * n_old : 2] = unjudged.data[n_old:] = 0

    model.fit(proba[-2000:], y[-2000:])  # Compiles.
    tracemalloc.start()
    try:
        model.fit(proba, y, unjudged=unjudged)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 400 * n_rows  # One bit for each cell would be 625 bytes per row.
    assert model.priors_[0] == pytest.approx(0.5, abs=0.01)
    mean = model.predict_proba(proba[:10_000])[:, [0]].mean()
    assert mean == pytest.approx(0.5, abs=0.02)  # Taken for false, about 0.05.
