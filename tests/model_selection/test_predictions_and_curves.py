import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection as sk
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier

from skxmlc import TopKClassifier, model_selection
from skxmlc.metrics import get_scorer
from skxmlc.model_selection import cross_val_predict

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 4))
Y = (X + RNG.normal(size=X.shape) > 0.3) * 1
TAGS = [["bcde"[j] for j in np.flatnonzero(row)] for row in Y]
CV = sk.KFold(3, shuffle=True, random_state=0)
RULE = TopKClassifier(LogisticRegression(), k=2)


def dense(matrix):
    return sparse.csr_array(matrix).toarray()


@pytest.mark.parametrize(
    "name", ["cross_val_predict", "learning_curve", "validation_curve"]
)
def test_the_parameters_are_scikit_learns(name):
    ours, theirs = (
        set(inspect.signature(getattr(module, name)).parameters)
        for module in (model_selection, sk)
    )
    assert ours == theirs - {"fit_params"}


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
@pytest.mark.parametrize("model", [RULE, OneVsRestClassifier(LogisticRegression())])
def test_predictions_equal_those_for_a_dense_y(model, method):
    expected = sk.cross_val_predict(model, X, Y, cv=CV, method=method)
    found = cross_val_predict(model, X, sparse.csr_array(Y), cv=CV, method=method)
    assert_allclose(dense(found), expected)
    found = cross_val_predict(model, X, TAGS, cv=CV, method=method)
    if method == "predict":
        found = [[tag in row for tag in "bcde"] for row in found]
    assert_allclose(dense(np.array(found, float)), expected)


def test_a_classifier_that_needs_a_dense_y_answers_in_tags():
    expected = sk.cross_val_predict(KNeighborsClassifier(), X, Y, cv=3)
    found = cross_val_predict(KNeighborsClassifier(), X, TAGS, cv=3)
    assert_array_equal([[tag in row for tag in "bcde"] for row in found], expected)


@pytest.mark.parametrize("model", [RULE, TopKClassifier(k=2, random_state=0)])
def test_a_tag_that_a_fold_lacks_keeps_its_column(model):
    tags = [["a", *TAGS[0]], *TAGS[1:]]
    found = dense(cross_val_predict(model, X, tags, cv=3, method="predict_proba"))
    assert found.shape == (60, 5)
    assert not found[:20, 0].any()
    assert found[20:, 0].all()
    first = clone(model).fit(X[20:], tags[20:]).predict_proba(X[:20])
    assert_allclose(found[:20, 1:], dense(first))


def test_an_outcome_that_a_fold_lacks_keeps_its_column():
    y = np.column_stack([np.arange(60) > 0, Y])
    model = KNeighborsClassifier()
    found = cross_val_predict(model, X, y, cv=3, method="predict_proba")
    assert_array_equal(found[0][:20], [[0, 1]] * 20)
    expected = sk.cross_val_predict(model, X, Y, cv=3, method="predict_proba")
    assert_allclose(found[1:], expected)


def test_rows_must_be_held_out_once():
    with pytest.raises(ValueError, match="partitions"):
        cross_val_predict(RULE, X, TAGS, cv=sk.ShuffleSplit(2))


@pytest.mark.parametrize("y", [sparse.csr_array(Y), TAGS])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("learning_curve", {"train_sizes": [0.5, 1]}),
        ("validation_curve", {"param_name": "power", "param_range": [0, 1]}),
    ],
)
def test_curves_equal_those_for_a_dense_y(name, options, y):
    model = clone(RULE).set_params(label_weight="power")
    expected = getattr(sk, name)(
        model, X, Y, cv=3, scoring=get_scorer("ndcg@2"), **options
    )
    found = getattr(model_selection, name)(
        model, X, y, cv=3, scoring="ndcg@2", **options
    )
    for pair in zip(found, expected, strict=True):
        assert_allclose(*pair)
