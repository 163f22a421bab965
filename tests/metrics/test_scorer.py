import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from skxmlc import metrics
from skxmlc._core.request import Ranker
from skxmlc._inputs.axis import LabelAxis
from skxmlc._utils import rows as _response
from skxmlc.metrics import get_scorer, get_scorer_names

X, Y = make_multilabel_classification(60, 6, n_classes=6, random_state=0)
X = X + np.random.default_rng(0).random(X.shape)
WEIGHT = np.random.default_rng(1).random(60)
SPLIT = [(np.arange(40), np.arange(40, 60))]


class Echo(ClassifierMixin, BaseEstimator):
    """X is its probabilities, and its decision function disagrees with them."""

    def fit(self, X, y):
        self.classes_ = np.arange(X.shape[1])
        self.block_sizes_ = []
        return self

    def predict_proba(self, X):
        self.block_sizes_.append(X.shape[0])
        return X

    def decision_function(self, X):
        return -X


class Rule(Echo, Ranker):
    def _scored_labels(self, get_X):
        return LabelAxis(len(self.classes_), None)

    @property
    def _multiclass(self):
        return len(self.classes_) == 2


@pytest.mark.parametrize("name", get_scorer_names())
def test_every_pickled_scorer_equals_its_metric(name):
    metric = name.removesuffix("@k")
    options = {"beta": 2} if "fbeta" in name else {}
    if name.startswith("ps_"):
        options = {"inverse_propensity": metrics.inverse_propensity(Y)}
    scorer = pickle.loads(pickle.dumps(get_scorer(f"{metric}@2", **options)))
    if name.startswith(("macro_", "micro_", "weighted_")):
        options["average"], metric = metric.split("_", 1)
    function = getattr(metrics, f"{metric.removeprefix('neg_')}_at_k")
    sign = -1 if name.startswith("neg_") else 1
    expected = sign * function(Y, X, k=2, sample_weight=WEIGHT, **options)
    assert scorer(Echo().fit(X, Y), X, Y, sample_weight=WEIGHT) == expected


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(FunctionTransformer(), model),
        lambda model: FrozenEstimator(model.fit(X, Y)),
        lambda model: GridSearchCV(
            make_pipeline(model), {}, scoring=get_scorer("dcg@1"), cv=SPLIT
        ),
    ],
)
@pytest.mark.parametrize(("model", "sign"), [(Rule, -1), (Echo, 1)])
def test_only_a_rule_is_judged_by_its_decision_function(wrap, model, sign):
    score = get_scorer("ndcg@2")(wrap(model()).fit(X, Y), X, sparse.csr_array(Y))
    assert score == metrics.ndcg_at_k(Y, sign * X, k=2)


@pytest.mark.parametrize(
    ("container", "sizes"), [(np.array, [25, 25, 10]), (sparse.csr_array, [25, 35])]
)
def test_dense_scores_are_fetched_in_blocks(container, sizes, monkeypatch):
    monkeypatch.setattr(_response, "_CELLS_PER_BLOCK", 25 * 6)
    scores = container(np.where(X > 9, X.round(), 0))
    model = Echo().fit(X, Y)
    assert get_scorer("ndcg@3")(model, scores, Y) == metrics.ndcg_at_k(Y, scores, k=3)
    assert model.block_sizes_ == sizes


@pytest.mark.filterwarnings("ignore:Label .* is present in all")
@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(5, random_state=0),
        OneVsRestClassifier(LogisticRegression()),
        OneVsRestClassifier(RidgeClassifier()),
        make_pipeline(OneVsRestClassifier(RidgeClassifier(alpha=1e-3))),
    ],
)
def test_constant_labels_rank_first_and_last(model):
    y = np.column_stack([np.ones(60, int), Y, np.zeros(60, int)])
    model = clone(model).fit(X, y)
    everything, far_out = np.ones_like(y), X**2
    assert get_scorer("macro_recall@1", labels=[0])(model, far_out, everything) == 1
    assert get_scorer("macro_recall@7", labels=[7])(model, far_out, everything) == 0
    assert get_scorer("recall@8")(model, far_out, everything) == 1


def test_two_labels_are_not_taken_for_two_classes():
    y = Y[:, :2]
    model = OneVsRestClassifier(LogisticRegression()).fit(X, y)
    expected = metrics.precision_at_k(y, model.predict_proba(X), k=1)
    assert get_scorer("precision@1")(model, X, y) == expected


