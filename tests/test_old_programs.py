"""Programs for 0.1.0 whose names came to mean something in a later release."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from skxmlc import FrankWolfeMacroClassifier, TopKClassifier
from tests.saving.write_fixtures import FIXTURES

X = np.random.default_rng(0).normal(size=(60, 3))
Y = (X > 0) * 1


class Binary(ClassifierMixin, BaseEstimator):
    def __init__(self, label_names=None):
        self.label_names = label_names

    def fit(self, X, y, exclude=None):
        self.exclude_, self.classes_ = exclude, np.arange(2)
        self.model_ = LogisticRegression().fit(X, y)
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


class Multilabel(KNeighborsClassifier):
    def __init__(self, label_names=None):
        super().__init__()
        self.label_names = label_names


@pytest.mark.parametrize("rule", [TopKClassifier, FrankWolfeMacroClassifier])
@pytest.mark.parametrize("value", ["age", ["age"], [99], {"a": 1}, [0]])
def test_a_base_gets_its_own_exclude(rule, value):
    model = rule(Binary()).fit(X, Y, exclude=value)
    assert [each.exclude_ for each in model.base_.estimators_] == [value] * 3


def test_labels_excluded_beside_such_a_base_still_reach_the_rule():
    seen = np.random.default_rng(0).random(Y.shape) < 0.3
    found, wanted = (
        FrankWolfeMacroClassifier(base, random_state=0).fit(X, Y, exclude=seen)
        for base in (Binary(), LogisticRegression())
    )
    assert_allclose(found.decision_function(X), wanted.decision_function(X))


@pytest.mark.parametrize("y", [Y, pd.DataFrame(Y, columns=[*"abc"]), Y.argmax(axis=1)])
@pytest.mark.parametrize("value", [("no", "yes"), {0: "no"}, True, "names.txt"])
@pytest.mark.parametrize("base", [Binary, Multilabel])
def test_a_base_keeps_label_names_of_another_meaning(base, value, y):
    model = TopKClassifier(base(value)).fit(X, y)
    assert all(each.label_names == value for each in model.base_.estimators_)
    plain = TopKClassifier(base()).fit(X, y)
    assert_array_equal(model.predict(X), plain.predict(X))


def test_the_rule_and_its_base_may_request_weights_under_one_alias():
    weight = 1 + np.arange(60) % 5
    with sklearn.config_context(enable_metadata_routing=True):
        base = LogisticRegression().set_fit_request(sample_weight="w")
        rule = TopKClassifier(base).set_fit_request(sample_weight="w")
        found = make_pipeline(rule).fit(X, Y, w=weight).predict_proba(X)
    wanted = TopKClassifier(LogisticRegression()).fit(X, Y, weight).predict_proba(X)
    assert_allclose(found, wanted)


def test_loading_keeps_label_names_that_a_user_attached():
    saved = (FIXTURES / "0.1.0" / "top_k.pickle").read_bytes()
    # Rename an attribute of the saved rule, as if it had been attached.
    assert saved.count(b"\x0clabel_weight") == 1
    model = pickle.loads(saved.replace(b"\x0clabel_weight", b"\x0blabel_names") + b" ")
    assert model.label_names == "power"


def test_edited_coefficients_change_the_predictions():
    model = TopKClassifier(LogisticRegression()).fit(X, Y)
    before, (first, second, third) = model.predict_proba(X), model.base_.estimators_
    first.coef_[:] = first.intercept_[:] = 0
    assert_allclose(model.predict_proba(X)[:, 0], 0.5)
    model.base_.estimators_[2] = other = KNeighborsClassifier().fit(X, Y[:, 2])
    assert_allclose(model.predict_proba(X)[:, 2], other.predict_proba(X)[:, 1])
    model.base_.estimators_[2] = third
    second.coef_, second.intercept_ = third.coef_.copy(), third.intercept_.copy()
    assert_allclose(model.predict_proba(X)[:, 1], before[:, 2])
    assert_allclose(
        pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X)
    )
