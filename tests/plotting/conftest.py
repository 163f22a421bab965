from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skxmlc import FrankWolfeMacroClassifier
from skxmlc.datasets import make_long_tail_classification


@pytest.fixture(scope="session")
def data():
    X, Y, eta = make_long_tail_classification(
        700, 5, 12, zipf_exponent=1.5, return_eta=True, random_state=0
    )
    weight = np.random.default_rng(0).choice([0, 0.3, 1, 2.5], 200)
    return SimpleNamespace(
        X_train=X[:500],
        Y_train=Y[:500],
        eta_train=eta[:500],
        X=X[500:],
        Y=Y[500:],
        eta=eta[500:],
        weight=weight,
    )


@pytest.fixture(scope="session", params=["bare", "search of pipe", "pipe of search"])
def model(request, data):
    """A fitted Frank-Wolfe rule with k=2, alone or wrapped."""
    rule = FrankWolfeMacroClassifier(LogisticRegression(), k=2, cv=2, random_state=0)
    if request.param == "search of pipe":
        grid = {"frankwolfemacroclassifier__max_iter": [3]}
        rule = GridSearchCV(make_pipeline(StandardScaler(), rule), grid, cv=2)
    if request.param == "pipe of search":
        search = GridSearchCV(rule, {"max_iter": [3]}, cv=2)
        rule = make_pipeline(StandardScaler(), search)
    return rule.fit(data.X_train, data.Y_train)


def rule_in(model):
    while not isinstance(model, FrankWolfeMacroClassifier):
        model = model.best_estimator_ if isinstance(model, GridSearchCV) else model[-1]
    return model


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("skxmlc._utils.rows._CELLS_PER_BLOCK", 12 * 7)
