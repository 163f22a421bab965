"""Beam search against plain NumPy, and its independence of the batch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit

from skxmlc import LabelTreeClassifier
from skxmlc.probability._tree import classifier as _classifier
from skxmlc.probability._tree.features import design_matrix
from tests.tree.common import (
    assert_same,
    deep_tree,
    every_problem,
    every_shape,
    flat_tree,
    skill,
    words,
)


def conditional(level, design):
    """The probability of every child of a level, given its parent."""
    weights = np.zeros((design.shape[1], level.child_start[-1]))
    for node, first_child in enumerate(level.child_start[:-1]):
        slots = slice(*level.feature_start[node : node + 2])
        entries = slice(*level.weight_start[node : node + 2])
        features = level.features[slots][1:].repeat(np.diff(level.weight_end[slots]))
        children = first_child + level.children[entries].astype(int)
        weights[features, children] = level.weights[entries]
    margins = (design @ weights)[..., np.newaxis]
    pieces = np.clip(margins, level.knots[:-1], level.knots[1:])
    logits = pieces @ level.slopes.T + level.intercepts
    blend = level.blends[: weights.shape[1]]
    return expit(logits[..., 0] * (1 - blend) + logits[..., 1] * blend)


def keep_best(proba, k):
    rank = np.argsort(np.argsort(-proba, axis=1, kind="stable"), axis=1)
    return np.where(rank < k, proba, 0)


def reference(model, X, beam_width=np.inf):
    """Score every node of every tree, zeroing those that fall out of the beam."""
    design = design_matrix(X, model._scaling).toarray()
    eta = np.zeros((X.shape[0], len(model.classes_)))
    for tree in model._trees:
        proba = np.ones((X.shape[0], 1))
        for level in tree.levels:
            parents = keep_best(proba, beam_width).repeat(np.diff(level.child_start), 1)
            proba = parents * conditional(level, design)
        eta[:, tree.labels] += proba
    return eta / len(model._trees)


@every_problem
@pytest.mark.parametrize("n_trees", [1, 3])
@pytest.mark.parametrize(
    ("max_children", "max_leaf_size"), [(32, "auto"), (2, 2), (3, 17), (40, 3)]
)
def test_a_beam_as_wide_as_the_tree_scores_every_label(
    problem, n_trees, max_children, max_leaf_size
):
    X, Y, _ = problem(n_labels=100)
    model = flat_tree(
        max_children=max_children,
        max_leaf_size=max_leaf_size,
        n_trees=n_trees,
        beam_width=10**6,
        n_candidates=10**6,
    ).fit(X, Y)
    proba = model.predict_candidates(X[:50]).toarray()
    assert_allclose(proba, reference(model, X[:50]), rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize(("beam_width", "n_candidates"), [(1, 100), (3, 5), (5, 1)])
def test_a_narrow_beam_keeps_the_best_nodes_of_each_level(beam_width, n_candidates):
    X, Y, _ = words()
    model = deep_tree().fit(X, Y)
    model.set_params(beam_width=beam_width, n_candidates=n_candidates)
    proba = model.predict_candidates(X[:50])
    expected = keep_best(reference(model, X[:50], beam_width), n_candidates)
    # Labels may tie, so only the sorted values have to agree.
    assert_allclose(np.sort(proba.toarray()), np.sort(expected), rtol=1e-3, atol=1e-9)
    assert_array_equal(np.diff(proba.indptr), (expected > 0).sum(axis=1))


@pytest.mark.parametrize("n_candidates", [17, 100, 513])
def test_fewer_candidates_are_the_best_of_all(n_candidates):
    X, Y, _ = words(n_labels=700)
    model = flat_tree(max_leaf_size=40, beam_width=100, n_candidates=700).fit(X, Y)
    expected = keep_best(model.predict_candidates(X[:50]).toarray(), n_candidates)
    proba = model.set_params(n_candidates=n_candidates).predict_candidates(X[:50])
    assert_array_equal(np.sort(proba.toarray()), np.sort(expected))


@every_shape
@every_problem
@pytest.mark.parametrize("n_trees", [1, 2])
def test_one_row_equals_the_batch(tree, problem, n_trees):
    X, Y, _ = problem()
    model = tree(n_trees=n_trees, n_candidates=7).fit(X, Y)
    rows = [model.predict_candidates(X[i : i + 1]) for i in range(40)]
    assert_same(sparse.vstack(rows), model.predict_candidates(X)[:40])


def test_small_batches_change_nothing(monkeypatch):
    X, Y, _ = words()
    model = deep_tree().fit(X, Y)
    expected = model.predict_proba(X)
    monkeypatch.setattr(_classifier, "_CELLS_PER_BATCH", 3000)
    assert_same(model.predict_proba(X), expected)


def test_several_trees_beat_one_and_keep_the_number_of_candidates():
    X, Y, _ = words(3000)
    forest = deep_tree(n_trees=4, n_candidates=20)
    assert skill(forest, X, Y) > skill(deep_tree(n_candidates=20), X, Y) + 0.005
    assert_array_equal(np.diff(forest.predict_candidates(X).indptr), 20)


@pytest.mark.parametrize(("n_true", "expected"), [(2, 100), (10, 150)])
def test_rows_with_many_labels_get_more_candidates(n_true, expected):
    rng = np.random.default_rng(0)
    features, y = rng.random((600, 3)), rng.random((600, 200)).argsort() < n_true
    model = LabelTreeClassifier().fit(features, y)
    assert model.predict_candidates(features[:1]).nnz == expected
