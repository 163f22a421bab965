import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from skxmlc import FrankWolfeMacroClassifier, PrecomputedProbabilities, TopKClassifier
from skxmlc.datasets import make_long_tail_classification
from skxmlc.metrics import f1_at_k, precision_at_k
from skxmlc.model_selection import tradeoff_path

X, Y, ETA = make_long_tail_classification(
    900, n_labels=25, return_eta=True, random_state=0
)
PLAIN = {"calibrate": False, "smoothing": 0}


def rule(base=None, **params):
    base = PrecomputedProbabilities() if base is None else base
    return FrankWolfeMacroClassifier(base, **{"k": 3, "random_state": 0, **params})


def point(y, predicted, weight=None):
    shared = {"k": 3, "sample_weight": weight}
    return precision_at_k(y, predicted, **shared), f1_at_k(
        y, predicted, average="macro", **shared
    )


@pytest.fixture(scope="module")
def path():
    return tradeoff_path(rule(), ETA, Y)


def test_it_trades_precision_for_the_macro_metric(path):
    assert path.precision[0] > path.precision[-1] + 0.01
    assert path.macro[-1] > path.macro[0] + 0.01
    assert len(repr(path).splitlines()) == len(path.macro_weights) + 1


@pytest.mark.parametrize("grouped", [False, True])
def test_each_point_is_the_pooled_cross_validation_of_its_rule(grouped):
    groups = np.arange(900) // 30 if grouped else None
    weight = np.random.default_rng(0).uniform(0.5, 2, 900)
    found = tradeoff_path(
        rule(**PLAIN), ETA, Y, macro_weights=[0.8], sample_weight=weight, groups=groups
    )
    predicted = np.zeros_like(Y)
    folds = (GroupKFold if grouped else KFold)(3, shuffle=True, random_state=0)
    for train, test in folds.split(ETA, groups=groups):
        model = rule(macro_weight=0.8, **PLAIN).fit(ETA[train], Y[train], weight[train])
        predicted[test] = model.predict(ETA[test])
    assert_allclose([found.precision[1], found.macro[1]], point(Y, predicted, weight))


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("top-k", {}),
        ("power 0.25", {"label_weight": "power", "power": 0.25}),
        ("power 0.5", {"label_weight": "power"}),
        ("log", {"label_weight": "log"}),
        ("prior", {"label_weight": "prior"}),
    ],
)
def test_baselines_are_the_top_k_rule_s_results(path, name, params):
    model = TopKClassifier(PrecomputedProbabilities(), k=3, **params).fit(ETA, Y)
    assert_allclose(path.baselines[name], point(Y, model.predict(ETA)))


def test_the_base_is_fitted_no_more_than_by_one_fit():
    fits = []

    class Spy(DecisionTreeClassifier):
        def fit(self, X, y, sample_weight=None):
            fits.append(len(X))
            return super().fit(X, y, sample_weight)

    found = tradeoff_path(rule(Spy(max_depth=4)), X, Y)
    found.best_estimator(0.05).predict(X)
    assert sorted(fits) == [600, 600, 600, 900]


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (make_pipeline(StandardScaler(), rule(LogisticRegression())), Y[:, :6]),
        (FrankWolfeMacroClassifier(k=3, random_state=0), sparse.csr_array(Y)),
        (rule(LogisticRegression(), cv=0.3, refit=False, budget="at_most"), Y[:, :6]),
        (rule(LogisticRegression(), k=1), ETA[:, :4].argmax(axis=1)),
    ],
    ids=["pipeline", "tree", "single split", "classes"],
)
def test_its_classifiers_equal_those_fitted_one_by_one(model, y):
    found = tradeoff_path(model, X, y, macro_weights=[1, 0.7])
    name = next(n for n in model.get_params() if n.endswith("macro_weight"))
    assert not hasattr(model, "classes_")
    for weight, fitted in zip([0, 0.7, 1], found.estimators, strict=True):
        assert fitted.get_params()[name] == weight
        alone = clone(fitted).fit(X, y)
        assert (fitted.decision_function(X) != alone.decision_function(X)).sum() == 0


def test_a_random_state_instance_gives_the_classifier_of_one_fit():
    model = rule(
        DecisionTreeClassifier(max_depth=3),
        metric="hmean",
        random_state=np.random.RandomState(0),
    )
    found = tradeoff_path(model, X, Y[:, :6], macro_weights=[0.5, 1]).estimators[-1]
    assert len(found.mixture_) > 1
    assert_array_equal(found.predict(X), model.fit(X, Y[:, :6]).predict(X))


@pytest.mark.parametrize("asks", [False, True])
def test_routed_weights_reach_the_transformers_that_ask(asks):
    weight = 1.0 + (X[:, 0] > 0)
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=asks)
        model = make_pipeline(scaler, rule(LogisticRegression()))
        found = tradeoff_path(
            model, X, Y[:, :4], macro_weights=[1], sample_weight=weight
        )
    mean = np.average(X, axis=0, weights=weight if asks else None)
    assert_allclose(found.estimators[1][0].mean_, mean, atol=1e-6)


@pytest.mark.parametrize("loss", [0, 0.01, 0.05, 1])
def test_the_chosen_point_is_the_best_within_the_loss(path, loss):
    allowed = [
        i for i, p in enumerate(path.precision) if 1 - p / path.precision[0] <= loss
    ]
    best = max(allowed, key=path.macro.__getitem__)
    assert path.best_estimator(max_precision_loss=loss) is path.estimators[best]


def test_zero_is_always_on_the_path():
    found = tradeoff_path(rule(), ETA, Y, macro_weights=[1, 0.5, 1])
    assert_array_equal(found.macro_weights, [0, 0.5, 1])


def test_bad_input_is_refused(path):
    with pytest.raises(TypeError, match="must be a FrankWolfeMacroClassifier"):
        tradeoff_path(TopKClassifier(), X, Y)
    for weights in ([2], [np.nan], 0.5):
        with pytest.raises(ValueError, match="macro_weights must list numbers"):
            tradeoff_path(rule(), ETA, Y, macro_weights=weights)
    with pytest.raises(ValueError, match="n_splits"):
        tradeoff_path(rule(), ETA, Y, n_splits=1)
    with pytest.raises(ValueError, match=r"Only 2 group\(s\) .* are held out"):
        tradeoff_path(rule(cv=0.25), ETA, Y, groups=np.arange(900) % 2)
    with pytest.raises(ValueError, match="max_precision_loss"):
        path.best_estimator(2)


def test_an_exclusion_whose_rows_are_in_another_order_gets_the_warning_of_fit():
    pd = pytest.importorskip("pandas")
    proba = pd.DataFrame(np.random.default_rng(0).random((30, 4)))
    rule = FrankWolfeMacroClassifier(PrecomputedProbabilities(), max_iter=1)
    with pytest.warns(UserWarning, match="row index of exclude"):
        tradeoff_path(
            rule, proba, proba > 0.5, macro_weights=[0], exclude=(proba < 0.1)[::-1]
        )
