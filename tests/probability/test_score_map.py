"""Calibration depends on the order of the scores, and not on their scale."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, logit
from scipy.stats import rankdata

from skxmlc import (
    CalibratedMultilabelClassifier,
    FrankWolfeMacroClassifier,
    PrecomputedProbabilities,
)
from skxmlc._core.block import Block
from skxmlc._execution.blocks import Blocks
from skxmlc.datasets import make_long_tail_classification
from skxmlc.metrics import f1_at_k
from skxmlc.probability._calibration import fit_calibrator
from skxmlc.probability._cross_fit import HeldOut
from skxmlc.probability._shared import score_map
from skxmlc.probability._shared.score_map import fit_score_map

_, Y, ETA = make_long_tail_classification(7000, return_eta=True, random_state=0)
TRAIN, TEST = slice(3000), slice(3000, None)

DISTORTIONS = {
    "squeezed": lambda p: 0.5 + p / 100,
    "squeezed, float32": lambda p: (0.5 + p / 100).astype(np.float32),
    "1e-20": lambda p: p * 1e-20,
    "1e-30, float32": lambda p: (p * 1e-30).astype(np.float32),
    "1e-200": lambda p: p * 1e-200,
    "subnormal": lambda p: p * 1e-310,
    "power 20": lambda p: p**20,
    "power 0.05": lambda p: p**0.05,
    "near one": lambda p: 1 - (1 - p) * 1e-9,
    "timid logits": lambda p: expit(logit(p) / 1000),
    "bold logits": lambda p: expit(4 * logit(p)),
    "ranks": lambda p: rankdata(p).reshape(p.shape) / p.size,
    "step": lambda p: (p / 1000 + (p > 0.2)) / 2,
    "kink": lambda p: np.interp(p, [0, 0.1, 1], [0, 0.999, 1]),
}
each_distortion = pytest.mark.parametrize(
    "distort", DISTORTIONS.values(), ids=DISTORTIONS
)


def error(proba, eta):
    return np.sqrt(np.mean((proba - eta) ** 2))


def calibrate(proba, n_rows=3000):
    model = CalibratedMultilabelClassifier(PrecomputedProbabilities())
    return model.fit(proba[:n_rows], Y[:n_rows]).predict_proba(proba[TEST])


def blocks_of(scores, y, weight=None, cuts=()):
    weight = np.ones(len(y)) if weight is None else weight
    whole, ends = Block.of(scores, sparse.csr_array(y), weight), [0, *cuts, len(y)]
    return Blocks(whole.take(slice(*ends[i : i + 2])) for i in range(len(cuts) + 1))


@each_distortion
@pytest.mark.filterwarnings("error")
def test_frank_wolfe_scores_as_on_eta(distort):
    proba = distort(ETA)
    model = FrankWolfeMacroClassifier(PrecomputedProbabilities(), k=3, random_state=0)
    predicted = model.fit(proba[TRAIN], Y[TRAIN]).predict(proba[TEST])
    f1 = f1_at_k(Y[TEST], predicted, k=3, average="macro")
    assert f1 == pytest.approx(0.488, abs=0.004)


@each_distortion
def test_sparse_candidates_calibrate_alike(distort):
    proba = sparse.csr_array(np.where(ETA > 0.02, ETA, 0))
    expected = calibrate(proba).data
    proba.data = distort(proba.data)
    assert error(calibrate(proba).data, expected) < 0.004


@pytest.mark.parametrize("name", ["squeezed", "1e-200", "power 20", "ranks", "step"])
def test_tied_votes_calibrate_exactly_alike(name):
    votes = np.random.default_rng(0).binomial(5, ETA) / 5
    assert_allclose(calibrate(DISTORTIONS[name](votes)), calibrate(votes))


@pytest.mark.parametrize(("n_rows", "most"), [(30, 0.025), (300, 0.012)])
def test_few_rows_leave_true_probabilities_close(n_rows, most):
    assert error(calibrate(ETA, n_rows), ETA[TEST]) < most


@pytest.mark.parametrize(
    "distort",
    [logit, lambda p: -1 / p, lambda p: 1e306 * logit(p), lambda p: 1e9 + p],
    ids=["logits", "negative", "huge", "offset"],
)
@pytest.mark.filterwarnings("error")
def test_the_map_alone_takes_any_finite_scores(distort):
    scores = distort(ETA)
    fitted = fit_score_map(blocks_of(scores[TRAIN], Y[TRAIN]))
    assert error(expit(fitted.logits(scores[TEST])), ETA[TEST]) < 0.01


@pytest.mark.parametrize("scale", [1, 1e-200])
def test_scores_beyond_those_seen_keep_their_order(scale):
    fitted = fit_score_map(blocks_of(scale * ETA[TRAIN], Y[TRAIN]))
    beyond = scale * np.array([[-100, -1, -0.1, 0.5, 1.1, 2, 100]])
    assert (np.diff(fitted.logits(beyond)) > 0.01).all()


finite = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=60)
@given(arrays(float, (4, 3), elements=finite), arrays(bool, (4, 3)), st.lists(finite))
@pytest.mark.filterwarnings("error")
def test_the_map_is_always_finite_and_increasing(scores, y, others):
    fitted = fit_score_map(blocks_of(scores, y))
    logits = fitted.logits(np.sort(np.append(scores, others))[np.newaxis])
    assert np.isfinite(logits).all()
    assert (np.diff(logits) > -1e-12).all()


def test_a_weight_of_two_is_two_rows():
    weight = np.arange(3000) % 3
    rows = np.repeat(np.arange(3000), weight)
    weighted = fit_score_map(blocks_of(ETA[TRAIN], Y[TRAIN], 1.0 * weight))
    assert_allclose(weighted.table, fit_score_map(blocks_of(ETA[rows], Y[rows])).table)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_sampled_rows_and_scores_do_not_depend_on_the_blocks(form, monkeypatch):
    monkeypatch.setattr(score_map, "_ENOUGH_TRUE_LABELS", 5000)
    monkeypatch.setattr(score_map, "_MOST_SCORES", 3000)
    monkeypatch.setattr(score_map, "_SAMPLE_SIZE", 2000)
    scores, priors = form(0.5 + ETA / 100), Y.mean(axis=0)
    weight = np.random.default_rng(0).exponential(size=len(Y))

    def fitted(*cuts):
        blocks = blocks_of(scores, Y, weight, cuts)
        held_out = HeldOut(blocks, priors[np.newaxis], priors)
        return fit_calibrator(held_out, False, None)[0]

    whole, cut = fitted(), fitted(1, 700, 4321)
    assert_array_equal(cut.score_map.table[0, 16:-16], whole.score_map.table[0, 16:-16])
    dense = 0.5 + ETA / 100
    assert_allclose(cut(dense), whole(dense), rtol=1e-6)
    assert error(whole(dense), ETA) < 0.01
