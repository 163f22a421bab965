"""An encoder, and `explain_labels`, in any wrappers and for any form of y."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import skxmlc
from tests.conformance.combinations import ALL, TEXTS, sample
from tests.ensemble.common import dense
from tests.rules.test_explain import assert_explains
from tests.saving.cases import count_letters

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),  # So few rows draw warnings.
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning"),
]
OF_TEXT = [each for each in ALL if each.base == "text"]
ON_FEATURES = "tree", "neighbors", "stack", "frozen", "per_label", "native", "array"


@pytest.mark.parametrize("combination", sample(OF_TEXT, 10), ids=str)
def test_a_model_with_an_encoder_is_saved_and_explained(combination):
    base = skxmlc.TextEnsembleClassifier(
        encoder=count_letters, preprocessor=str.upper, cv=0.4
    )
    model, X, y = combination.build((base, TEXTS))
    loaded = pickle.loads(pickle.dumps(model.fit(X, y)))
    assert_allclose(dense(loaded.predict_proba(X)), dense(model.predict_proba(X)))
    words = X[1].split()
    without = {word: [" ".join(w for w in words if w != word)] for word in words}
    assert_explains(skxmlc.explain_labels(loaded, X[1:2])[0], model, X[1:2], without)


@pytest.mark.parametrize(
    "combination", sample([c for c in ALL if c.base in ON_FEATURES], 20), ids=str
)
def test_features_are_explained(combination):
    model, X, y = combination.build()
    row = X[1:2]
    (found,) = skxmlc.explain_labels(model.fit(X, y), row)
    without = dict(enumerate(row * (1 - np.eye(X.shape[1]))[:, np.newaxis]))
    assert_explains(found, model, row, without)
