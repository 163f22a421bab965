"""Estimators that need held-out rows take those of a stack."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from skxmlc import (
    CalibratedMultilabelClassifier,
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    PrecomputedProbabilities,
    TopKClassifier,
)
from skxmlc import StackedMultilabelClassifier as Stack
from skxmlc.model_selection import tradeoff_path
from tests.ensemble.common import dense, tagged_texts

TEXTS, TAGS = tagged_texts()
FITS = []


class Counted(LabelTreeClassifier):
    def fit(self, X, y, sample_weight=None):
        FITS.append(X)
        return super().fit(X, y, sample_weight)


@pytest.fixture(autouse=True)
def no_fits_yet():
    FITS.clear()


def behind_vectoriser(**params):
    return make_pipeline(TfidfVectorizer(), Stack([("a", Counted())], **params))


@pytest.mark.parametrize(
    "base",
    [behind_vectoriser(), Stack([("a", make_pipeline(TfidfVectorizer(), Counted()))])],
    ids=["behind a vectoriser", "alone"],
)
@pytest.mark.parametrize("y", [TAGS, [row[0] for row in TAGS]], ids=["tags", "classes"])
@pytest.mark.parametrize(
    "fit",
    [
        lambda base, y: FrankWolfeMacroClassifier(base).fit(TEXTS, y),
        lambda base, y: CalibratedMultilabelClassifier(base).fit(TEXTS, y),
        lambda base, y: tradeoff_path(FrankWolfeMacroClassifier(base), TEXTS, y),
    ],
    ids=["frank_wolfe", "calibrator", "path"],
)
def test_each_member_is_fitted_once_per_fold_and_once_more(fit, y, base):
    fit(base, y)
    assert [X.shape[0] for X in FITS] == [100, 100, 100, 150]


@pytest.mark.parametrize(
    ("outer", "stack", "n_fits"),
    [
        ({"cv": 5}, {}, 6),
        ({}, {"cv": 2}, 3),
        ({"cv": 5}, {"cv": 3}, 4),
        ({"cv": 0.3}, {}, 2),
        ({"cv": 0.3, "refit": False}, {}, 4),
        ({}, {"final_estimator": "mean"}, 4),
    ],
)
def test_the_folds_are_the_stack_s_unless_it_was_given_none(outer, stack, n_fits):
    FrankWolfeMacroClassifier(behind_vectoriser(**stack), **outer).fit(TEXTS, TAGS)
    assert len(FITS) == n_fits


def test_the_stack_that_is_kept_is_the_one_that_top_k_fits():
    base, folds = behind_vectoriser(cv=2), {"random_state": 0}
    rule = FrankWolfeMacroClassifier(base, calibrate=False, **folds).fit(TEXTS, TAGS)
    plain = TopKClassifier(base, **folds).fit(TEXTS, TAGS)
    assert_array_equal(
        dense(rule.predict_proba(TEXTS)), dense(plain.predict_proba(TEXTS))
    )


@pytest.mark.parametrize("rule", [TopKClassifier, FrankWolfeMacroClassifier])
def test_groups_are_held_out_together(rule):
    groups = np.arange(150) // 10
    rule(Stack([("a", Counted())])).fit(groups[:, np.newaxis], TAGS, groups=groups)
    assert [len(np.unique(X)) for X in FITS] == [10, 10, 10, 15]


@pytest.mark.parametrize("cv", [3, 5, 0.5])
def test_a_second_stage_that_memorises_does_not_leak_into_held_out_rows(cv):
    rng = np.random.default_rng(0)
    proba, Y = rng.random((400, 5)), rng.random((400, 5)) < 0.5
    final = ExtraTreesClassifier(5)
    stack = Stack([("a", PrecomputedProbabilities())], final_estimator=final, cv=cv)
    rule = FrankWolfeMacroClassifier(
        stack, macro_weight=0, calibrate=False, smoothing=0, random_state=0
    ).fit(proba, Y)
    # Precision@1 on the held-out rows is that of chance.
    assert abs(rule.objective_history_[0] - 0.5) < 0.08
