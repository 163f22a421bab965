"""The neighbours and their votes, against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity

from skxmlc import MultilabelNeighborsClassifier as Neighbors
from skxmlc.probability._neighbors import index as _index
from tests.tree.common import every_problem, peak, skill, words

pytestmark = pytest.mark.filterwarnings("error")


def random_rows(rng, n_rows, n_features, density):
    """Rows with values of both signs, of which no two are parallel."""
    X = rng.normal(0.5, 1, (n_rows, n_features))
    keep = rng.random(X.shape) < density
    keep[np.arange(n_rows)[:, np.newaxis], rng.random(X.shape).argsort()[:, :2]] = True
    return X * keep


def brute_force(X, Y, weight, queries, k):
    """Return the signals of every label for every query, 0 if it is no candidate."""
    signals = np.zeros((len(queries), Y.shape[1], 6))
    for out, cosines in zip(signals, cosine_similarity(queries, X), strict=True):
        rows = np.argsort(-cosines)[:k]
        last = max(cosines[rows[-1]], 0) if len(rows) == k else 0
        rows = rows[cosines[rows] > 0]
        near, has = cosines[rows], Y[rows].T
        votes = weight[rows] * ((near - last) / (1 - last) + 0.2) ** 2
        out[:, 0] = has @ votes / votes.sum()
        out[:, 1] = (has @ near**8) ** (1 / 8)
        out[:, 2], out[:, 3] = (has * near).max(axis=1), has.sum(axis=1)
        out[has.any(axis=1), 4:] = near[0], near[-1]
    return signals


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("k", [1, 7, 500])
@pytest.mark.parametrize("density", [0.02, 0.3, 1])
def test_votes_and_signals_are_those_of_brute_force(monkeypatch, seed, k, density):
    monkeypatch.setattr(_index, "_CELLS_AT_ONCE", 1000)
    rng = np.random.default_rng(seed)
    X, queries = (random_rows(rng, n, 60, density) for n in (300, 80))
    Y, weight = rng.random((300, 40)) < 0.05, rng.uniform(0.5, 2, 300)
    convert = sparse.csr_array if seed % 2 else np.asarray
    model = Neighbors(n_neighbors=k).fit(convert(X), Y, weight)
    proba, signals, similarity = model._vote(convert(queries))

    expected = brute_force(X, Y, weight, queries, k)
    assert signals.dtype == np.float32
    assert_allclose(signals, expected[expected[..., 0] > 0][:, :4], atol=1e-5)
    nearest, farthest = expected[..., 4:].max(axis=1).T
    has_labels = nearest > 0
    assert_allclose(similarity.max(axis=1)[has_labels], nearest[has_labels], atol=1e-5)
    least = similarity.min(axis=1, where=similarity > 0, initial=1)
    assert_allclose(least[has_labels], farthest[has_labels], atol=1e-5)
    assert_allclose(proba.toarray(), expected[..., 0], atol=1e-5)
    assert_array_equal(model.predict_proba(queries), proba.toarray())


def test_a_search_of_many_rows_through_short_lists_is_exact():
    """So few rows are found that their numbers collide in the table of sums."""
    rng = np.random.default_rng(0)
    X = sparse.random(20_020, 3000, 0.002, "csr", random_state=rng)
    rows = _index.unit_rows(X)
    found = _index.build_index(rows[20:], None).search(rows[:20], 10)[1]
    expected = -np.sort(-cosine_similarity(X[:20], X[20:]))[:, :10]
    assert_allclose(found, expected, atol=1e-6)


def test_features_that_most_rows_have_do_not_mislead_a_pruned_search():
    rng = np.random.default_rng(0)
    X = rng.random((2100, 400)) < np.append(np.full(40, 0.95), np.full(360, 0.03))
    rows = _index.unit_rows(X)
    found, similarity = _index.build_index(rows[100:], 500).search(rows[:100], 10)

    cosines = cosine_similarity(X[:100], X[100:])
    assert_allclose(similarity, np.take_along_axis(cosines, found, 1), atol=1e-6)
    assert np.mean(similarity > np.sort(cosines)[:, -10:-9] - 1e-6) > 0.98


def test_a_row_takes_no_more_memory_among_more_training_rows():
    def cost(n_rows):
        rng = np.random.default_rng(0)
        X = sparse.random(n_rows, 200, 0.05, "csr", random_state=rng)
        Y = sparse.eye(n_rows, format="csr")
        model = Neighbors(rows_per_feature=50).fit(X, Y)
        row = np.eye(200)[:10].sum(axis=0, keepdims=True)
        assert model.predict_candidates(row).nnz >= 30
        return peak(model.predict_candidates, row)

    assert cost(50_000) < 1.5 * cost(2000)


@every_problem
def test_probabilities_beat_the_frequencies_of_the_labels(problem):
    assert skill(Neighbors(), *problem(3000)[:2]) > 0.1


@pytest.mark.parametrize("factor", [1e-300, 1e300])
def test_the_size_of_the_values_does_not_matter(factor):
    X, Y, _ = words()
    expected = Neighbors(n_neighbors=600).fit(X, Y).predict_proba(X)
    found = Neighbors(n_neighbors=600).fit(X * factor, Y).predict_proba(X / factor)
    assert abs(found - expected).max() < 1e-5


def test_unused_columns_cost_nothing():
    X, Y, _ = words()
    parts = X.data, X.indices * 7_000_000, X.indptr
    wide = sparse.csr_array(parts, shape=(X.shape[0], 2**31 - 2))
    expected = Neighbors().fit(X[:50], Y[:50]).predict_proba(X)
    model = Neighbors()
    assert peak(model.fit, wide[:50], Y[:50]) < 10**7
    assert abs(model.predict_proba(wide) - expected).max() < 1e-5
