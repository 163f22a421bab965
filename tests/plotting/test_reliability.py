from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier

from skxmlc import LabelTreeClassifier, TopKClassifier
from skxmlc.plotting import ReliabilityDisplay


def assert_drawn(display, Y, proba, counts, weight=None, n_bins=10, min_count=10):
    weight = np.ones(len(Y)) if weight is None else weight
    pairs = {}
    for i, j in product(np.flatnonzero(weight), range(Y.shape[1])):
        third = min(2, int(3 * counts[counts > counts[j]].sum() / counts.sum()))
        bins = pairs.setdefault(["head", "torso", "tail"][third], {})
        b = max(b for b in range(n_bins) if float(proba[i, j]) >= (b / n_bins) ** 2)
        bins.setdefault(b, []).append((proba[i, j], Y[i, j], weight[i]))

    assert display.lines_.keys() == pairs.keys()
    for group, bins in pairs.items():
        sizes = [len(bins.get(b, [])) for b in range(n_bins)]
        assert display.counts[group].tolist() == sizes
        kept = [np.array(bins[b]) for b in sorted(bins) if sizes[b] >= min_count]
        points = [np.average(each[:, :2], 0, each[:, 2]) for each in kept]
        assert_allclose(display.lines_[group].get_xydata(), points, atol=1e-12)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("with_train", [False, True])
def test_points_match_brute_force(data, container, dtype, with_train, small_blocks):
    # Rounding makes zeros, ones, and values on the bins' edges.
    proba = (np.round(data.eta * 16) / 16).astype(dtype)
    display = ReliabilityDisplay.from_predictions(
        container(data.Y),
        container(proba),
        y_train=container(data.Y_train) if with_train else None,
        n_bins=4,
        sample_weight=data.weight,
        min_count=1,
    )
    counts = data.Y_train.sum(axis=0) if with_train else data.weight @ data.Y
    assert_drawn(display, data.Y, proba, counts, data.weight, n_bins=4, min_count=1)


def test_rule_shows_its_probabilities(data, model, small_blocks):
    display = ReliabilityDisplay.from_estimator(
        model, data.X, data.Y, y_train=data.Y_train, sample_weight=data.weight
    )
    proba, counts = model.predict_proba(data.X), data.Y_train.sum(axis=0)
    assert_drawn(display, data.Y, proba, counts, data.weight)


def test_label_that_is_no_candidate_has_probability_zero(data):
    rule = TopKClassifier(LabelTreeClassifier(n_candidates=2, random_state=0))
    rule.fit(data.X_train, sparse.csr_array(data.Y_train))
    display = ReliabilityDisplay.from_estimator(rule, data.X, sparse.csr_array(data.Y))
    proba = rule.predict_proba(data.X).toarray()
    assert data.Y[proba == 0].any()
    assert_drawn(display, data.Y, proba, data.Y.sum(axis=0))


def test_forest_with_a_constant_label(data):
    Y_train = data.Y_train * (np.arange(12) < 11)
    forest = RandomForestClassifier(3, random_state=0).fit(data.X_train, Y_train)
    display = ReliabilityDisplay.from_estimator(forest, data.X, data.Y)
    proba = np.column_stack([1 - p[:, 0] for p in forest.predict_proba(data.X)])
    assert_drawn(display, data.Y, proba, data.Y.sum(axis=0))


def test_two_named_classes_leave_a_group_empty(data):
    y = np.where(data.Y[:, 0], "yes", "no")
    model = LogisticRegression().fit(data.X, y)
    display = ReliabilityDisplay.from_estimator(model, data.X, y)
    Y = y[:, None] == model.classes_
    assert len(display.lines_) == 2
    assert_drawn(display, Y, model.predict_proba(data.X), Y.sum(axis=0))


def test_nothing_stored(data):
    display = ReliabilityDisplay.from_predictions(
        data.Y, sparse.csr_array(data.Y.shape)
    )
    assert_drawn(display, data.Y, 0 * data.eta, data.Y.sum(axis=0))


def test_margins_are_refused(data):
    ridge = RidgeClassifier().fit(data.X_train, data.Y_train)
    with pytest.raises(TypeError, match="RidgeClassifier has no predict_proba"):
        ReliabilityDisplay.from_estimator(ridge, data.X, data.Y)
    with pytest.raises(ValueError, match="y_prob must hold probabilities"):
        ReliabilityDisplay.from_predictions(data.Y, ridge.decision_function(data.X))


@pytest.mark.filterwarnings("ignore:Label .* is present in all training examples")
def test_margins_are_refused_behind_a_constant_first_label(data):
    Y = data.Y * (np.arange(data.Y.shape[1]) > 0)
    model = OneVsRestClassifier(RidgeClassifier()).fit(data.X, Y)
    with pytest.raises(TypeError, match="OneVsRestClassifier has no predict_proba"):
        ReliabilityDisplay.from_estimator(model, data.X, Y)


def test_bad_input(data):
    with pytest.raises(ValueError, match="but y_prob has shape"):
        ReliabilityDisplay.from_predictions(data.Y[1:], data.eta)
    with pytest.raises(ValueError, match="y_train has 11 labels"):
        ReliabilityDisplay.from_predictions(data.Y, data.eta, y_train=data.Y[:, 1:])
    with pytest.raises(ValueError, match="n_bins must be"):
        ReliabilityDisplay.from_predictions(data.Y, data.eta, n_bins=0)
