"""Objectives that tie the labels together, and optima for a population."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import pmean
from sklearn.metrics import f1_score, precision_recall_curve

from skxmlc import FrankWolfeMacroClassifier, PrecomputedProbabilities
from skxmlc.model_selection import tradeoff_path
from skxmlc.objectives import (
    LabelWeighted,
    Micro,
    Objective,
    PowerMean,
    get_objective,
)
from skxmlc.optimize import Mixture, frank_wolfe, predict_batch

from .population import (
    FORMULAS,
    best_deterministic,
    best_randomised,
    choose,
    inclusion,
    objective,
    random_eta,
)


def micro_f1(*rates):
    return FORMULAS["f1"](*np.sum(rates, axis=1))


def broadcast_micro_f1(*rates):
    return np.full(len(rates[0]), micro_f1(*rates))


class OwnMicroF1(Objective):
    def __call__(self, *rates):
        return micro_f1(*rates)


def power_mean(metric, p):
    return lambda *rates: pmean(FORMULAS[metric](*rates), p)


def long_tail(n_rows=1500, n_labels=30, seed=0):
    rng = np.random.default_rng(seed)
    logits = rng.normal(np.linspace(-1, -5, n_labels), 2, (n_rows, n_labels))
    eta = 1 / (1 + np.exp(-logits))
    return eta, (rng.random(eta.shape) < eta) * 1


@pytest.mark.parametrize(
    ("metric", "formula"),
    [
        ("micro_f1", micro_f1),
        (Micro("gmean"), lambda *rates: FORMULAS["gmean"](*np.sum(rates, axis=1))),
        (Micro(FORMULAS["f1"]), micro_f1),
        (micro_f1, micro_f1),
        (OwnMicroF1(), micro_f1),
        *[(PowerMean("f1", p), power_mean("f1", p)) for p in (-30, -1, 0, 0.5, 1, 3)],
    ],
)
def test_value_and_gradient_agree_with_finite_differences(metric, formula):
    point = np.random.default_rng(0).dirichlet(np.ones(4), 5).T
    steps = 1e-6 * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(formula(*point + h) - formula(*point - h)) / 2e-6 for h in steps]
    assert_allclose(get_objective(metric)(*point), formula(*point))
    assert_allclose(get_objective(metric).gradient(*point).ravel(), slopes, atol=1e-6)


@pytest.mark.parametrize("metric", ["micro_f1", PowerMean("f1", 0.5)])
def test_built_in_gradients_take_a_million_labels(metric):
    gradient = get_objective(metric).gradient(*np.full((4, 10**6), 0.25))
    assert_allclose(gradient.sum(axis=1), [1, -0.5, -0.5, 0])


@pytest.mark.parametrize("smoothing", [0, "auto"])
@pytest.mark.parametrize(
    "metric", ["micro_f1", micro_f1, broadcast_micro_f1, OwnMicroF1()]
)
def test_micro_f1_reaches_the_best_single_threshold(metric, smoothing):
    eta, Y = long_tail()
    p, r, _ = precision_recall_curve(Y.ravel(), eta.ravel())
    model = FrankWolfeMacroClassifier(
        PrecomputedProbabilities(),
        k=30,
        metric=metric,
        budget="at_most",
        calibrate=False,
        smoothing=smoothing,
        random_state=0,
    ).fit(eta, Y)
    reached = f1_score(Y, model.predict(eta), average="micro")
    assert reached > (2 * p * r / (p + r + 1e-12)).max() - 0.002
    assert model.score(eta, Y) == pytest.approx(reached)


@pytest.mark.parametrize(
    ("seed", "p", "max_iter"),
    [
        *[(seed, p, 400) for seed in range(3) for p in (-2, -1, 0, 0.5)],
        # These keep gaining to the end, and so mix thousands of rules.
        *[(seed, p, 3000) for seed, p in [(2, -2), (2, 0), (1, 0.5)]],
    ],
)
def test_a_concave_power_mean_reaches_scipys_optimum(seed, p, max_iter):
    eta, formula = random_eta(seed), power_mean("recall", p)
    metric = PowerMean("recall", p)
    result = frank_wolfe(eta, None, k=2, metric=metric, max_iter=max_iter, tol=0)
    reached = objective(formula, eta, inclusion(result.mixture, eta, 2))
    # Where the steps zigzag, the error falls as 1 / max_iter.
    best = best_randomised(formula, eta, 2)
    assert reached == pytest.approx(best, abs=0.04 / max_iter)
    assert result.objective_history[-1] == pytest.approx(reached)


@pytest.mark.parametrize("p", [-2, -1, 0])
def test_a_power_mean_gets_away_from_labels_without_a_hit(p):
    eta, _ = long_tail()
    eta[:, 10:] /= 100
    formula = power_mean("recall", p)
    assert objective(formula, eta, choose(eta, 2)) == 0
    result = frank_wolfe(eta, None, k=2, metric=PowerMean("recall", p))
    reached = objective(formula, eta, inclusion(result.mixture, eta, 2))
    assert reached == pytest.approx(result.objective_history[-1])
    assert result.duality_gap < 1e-3 * reached


def test_one_number_is_optimised_like_the_values_that_it_averages():
    eta, Y = long_tail(300, 8)
    Y[:, -1] = 0

    def recalls(tp, fp, fn, tn):
        return np.nan_to_num(tp / (tp + fn))

    histories = [
        frank_wolfe(eta, Y, k=2, metric=metric, macro_weight=0.7).objective_history
        for metric in ["recall", lambda *r: recalls(*r).mean(), PowerMean("recall", 1)]
    ]
    assert histories[0][-1] > histories[0][0]
    assert_allclose([history[-1] for history in histories], histories[0][-1], 1e-6)


@pytest.mark.parametrize(
    ("last", "choice", "value"),
    [(0.4, [[1, 0, 1], [1, 1, 0]], 0.453968), (0.8, [[0, 1, 1], [1, 0, 1]], 0.471429)],
)
def test_the_two_jaccard_cases_follow_from_eta_alone(last, choice, value):
    eta = [[0.4, 0.2, 0.6], [0.8, 0.4, last]]
    result = frank_wolfe(eta, None, k=2, metric="jaccard")
    assert round(result.objective_history[-1], 6) == value
    assert_array_equal(result.mixture.predict(eta, k=2), choice)


def test_expected_counts_of_sparse_rows_equal_those_of_dense_ones():
    eta, _ = long_tail(200, 6)
    weight = np.arange(200) % 3
    results = [
        frank_wolfe(proba, None, k=2, sample_weight=weights).objective_history
        for proba, weights in [
            (sparse.csr_array(eta), weight),
            (eta.repeat(weight, 0), None),
        ]
    ]
    assert_allclose(*results)


def test_a_mixture_draws_its_rules_by_their_weights():
    mixture = Mixture(a=[[1, 1], [1, 4]], b=np.zeros((2, 2)), weights=[0.75, 0.25])
    same = np.tile([0.6, 0.2], (4000, 1))
    chosen = mixture.predict(same, k=1, random_state=0)
    assert_allclose(chosen.mean(axis=0), [0.75, 0.25], atol=0.02)
    stored = mixture.predict(sparse.csr_array(same), k=1, random_state=0)
    assert_array_equal(stored.toarray(), chosen)
    assert len(np.unique(mixture.predict(same, k=1, sampling="hash"), axis=0)) == 1
    assert mixture.predict(same, k=1, exclude=[0])[:, 1].all()
    with pytest.raises(ValueError, match="built for 2"):
        mixture.predict(np.zeros((1, 3)), k=1)


def test_a_mixture_abstains_or_fills_short_rows():
    mixture = Mixture(a=[[1, 1, 1]], b=[[-0.5] * 3], weights=[1])
    proba = sparse.csr_array([[0.6, 0, 0], [0, 0.1, 0.9]])
    assert mixture.predict(proba, k=2).toarray().tolist() == [[1, 0, 1], [0, 1, 1]]
    sure = mixture.predict(proba, k=2, budget="at_most")
    assert sure.toarray().tolist() == [[1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("seed", range(3))
def test_a_batch_gets_the_best_micro_f1(seed, form):
    eta = random_eta(seed, 3, 3)
    every = (np.arange(1, 512)[:, np.newaxis] >> np.arange(9) & 1).reshape(-1, 3, 3)
    best = max(objective(micro_f1, eta, h) for h in every if h.sum(axis=1).max() <= 2)
    chosen = predict_batch(form(eta), k=2, metric="micro_f1", budget="at_most")
    chosen = sparse.csr_array(chosen).toarray()
    assert objective(micro_f1, eta, chosen) == pytest.approx(best)
    assert_array_equal(predict_batch(eta, k=2, metric="micro_f1"), choose(eta, 2))


@pytest.mark.parametrize("p", [-1, 0, 0.5])
def test_a_batch_gets_the_best_power_mean(p):
    eta, formula = random_eta(0, 4, 3), power_mean("f1", p)
    options = {"metric": PowerMean("f1", p), "n_init": 20, "random_state": 0}
    reached = objective(formula, eta, predict_batch(eta, k=1, **options))
    assert reached == pytest.approx(best_deterministic(formula, eta, 1)[1])


@pytest.mark.parametrize(
    ("metric", "weight"),
    [(micro_f1, 1), (broadcast_micro_f1, 1), (PowerMean("f1", 0), 0.5)],
)
def test_a_batch_refuses_what_it_cannot_judge_label_by_label(metric, weight):
    with pytest.raises(ValueError, match="ties the labels together"):
        predict_batch(random_eta(0), k=1, metric=metric, macro_weight=weight)


@pytest.mark.parametrize(
    ("metric", "n_labels", "message"),
    [
        (lambda *rates: np.inf, 3, "NaN or infinite"),
        (lambda *rates: np.nan, 3, "NaN or infinite"),
        (PowerMean("f1", np.nan), 3, "p must be a finite"),
        (PowerMean("micro_f1", 0), 3, "one value per label"),
        (LabelWeighted("micro_f1", [1, 1, 1]), 3, "one value per label"),
        (PowerMean(broadcast_micro_f1, 0), 3, "that label alone"),
        (PowerMean(lambda tp, *_: -tp, 0), 3, "values >= 0"),
        (broadcast_micro_f1, 10_001, "limited to 10,000"),
    ],
)
def test_bad_objectives_are_refused(metric, n_labels, message):
    with pytest.raises(ValueError, match=message):
        frank_wolfe(np.full((2, n_labels), 0.5), None, k=1, metric=metric)


def test_a_path_of_one_number_is_a_table():
    metric = PowerMean("f1", 0.5)
    rule = FrankWolfeMacroClassifier(PrecomputedProbabilities(), k=2, metric=metric)
    path = tradeoff_path(rule, *long_tail(), macro_weights=[1])
    table = pd.DataFrame(path)
    assert list(table) == ["macro_weight", "precision", "macro"]
    assert_array_equal(table["macro"], path.macro)
    assert path.macro[1] > path.macro[0]
