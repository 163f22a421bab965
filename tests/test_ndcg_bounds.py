"""The bounds in docs/rules.md, from their script and from the library's own metric."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from skxmlc.metrics import ndcg_at_k

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def bounds():
    script = ROOT / "benchmarks" / "ndcg_bounds.py"
    if not script.exists():
        pytest.skip("The benchmarks are not beside the tests")
    return runpy.run_path(str(script))


def test_likeliest_label_loses_nothing_at_1(bounds):
    assert bounds["worst_regret"](1)[0] == pytest.approx(0, abs=1e-9)


def test_worst_loss_at_2_is_reached_by_a_real_distribution(bounds):
    regret, (Y, sizes, p) = bounds["worst_regret"](2)
    assert round(regret, 4) == 0.2103
    assert regret == pytest.approx(1 / np.log2(3) / 3)

    Y = np.hstack([Y, np.arange(4) < (sizes - Y.sum(axis=1))[:, np.newaxis]])
    eta = p @ Y
    assert eta[:2].min() >= eta[2:].max() - 1e-9
    likeliest, rival = (
        ndcg_at_k(Y, np.tile(scores, (len(Y), 1)), k=2, sample_weight=p)
        for scores in [-np.arange(8.0), np.roll(-np.arange(8.0), 2)]
    )
    assert rival - likeliest == pytest.approx(regret)


@pytest.mark.parametrize(("k", "fewest", "most"), [(2, 1, 2), (2, 2, 5), (3, 2, 3)])
def test_ratio_bound_is_the_worst_case(bounds, k, fewest, most):
    worst = bounds["worst_ratio"](k, fewest, most)
    assert bounds["ratio_bound"](k, fewest, most) == pytest.approx(worst)
