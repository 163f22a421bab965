"""Frank-Wolfe keeps plain top-k where tuning clearly loses, and only there."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, logit

from skxmlc import FrankWolfeMacroClassifier, PrecomputedProbabilities, TopKClassifier
from skxmlc.datasets import make_long_tail_classification
from skxmlc.metrics import f1_at_k
from skxmlc.model_selection import tradeoff_path
from skxmlc.model_selection._tradeoff import remeasure
from skxmlc.probability import _calibration
from skxmlc.rules import _guard, _tuning

pytestmark = pytest.mark.filterwarnings("error")

_, Y, ETA = make_long_tail_classification(3000, return_eta=True, random_state=0)
# Smoothing toward these, uncalibrated, gains in expected counts and loses in real ones.
TIMID = expit(0.5 * logit(ETA) + 1)


def rule(**params):
    params = {"k": 3, "max_iter": 20, "random_state": 0} | params
    return FrankWolfeMacroClassifier(PrecomputedProbabilities(), **params)


def keeps_top_k():
    return pytest.warns(UserWarning, match="clearly below plain top-k")


def assert_is_top_k(model, proba, y):
    plain = TopKClassifier(PrecomputedProbabilities(), k=3).fit(proba, y)
    assert (model.n_iter_, len(model.mixture_)) == (0, 1)
    assert abs(model.predict(proba) - plain.predict(proba)).sum() == 0
    assert abs(model.predict_proba(proba) - proba).sum() == 0
    assert_allclose(model.objective_history_, [model.score(proba, y)])


@pytest.mark.parametrize("sampling", _tuning.SAMPLINGS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_gain_in_smoothed_counts_alone_is_refused(form, sampling):
    with keeps_top_k() as caught:
        model = rule(calibrate=False, sampling=sampling).fit(form(TIMID), Y)
    assert [warning.filename for warning in caught] == [__file__]
    assert_is_top_k(pickle.loads(pickle.dumps(model)), form(TIMID), Y)


def test_a_calibration_that_hurts_is_dropped(monkeypatch):
    fit = _calibration.fit_calibrator

    def spoilt(*args, **kwargs):
        calibrator, blocks = fit(*args, **kwargs)
        return replace(calibrator, shift=np.resize([6.0, -6.0], Y.shape[1])), blocks

    monkeypatch.setattr(_calibration, "fit_calibrator", spoilt)
    with keeps_top_k():
        assert_is_top_k(rule(macro_weight=0).fit(ETA, Y), ETA, Y)


@pytest.mark.parametrize(
    ("params", "weight"), [({"smoothing": 0}, 1), ({}, 1e6)], ids=["plain", "heavy"]
)
def test_a_gain_on_the_tuning_rows_alone_is_refused(params, weight, monkeypatch):
    _, y, eta = make_long_tail_classification(
        2300, n_labels=200, return_eta=True, random_state=4
    )
    seen, new = (eta[:300], y[:300]), (eta[300:], y[300:])
    with keeps_top_k():
        guarded = rule(**params).fit(*seen, np.full(300, weight))
    monkeypatch.setattr(_guard, "_is_doubtful", lambda *_: False)
    overfitted = rule(**params).fit(*seen, np.full(300, weight))
    assert overfitted.score(*seen) > guarded.score(*seen) + 0.03
    assert overfitted.score(*new) < guarded.score(*new) - 0.03


@pytest.mark.parametrize("n_rows", [1, 2, 3, 30, 300])
@pytest.mark.parametrize(
    "params",
    [{}, {"macro_weight": 0}, {"metric": "gmean"}, {"budget": "at_most"}],
    ids=str,
)
def test_healthy_fits_are_left_alone(params, n_rows):
    for start in range(0, 900, 300):
        rows = slice(start, start + n_rows)
        assert rule(**params).fit(ETA[rows], Y[rows]).n_iter_ > 0


@pytest.mark.parametrize("macro_weight", [0, 0.5, 1])
def test_a_clear_lead_is_not_cross_validated(macro_weight, monkeypatch):
    monkeypatch.delattr(_tuning.Tuner, "cross_count")
    assert rule(macro_weight=macro_weight).fit(ETA, Y).n_iter_ > 0


def test_a_small_lead_on_many_rare_labels_is_not_cross_validated(monkeypatch):
    monkeypatch.delattr(_tuning.Tuner, "cross_count")
    rng = np.random.default_rng(0)
    eta = sparse.random(6000, 2000, 0.05, "csr", random_state=rng)
    eta.data = rng.beta(0.15, 3, eta.nnz)
    y = eta.copy()
    y.data = 1.0 * (rng.random(eta.nnz) < eta.data)
    assert rule(k=5).fit(eta, y).n_iter_ > 0


def test_the_published_algorithm_is_not_checked(monkeypatch):
    monkeypatch.delattr(_guard, "_is_doubtful")
    assert rule(calibrate=False, smoothing=0).fit(TIMID, Y).n_iter_ > 0


def test_checking_leaves_a_healthy_fit_and_its_random_state_as_they_were(monkeypatch):
    def fitted():
        state = np.random.RandomState(0)
        return rule(random_state=state).fit(ETA, Y).predict(ETA), state.rand()

    predicted, drawn = fitted()
    monkeypatch.setattr(_guard, "_is_doubtful", lambda *_: True)
    checked, then_drawn = fitted()
    assert_array_equal(checked, predicted)
    assert then_drawn == drawn


def test_a_memory_map_is_judged_as_an_array(tmp_path):
    np.save(tmp_path / "proba.npy", TIMID)
    messages = []
    for proba in TIMID, np.load(tmp_path / "proba.npy", mmap_mode="r"):
        with keeps_top_k() as caught:
            rule(calibrate=False).fit(proba, Y)
        messages.append(str(caught[0].message))
    assert messages[0] == messages[1]


def test_the_path_keeps_top_k_where_fit_does():
    _, y, eta = make_long_tail_classification(
        2300, n_labels=200, return_eta=True, random_state=4
    )
    eta, y = eta[:300], y[:300]
    with keeps_top_k() as caught:
        path = tradeoff_path(rule(smoothing=0), eta, y, macro_weights=[0, 1])
    assert len(caught) == 1
    precise, kept = path.estimators
    assert_is_top_k(kept, eta, y)
    expected = rule(smoothing=0, macro_weight=0).fit(eta, y)
    assert_array_equal(precise.predict_proba(eta), expected.predict_proba(eta))
    assert_allclose((path.precision[1], path.macro[1]), path.baselines["top-k"])
    # The two differ in whether they calibrate.
    _, macro, _ = remeasure(path, eta, sparse.csr_array(y), None)
    for model, value in zip(path.estimators, macro, strict=True):
        assert_allclose(value, f1_at_k(y, model.predict(eta), k=3, average="macro"))


def test_checking_takes_little_memory_per_label(monkeypatch):
    rng, shape = np.random.default_rng(0), (300, 20_000)
    proba = sparse.csr_array(sparse.random(*shape, density=0.001, random_state=rng))
    rule = FrankWolfeMacroClassifier(PrecomputedProbabilities(), max_iter=1)

    def peak(is_doubtful):
        monkeypatch.setattr(_guard, "_is_doubtful", lambda *_: is_doubtful)
        tracemalloc.start()
        rule.set_params(random_state=0).fit(proba, proba > 0.9)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    rule.fit(proba, proba > 0.9)  # Compiles.
    assert peak(True) < 1.5 * peak(False)
