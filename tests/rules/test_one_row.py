"""A single row is a batch of one."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from skxmlc import (
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    NDCGOptimalClassifier,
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
