"""Columns that no training row uses, and rows that use very many, cost little."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skxmlc import FrankWolfeMacroClassifier
from skxmlc.probability._shared.columns import narrow
from skxmlc.probability._shared.repeats import count_pieces
from skxmlc.probability._tree.clustering import label_centroids
from tests.tree.common import assert_same, deep_tree, flat_tree, peak, skill, words

X, Y, _ = words()


def spread(matrix, width):
    """Move the columns apart, as hashing would."""
    indices = matrix.indices.astype(np.int64) * (width // matrix.shape[1])
    shape = matrix.shape[0], width
    return sparse.csr_array((matrix.data, indices, matrix.indptr), shape=shape)


def with_row(matrix, row):
    return sparse.csr_array(sparse.vstack([matrix, sparse.csr_array([row])]))


@given(
    arrays(float, (4, 6), elements=st.sampled_from([0, 0, 1, -2, 3e200])),
    arrays(bool, 6),
)
def test_narrowing_keeps_the_columns_and_the_length_of_the_rest(dense, kept):
    narrowed = narrow(sparse.csr_array(dense), np.flatnonzero(kept))
    rest = np.hypot.reduce(dense[:, ~kept], axis=1, initial=0)
    assert narrowed.has_canonical_format
    assert_allclose(narrowed.toarray(), np.column_stack([dense[:, kept], rest]))


@pytest.mark.parametrize("n_values", [0, 10])
def test_a_few_values_in_many_columns_give_a_small_tree(n_values):
    Y = np.eye(10)
    X = spread(sparse.csr_array(Y * (n_values > 0)), 2**24)
    model = flat_tree().fit(X, Y)
    assert len(pickle.dumps(model)) < 10**4
    if n_values:
        assert_array_equal(model.predict_proba(X).argmax(axis=1), np.arange(10))
    else:
        assert np.ptp(model.predict_proba(X), axis=0).max() == 0


@pytest.mark.parametrize(
    "model",
    [deep_tree(), deep_tree(scale=False), FrankWolfeMacroClassifier(random_state=0)],
    ids=["scaled", "unscaled", "in_a_rule"],
)
def test_the_width_changes_neither_the_result_nor_the_memory(model):
    wide, widest = spread(X, 2**15), spread(X, 2**31 - 2)
    expected = model.fit(wide, Y).predict_proba(wide)
    assert peak(model.fit, widest, Y) < 10**7
    assert peak(model.predict, widest) < 10**7
    assert_same(pickle.loads(pickle.dumps(model)).predict_proba(widest), expected)


@pytest.mark.parametrize(
    "change", [lambda a: a[:-1], lambda a: a[::-1], lambda a: a + 2**20]
)
def test_damaged_columns_are_refused_on_loading(change):
    model = flat_tree().fit(spread(X, 2**20), Y)
    model._columns = change(model._columns)
    with pytest.raises(ValueError, match="is damaged"):
        pickle.loads(pickle.dumps(model))


def test_wide_features_are_learned_as_well():
    X, Y, _ = words(3000)
    wide = spread(X, 2**30)
    assert skill(flat_tree(), wide, Y) == pytest.approx(skill(flat_tree(), X, Y), 0.03)


def test_new_columns_count_toward_the_length_of_a_row_at_any_width():
    def proba(width):
        train, test = (sparse.csr_array((2, width)).tolil() for _ in range(2))
        train[0, 0], test[0, [0, 50, 60]], test[1, 0] = 1, [1, 2, 2], 1
        model = flat_tree().fit(train[:1], [[1, 0]])
        assert_same(model.predict_proba(test.toarray()), model.predict_proba(test))
        return model.predict_proba(test)

    assert_allclose(proba(2**15), proba(100), rtol=1e-6)


def test_a_row_of_weight_zero_is_a_missing_row():
    wide = spread(X, 2**15)
    with_extra = with_row(wide, np.ones(2**15)), with_row(Y, np.ones(Y.shape[1]))
    model = deep_tree().fit(*with_extra, np.append(np.ones(X.shape[0]), 0))
    assert_same(model.predict_proba(wide), deep_tree().fit(wide, Y).predict_proba(wide))


N = 4000


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("n_features", "n_labels", "weight"), [(N, N, 1), (N, 1, 1e5)])
def test_one_crowded_row_does_not_cost_a_dense_matrix(n_features, n_labels, weight):
    values = np.random.default_rng(0).uniform(1, 2, N) * (np.arange(N) < n_features)
    X, Y, _ = words(2000)
    deep_tree().fit(X[:100], Y[:100]).predict(X[:100])  # Compiling takes memory too.
    X = with_row(spread(X, N), values)
    Y = with_row(spread(Y, N), np.arange(N) < n_labels)
    model = flat_tree(max_iter=5, n_candidates=10)
    assert peak(model.fit, X, Y, np.append(np.ones(2000), weight)) < 4 * N * N
    assert peak(model.predict, X) < 4 * N * N


def test_a_heavy_row_with_many_labels_is_split_into_few_copies():
    X, weight = sparse.csr_array([[1.0]]), np.array([1e6])
    (n_copies,) = count_pieces(X, weight, np.array([20_000]))
    assert 20_000 < n_copies * 20_000 < 10**7


def test_a_crowded_row_enters_the_centroids_with_its_largest_features():
    X = sparse.csr_array(np.tile(np.arange(1, 201, dtype=np.float32), (2, 1)))
    Y = sparse.csr_array(np.repeat(np.eye(2), [32, 200], axis=1))
    centroids = label_centroids(X, Y, np.ones(2), 1).toarray()
    # The last column is the bias, which no centroid has.
    assert_array_equal(np.flatnonzero(centroids[0]), np.arange(199))
    assert_array_equal(np.flatnonzero(centroids[-1]), np.arange(200 - 64, 199))


def test_a_row_past_the_limit_is_refused():
    rows = with_row(sparse.csr_array((2, 110_000)), np.ones(110_000))
    with pytest.raises(ValueError, match="Row 2 has 110,000 features and 110,000"):
        flat_tree().fit(rows, rows)


def test_sparse_rows_are_made_dense_a_batch_at_a_time(monkeypatch):
    monkeypatch.setattr("skxmlc.probability._tree.classifier._CELLS_PER_BATCH", 10**5)
    model = flat_tree().fit(np.random.default_rng(0).random((4, N)), np.eye(4))
    rows = sparse.csr_array((1000, N))
    model.predict(rows[:1])
    assert peak(model.predict, rows) < 2 * 1000 * N


def test_several_trees_need_no_room_for_candidates_that_no_beam_reaches():
    model = deep_tree(n_trees=2, n_candidates=10**5).fit(X, spread(Y, 10**5))
    model.predict_proba(X[:20])
    assert peak(model.predict_proba, X) < 10**7
