"""Linear models per label are applied as one product, with the same result."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import (
    LogisticRegression,
    LogisticRegressionCV,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.svm import LinearSVC

from skxmlc import CalibratedMultilabelClassifier, TopKClassifier
from skxmlc._inputs.model_output import class_probabilities

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 6))
Y = (X[:, :4] + RNG.normal(size=(90, 4)) > 0.3) * 1


def one_by_one(base, X):
    return np.column_stack([class_probabilities(m, X)[:, 1] for m in base.estimators_])


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("form", [np.float32, sparse.csc_array, pd.DataFrame])
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        LogisticRegression(fit_intercept=False),
        LogisticRegressionCV(Cs=2, cv=2),
        *(SGDClassifier(loss) for loss in ["log_loss", "modified_huber", "hinge"]),
        LinearSVC(fit_intercept=False),
        RidgeClassifier(),
    ],
)
def test_the_product_equals_each_models_own_answer(estimator, form):
    model = CalibratedMultilabelClassifier(
        estimator, base_mode="per_label", random_state=0
    )
    base = model.fit(form(X), Y).base_
    assert base._linear_models is not None
    # In float32, the order of a sum alone moves a large margin by over 1e-6.
    atol = 1e-5 if form is np.float32 else 1e-12
    assert_allclose(base.predict_proba(form(X)), one_by_one(base, form(X)), atol=atol)


class Timid(LogisticRegression):
    def predict_proba(self, X):
        return super().predict_proba(X) / 2 + 0.25


def test_a_subclass_keeps_its_own_formula():
    model = TopKClassifier(Timid()).fit(X, Y)
    assert_allclose(model.predict_proba(X), one_by_one(model.base_, X))


def test_bad_rows_are_still_refused_and_the_copy_is_not_saved():
    model = TopKClassifier(LogisticRegression()).fit(X, Y)
    # Protocol 5 would spell the coefficients differently once they are views.
    size = len(pickle.dumps(model, 4))
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X * np.nan)
    with pytest.raises(ValueError, match="features"):
        model.base_.predict_proba(X[:, :3])
    assert len(pickle.dumps(model, 4)) == size
