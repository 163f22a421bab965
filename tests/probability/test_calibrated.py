import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from skxmlc import (
    CalibratedMultilabelClassifier,
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    PrecomputedProbabilities,
    TopKClassifier,
)
from skxmlc.datasets import make_long_tail_classification
from skxmlc.persistence._migrations import STEPS

X, Y, ETA = make_long_tail_classification(6000, 10, 30, return_eta=True, random_state=0)
TRAIN, TEST, FEW = slice(4000), slice(4000, None), slice(400)


def calibrated(base=None, **params):
    return CalibratedMultilabelClassifier(base, random_state=0, **params)


def on_scores(proba, y, **params):
    return calibrated(PrecomputedProbabilities()).fit(proba, y, **params)


def error(proba, eta=ETA[TEST]):
    return np.sqrt(np.mean((proba - eta) ** 2))


@pytest.mark.parametrize(
    "distort",
    [
        lambda z: 0.4 * z + 1,
        lambda z: 3 * z,
        lambda z: np.where(z > -2, z, 2 * z + 2) - 2,
        lambda z: z - np.log(ETA.mean(axis=0)),
    ],
    ids=["timid", "overconfident", "bent", "class-balanced"],
)
def test_distorted_probabilities_come_back_to_eta(distort):
    proba = expit(distort(logit(ETA)))
    model = on_scores(proba[TRAIN], Y[TRAIN])
    assert error(proba[TEST]) > 0.05
    assert error(model.predict_proba(proba[TEST])) < 0.02


def test_true_probabilities_stay_nearly_as_they_are():
    assert error(on_scores(ETA[TRAIN], Y[TRAIN]).predict_proba(ETA[TEST])) < 0.012


def test_a_common_label_gets_a_correction_of_its_own():
    proba = expit(logit(ETA) + 1.0 * (np.arange(30) == 5))
    result = on_scores(proba[TRAIN], Y[TRAIN]).predict_proba(proba[TEST])
    bias = (result - ETA[TEST])[:, 5].mean()
    assert abs(bias) < 0.3 * (proba - ETA)[:, 5].mean()


def test_labels_with_a_few_rows_each_share_their_evidence():
    _, y, eta = make_long_tail_classification(
        600, 10, 1000, zipf_exponent=0, return_eta=True, random_state=0
    )
    assert np.median(y[:300].sum(axis=0)) <= 1
    proba = expit(0.5 * logit(eta))
    result = on_scores(proba[:300], y[:300]).predict_proba(proba[300:])
    assert error(result, eta[300:]) < 0.15 * error(proba[300:], eta[300:])


def test_competition_within_a_row_is_learnt():
    rng = np.random.default_rng(0)
    eta = rng.dirichlet(np.full(20, 0.5), 6000)
    y = (rng.random(eta.shape) < eta) * 1
    proba = expit(logit(eta) + rng.normal(size=(6000, 1)))
    result = on_scores(proba[TRAIN], y[TRAIN]).predict_proba(proba[TEST])
    assert error(result, eta[TEST]) < 0.2 * error(proba[TEST], eta[TEST])


@pytest.mark.parametrize(
    "base", [LinearSVC(), OneVsRestClassifier(LinearSVC()), RidgeClassifier()], ids=repr
)
def test_margins_become_probabilities(base):
    proba = calibrated(base).fit(X[TRAIN], Y[TRAIN]).predict_proba(X[TEST])
    assert error(proba) < 0.4 * error(Y.mean(axis=0))
    assert proba.mean() == pytest.approx(ETA[TEST].mean(), rel=0.08)


def test_a_base_that_memorises_its_rows_is_judged_on_others():
    model = calibrated(DecisionTreeClassifier()).fit(X[TRAIN], Y[TRAIN])
    proba, raw = model.predict_proba(X[TEST]), model.base_.predict_proba(X[TEST])
    assert proba[raw == 1].mean() == pytest.approx(Y[TEST][raw == 1].mean(), abs=0.05)
    assert proba[raw == 1].mean() < 0.7


def test_frank_wolfe_calibrates_in_the_same_way():
    base, rows = LogisticRegression(C=0.01), (X[FEW], Y[FEW, :8])
    rule = FrankWolfeMacroClassifier(base, k=2, random_state=0).fit(*rows)
    expected = calibrated(base).fit(*rows).predict_proba(X[TEST])
    assert_array_equal(rule.predict_proba(X[TEST]), expected)
    raw = rule.set_params(calibrate=False).fit(*rows).predict_proba(X[TEST])
    assert error(expected, ETA[TEST, :8]) < 0.8 * error(raw, ETA[TEST, :8])


