import pytest
from numpy.testing import assert_allclose

from skxmlc import FrankWolfeMacroClassifier, PrecomputedProbabilities, TopKClassifier
from skxmlc.plotting import ConvergenceDisplay
from tests.metrics import brute_force
from tests.plotting.conftest import rule_in


def test_curve_starts_at_top_k(data):
    rule = FrankWolfeMacroClassifier(
        PrecomputedProbabilities(), k=2, calibrate=False, smoothing=0
    )
    line = ConvergenceDisplay.from_estimator(rule.fit(data.eta, data.Y)).line_
    top = brute_force.averaged(
        "f1", data.Y, data.eta, 2, [1] * 200, "macro", range(12), 0
    )
    assert_allclose(line.get_xydata()[0], [0, top])
    assert line.get_ydata()[-1] > top


def test_curve_is_the_history(model):
    rule, line = rule_in(model), ConvergenceDisplay.from_estimator(model).line_
    assert_allclose(line.get_xydata(), list(enumerate(rule.objective_history_)))


def test_gains():
    display = ConvergenceDisplay([0.2, 0.5, 0.51, 0.51]).plot(kind="gain")
    assert_allclose(display.line_.get_xydata(), [[1, 0.3], [2, 0.01]])
    assert display.ax_.get_yscale() == "log"


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")
def test_no_gain_at_all_can_be_drawn():
    display = ConvergenceDisplay([0.2, 0.2]).plot(kind="gain")
    display.figure_.canvas.draw()
    assert len(display.line_.get_xdata()) == 0


def test_bad_input(data):
    rule = TopKClassifier(PrecomputedProbabilities()).fit(data.eta, data.Y)
    with pytest.raises(TypeError, match="got TopKClassifier"):
        ConvergenceDisplay.from_estimator(rule)
    with pytest.raises(ValueError, match="Unknown kind"):
        ConvergenceDisplay([0.2]).plot(kind="gap")
