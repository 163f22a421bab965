"""A node's models minimise the objective of LinearSVC."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from skxmlc._kernels.rows import Rows
from skxmlc.probability._tree import blocks
from skxmlc.probability._tree.blocks import Subset
from tests.tree.common import assert_same, flat_tree, measurements

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 30)) * (RNG.random((200, 30)) < 0.3) / 3
X = X.astype(np.float32)
TRUTH = X @ RNG.normal(size=(30, 20)) + RNG.normal(size=(200, 20)) / 2 > 0.3
WEIGHT = RNG.uniform(0.2, 2, 200)


def solve(truth, cost, stages):
    """Return the weights, a column a model, after a run on each set of rows."""
    subset = Subset.of(Rows.of(sparse.csr_array(X)), X.shape[1], np.arange(len(X)))
    (block,) = subset.zero_weights(truth.shape[1])
    solver = blocks.BlockSolver(
        subset.rows, truth, cost, (X**2).sum(axis=1), block, seed=0, offset=0.0
    )
    for rows in stages:
        assert solver.run(rows, tol=1e-5, max_iter=5000)[1]
    assert not block[:, truth.shape[1] :].any()
    return block[np.argsort(subset.features), : truth.shape[1]]


@pytest.mark.parametrize("n_models", [1, 5, 16])
@pytest.mark.parametrize("C", [0.1, 5])
@pytest.mark.parametrize("first", [0, 150], ids=["cold", "continued"])
def test_a_block_agrees_with_linear_svc(n_models, C, first):
    truth = TRUTH[:, :n_models]
    weights = solve(truth, C * WEIGHT, [np.arange(first), np.arange(len(X))])
    for w, y in zip(weights.T, truth.T, strict=True):
        svc = LinearSVC(C=C, fit_intercept=False, dual=False, tol=1e-10)
        assert_allclose(w, svc.fit(X, y, WEIGHT).coef_[0], atol=1e-3)


def root_weights(model):
    (root,) = model._trees[0].levels
    weights = np.zeros((X.shape[1] + 1, root.child_start[-1]))
    features = np.repeat(root.features[1:], np.diff(root.weight_end))
    weights[features, root.children] = root.weights
    return weights


@pytest.mark.parametrize("heaviness", [1, 20])
def test_a_fitted_node_minimises_the_loss_with_margins_shrunk_to_minus_one(heaviness):
    weight = WEIGHT * heaviness
    model = flat_tree(C=0.5, scale=False, prune=0, tol=1e-4, max_iter=1000)
    model.fit(X, TRUTH, weight)
    design = np.column_stack([X, np.ones(len(X))])

    def objective(w, sign):
        slack = np.maximum(1 - sign * (design @ w - 1), 0)
        return (w @ w + weight @ slack**2) / 2, w - (weight * slack * sign) @ design

    for w, y in zip(root_weights(model).T, TRUTH.T, strict=True):
        best = minimize(objective, 0 * w, (2 * y - 1,), jac=True)
        assert_allclose(w, best.x, atol=2e-3)


def test_pruning_drops_the_small_weights_and_no_others():
    full = root_weights(flat_tree(prune=0).fit(X, TRUTH))
    model = flat_tree(prune=0.25).fit(X, TRUTH)
    assert_array_equal(root_weights(model), np.where(np.abs(full) > 0.25, full, 0))
    assert 0 < model.n_weights_ == (np.abs(full) > 0.25).sum() < full.size


def test_pausing_the_solver_after_each_epoch_changes_nothing(monkeypatch):
    expected = flat_tree().fit(X, TRUTH).predict_proba(X)
    monkeypatch.setattr(blocks, "_ENTRIES_PER_CALL", 1)
    assert_same(flat_tree().fit(X, TRUTH).predict_proba(X), expected)


def test_small_steps_under_a_large_c_do_not_pass_for_convergence():
    X, Y, _ = measurements()
    with pytest.warns(ConvergenceWarning, match="smaller C"):
        model = flat_tree(C=1000).fit(X, Y)
    assert model.n_iter_ == model.max_iter
