"""The stack: what it learns, which members it takes, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from skxmlc import (
    CalibratedMultilabelClassifier,
    LabelTreeClassifier,
    MultilabelNeighborsClassifier,
    NDCGOptimalClassifier,
    PrecomputedProbabilities,
    TopKClassifier,
)
from skxmlc import StackedMultilabelClassifier as Stack
from skxmlc._core.ranking import Ranking
from skxmlc.datasets import make_long_tail_classification
from skxmlc.metrics import precision_at_k
from skxmlc.probability._ensemble.network import fit_network
from skxmlc.probability._shared.profiles import Profiles
from tests.ensemble.common import TOPICS, dense, system, tagged_texts

X, Y = make_long_tail_classification(200, n_labels=12, random_state=0)
TEXTS, TAGS = tagged_texts()


def two_systems(n_rows, n_labels=20):
    """Return two halves of the true logits, and labels drawn from their sum."""
    rng = np.random.default_rng(0)
    first, second = rng.normal(-1, 1.5, (2, n_rows, n_labels))
    return first, second, rng.random(first.shape) < expit(first + second)


def test_systems_on_different_scales_give_nearly_the_true_probabilities():
    first, second, Y = two_systems(3000)
    X = np.hstack([1e6 * np.exp(first), 0.5 + 1e-5 * second])
    members = [("a", system(slice(20), "score")), ("b", system(slice(20, 40)))]
    stack = Stack(members, random_state=0).fit(X[:2000], Y[:2000])
    error = stack.predict_proba(X[2000:]) - expit(first + second)[2000:]
    assert abs(error).mean() < 0.02


@pytest.mark.parametrize("n_rows", [200, 1500])
def test_a_member_of_pure_noise_does_no_harm(n_rows):
    first, second, Y = two_systems(n_rows + 3000)
    X = np.hstack([first + second, second[::-1]])
    members = [("a", system(slice(20), "logit")), ("b", system(slice(20, 40), "logit"))]
    proba = (
        Stack(members, random_state=0).fit(X[3000:], Y[3000:]).predict_proba(X[:3000])
    )
    best = precision_at_k(Y[:3000], X[:3000, :20], k=5)
    assert precision_at_k(Y[:3000], proba, k=5) > best - 0.005


def test_the_brier_score_is_no_worse_than_the_calibrated_tree_s():
    X, Y = make_long_tail_classification(
        3000, 200, 30, sparse_features=True, random_state=0
    )
    stack, tree = (
        ((model.fit(X[:1000], Y[:1000]).predict_proba(X[1000:]) - Y[1000:]) ** 2).mean()
        for model in (
            Stack(random_state=0),
            CalibratedMultilabelClassifier(random_state=0),
        )
    )
    assert stack <= 1.01 * tree


def test_the_hidden_layer_learns_what_a_line_cannot():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(20_000, 2)).astype(np.float32)
    eta = expit(2 * abs(inputs[:, 1]) + inputs[:, 0] - 2)
    network = fit_network(inputs, rng.random(len(eta)) < eta, np.ones(len(eta)), 1, 0)
    assert abs(network(inputs, 1) - eta).mean() < 0.02


@pytest.mark.parametrize("seed", range(5))
def test_profiles_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    starts = np.append(0, rng.integers(1, 4, 9).cumsum())
    known, rows = (
        (rng.random((n, 30)) * (rng.random((n, 30)) < 0.2)).astype("f4")
        for n in (starts[-1], 20)
    )
    listed = sparse.csr_array(rng.random((20, 9)) < 0.4)
    pairs = Ranking(listed.indices, listed.data, listed.indptr)
    profiles = Profiles.of(sparse.csr_array(known), starts)
    found = profiles.compare(sparse.csr_array(rows), pairs, 1)
    for values, every in zip(
        found, [rows @ known.T, (rows > 0) @ known.T**2], strict=True
    ):
        best = np.maximum.reduceat(every, starts[:-1], axis=1)
        assert_allclose(values, best[listed.nonzero()], rtol=1e-5)


def test_the_mean_is_exact_and_its_candidates_are_the_union():
    members = [
        ("tree", LabelTreeClassifier(n_candidates=3, random_state=0)),
        ("near", MultilabelNeighborsClassifier(n_neighbors=2)),
    ]
    stack = Stack(members, final_estimator="mean", weights=[3, 1]).fit(X, Y)
    tree, near = (clone(model).fit(X, Y).predict_proba(X) for _, model in members)
    assert_allclose(stack.predict_proba(X), 0.75 * tree + 0.25 * near, atol=1e-6)
    assert stack.predict_candidates(X).nnz == np.count_nonzero(tree + near)
    assert_array_equal(dense(stack.named_estimators_.near.predict_proba(X)), near)


def test_a_dense_member_proposes_only_its_best_labels():
    proba = np.random.default_rng(0).random((30, 500))
    stack = Stack([("a", PrecomputedProbabilities())]).fit(proba, proba > 0.998)
    found = stack.predict_candidates(proba).indices.reshape(30, 100)
    assert_array_equal(found, np.sort(np.argsort(-proba)[:, :100]))


@pytest.mark.parametrize(
    "final", [None, LogisticRegression(max_iter=999), LinearDiscriminantAnalysis()]
)
@pytest.mark.parametrize("rule", [TopKClassifier, NDCGOptimalClassifier])
def test_members_may_have_their_own_vectorisers(rule, final):
    members = [
        ("svm", make_pipeline(TfidfVectorizer(), LinearSVC())),
        ("unweighted", make_pipeline(CountVectorizer(), KNeighborsClassifier())),
        ("near", make_pipeline(TfidfVectorizer(), MultilabelNeighborsClassifier())),
    ]
    model = rule(Stack(members, final_estimator=final), k=1, random_state=0)
    assert model.fit(TEXTS, TAGS).predict(["bbb1 bbb2", "ccc0 ccc3"]) == [
        ["wine"],
        ["cheese"],
    ]


@pytest.mark.parametrize("wrap", [lambda stack: stack, TopKClassifier])
def test_a_frozen_member_is_matched_by_name_and_brings_its_labels(wrap):
    tree = LabelTreeClassifier(label_names=[*TOPICS[::-1], "tea"], random_state=0)
    frozen = make_pipeline(TfidfVectorizer(), tree).fit(TEXTS, TAGS)
    stack = Stack([("old", FrozenEstimator(frozen))], final_estimator="mean")
    model = wrap(stack).fit(*tagged_texts(seed=1))
    assert model.classes_.tolist() == sorted([*TOPICS, "tea"])
    expected = frozen.predict_proba(TEXTS)[:, np.argsort(tree.label_names)]
    assert_allclose(dense(model.predict_proba(TEXTS)), dense(expected), atol=1e-7)


def test_a_frame_of_ready_scores_is_matched_by_name():
    frame = pd.DataFrame({t: [0.9 * (t in row) for row in TAGS] for t in TOPICS})
    stack = Stack([("a", PrecomputedProbabilities())], random_state=0).fit(frame, TAGS)
    assert [*map(set, stack.predict(frame))] == [*map(set, TAGS)]


def test_weights_reach_the_second_stage():
    proba, y = np.full((400, 2), 0.5), np.tile([[1, 0], [0, 0]], (200, 1))
    stack = Stack([("a", PrecomputedProbabilities())], random_state=0)
    stack.fit(proba, y, sample_weight=1 + 8 * y[:, 0])
    assert stack.predict_proba(proba)[0, 0] == pytest.approx(0.9, abs=0.04)


def test_parameters_of_members_can_be_set():
    stack = Stack([("a", LabelTreeClassifier()), ("b", LinearSVC())])
    stack = clone(stack).set_params(a__C=2, b=LogisticRegression(), b__tol=0.5, cv=2)
    params = stack.get_params()
    assert (params["a__C"], params["b__tol"], params["cv"]) == (2, 0.5, 2)
    assert isinstance(stack.estimators[1][1], LogisticRegression)


class NeverFitted(LabelTreeClassifier):
    def fit(self, X, y):
        pytest.fail("A member was fitted before the bad input was noticed.")


SLOW = "slow", NeverFitted()
OTHER_LABELS = FrozenEstimator(LabelTreeClassifier().fit(X, Y[:, :5]))
FEWER_ROWS = make_pipeline(
    FunctionTransformer(lambda X: expit(X[1:, :12])),
    PrecomputedProbabilities(),
)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"estimators": []}, "at least one member"),
        ({"estimators": [LabelTreeClassifier()]}, r"\(name, estimator\) pair"),
        ({"estimators": [SLOW, SLOW]}, "must be distinct"),
        ({"estimators": [("cv", LinearSVC())]}, "not parameters"),
        ({"estimators": [SLOW, ("b", TfidfVectorizer())]}, "'b'.*predict_proba"),
        ({"estimators": [SLOW, ("b", OTHER_LABELS)]}, "'b'.*12 labels were expected"),
        ({"estimators": [SLOW, ("b", FEWER_ROWS)]}, "'b'.* rows and"),
        ({"estimators": [SLOW, ("b", system(slice(12)))]}, "'b'.*X"),
        ({"final_estimator": "median"}, "final_estimator must be"),
        ({"final_estimator": LinearSVC()}, "final_estimator must be"),
        ({"weights": [1]}, "only with final_estimator='mean'"),
        ({"final_estimator": "mean", "weights": [1, 2]}, "weights"),
        ({"final_estimator": "mean", "weights": [0]}, "all zero"),
        ({"cv": 1}, "cv"),
    ],
)
def test_bad_input_is_refused_before_any_member_is_fitted(params, message):
    stack = Stack(**{"estimators": [SLOW]} | params)
    with pytest.raises((TypeError, ValueError), match=message):
        stack.fit(X, Y)
    assert not hasattr(stack, "classes_")


def test_a_member_whose_labels_have_other_names_gets_a_warning():
    other = LabelTreeClassifier(label_names=[*"abcdefghijkl"]).fit(X, Y)
    stack = Stack([("old", FrozenEstimator(other))], label_names=[*"mnopqrstuvwx"])
    with pytest.warns(UserWarning, match="'old', such as 'a', share no name"):
        stack.fit(X, Y)
