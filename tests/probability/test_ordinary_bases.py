"""Bases and arguments as people ordinarily write them."""

import os
import tempfile
from contextlib import contextmanager

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from skxmlc import (
    CalibratedMultilabelClassifier,
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    PrecomputedProbabilities,
    TopKClassifier,
    ranked_labels,
)
from skxmlc.metrics import get_scorer

X = np.random.default_rng(0).normal(size=(120, 5))
Y = (X[:, :4] + np.random.default_rng(1).normal(size=(120, 4)) / 2 > 0.3) * 1
NAMES = np.array(list("abcd"))
TAGS = [NAMES[row > 0].tolist() for row in Y]


def one_by_one(base, **params):
    models = (clone(base).fit(X, y, **params) for y in Y.T)
    return np.column_stack([model.predict_proba(X)[:, 1] for model in models])


@pytest.mark.parametrize("convert", [np.float32, np.float64, sparse.csr_array])
@pytest.mark.parametrize("logits", [[50, 60, 70], [900, 901, 1e30], [-900, -800, -790]])
def test_large_logits_keep_their_order(logits, convert):
    rows = convert(np.array([logits], float))
    rule = TopKClassifier(PrecomputedProbabilities("logit"), k=3).fit(rows, [[0, 0, 1]])
    (ranked,) = ranked_labels(rule, rows)
    assert [label for label, _ in ranked] == [2, 1, 0]
    assert_allclose([p for _, p in ranked], logits[0] > 0, atol=3e-9)


def test_frank_wolfe_ranks_large_logits():
    rule = FrankWolfeMacroClassifier(PrecomputedProbabilities("logit"), macro_weight=0)
    logits = 60 + 5 * X[:, :4]
    best = np.eye(4, dtype=int)[logits.argmax(axis=1)]
    assert rule.fit(logits, best).score(logits, best) > 0.9


@pytest.mark.filterwarnings("error")
def test_a_balanced_forest_is_advised_to_go_per_label():
    forest = RandomForestClassifier(3, class_weight="balanced", random_state=0)
    with pytest.warns(UserWarning, match="base_mode='per_label'"):
        TopKClassifier(make_pipeline(StandardScaler(), forest)).fit(X, Y)
    advised = TopKClassifier(forest, base_mode="per_label").fit(X, Y)
    assert_allclose(advised.predict_proba(X), one_by_one(forest))


class Validated(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, X_val=None, y_val=None):
        self.X_val_, self.y_val_, self.classes_ = X_val, y_val, np.arange(2)
        return self

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


def test_transform_input_reaches_the_classifier_transformed():
    with sklearn.config_context(enable_metadata_routing=True):
        final = Validated().set_fit_request(X_val=True, y_val=True)
        steps = [("scale", StandardScaler()), ("final", final)]
        rule = TopKClassifier(Pipeline(steps, transform_input=["X_val"]))
        rule.fit(X, TAGS, X_val=X[:9], y_val=TAGS[:9])
    for model, y in zip(rule.base_.estimators_, Y.T, strict=True):
        assert_allclose(model.X_val_, StandardScaler().fit_transform(X)[:9])
        assert_array_equal(model.y_val_, y[:9])


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.filterwarnings("ignore:.*eval_set.*deprecated")
@pytest.mark.parametrize(
    ("y", "y_val"),
    [
        (Y, Y[:30]),
        (TAGS, TAGS[:30]),
        (TAGS, pd.DataFrame(Y[:30, ::-1], columns=NAMES[::-1])),
    ],
)
def test_each_label_gets_its_column_of_an_eval_set(y, y_val):
    base = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1)
    rule = TopKClassifier(base).fit(X, y, eval_set=[(X[:30], y_val)])
    for model, column in zip(rule.base_.estimators_, Y.T, strict=True):
        alone = clone(base).fit(X, column, eval_set=[(X[:30], column[:30])])
        assert model.evals_result_ == alone.evals_result_


def test_liblinear_on_threads_does_not_depend_on_n_jobs():
    rows = np.random.default_rng(0).normal(size=(400, 60))
    base = LinearSVC(dual=True, tol=0.5, random_state=0)

    def fitted(n_jobs):
        model = CalibratedMultilabelClassifier(base, n_jobs=n_jobs, random_state=0)
        return model.fit(rows, rows[:, :16] > 0.5).predict_proba(rows)

    with parallel_config(backend="threading"):
        assert_array_equal(fitted(4), fitted(1))


@pytest.mark.parametrize(
    "base",
    [
        StackingClassifier([("a", GaussianNB())], cv=2),
        make_pipeline(
            StandardScaler(), StackingClassifier([("a", GaussianNB())], cv=2)
        ),
        make_pipeline(SelectKBest(k=1), LogisticRegression()),
        make_pipeline(StandardScaler(), SelectKBest(k=2), LogisticRegression()),
    ],
)
@pytest.mark.parametrize("mode", ["auto", "per_label"])
@pytest.mark.parametrize("y", [Y, TAGS])
def test_it_is_as_if_each_label_had_the_whole_base(base, mode, y):
    rule = TopKClassifier(base, base_mode=mode).fit(X, y)
    assert_allclose(rule.predict_proba(X), one_by_one(base))


