import pytest

from skxmlc.datasets import make_long_tail_classification
from skxmlc.optimize import _ascent, frank_wolfe
from tests.optimize.population import exact_sample, inclusion, objective, random_eta


def whole_and_pruned(monkeypatch, *rows, **params):
    whole = frank_wolfe(*rows, k=2, **params)
    monkeypatch.setattr(_ascent, "_LARGE_MIXTURE", 0)
    return whole, frank_wolfe(*rows, k=2, **params)


def test_a_large_mixture_drops_the_rules_that_it_can_spare(monkeypatch):
    _, Y, eta = make_long_tail_classification(20_000, return_eta=True, random_state=0)
    whole, pruned = whole_and_pruned(monkeypatch, eta, Y, metric="hmean")
    assert len(pruned.rule_objectives) == len(pruned.mixture) < len(whole.mixture)
    value = objective("hmean", Y, inclusion(pruned.mixture, eta, 2))
    loss = whole.objective_history[-1] - value
    assert loss <= 1e-4
    assert pruned.duality_gap == pytest.approx(whole.duality_gap + loss)


def test_an_optimum_that_is_truly_random_keeps_its_value(monkeypatch):
    eta = random_eta(3, n_points=2)
    whole, pruned = whole_and_pruned(monkeypatch, *exact_sample(eta), metric="hmean")
    floor = whole.objective_history[-1] - 1e-4
    assert whole.rule_objectives.max() < floor
    assert objective("hmean", eta, inclusion(pruned.mixture, eta, 2)) >= floor
