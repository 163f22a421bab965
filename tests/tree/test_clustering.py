"""The tree is balanced and shallow, and puts similar labels together."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.preprocessing import normalize

from skxmlc.probability._tree.clustering import order_labels, tree_shape
from tests.tree.common import flat_tree, skill, words


@given(st.integers(1, 3000), st.integers(2, 40), st.integers(2, 40))
def test_the_shape_is_nested_balanced_and_as_shallow_as_the_limits_allow(
    n_labels, max_children, max_leaf_size
):
    shape = tree_shape(n_labels, max_children, max_leaf_size)
    assert_array_equal(shape[0], [0, n_labels])
    assert_array_equal(shape[-1], np.arange(n_labels + 1))
    for bounds, below in pairwise(shape):
        assert np.isin(bounds, below).all()
        assert np.ptp(np.diff(bounds)) <= 1
        limit = max_leaf_size if below is shape[-1] else max_children
        assert np.diff(np.searchsorted(below, bounds)).max() <= limit
    if len(shape) > 2:
        assert max_leaf_size * max_children ** (len(shape) - 3) < n_labels


@pytest.mark.parametrize("n_topics", [2, 20])
def test_labels_of_one_topic_mostly_share_a_leaf(n_topics):
    rng = np.random.default_rng(0)
    topic = rng.permutation(np.arange(n_topics).repeat(10))
    points = np.eye(n_topics)[topic].repeat(5, axis=1)
    points = normalize(points * rng.uniform(0.5, 1, points.shape))
    centroids = sparse.csr_array(points, dtype=np.float32)
    order = order_labels(centroids, tree_shape(len(topic), 32, 10), 0, 1)
    assert_array_equal(np.sort(order), np.arange(len(topic)))
    purity = [np.bincount(leaf).max() / 10 for leaf in topic[order].reshape(-1, 10)]
    assert np.mean(purity) > 0.85


def test_a_binary_tree_still_learns():
    X, Y, _ = words(3000, 128)
    model = flat_tree(max_children=2, max_leaf_size=2)
    assert skill(model, X, Y) > 0.7 * skill(flat_tree(), X, Y) > 0.3
    assert model.depth_ == 7


@pytest.mark.parametrize(("n_labels", "depth"), [(1024, 1), (1025, 2), (4097, 3)])
def test_the_automatic_depth(n_labels, depth):
    identity = sparse.csr_array(sparse.identity(n_labels))
    assert flat_tree().fit(identity, identity).depth_ == depth
