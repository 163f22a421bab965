"""Cells of y that nobody looked at are neither true nor false, in every part."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skxmlc import CalibratedMultilabelClassifier as Calibrated
from skxmlc import FrankWolfeMacroClassifier as FrankWolfe
from skxmlc import LabelTreeClassifier as Tree
from skxmlc import MultilabelNeighborsClassifier as Neighbors
from skxmlc import PrecomputedProbabilities, StackedMultilabelClassifier
from skxmlc import TopKClassifier as TopK
from skxmlc.model_selection import cross_val_predict, tradeoff_path
from tests.conformance import combinations
from tests.ensemble.common import dense

rng = np.random.default_rng(0)
X = rng.normal(size=(1500, 6))
ETA = expit(3 * X @ rng.normal(size=(6, 12)) / 6**0.5 - 2)
TRUTH = (rng.random(ETA.shape) < ETA) * 1
# Two labels came late, and a few other cells were skipped.
HIDDEN = rng.random(ETA.shape) < 0.02
HIDDEN[:1200, 0] = HIDDEN[:900, 5] = True
Y, LATE = TRUTH * ~HIDDEN, [0, 5]
GIVEN = PrecomputedProbabilities()
DEEP = Tree(max_leaf_size=3, max_children=2, n_trees=2)


@pytest.mark.filterwarnings("ignore:On held-out rows")
@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (TopK(Tree()), X),
        (TopK(DEEP), X),
        (TopK(Neighbors()), X),
        (TopK(StackedMultilabelClassifier()), X),
        (TopK(RandomForestClassifier(10, min_samples_leaf=5)), X),
        (TopK(PrecomputedProbabilities("score")), ETA),
        (Calibrated(GIVEN), ETA),
        (FrankWolfe(DEEP), X),
        (FrankWolfe(DEEP, cv="loo"), X),
        (FrankWolfe(StackedMultilabelClassifier(), cv="loo"), X),
    ],
)
def test_late_labels_get_their_true_probabilities(model, rows):
    wanted = model.set_params(random_state=0).fit(rows, TRUTH).predict_proba(rows)
    model.fit(rows, Y, unjudged=sparse.csr_array(HIDDEN))
    proba = pickle.loads(pickle.dumps(model)).predict_proba(rows)
    assert_allclose(proba.mean(axis=0), wanted.mean(axis=0), rtol=0.15)
    error, least = (abs(each - ETA)[:, LATE].mean() for each in (proba, wanted))
    assert error < least + 0.05  # Taken for false, the cells would cost about 0.2.
    assert_allclose(model.priors_, (Y.sum(0) + 0.5) / ((~HIDDEN).sum(0) + 1))


def test_someone_else_s_classifier_is_fitted_on_the_judged_rows():
    weight = 1 + np.arange(len(X)) % 3
    rule = TopK(LogisticRegression()).fit(X, Y, weight, unjudged=HIDDEN)
    for model, y, is_judged in zip(rule.base_.estimators_, Y.T, ~HIDDEN.T, strict=True):
        alone = LogisticRegression().fit(X[is_judged], y[is_judged], weight[is_judged])
        assert_allclose(model.coef_, alone.coef_)


def test_only_neighbours_that_judged_a_label_vote_on_it():
    found = Neighbors().fit(X[20:], Y[20:], unjudged=HIDDEN[20:]).predict_proba(X[:20])
    for proba, cosines in zip(found, cosine_similarity(X[:20], X[20:]), strict=True):
        rows = np.argsort(-cosines)[:30]
        last = cosines[rows[-1]]
        votes = ((cosines[rows] - last) / (1 - last) + 0.2) ** 2
        judged = (votes @ ~HIDDEN[20:][rows]).clip(1e-9)
        assert_allclose(proba, votes @ Y[20:][rows] / judged, atol=1e-4)


def test_the_calibration_skips_them_as_it_skips_excluded_cells():
    found = Calibrated(GIVEN).fit(ETA**2, Y, unjudged=HIDDEN)
    assert_allclose(found.predict_proba(ETA**2), ETA, atol=0.12)
    # Where each label is judged equally often, the priors differ by a common factor.
    even = np.arange(ETA.size).reshape(ETA.shape) % 7 == 0
    skipped, excluded = (
        Calibrated(GIVEN).fit(ETA, TRUTH * ~even, **{name: even}).predict_proba(ETA)
        for name in ("unjudged", "exclude")
    )
    assert_allclose(skipped, excluded, atol=2e-3)


def test_frank_wolfe_counts_as_brute_force_does():
    rule = FrankWolfe(GIVEN, k=2, calibrate=False, smoothing=0, macro_weight=0.7)
    rule.fit(ETA, Y, unjudged=HIDDEN)

    def objective(chosen):
        tp, picks = (chosen * Y).sum(0), (chosen * ~HIDDEN).sum(0)
        f1 = 2 * tp / (picks + Y.sum(0))
        return 0.3 * (tp / (~HIDDEN).sum(0)).sum() / 2 + 0.7 * f1.mean()

    top_k = np.sort(ETA)[:, [-2]] <= ETA
    assert rule.objective_history_[0] == pytest.approx(objective(top_k))
    assert rule.objective_history_[-1] == pytest.approx(
        objective(rule.inclusion_proba(ETA))
    )


def test_the_path_skips_them_as_fit_does():
    rule = FrankWolfe(GIVEN, k=2, random_state=0)
    path = tradeoff_path(rule, ETA, Y, macro_weights=[1], unjudged=HIDDEN)
    wanted = rule.fit(ETA, Y, unjudged=HIDDEN).decision_function(ETA)
    assert_array_equal(path.estimators[-1].decision_function(ETA), wanted)
    all_judged = tradeoff_path(rule, ETA, TRUTH, macro_weights=[1])
    assert_allclose(path.precision, all_judged.precision, atol=0.02)
    assert_allclose(path.macro, all_judged.macro, atol=0.02)


def test_leave_one_out_takes_a_step_s_arguments_as_folds_do():
    inner = Pipeline([("tree", Tree(random_state=0))])
    model = Pipeline([("scale", StandardScaler()), ("inner", inner)])
    given = {"unjudged": HIDDEN, "sample_weight": 1 + np.arange(len(X)) % 2}
    by_step = {f"inner__tree__{name}": value for name, value in given.items()}
    found, wanted = (
        cross_val_predict(model, X, Y, cv="loo", method="predict_proba", params=params)
        for params in (by_step, given)
    )
    assert_array_equal(found, wanted)
    # Taken for false, the cells would lower both means by over 0.15.
    assert_allclose(found[:, LATE].mean(axis=0), ETA[:, LATE].mean(axis=0), atol=0.07)


def test_a_label_that_is_judged_nowhere_is_a_label_without_rows():
    y = TRUTH * (np.arange(12) != 3)
    rule = FrankWolfe(random_state=0)
    wanted = rule.fit(X, y).decision_function(X)
    for unjudged in [3], [{3}] * len(X):
        assert_array_equal(
            rule.fit(X, y, unjudged=unjudged).decision_function(X), wanted
        )


def test_the_memory_tells_fits_with_other_unjudged_cells_apart(tmp_path):
    rule = TopK(memory=tmp_path)
    plain = rule.fit(X, Y).predict_proba(X)[:, 0].mean()
    assert rule.fit(X, Y, unjudged=HIDDEN).predict_proba(X)[:, 0].mean() > 3 * plain


def test_what_cannot_work_is_refused():
    with pytest.raises(ValueError, match="'b' is both true and unjudged in row 1"):
        Tree().fit(X[:2], [["a"], ["b"]], unjudged=[["b"], ["b"]])
    with pytest.raises(ValueError, match="has 1 rows, but there are 2 samples"):
        Tree().fit(X[:2], [["a"], ["b"]], unjudged=[["b"]])
    with pytest.raises(ValueError, match="tags or a matrix"):
        Tree().fit(X[:2], ["a", "b"], unjudged=[["b"], []])
    with pytest.raises(ValueError, match="base_mode='per_label'"):
        TopK(RandomForestClassifier(), base_mode="native").fit(X, Y, unjudged=HIDDEN)


def test_a_base_s_own_argument_of_that_name_stays_its_own():
    class Own(LogisticRegression):
        def fit(self, X, y, unjudged=None):
            self.note_ = unjudged
            return super().fit(X, y)

    assert TopK(Own()).fit(X, Y, unjudged="x").base_.estimators_[0].note_ == "x"


LEARNERS = "tree", "neighbors", "stack", "text", "per_label", "native"
CASES = [
    case
    for case in combinations.ALL
    if case.base in LEARNERS and case.form != "classes" and "freeze" not in case.nest
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", combinations.sample(CASES, 24), ids=str)
def test_it_reaches_any_base_through_any_wrappers(case):
    """The first label is true wherever somebody looked."""
    model, rows, _ = case.build()
    is_judged = np.arange(combinations.N_ROWS) % 3 == 0
    Y = combinations.Y.copy()
    Y[:, 0] = is_judged
    label = combinations.NAMES[0] if case.form in combinations.HAS_NAMES else 0
    unjudged = [set() if each else {label} for each in is_judged]
    model.fit(rows, combinations.labels(case.form, Y), unjudged=unjudged)
    assert dense(model.predict_proba(rows))[:, 0].mean() > 0.6
