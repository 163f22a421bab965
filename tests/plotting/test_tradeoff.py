from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from skxmlc import FrankWolfeMacroClassifier, PrecomputedProbabilities
from skxmlc.model_selection import tradeoff_path
from skxmlc.plotting import TradeoffDisplay
from tests.metrics import brute_force
from tests.plotting.conftest import rule_in

RULE = FrankWolfeMacroClassifier(PrecomputedProbabilities(), k=2, random_state=0)


@pytest.fixture(scope="module")
def path(data):
    return tradeoff_path(RULE, data.eta_train, data.Y_train, macro_weights=[0.5, 1])


def point(Y, scores, weight, name="f1"):
    return [
        brute_force.averaged(metric, Y, scores, 2, weight, average, range(12), 0)
        for metric, average in [("precision", "samples"), (name, "macro")]
    ]


def assert_classifiers_drawn(display, X, Y, weight, name="f1"):
    chosen = [sparse.csr_array(e.predict(X)).toarray() for e in display.path.estimators]
    points = [point(Y, np.where(c, 1, -np.inf), weight, name) for c in chosen]
    assert_allclose(display.line_.get_xydata(), points)


def test_path_is_drawn_as_it_is(path):
    display = TradeoffDisplay.from_path(path)
    assert_allclose(display.line_.get_data(), [path.precision, path.macro])
    drawn = {n: tuple(m.get_xydata()[0]) for n, m in display.baseline_markers_.items()}
    assert drawn == path.baselines
    assert display.chosen_marker_ is None
    assert display.ax_.get_xlabel() == "Precision@2"
    assert display.ax_.get_ylabel() == "Macro F1@2"


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "options", [{}, {"budget": "at_most"}, {"calibrate": False, "metric": "jaccard"}]
)
def test_test_rows_match_brute_force(data, container, options, small_blocks):
    rule, name = clone(RULE).set_params(**options), options.get("metric", "f1")
    # Squared, so that calibration changes the ranking.
    train, test = data.eta_train**2, data.eta**2
    path = tradeoff_path(
        rule, container(train), container(data.Y_train), macro_weights=[0.5, 1]
    )
    display = TradeoffDisplay.from_path(
        path, container(test), container(data.Y), sample_weight=data.weight
    )
    assert display.path is path
    assert_classifiers_drawn(display, container(test), data.Y, data.weight, name)

    pi = (data.Y_train.sum(axis=0) + 0.5) / 501
    factors = {"top-k": 1, "log": -np.log(pi), "prior": 1 / pi}
    factors |= {f"power {power}": pi**-power for power in (0.25, 0.5)}
    assert display.baseline_markers_.keys() == factors.keys()
    for key, marker in display.baseline_markers_.items():
        expected = point(data.Y, test * factors[key], data.weight, name)
        assert_allclose(marker.get_xydata(), [expected])


def test_baselines_fill_their_slots_where_the_rule_need_not(data):
    rule = clone(RULE).set_params(budget="at_most")
    path = tradeoff_path(rule, data.eta_train, data.Y_train, macro_weights=[1])
    proba = data.eta * (data.eta > 0.8)
    display = TradeoffDisplay.from_path(path, proba, data.Y)
    assert_allclose(display.baselines["top-k"], point(data.Y, proba, np.ones(200)))


def test_pipelines_and_searches(data, model):
    before = model.decision_function(data.X)
    path = TradeoffDisplay.from_estimator(
        model, data.X_train, data.Y_train, macro_weights=[1]
    ).path
    assert_allclose(model.decision_function(data.X), before)
    assert_allclose(path.estimators[1].decision_function(data.X), before)
    assert rule_in(path.estimators[1]).max_iter == rule_in(model).max_iter
    display = TradeoffDisplay.from_path(path, data.X, data.Y)
    assert_classifiers_drawn(display, data.X, data.Y, np.ones(200))


def test_from_estimator_passes_its_arguments_on(data):
    options = {
        "macro_weights": [0.7],
        "n_splits": 2,
        "sample_weight": data.weight,
        "groups": np.arange(200) // 10,
    }
    display = TradeoffDisplay.from_estimator(RULE, data.eta, data.Y, **options)
    path = tradeoff_path(RULE, data.eta, data.Y, **options)
    assert_allclose(display.line_.get_data(), [path.precision, path.macro])


@pytest.mark.parametrize(("loss", "index"), [(0, 0), (0.15, 1), (0.5, 2)])
def test_test_rows_have_no_say_in_the_ring(data, path, loss, index):
    path = replace(path, precision=np.array([1, 0.9, 0.8]), macro=np.arange(3))
    display = TradeoffDisplay.from_path(path, data.eta, data.Y, max_precision_loss=loss)
    expected = display.line_.get_xydata()[index]
    assert_allclose(display.chosen_marker_.get_xydata(), [expected])


def test_weights_are_written_at_their_points_where_there_is_room(path):
    precision, macro = np.array([0.5, 0.301, 0.3]), np.array([0.1, 0.6, 0.6])
    display = TradeoffDisplay(replace(path, precision=precision, macro=macro))

    def written(**options):
        return {t.get_text(): tuple(t.xy) for t in display.plot(**options).ax_.texts}

    assert written() == {"0": (0.5, 0.1), "1": (0.3, 0.6)}
    assert written(max_precision_loss=1) == {"0": (0.5, 0.1), "0.5": (0.301, 0.6)}


def test_bad_input(data, path):
    with pytest.raises(TypeError, match="path must be what tradeoff_path returns"):
        TradeoffDisplay.from_path(RULE)
    for given in [{"X": data.eta}, {"y": data.Y}, {"sample_weight": data.weight}]:
        with pytest.raises(ValueError, match="pass both X and y"):
            TradeoffDisplay.from_path(path, **given)
    with pytest.raises(ValueError, match="y has 11 labels"):
        TradeoffDisplay.from_path(path, data.eta, data.Y[:, 1:])
    with pytest.raises(ValueError, match="X has 199 rows, but y has 200"):
        TradeoffDisplay.from_path(path, data.eta[1:], data.Y)
    with pytest.raises(NotFittedError, match="GridSearchCV has no best estimator"):
        TradeoffDisplay.from_estimator(GridSearchCV(RULE, {}), data.eta, data.Y)


@pytest.mark.parametrize("option", ["max_precision_loss", "ax"])
def test_bad_option_fails_before_the_fit(option):
    with pytest.raises((TypeError, ValueError), match=f"{option} must be"):
        TradeoffDisplay.from_estimator(RULE, None, None, **{option: 2})
