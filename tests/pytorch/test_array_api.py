"""Tensors while scikit-learn's array_api_dispatch is on."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("torch")

PROGRAM = """
import numpy as np, sklearn, torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from skxmlc import *
from skxmlc.metrics import get_scorer

X = np.random.default_rng(0).random((90, 4))
Y = X > 0.6
for base in [
    None,
    make_pipeline(MinMaxScaler(), LabelTreeClassifier()),
    StackedMultilabelClassifier(),
    PrecomputedProbabilities(),
    LinearDiscriminantAnalysis(),
    LogisticRegression(),
]:
    model = FrankWolfeMacroClassifier(base, k=2, random_state=0)
    wanted = model.fit(X, Y).predict_proba(X), get_scorer("ndcg@2")(model, X, Y)
    with sklearn.config_context(array_api_dispatch=True):
        rows, labels = torch.tensor(X), torch.tensor(Y)
        found = model.fit(rows, labels).predict_proba(rows)
        score = get_scorer("ndcg@2")(model, rows, labels)
    np.testing.assert_allclose(found, wanted[0], atol=1e-3)
    np.testing.assert_allclose(score, wanted[1], atol=0.01)
"""


def test_tensors_give_what_arrays_give():
    # SciPy reads this when it is first imported.
    environment = os.environ | {"SCIPY_ARRAY_API": "1"}
    subprocess.run([sys.executable, "-c", PROGRAM], env=environment, check=True)
