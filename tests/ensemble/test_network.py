"""The network's kernels against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skxmlc._kernels.network import N_UNITS, network_gradient
from skxmlc._kernels.rows import read_only
from skxmlc.probability._ensemble.network import Network, fit_network


def logits(x, linear, hidden, output):
    x = np.column_stack([x, np.ones(len(x))])
    return x @ linear + (x @ hidden).clip(0) @ output


@pytest.mark.parametrize("n_inputs", [1, 15, 16, 37])
def test_the_gradient_equals_finite_differences(n_inputs):
    rng = np.random.default_rng(n_inputs)
    inputs = read_only(rng.normal(size=(50, n_inputs)), np.float32)
    is_true, weight = read_only(rng.random(50) < 0.3), rng.random(50, np.float32)
    scaling = np.array([[-9], [9], [0.5], [0.7]], np.float32).repeat(n_inputs, axis=1)
    shapes = n_inputs + 1, (n_inputs + 1, N_UNITS), N_UNITS
    theta = tuple(rng.normal(0, 0.2, shape).astype(np.float32) for shape in shapes)
    slopes, batch = tuple(map(np.zeros_like, theta)), rng.integers(50, size=96)
    units = np.empty((32, N_UNITS), np.float32)
    network_gradient(inputs, is_true, weight, batch, scaling, theta, slopes, units)

    x = (inputs - scaling[2]) * scaling[3]
    network = Network(scaling.astype(float), theta[0].astype(float), *theta[1:])
    assert_allclose(network(inputs, 1), 1 / (1 + np.exp(-logits(x, *theta))), atol=1e-5)

    def loss(part, step):
        z = logits(x, *(each + step if each is part else each for each in theta))
        return (weight * (np.logaddexp(0, z) - is_true * z))[batch].sum()

    for part, slope in zip(theta, slopes, strict=True):
        for direction in rng.normal(size=(3, *part.shape)):
            change = loss(part, 1e-8 * direction) - loss(part, -1e-8 * direction)
            assert np.vdot(slope, direction) == pytest.approx(change / 2e-8, abs=1e-3)


def test_pairs_of_weight_0_change_nothing():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(9000, 3)).astype(np.float32)
    is_true, weight = rng.random(9000) < 0.5, np.arange(9000) % 3.0
    inputs[weight == 0] = 1e30
    used = weight > 0
    found = fit_network(inputs, is_true, weight, 1, 0)
    expected = fit_network(inputs[used], is_true[used], weight[used], 1, 0)
    assert len(found.output) == N_UNITS
    assert_array_equal(found(inputs, 1), expected(inputs, 1))
