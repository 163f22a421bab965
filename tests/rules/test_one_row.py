"""A single row is a batch of one."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from skxmlc import (
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    MultilabelNeighborsClassifier,
    NDCGOptimalClassifier,
    StackedMultilabelClassifier,
    TextEnsembleClassifier,
    TopKClassifier,
)
from skxmlc.datasets import make_long_tail_classification

X, Y = make_long_tail_classification(
    600, 200, 40, sparse_features=True, sparse_labels=True, random_state=0
)
TAGS = [[f"tag{j}" for j in row] for row in Y.tolil().rows]
ROWS = sparse.csr_matrix(
    sparse.vstack([X[:60], 0 * X[:1], sparse.csr_matrix((1, 200))])
)
DEEP = LabelTreeClassifier(max_leaf_size=4, max_children=3, beam_width=3)


@pytest.mark.filterwarnings("ignore:On held-out rows")
@pytest.mark.parametrize("base", [None, DEEP, LabelTreeClassifier(n_candidates=2)])
@pytest.mark.parametrize(
    "rule",
    [
        TopKClassifier(label_weight="power"),
        TopKClassifier(min_proba=0.2),
        NDCGOptimalClassifier(),
        FrankWolfeMacroClassifier(metric="hmean"),
        FrankWolfeMacroClassifier(budget="at_most"),
        FrankWolfeMacroClassifier(metric="hmean", sampling="deterministic"),
    ],
)
def test_rows_one_by_one_get_what_they_get_together(rule, base):
    model = clone(rule).set_params(estimator=base, k=3, random_state=0).fit(X, TAGS)
    assert [model.predict(row)[0] for row in ROWS] == model.predict(ROWS)


def test_a_single_row_is_checked_as_a_batch_is():
    model = TopKClassifier(k=3, random_state=0).fit(X, Y)
    row = ROWS[0]
    unsorted = sparse.csr_matrix(
        (row.data[::-1], row.indices[::-1], row.indptr), row.shape
    )
    for same in row, unsorted, row.tocoo(), row.toarray():
        assert (model.predict(same) != model.predict(ROWS)[:1]).nnz == 0
    with pytest.raises(ValueError, match="NaN"):
        model.predict(row * np.nan)
    with pytest.raises(ValueError, match="features"):
        model.predict(row[:, :100])
    row.indices[-1] = 200
    with pytest.raises(ValueError, match="corrupt"):
        model.predict(row)


@pytest.mark.parametrize("y", [Y, Y.toarray().argmax(axis=1) % 4], ids=["matrix", "1d"])
@pytest.mark.parametrize(
    "base",
    [
        DEEP,
        LabelTreeClassifier(n_trees=2, max_leaf_size=4),
        MultilabelNeighborsClassifier(),
        StackedMultilabelClassifier(cv=0.3),
        TextEnsembleClassifier(cv=0.3),
    ],
)
def test_our_candidates_are_canonical_since_rules_do_not_check_that(base, y):
    rows = X
    if isinstance(base, TextEnsembleClassifier):
        rows = [" ".join(f"tag{j}" for j in row) for row in X.tolil().rows]
        y = y if y.ndim == 1 else TAGS
    proba = clone(base).fit(rows, y).predict_candidates(rows[:60])
    assert proba.dtype in (np.float32, np.float64)
    anew = sparse.csr_array((proba.data, proba.indices, proba.indptr), proba.shape)
    anew.check_format()
    assert anew.has_canonical_format


def test_the_candidates_of_a_subclass_are_checked():
    class Corrupt(LabelTreeClassifier):
        def predict_candidates(self, X):
            proba = super().predict_candidates(X)
            proba.indices[-1] = proba.shape[1]
            return proba

    with pytest.raises(ValueError, match="corrupt"):
        TopKClassifier(Corrupt()).fit(X, Y).predict(ROWS[0])


def test_nan_from_a_damaged_tree_is_refused():
    model = TopKClassifier(random_state=0).fit(X, Y)
    model.estimator_._finished = lambda proba: proba * np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(ROWS[0])