def test_a_step_that_fails_for_another_reason_still_says_why():
    base = make_pipeline(SelectKBest(k="most"), LogisticRegression())
    with pytest.raises(ValueError, match="'k' parameter of SelectKBest"):
        TopKClassifier(base).fit(X, Y)


def test_the_default_base_s_parameters_can_be_searched():
    search = GridSearchCV(TopKClassifier(random_state=0), {"estimator__C": [2]}, cv=2)
    wanted = TopKClassifier(LabelTreeClassifier(C=2), random_state=0).fit(X, Y)
    assert_array_equal(search.fit(X, Y).predict_proba(X), wanted.predict_proba(X))


@pytest.mark.parametrize("y", [Y, sparse.csr_array(Y), TAGS])
def test_a_halving_search_works_around_a_rule_and_inside_it(y):
    how = {
        "cv": KFold(2),
        "min_resources": 40,
        "random_state": 0,
        "error_score": "raise",
    }
    how["scoring"] = get_scorer("precision@1")
    grid = [1e-9, 1]
    around = HalvingGridSearchCV(TopKClassifier(), {"estimator__C": grid}, **how)
    assert around.fit(X, y).best_params_ == {"estimator__C": 1}
    inside = HalvingGridSearchCV(LabelTreeClassifier(), {"C": grid}, **how)
    assert TopKClassifier(inside).fit(X, y).estimator_.best_params_ == {"C": 1}


def test_an_arrow_table_is_cut_into_folds_and_put_in_order():
    table = pa.table(dict(zip("abcde", X.T, strict=True)))
    rule = FrankWolfeMacroClassifier(LogisticRegression(), random_state=0)
    wanted = clone(rule).fit(X, Y).predict_proba(X)
    assert_allclose(rule.fit(table, Y).predict_proba(table), wanted)
    scores = pa.table(dict(zip("dcba", wanted.T[::-1], strict=True)))
    given = TopKClassifier(PrecomputedProbabilities()).fit(scores, TAGS)
    assert given.predict(scores.select([*"abcd"])) == given.predict(scores)


@contextmanager
def without_privileges():
    is_root = os.geteuid() == 0
    os.seteuid(65534 if is_root else os.geteuid())
    try:
        yield
    finally:
        os.seteuid(0 if is_root else os.geteuid())


@pytest.mark.skipif(not hasattr(os, "seteuid"), reason="needs POSIX permissions")
def test_a_read_only_memory_folder_draws_a_warning():
    wanted = TopKClassifier(GaussianNB()).fit(X, Y).predict_proba(X)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o555)
        rule = TopKClassifier(GaussianNB(), memory=folder)
        with (
            pytest.warns(UserWarning, match="cannot be written to"),
            without_privileges(),
        ):
            rule.fit(X, Y)
    assert_array_equal(rule.predict_proba(X), wanted)


class Nested(ClassifierMixin, BaseEstimator):
    def __init__(self, inner):
        self.inner = inner

    def fit(self, X, y):
        model = CalibratedMultilabelClassifier(self.inner, n_jobs=2, random_state=0)
        self.model_, self.classes_ = model.fit(X, np.column_stack([1 - y, y])), [0, 1]
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


def test_a_liblinear_fit_may_start_others():
    with parallel_config(backend="threading"):
        rule = TopKClassifier(Nested(LinearSVC())).fit(X, Y[:, :2])
    assert ((rule.predict_proba(X) > 0.5) == Y[:, :2]).mean() > 0.8


def test_a_multi_label_booster_gets_its_eval_set_by_name():
    base = XGBClassifier(n_estimators=2, n_jobs=1)
    turned = pd.DataFrame(Y[:30, ::-1], columns=NAMES[::-1])
    rule = TopKClassifier(base, base_mode="native")
    rule.fit(X, TAGS, eval_set=[(X[:30], turned)], verbose=False)
    alone = base.fit(X, Y, eval_set=[(X[:30], Y[:30])], verbose=False)
    assert rule.estimator_.evals_result() == alone.evals_result()


def test_metadata_beside_a_step_per_label_is_refused_and_not_dropped():
    weight = 1 + np.arange(120) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        rule = TopKClassifier(make_pipeline(SelectKBest(k=2), scaler, GaussianNB()))
        with pytest.raises(ValueError, match="no part of the base can request"):
            rule.fit(X, Y, weight)
        scaler.set_fit_request(sample_weight=False)
        found = rule.fit(X, Y, weight).predict_proba(X)
    wanted = one_by_one(rule.estimator, gaussiannb__sample_weight=weight)
    assert_allclose(found, wanted)
