"""The laws that hold for any base, in any wrappers, under any rule and form of y."""

import pickle
from functools import wraps

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import _safe_indexing as take

import skxmlc
from skxmlc.model_selection import cross_val_predict
from tests.conformance.combinations import (
    ALL,
    FEATURES,
    HAS_NAMES,
    KNOW_THE_UNSEEN,
    N_ROWS,
    NAMES,
    READY,
    UNSEEN,
    sample,
)

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),  # So few rows draw warnings.
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning"),
]
COUNTED = (
    skxmlc.LabelTreeClassifier,
    skxmlc.MultilabelNeighborsClassifier,
    LogisticRegression,
    KNeighborsClassifier,
)
HALVES = np.arange(N_ROWS).reshape(2, -1)


@pytest.fixture
def fits(monkeypatch):
    """A list that gets an item for each fit of a model at the bottom of a nest."""
    calls = []

    def counting(fit):
        @wraps(fit)
        def counted(*args, **kwargs):
            calls.append(None)
            return fit(*args, **kwargs)

        return counted

    for cls in COUNTED:
        monkeypatch.setattr(cls, "fit", counting(cls.fit))
    return calls


def named(model, matrix):
    """Return a model's output with a column for each name."""
    matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
    return pd.DataFrame(matrix, columns=getattr(model, "label_names_", model.classes_))


def outputs(model, X):
    scores = model.decision_function(X)
    return named(model, model.predict_proba(X)), named(model, scores)


def assert_close(found, wanted, atol=1e-6):
    assert set(found.columns) == set(wanted.columns)
    assert_allclose(found[wanted.columns], wanted, rtol=1e-4, atol=atol)


@pytest.mark.parametrize("case", sample(ALL, 72), ids=str)
def test_laws(case, fits):
    model, X, y = case.build()
    fits.clear()
    proba, scores = outputs(model.fit(X, y), X)
    n_fits = len(fits)

    # Empty subclasses, and wrappers that do nothing, change nothing.
    disguised = case.build(disguised=True)[0]
    fits.clear()
    for found, wanted in zip(
        outputs(disguised.fit(X, y), X), [proba, scores], strict=True
    ):
        assert found.columns.equals(wanted.columns)
        assert_close(found, wanted)
    assert len(fits) == n_fits

    # A row's answer depends neither on its batch, nor on the model's being saved.
    saved = pickle.loads(pickle.dumps(model))
    for rows in [0], [17], [40, 3]:
        alone = outputs(saved, take(X, rows))
        assert_close(alone[0], proba.iloc[rows])
        assert_close(alone[1], scores.iloc[rows], atol=1e-4)

    # A request gets k labels that it does not exclude, with their usual probabilities.
    banned = proba.columns[:2].tolist() if case.form != "ids" else [0, 1]
    for row, chosen in enumerate(skxmlc.ranked_labels(model, X, exclude=banned)):
        assert len(chosen) == 2
        for label, p in chosen:
            assert label not in banned
            assert proba[label][row] in (0, pytest.approx(p, 1e-5))

    # The labels that the base knows are kept.
    if case.base in KNOW_THE_UNSEEN and case.form in HAS_NAMES:
        assert set(proba.columns) == set(NAMES)
        assert proba[NAMES[UNSEEN]].max() > 0

    if case.form == "frame" or (
        case.form in HAS_NAMES and case.base in KNOW_THE_UNSEEN
    ):
        check_order_does_not_matter(case, model, proba)
    check_folds_have_the_same_labels(case, model, X, y, proba.columns)


def check_order_does_not_matter(case, model, proba):
    if case.base in ("array", "csr", "frozen_foreign"):  # Their columns have no names.
        return

    def fitted_proba(**how):
        other, X, y = case.build(**how)
        return named(other.fit(X, y), other.predict_proba(X))

    if case.base == "text":
        reordered = fitted_proba(distinct=True, reordered=True)
        assert_close(reordered, fitted_proba(distinct=True), atol=1e-3)
    # With the usual texts, the labels' order changes the solver's order of rows.
    atol = 0.1 if case.base == "text" else 1e-3
    assert_close(fitted_proba(reordered=True), proba, atol)
    if case.base in ("frame", "named_csr"):
        X = case.build(reordered=True)[1]
        assert_close(named(model, model.predict_proba(X)), proba)


def check_folds_have_the_same_labels(case, model, X, y, labels):
    """The second half of the rows lacks the rare label."""
    cv = [(HALVES[1], HALVES[0]), (HALVES[0], HALVES[1])]
    found = cross_val_predict(model, X, y, cv=cv, method="predict_proba")
    assert found.shape[1] == len(labels)
    fold = clone(model)
    if case.base in READY and case.form in ("tags", "classes"):
        fold.set_params(label_names=labels.tolist())
    fold.fit(take(X, HALVES[1]), take(y, HALVES[1]))
    wanted = named(fold, fold.predict_proba(take(X, HALVES[0])))
    assert_close(
        named(model, found[HALVES[0]]), wanted.reindex(columns=labels, fill_value=0)
    )


class Witness(skxmlc.CalibratedMultilabelClassifier):
    """Checks that each row, whose number is its X, comes with what belongs to it."""

    seen = []  # noqa: RUF012

    def fit(self, X, y, sample_weight=None, **params):
        exclude, groups = params["exclude"], params["groups"]
        rows = X[:, 0].astype(int)
        assert_array_equal(groups, rows // 2)
        assert_array_equal(exclude.listed.indices, rows % 3)
        assert (
            sample_weight[rows % 2 == 1].min() > 3 * sample_weight[rows % 2 == 0].max()
        )
        super().fit(X, y, sample_weight, exclude=exclude, groups=groups)
        self.seen.append(len(self.classes_))
        return self


@pytest.mark.parametrize(
    "case",
    sample([c for c in ALL if c.base == "tree" and "freeze" not in c.nest], 36),
    ids=str,
)
def test_weights_groups_exclusions_and_all_labels_reach_the_base(case):
    rows = np.arange(N_ROWS)
    X = np.column_stack([rows, FEATURES])
    model, _, y = case.build(base=(Witness(DummyClassifier(), cv=0.4), X))
    searches = [n for n in model.get_params() if n.endswith("error_score")]
    model.set_params(**dict.fromkeys(searches, "raise"))
    own = NAMES if case.form in HAS_NAMES else range(3)
    Witness.seen.clear()
    exclude = [{own[row % 3]} for row in rows]
    model.fit(X, y, 1 + 9 * (rows % 2), exclude=exclude, groups=rows // 2)
    assert set(Witness.seen) == {len(model.classes_)}
