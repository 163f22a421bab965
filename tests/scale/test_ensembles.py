"""The ensembles under joblib's Dask backend."""

import pytest
from sklearn.base import clone

from tests.ensemble.test_running import PROBLEMS

from .common import assert_same, macro_rule

pytest.importorskip("distributed")


@pytest.mark.parametrize("name", PROBLEMS)
def test_an_ensemble_is_the_same_on_a_cluster(name, on_cluster):
    base, X, y = PROBLEMS[name]
    expected = macro_rule(base).fit(X, y).predict_proba(X)
    with on_cluster():
        assert_same(macro_rule(base).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("name", PROBLEMS)
def test_leaving_one_out_is_the_same_on_a_cluster(name, on_cluster):
    base, X, y = PROBLEMS[name]
    rule = macro_rule(clone(base).set_params(cv="loo"))
    expected = rule.fit(X, y).predict_proba(X)
    with on_cluster():
        assert_same(rule.fit(X, y).predict_proba(X), expected)
