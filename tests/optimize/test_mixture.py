import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skxmlc.optimize import Mixture
from skxmlc.optimize._mixture import hash_rows

PROBA = np.random.default_rng(0).random((20_000, 30)) ** 4


def drawn_rules(proba, weights=(1 / 16,) * 16, sampling="hash", seed=0):
    """Tell each row's rule: rule r takes label r, which every row has as candidate."""
    n_rules, first = len(weights), np.full((len(proba), len(weights)), 1e-30)
    proba = np.hstack([first, proba], dtype=proba.dtype)
    b = 9 * np.eye(n_rules, proba.shape[1])
    mixture = Mixture(np.ones_like(b), b, weights)
    chosen = mixture.predict(proba, k=1, sampling=sampling, random_state=seed)
    return chosen.argmax(axis=1)


def test_rules_are_drawn_in_proportion_to_their_weights():
    rules = drawn_rules(PROBA, [0, 0.25, 0, 0.75, 0], "independent")
    n_low = (np.random.RandomState(0).random_sample(len(PROBA)) < 0.25).sum()
    assert_array_equal(np.bincount(rules), [0, n_low, 0, len(PROBA) - n_low])


def test_hash_is_uniform_and_unrelated_across_seeds():
    first, second = (drawn_rules(PROBA, [1 / 3] * 3, seed=seed) for seed in (0, 1))
    assert_allclose(np.bincount(3 * first + second) / len(PROBA), 1 / 9, atol=0.01)


def test_hash_survives_rounding_errors_in_tied_and_round_probabilities():
    votes = np.round(PROBA[:, :3], 2).clip(0.01, 0.99)
    noise = np.random.default_rng(1).normal(0, 1e-9, votes.shape)
    wanted = drawn_rules(votes)
    assert_array_equal(drawn_rules(votes + noise), wanted)
    assert_array_equal(drawn_rules(votes.astype(np.float32)), wanted)


def test_hash_is_the_same_for_sparse_and_dense_rows():
    short = PROBA * (PROBA > 0.8)
    assert_array_equal(
        hash_rows(sparse.csr_array(short), 0, None), hash_rows(short, 0, None)
    )


@pytest.mark.parametrize(
    ("a", "b", "weights", "message"),
    [
        ([[1, 1]], [[0]], [1], "shape"),
        ([[1, np.inf]], [[0, 0]], [1], "infinity"),
        ([[1, 1]], [[0, 0]], [0.5], "sum to 1"),
        ([[1], [2]], [[0], [0]], [1.5, -0.5], "weights"),
    ],
)
def test_malformed_mixture_is_refused(a, b, weights, message):
    with pytest.raises(ValueError, match=message):
        Mixture(a, b, weights)