@pytest.mark.parametrize("model", [LogisticRegression(max_iter=999), RidgeClassifier()])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_classes_unseen_in_training_are_misses(model, n_classes):
    y = np.array(["c", "a", "d"], dtype=object)[Y.sum(axis=1) % n_classes]
    model = clone(model).fit(X, y)
    prediction = model.predict(X)
    for n_unseen in 0, 6:
        y[:n_unseen] = "b"
        for name, options in [
            ("precision@1", {}),
            ("recall@1", {"zero_division": 1}),
            ("micro_recall@1", {}),
            ("ps_precision@1", {"inverse_propensity": [2] * n_classes}),
        ]:
            score = get_scorer(name, **options)(model, X, list(y))
            assert_allclose(score, accuracy_score(y, prediction))
        expected = f1_score(y, prediction, average="macro")
        assert_allclose(get_scorer("macro_f1@1")(model, X, y), expected)


def test_a_binary_rule_may_rule_a_class_out():
    rule, lead = Rule().fit(X[:, :2], None), np.array([np.inf, -np.inf, 0.0, 1.0])
    assert get_scorer("hit_rate@1")(rule, -lead, [1, 0, 0, 1]) == 1
    assert get_scorer("hit_rate@2")(rule, -lead, [0, 1, 1, 0]) == 0.5


def search_score(tree, scoring, **params):
    search = GridSearchCV(tree, {}, scoring=scoring, cv=SPLIT, refit=False)
    return search.set_params(error_score="raise").fit(X, Y, **params).cv_results_


@pytest.fixture
def tree():
    return DecisionTreeClassifier(max_depth=2, random_state=0)


@pytest.mark.filterwarnings("error")
def test_a_search_passes_weights_as_it_does_to_its_own_scorers(tree):
    # Whether it does, without routing, depends on the version of scikit-learn.
    y = Y.sum(axis=1) % 2
    scoring = {"ours": get_scorer("precision@1"), "theirs": "accuracy"}
    search = GridSearchCV(tree, {}, scoring=scoring, cv=SPLIT, refit="ours")
    results = search.fit(X, y, sample_weight=WEIGHT).cv_results_
    assert_allclose(results["mean_test_ours"], results["mean_test_theirs"])
    search.set_params(scoring=scoring["ours"], refit=True)
    assert (
        search.fit(X, y, sample_weight=WEIGHT).best_score_ == results["mean_test_ours"]
    )


@config_context(enable_metadata_routing=True)
def test_routing_obeys_each_request(tree):
    scorer = get_scorer("ndcg@2")
    scoring = {
        str(request): pickle.loads(
            pickle.dumps(get_scorer("ndcg@2").set_score_request(sample_weight=request))
        )
        for request in (True, False, "other")
    }
    tree.set_fit_request(sample_weight=False)
    results = search_score(tree, scoring, sample_weight=WEIGHT, other=1 - WEIGHT)
    tree.fit(X[:40], Y[:40])
    for name, weight in (
        ("True", WEIGHT[40:]),
        ("False", None),
        ("other", 1 - WEIGHT[40:]),
    ):
        assert results[f"mean_test_{name}"] == scorer(tree, X[40:], Y[40:], weight)
    with pytest.raises(UnsetMetadataPassedError, match="set_score_request"):
        search_score(tree, scorer, sample_weight=WEIGHT)


def test_a_request_needs_routing():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        get_scorer("ndcg@2").set_score_request(sample_weight=True)


def test_repr_is_the_call():
    assert repr(get_scorer("fbeta@3", beta=2)) == "get_scorer('fbeta@3', beta=2)"


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("precision", {}, ValueError, "precision@5"),
        ("precision@k", {}, ValueError, "precision@5"),
        ("precision@0", {}, ValueError, "k must be"),
        ("macro_ndcg@5", {}, ValueError, "Unknown metric 'macro_ndcg'.*'macro_f1'"),
        (None, {}, TypeError, "must be a string"),
        ("f1@5", {"lables": [0]}, TypeError, "no option 'lables'"),
        ("f1@5", {"average": None}, TypeError, "belong in its name"),
        ("f1@5", {"zero_division": 7}, ValueError, "zero_division"),
        ("fbeta@5", {}, TypeError, "needs .*beta="),
        ("ps_ndcg@5", {}, TypeError, "needs .*inverse_propensity="),
    ],
)
def test_a_bad_scorer_is_refused_at_once(name, options, error, message):
    with pytest.raises(error, match=message):
        get_scorer(name, **options)


@pytest.mark.parametrize(
    ("model", "y", "error", "message"),
    [
        (LinearRegression(), Y, TypeError, "neither predict_proba nor"),
        (Echo(), Y[:, :5], ValueError, "5 labels, but the model scores 6"),
        (Echo(), Y[:5], ValueError, "same rows"),
        (Echo(), np.full(60, np.nan), ValueError, "contains NaN"),
        (DecisionTreeClassifier(), Y[:, 0], ValueError, "not fitted on 1-D"),
    ],
)
def test_a_mismatched_model_is_refused(model, y, error, message):
    with pytest.raises(error, match=message):
        get_scorer("ndcg@2")(clone(model).fit(X, Y), X, y)
