"""A row's weight is its number of repeats."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from skxmlc.probability._shared.repeats import count_pieces, distinct_rows
from tests.tree.common import (
    assert_same,
    every_problem,
    every_shape,
    flat_tree,
    measurements,
    skill,
)

pytestmark = pytest.mark.filterwarnings("error")


@every_shape
@every_problem
@pytest.mark.parametrize("counts", [[0, 1, 2], [1] * 9 + [40]], ids=["light", "heavy"])
def test_weights_equal_repeats_in_any_order(tree, problem, counts):
    X, Y, _ = problem()
    rng = np.random.default_rng(0)
    weight = rng.choice(counts, X.shape[0])
    rows = rng.permutation(np.arange(X.shape[0]).repeat(weight))
    weighted = tree().fit(X, Y, weight).predict_proba(X)
    assert_same(weighted, tree().fit(X[rows], Y[rows]).predict_proba(X))
    assert abs(weighted - tree().fit(X, Y).predict_proba(X)).max() > 0.05


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("total", [300, 20_000])
@pytest.mark.parametrize("share", [0.02, 0.4, 0.9])
def test_heavy_rows_that_disagree_give_their_shares(share, total, seed):
    shares = np.array([share, 1 - share])
    model = flat_tree(random_state=seed).fit([[1], [1]], np.eye(2), total * shares)
    assert model.predict_proba([[1]])[0] == pytest.approx(shares, abs=0.02)


@pytest.mark.parametrize("weight", [0.2, 30])
def test_the_scale_of_weights_matters_little(weight):
    X, Y, _ = measurements(3000, 10)
    assert skill(flat_tree(), X, Y, weight) > skill(flat_tree(), X, Y) - 0.02


def test_weights_that_sum_to_one_get_a_warning_that_points_at_the_caller():
    X, Y, _ = measurements()
    with pytest.warns(UserWarning, match="mean of sample_weight is 0.0017") as caught:
        flat_tree().fit(X, Y, np.full(600, 1 / 600))
    assert caught[0].filename == __file__


def test_splitting_heavy_rows_at_most_doubles_large_data():
    X = sparse.csr_array(sparse.identity(200_000))
    pieces = count_pieces(X, np.tile([1, 1e9], 100_000))
    assert_array_equal(pieces[::2], 1)
    assert 200_000 < pieces.sum() <= 400_000


def test_rows_that_differ_only_beside_a_huge_value_are_not_merged():
    X = sparse.csr_array([[1e30, 1], [1e30, 2]])
    rows, _, groups, _ = distinct_rows(X, sparse.csr_array([[1], [1]]), np.ones(2))
    assert sorted(rows) == sorted(groups) == [0, 1]
