"""The right values where parts are put together in particular ways."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

from skxmlc import CalibratedMultilabelClassifier as Calibrated
from skxmlc import FrankWolfeMacroClassifier as FrankWolfe
from skxmlc import LabelTreeClassifier as Tree
from skxmlc import MultilabelNeighborsClassifier as Neighbors
from skxmlc import (
    NDCGOptimalClassifier,
    PrecomputedProbabilities,
    TextEnsembleClassifier,
    as_candidates,
    ranked_labels,
)
from skxmlc import StackedMultilabelClassifier as Stack
from skxmlc import TopKClassifier as TopK
from skxmlc.datasets import make_long_tail_classification
from skxmlc.metrics import get_scorer, precision_at_k
from skxmlc.model_selection import cross_val_predict, cross_val_score
from tests.ensemble.common import dense, tagged_texts

GIVEN = PrecomputedProbabilities()
X, Y, ETA = make_long_tail_classification(150, 6, 8, return_eta=True, random_state=0)
# The columns are not in the order of the sorted tags.
FRAME = pd.DataFrame(0.1 + 0.8 * np.tile(np.eye(3), (8, 1)), columns=["c", "a", "b"])
TAGS = [["c"], ["a"], ["b"]] * 8
ROWS_FITTED = []


class CountedTree(Tree):
    def fit(self, X, y, sample_weight=None):
        ROWS_FITTED.append(X)
        return super().fit(X, y, sample_weight)


class OwnStack(Stack):
    def fit(self, X, y):
        self.was_called_ = super().fit(X, y) is self
        return self


class Halved(Tree):
    def predict_proba(self, X):
        return super().predict_proba(X) / 2


@pytest.fixture(autouse=True)
def no_fits_yet():
    ROWS_FITTED.clear()


def test_a_stack_whose_fit_is_overridden_still_hands_over_its_rows():
    members = [("a", CountedTree())]
    rule = FrankWolfe(OwnStack(members), random_state=0).fit(X, Y)
    assert rule.estimator_.was_called_
    assert len(ROWS_FITTED) == 4
    plain = FrankWolfe(Stack(members), random_state=0).fit(X, Y)
    assert_array_equal(rule.decision_function(X), plain.decision_function(X))


def test_top_k_as_a_base_changes_nothing():
    base = Stack([("a", CountedTree()), ("b", Neighbors())])
    wrapped = FrankWolfe(TopK(base), random_state=0).fit(X, Y)
    assert len(ROWS_FITTED) == 4
    plain = FrankWolfe(base, random_state=0).fit(X, Y)
    assert_array_equal(wrapped.decision_function(X), plain.decision_function(X))


def test_an_override_of_predict_proba_is_called():
    found, plain = (TopK(base(random_state=0)).fit(X, Y) for base in (Halved, Tree))
    assert_allclose(found.predict_proba(X), plain.predict_proba(X) / 2)


def test_a_row_with_few_neighbours_gets_the_same_alone():
    rows = np.eye(40)
    rows[1, 0], rows[2:, -1] = 1, 1
    model = Neighbors().fit(sparse.csr_array(rows), np.eye(40)[:, :2])
    votes = (np.array([1, 0.5**0.5]) + 0.2) ** 2
    for batch in [0], [0, 39]:
        assert_allclose(model.predict_proba(rows[batch])[0], votes / votes.sum(), 1e-6)


def test_a_text_whose_neighbours_are_all_untagged():
    texts, tags = tagged_texts()
    rule = TopK(TextEnsembleClassifier(), random_state=0)
    rule.fit([*texts, "good morning"], [*tags, []])
    together = dense(rule.predict_proba(["morning", texts[0]]))
    assert_allclose(dense(rule.predict_proba(["morning"])), together[:1], 1e-5)
    assert len(rule.predict(["morning"])[0]) == 1


@pytest.mark.parametrize("form", ["frame", "classes"])
def test_cross_val_predict_matches_precomputed_columns_by_name(form):
    y = (FRAME > 0.5)[["a", "b", "c"]] if form == "frame" else np.ravel(TAGS)
    found = cross_val_predict(TopK(GIVEN), FRAME, y, cv=2, method="predict_proba")
    assert_allclose(found, FRAME[["a", "b", "c"]] if form == "frame" else FRAME)


@pytest.mark.filterwarnings("ignore:Label 0 is present")
@pytest.mark.parametrize(
    "model",
    [
        TopK(LogisticRegression()),
        OneVsRestClassifier(LogisticRegression()),
        RandomForestClassifier(3, random_state=0),
    ],
)
def test_cross_val_predict_keeps_a_label_that_is_always_true(model):
    y = np.column_stack([np.ones(len(Y), int), Y[:, :2]])
    found = cross_val_predict(model, X, y, cv=2, method="predict_proba")
    if isinstance(model, RandomForestClassifier):
        wanted = model_selection.cross_val_predict(
            model, X, y, cv=2, method="predict_proba"
        )
        assert all(map(np.array_equal, found, wanted))
        found = found[0]
    assert_array_equal(found[:, 0], 1)


def as_frame(array):
    return pd.DataFrame(array, columns=FRAME.columns)


@pytest.mark.parametrize(
    ("base", "rows"),
    [
        (make_pipeline(FunctionTransformer(as_frame), GIVEN), FRAME.to_numpy()),
        (
            FrozenEstimator(make_pipeline(FunctionTransformer(as_frame), GIVEN)),
            FRAME.values,
        ),
        (FrozenEstimator(TopK(GIVEN).fit(FRAME.values, FRAME.values > 0.5)), FRAME),
        (Stack([("a", GIVEN)], final_estimator="mean"), FRAME),
        (GIVEN, as_candidates(FRAME)),
        (
            GIVEN,
            pickle.loads(pickle.dumps(as_candidates(FRAME)))[:24].astype("f").copy(),
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_the_names_of_scores_are_used_wherever_they_come_from(base, rows):
    assert TopK(base).fit(rows, TAGS).predict(rows) == TAGS


def test_metrics_use_the_names_of_candidates():
    assert precision_at_k(TAGS, as_candidates(FRAME, n_candidates=1), k=1) == 1


def test_integer_tags_have_the_same_columns_in_every_fold():
    columns = np.array([0, 1] * 4 + [0, 1, 2, 2])
    scores, tags = 0.1 + 0.8 * np.eye(3)[columns], [{c + 1} for c in columns]
    assert cross_val_score(TopK(GIVEN), scores, tags, cv=KFold(3)).tolist() == [1] * 3

    # scikit-learn's own function fits each fold unaided, so the guess is refused.
    how = {"cv": KFold(3), "error_score": "raise"}
    with pytest.raises(ValueError, match=r"has the label 3.*label_names"):
        model_selection.cross_val_score(TopK(GIVEN), scores, tags, **how)
    named = TopK(GIVEN, label_names=[1, 2, 3])
    assert (
        model_selection.cross_val_score(named, scores, tags, **how).tolist() == [1] * 3
    )


@pytest.mark.parametrize("missing", [0, 3, 7])
@pytest.mark.parametrize(
    "model", [RandomForestClassifier(3, random_state=0), XGBClassifier(n_estimators=3)]
)
def test_integer_tags_are_the_columns_of_a_frozen_model(model, missing):
    frozen = FrozenEstimator(clone(model).fit(X, Y))
    ids = [set(np.flatnonzero(row).tolist()) - {missing} for row in Y]
    rule = TopK(frozen).fit(X, ids)
    assert rule.classes_.tolist() == [*range(8)]
    assert_array_equal(rule.predict_proba(X), TopK(frozen).fit(X, Y).predict_proba(X))


def test_an_exclusion_reaches_a_wrapped_calibrator(tmp_path):
    seen = (np.random.default_rng(0).random(Y.shape) < 0.5) & (Y == 0)
    inner = Calibrated(GIVEN)
    wanted = clone(inner).fit(ETA, Y, exclude=seen).predict_proba(ETA)
    rule = TopK(inner, memory=tmp_path)
    assert abs(rule.fit(ETA, Y).predict_proba(ETA) - wanted).max() > 0.1
    assert_allclose(rule.fit(ETA, Y, exclude=seen).predict_proba(ETA), wanted)


def test_a_stack_does_not_learn_from_excluded_labels():
    seen = np.random.default_rng(0).random(Y.shape) < 0.6
    stack = Stack([("a", GIVEN)], random_state=0)
    ignorant = stack.fit(ETA, Y * ~seen).predict_proba(ETA).mean()
    told = stack.fit(ETA, Y * ~seen, exclude=seen).predict_proba(ETA).mean()
    assert ignorant < 0.6 * Y.mean()
    assert told == pytest.approx(Y.mean(), 0.15)


@pytest.mark.parametrize("exclude", [["new"], [["new"]] * 24])
def test_an_excluded_tag_that_the_model_does_not_know_is_no_miss(exclude):
    rule = NDCGOptimalClassifier(GIVEN, metric="recall").fit(FRAME, TAGS)
    truth = [[*row, "new"] for row in TAGS]
    assert rule.score(FRAME, truth) == 0.5
    assert rule.score(FRAME, truth, exclude=exclude) == 1
    for name in "recall@1", "macro_f1@1":
        assert get_scorer(name)(rule, FRAME, truth, exclude=exclude) == 1
    nothing = np.zeros((24, 3), bool)
    assert rule.score(FRAME, truth, exclude=nothing) == 0.5


@pytest.mark.filterwarnings("ignore:On held-out rows")
@pytest.mark.parametrize(
    "wrap",
    [
        FrankWolfe,
        lambda base, **params: TopK(Calibrated(base), **params),
        lambda base, **params: TopK(Stack([("a", base)]), **params),
    ],
)
def test_searching_on_leaves_the_other_probabilities_alone(wrap):
    rule = wrap(Tree(n_candidates=3), k=3, random_state=0).fit(X, Y)
    usual = rule.predict_proba(X)
    best = [{label} for label in usual.argmax(axis=1).tolist()]
    for row, chosen in zip(usual, ranked_labels(rule, X, exclude=best), strict=True):
        assert len(chosen) == 3
        assert all(p > 0 and row[label] in (0, p) for label, p in chosen)


def test_routed_groups_reach_the_default_folds_through_a_pipeline():
    groups = np.arange(150) // 10
    model = make_pipeline(FunctionTransformer(), FrankWolfe(CountedTree()))
    with sklearn.config_context(enable_metadata_routing=True):
        model.fit(groups[:, np.newaxis], Y, groups=groups)
    assert [len(np.unique(rows)) for rows in ROWS_FITTED] == [10, 10, 10, 15]


def test_members_in_different_orders_need_names_for_y():
    swapped = make_pipeline(FunctionTransformer(lambda X: X[["a", "b", "c"]]), GIVEN)
    stack = Stack([("one", GIVEN), ("other", swapped)], final_estimator="mean")
    with pytest.raises(ValueError, match=r"'other'.*another order.*label_names"):
        stack.fit(FRAME, FRAME.values > 0.5)
    stack.set_params(label_names=["c", "a", "b"]).fit(FRAME, FRAME.values > 0.5)
    assert_allclose(stack.predict_proba(FRAME), FRAME)


def test_a_search_around_named_scores_is_refused_by_name():
    search = GridSearchCV(GIVEN, {"kind": ["proba"]}, cv=2)
    with pytest.raises(ValueError, match=r"Inside GridSearchCV, Precomputed"):
        TopK(search).fit(FRAME, FRAME[["a", "b", "c"]] > 0.5)
    around = GridSearchCV(TopK(GIVEN), {"estimator__kind": ["proba"]}, cv=2)
    assert around.fit(FRAME, FRAME[["a", "b", "c"]] > 0.5).best_score_ == 1


CHANGES = {
    "k": 3,
    "min_proba": 0.9,
    "label_weight": "prior",
    "power": 2,
    "metric": "recall",
    "macro_weight": 0,
    "budget": "at_most",
    "calibrate": False,
    "sampling": "deterministic",
    "label_names": list("abcdefgh"),
    "n_candidates": 1,
    "beam_width": 1,
    "prune": 9,
    "n_neighbors": 1,
    "rows_per_feature": 1,
    "final_estimator": "mean",
}


@pytest.mark.parametrize(
    "model",
    [
        TopK(label_weight="power"),
        NDCGOptimalClassifier(),
        FrankWolfe(metric="hmean"),
        Tree(max_leaf_size=2, max_children=2),
        Neighbors(),
        Stack(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_parameter_works_after_fit_exactly_if_its_description_says_so(model):
    model = clone(model)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    method = "decision_function" if hasattr(model, "k") else "predict_proba"
    before, docs = getattr(model.fit(X, Y), method)(X), inspect.getdoc(model)
    for name in CHANGES.keys() & model.get_params().keys():
        changed = pickle.loads(pickle.dumps(model)).set_params(**{name: CHANGES[name]})
        lines = docs.split(f"\n{name} : ")[1].splitlines()
        n_lines = next(i for i, line in enumerate(lines[1:]) if line[:1].strip())
        is_promised = "changed after `fit`" in " ".join(
            " ".join(lines[: n_lines + 1]).split()
        )
        assert np.array_equal(getattr(changed, method)(X), before) != is_promised, name


@pytest.mark.parametrize("names", [[1, 2, 3], [10, 20, 30], [0, 1, 2]])
def test_sorted_integers_beside_unnamed_columns_can_be_scored(names):
    scores, classes = FRAME.to_numpy(), np.tile(names, 8)
    for y in classes, [{each} for each in classes.tolist()]:
        assert TopK(GIVEN).fit(scores, y).score(scores, y) == 1


class Squared(Tree):
    def predict_proba(self, X):
        return np.clip(super().predict_proba(X), 0, 1) ** 2


class Scaled(PrecomputedProbabilities):
    def fit(self, X, y):
        super().fit(X, y).factor_ = y.mean() / X.mean() / 2
        return self

    def predict_proba(self, X):
        return self.factor_ * X


class Blind(Tree):
    def fit(self, X, y):
        y.data[y.indices == 0] = 0
        return super().fit(X, y)


def test_overridden_methods_work_inside_a_rule_as_they_do_alone():
    for base, rows in (Squared(random_state=0), X), (Scaled(), ETA):
        alone = clone(base).fit(rows, Y).predict_proba(rows)
        assert_allclose(TopK(base).fit(rows, Y).predict_proba(rows), alone)
    assert not TopK(Blind()).fit(X, Y).predict_proba(X)[:, 0].any()


def test_an_exclusion_does_not_reach_a_calibrator_of_one_label():
    rule = TopK(OneVsRestClassifier(Calibrated(LogisticRegression())), random_state=0)
    wanted = rule.fit(X, Y[:, :3]).predict_proba(X)
    assert_array_equal(rule.fit(X, Y[:, :3], exclude=[1]).predict_proba(X), wanted)


class Shifted(FunctionTransformer):
    def fit(self, X, y, shift):
        assert isinstance(y[0], set)
        return self


def test_settling_the_labels_does_not_upset_a_step_that_needs_metadata():
    model, params = make_pipeline(Shifted(), TopK(GIVEN)), {"shifted__shift": 1}
    assert cross_val_score(model, FRAME, TAGS, cv=2, params=params).tolist() == [1, 1]


def test_cross_validation_warns_of_rows_in_another_order():
    with pytest.warns(UserWarning, match="same values as that of X in another order"):
        cross_val_score(TopK(GIVEN), FRAME, (FRAME > 0.5)[::-1], cv=2)