def test_sparse_probabilities_keep_their_pattern_and_precision():
    proba = sparse.csr_matrix(np.where(ETA > 0.05, ETA**2, 0).astype(np.float32))
    proba.data[0] = 0
    assert (np.diff(proba.indptr) == 0).any()
    result = on_scores(proba, Y).predict_proba(proba)
    assert_array_equal(result.indices, proba.indices)
    assert result.dtype == np.float32
    assert error(result.data, ETA[ETA > 0.05]) < 0.03


def test_storing_every_entry_equals_dense():
    stored = sparse.csr_array(ETA**2)
    result = on_scores(stored, sparse.csr_array(Y)).predict_proba(stored)
    assert_array_equal(result.toarray(), on_scores(ETA**2, Y).predict_proba(ETA**2))


def test_a_row_is_calibrated_alike_in_any_batch_and_on_any_threads():
    model = on_scores(ETA**2, Y)
    whole = model.predict_proba(ETA**2)
    assert_array_equal(model.predict_proba(ETA[7:8] ** 2), whole[7:8])
    model.set_params(n_jobs=2).fit(ETA**2, Y)
    assert_array_equal(model.predict_proba(ETA**2), whole)


def test_rows_of_weight_zero_have_no_say():
    weight, spoilt = 1.0 * (np.arange(6000) < 4000), Y.copy()
    spoilt[TEST] = 1
    weighted = on_scores(ETA**2, spoilt, sample_weight=weight)
    expected = on_scores(ETA[TRAIN] ** 2, Y[TRAIN]).predict_proba(ETA)
    assert_allclose(weighted.predict_proba(ETA), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weight", [1e15, 1e30])
def test_huge_weights_give_the_observed_frequencies(weight):
    votes, y = 1.0 * (ETA[FEW] > 0.3), Y[FEW] * (np.arange(30) != 20)
    model = on_scores(votes, y, sample_weight=np.full(400, weight))
    assert model.predict_proba(votes).mean() == pytest.approx(y.mean(), rel=0.05)


@pytest.mark.parametrize("value", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("truth", [0, 1])
def test_constant_input_moves_toward_the_truth_and_stays_valid(value, truth):
    proba = np.full((200, 3), value)
    result = on_scores(proba, np.full((200, 3), truth)).predict_proba(proba)
    assert ((result >= 0) & (result <= 1)).all()
    assert np.abs(result - truth).max() < 0.1


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "base", [None, LinearSVC(), RandomForestClassifier(5)], ids=repr
)
def test_classes_get_probabilities_that_sum_to_one(base, n_classes):
    y = np.array(list("abcd"))[X[:, :n_classes].argmax(axis=1)]
    model = calibrated(base).fit(X[FEW], y[FEW])
    proba, predicted = model.predict_proba(X[TEST]), model.predict(X[TEST])
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(predicted, model.classes_[proba.argmax(axis=1)])
    assert proba.max(axis=1).mean() == pytest.approx(
        (predicted == y[TEST]).mean(), abs=0.08
    )


def test_a_row_without_candidates_gets_the_most_frequent_class():
    proba = sparse.csr_array(0.9 * np.eye(3)[[0, 1, 1, 2] * 20])
    model = on_scores(proba, ["a", "b", "b", "c"] * 20)
    assert_array_equal(
        model.predict(sparse.csr_array([[0, 0, 0], [0, 0, 0.9]])), ["b", "c"]
    )


@pytest.mark.parametrize("base", [None, LogisticRegression()], ids=repr)
def test_predictions_take_the_form_of_y(base):
    y = Y[FEW, :8].astype(bool)
    dense = calibrated(base).fit(X[FEW], y)
    predicted = calibrated(base).fit(X[FEW], sparse.coo_array(y)).predict(X[TEST])
    assert predicted.format == "csr"
    assert predicted.dtype == dense.predict(X[TEST]).dtype == bool
    assert_array_equal(predicted.toarray(), dense.predict_proba(X[TEST]) > 0.5)


def test_rules_take_a_calibrated_tree_s_candidates_whatever_y_was():
    model = calibrated(LabelTreeClassifier(n_candidates=4)).fit(X[FEW], Y[FEW])
    rule = TopKClassifier(FrozenEstimator(model), k=2).fit(X[FEW], Y[FEW])
    assert_array_equal(np.isfinite(rule.decision_function(X[:9])).sum(axis=1), 4)
    assert not hasattr(calibrated(LinearSVC()), "predict_candidates")


def test_a_rule_wraps_a_calibrated_margin_classifier_of_text():
    texts = ["red apple", "green pear", "red pear", "green apple"] * 10
    y = sparse.csr_array([[1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 0, 1], [0, 1, 1, 0]] * 10)
    base = calibrated(make_pipeline(CountVectorizer(), LinearSVC()))
    assert TopKClassifier(base, k=2).fit(texts, y).score(texts, y) == 1


def test_margins_of_three_pairs_are_not_taken_for_those_of_three_classes():
    model = calibrated(SVC(decision_function_shape="ovo"))
    with pytest.raises(ValueError, match="decision_function_shape='ovr'"):
        model.fit(X[FEW], X[FEW, :3].argmax(axis=1))


def test_bad_input_is_refused_and_leaves_no_model():
    model = calibrated(LinearRegression())
    with pytest.raises(TypeError, match="predict_proba or decision_function"):
        model.fit(X, Y)
    with pytest.raises(ValueError, match="refit=False keeps the base of a single"):
        model.set_params(estimator=None, refit=False).fit(X, Y)
    assert not hasattr(model, "classes_")
    with pytest.raises(ValueError, match=r"probabilities in \[0, 1\]"):
        on_scores(logit(ETA), Y)
    with pytest.raises(ValueError, match="29 features"):
        on_scores(ETA, Y).predict_proba(ETA[:, 1:])


def test_the_docstring_of_a_conditional_method_is_complete():
    docstring = CalibratedMultilabelClassifier.predict_candidates.__doc__
    assert "X : array-like" in docstring


def frozen_with_constant(label, value, wrap=lambda model: model):
    y = np.insert(sparse.csr_array(Y[FEW]).toarray()[:, :3], label, value, axis=1)
    with pytest.warns(UserWarning, match="present in all training examples"):
        model = wrap(OneVsRestClassifier(RidgeClassifier())).fit(X[FEW], y)
    return FrozenEstimator(model), y


@pytest.mark.parametrize("rule", [TopKClassifier, FrankWolfeMacroClassifier])
def test_a_rule_refuses_margins_behind_a_constant_first_label(rule):
    frozen, y = frozen_with_constant(0, 0)
    with pytest.raises(TypeError, match=r"(?s)with predict_proba.*Wrap a margin"):
        rule(frozen).fit(X[FEW], y)


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
@pytest.mark.parametrize("value", [0, 1])
@pytest.mark.parametrize("label", [0, 2])
def test_a_constant_label_of_one_vs_rest_has_an_extreme_margin(label, value, wrap):
    frozen, y = frozen_with_constant(label, value, wrap)
    model = calibrated(frozen).fit(X[FEW], y)
    expected = expit(3 * np.arcsinh(frozen.decision_function(X[FEW])))
    expected[:, label] = value
    assert_allclose(model.base_.predict_proba(X[FEW]), expected, atol=1e-7)
    assert_allclose(model.predict_proba(X[FEW])[:, label], value, atol=0.02)


def test_a_model_of_format_2_keeps_the_margins_that_it_was_calibrated_on():
    frozen, y = frozen_with_constant(2, 0)
    base = calibrated(frozen).fit(X[FEW], y).base_
    STEPS[2, "BaseAdapter"](vars(base))
    base = pickle.loads(pickle.dumps(base))
    assert_array_equal(base.predict_proba(X[FEW])[:, 2], 0.5)


def test_one_vs_rest_may_show_its_probabilities_only_once_fitted():
    stack = StackingClassifier([("ridge", RidgeClassifier())], cv=2)
    y = np.arange(400) % 3
    fitted = OneVsRestClassifier(stack).fit(X[FEW], y)
    rule = TopKClassifier(FrozenEstimator(fitted)).fit(X[FEW], y)
    assert_allclose(rule.predict_proba(X[FEW]), fitted.predict_proba(X[FEW]))
