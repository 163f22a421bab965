"""``cv="loo"``: held-out probabilities from one fit, alone and in combination."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logit
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, normalize

from skxmlc import (
    CalibratedMultilabelClassifier,
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    MultilabelNeighborsClassifier,
    StackedMultilabelClassifier,
    TextEnsembleClassifier,
    TopKClassifier,
)
from skxmlc.datasets import make_long_tail_classification
from skxmlc.metrics import get_scorer, precision_at_k
from skxmlc.model_selection import cross_val_predict, tradeoff_path
from tests.conformance import combinations

X, Y = make_long_tail_classification(600, 300, 24, sparse_features=True, random_state=0)
X = sparse.csr_array(abs(X))
TEXTS = [" ".join(f"w{j}x" for j in row.indices) for row in sparse.csr_matrix(X)]
BASES = {
    "tree": LabelTreeClassifier(random_state=0),
    "trees": LabelTreeClassifier(n_trees=2, max_leaf_size=8, random_state=0),
    "neighbors": MultilabelNeighborsClassifier(),
    "stack": StackedMultilabelClassifier(random_state=0),
    "mean": StackedMultilabelClassifier(final_estimator="mean", random_state=0),
    "text": TextEnsembleClassifier(random_state=0),
}


def left_out(base, X, y, **params):
    return cross_val_predict(
        base, X, y, cv="loo", method="predict_proba", params=params
    )


def rows_for(name, rows):
    return [TEXTS[i] for i in rows] if name == "text" else X[rows]


def skill(Y, proba):
    """Return the mean AUC of the common labels, which is 0.5 for chance."""
    common = Y.sum(axis=0) >= 0.03 * len(Y)
    return roc_auc_score(Y[:, common], proba[:, common])


def features(kind):
    dense = np.random.default_rng(0).normal(size=(150, 10)) + Y[:150, :10]
    joined = sparse.hstack([X[:150], dense], format="csr")
    copied = sparse.hstack([X[:150] / 12] * 9, format="csr")  # As pieces of words are.
    return {"sparse": X[:150], "dense": dense, "joined": joined, "copied": copied}[kind]


@pytest.mark.parametrize("kind", ["sparse", "dense", "joined", "copied"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_tree_comes_near_true_refits(kind, is_weighted):
    """A single node has no structure to change, and is given its scaled features."""
    rows, y, tested = features(kind), Y[:150, :8], range(12)
    rows = rows if kind in ("sparse", "copied") else rows / 3
    weight = 1.0 + is_weighted * (np.arange(150) % 3)
    tree = LabelTreeClassifier(scale=False, tol=1e-3, max_iter=999, random_state=0)
    fitted = clone(tree).fit(rows, y, weight)

    def without(row):
        refit = clone(tree).fit(rows, y, weight * (np.arange(150) != row))
        # The link is held fixed, so that only the margins are compared.
        (new,), (old,) = refit._trees[0].levels, fitted._trees[0].levels
        level = new._replace(slopes=old.slopes, intercepts=old.intercepts)
        refit._trees[0].levels[0] = level
        return refit.predict_proba(rows[[row]])[0]

    true = np.array([without(row) for row in tested])
    estimate = left_out(tree, rows, y, sample_weight=weight)[tested]
    plain = fitted.predict_proba(rows[tested])
    assert abs(estimate - true).mean() < abs(plain - true).mean() / 3


def test_short_and_long_rows_are_both_corrected_by_the_right_amount():
    """Long rows share many features with each other, and short rows hardly any."""
    rng = np.random.default_rng(0)
    is_long, y = np.arange(3000) % 8 == 0, rng.random((3000, 64)) < 0.03
    rows = y @ (rng.random((64, 300)) < 0.02) & (rng.random((3000, 300)) < 0.4)
    rows |= rng.random(rows.shape) < 0.01
    topics = rng.random((10, 300)) < 0.5
    rows[is_long] |= topics[rng.integers(10, size=is_long.sum())]
    rows = normalize(sparse.csr_array(rows, dtype=float))
    folds = KFold(20, shuffle=True, random_state=0)
    true = cross_val_predict(BASES["tree"], rows, y, cv=folds, method="predict_proba")
    error = logit(left_out(BASES["tree"], rows, y)) - logit(true)
    for some in is_long, ~is_long:
        bias = error[some][y[some]].mean() - error[some][~y[some]].mean()
        assert abs(bias) < 0.7  # One factor for all gives the long rows -2.5.


def test_the_neighbours_equal_true_refits():
    rows, y = X[np.r_[:60, :5]], Y[np.r_[:60, 60:65]]
    model = MultilabelNeighborsClassifier(n_neighbors=5)
    estimate = left_out(model, rows, y)
    for row in range(10):
        others = np.flatnonzero(np.r_[:60, :5] != row)
        true = model.fit(rows[others], y[others]).predict_proba(rows[[row]])
        assert_allclose(estimate[[row]], true, atol=1e-6)


def test_features_that_recur_lose_only_the_row_itself():
    rows, y = np.eye(3)[np.arange(90) % 3], Y[:90]
    model = MultilabelNeighborsClassifier()
    estimate = left_out(model, rows, y)
    for row in range(6):
        model.fit(np.delete(rows, row, 0), np.delete(y, row, 0))
        assert_allclose(estimate[[row]], model.predict_proba(rows[[row]]), atol=1e-6)
    classes = np.where(np.arange(90) % 10, np.arange(90) % 3, 3)
    proba = left_out(BASES["tree"], rows, classes)
    assert_array_equal(proba.argmax(axis=1), np.arange(90) % 3)


@pytest.mark.parametrize("name", BASES)
@pytest.mark.parametrize("repeats", ["none", "copies", "weights"])
def test_shuffled_labels_show_no_skill(name, repeats):
    rng = np.random.default_rng(0)
    counts, rows, params = rng.choice([1, 2, 12], 400), np.arange(400), {}
    if repeats == "copies":
        rows = rng.permutation(rows.repeat(counts))
    if repeats == "weights":
        params = {"sample_weight": counts / 3}
    y = Y[rng.permutation(400)][rows]
    proba = left_out(BASES[name], rows_for(name, rows), y, **params)
    first = np.unique(rows, return_index=True)[1]
    y, proba = y[first], proba[first]
    assert precision_at_k(y, proba, k=3) < np.sort(y.mean(axis=0))[-3:].mean() + 0.02
    # Even true refits are below chance: without a row, its labels are a little rarer.
    # A second stage can turn that around, so it gets the same room above chance.
    assert 0.38 < skill(y, proba) < (0.6 if name in ("stack", "text") else 0.56)


@pytest.mark.parametrize("name", BASES)
def test_left_out_rows_score_like_new_rows(name):
    train, test = rows_for(name, np.arange(300)), rows_for(name, np.arange(300, 600))
    own = left_out(BASES[name], train, Y[:300])
    new = clone(BASES[name]).fit(train, Y[:300]).predict_proba(test)
    assert precision_at_k(Y[:300], own, k=3) == pytest.approx(
        precision_at_k(Y[300:], new, k=3), abs=0.05
    )
    brier = ((own - Y[:300]) ** 2).mean(), ((new - Y[300:]) ** 2).mean()
    assert brier[0] == pytest.approx(brier[1], rel=0.12)


@pytest.mark.parametrize("name", BASES)
def test_odd_rows_give_finite_probabilities_on_any_threads(name):
    rows, y = np.arange(300), np.c_[Y[:300], np.arange(300) == 5]
    given = rows_for(name, rows)
    if name == "text":
        given[0] = ""
    else:
        given = sparse.csr_array(given.multiply((rows > 0)[:, np.newaxis]))
    weight = 1.0 * (rows != 1)
    one, two = (
        left_out(
            clone(BASES[name]).set_params(n_jobs=n), given, y, sample_weight=weight
        )
        for n in (1, 2)
    )
    assert ((one >= 0) & (one <= 1)).all()
    assert one[5, -1] == 0
    assert_array_equal(one, two)


@pytest.mark.parametrize("name", ["tree", "trees", "neighbors"])
def test_a_row_of_weight_0_is_a_new_row(name):
    weight = np.arange(600) % 3
    own = left_out(BASES[name], X, Y, sample_weight=weight)
    new = clone(BASES[name]).fit(X, Y, weight).predict_proba(X[::3])
    assert_array_equal(own[::3], new)


@pytest.mark.parametrize("name", ["tree", "trees", "neighbors"])
def test_the_base_that_is_kept_is_that_of_a_plain_fit(name):
    rule = FrankWolfeMacroClassifier(BASES[name], k=2, cv="loo").fit(X, Y)
    plain = TopKClassifier(BASES[name]).fit(X, Y)
    assert vars(rule.estimator_).keys() == vars(plain.estimator_).keys()
    assert len(pickle.dumps(rule.estimator_)) == len(pickle.dumps(plain.estimator_))
    assert_array_equal(*(m.estimator_.predict_proba(X).data for m in (rule, plain)))


@pytest.mark.parametrize("form", combinations.FORMS)
@pytest.mark.parametrize("name", ["tree", "neighbors", "stack", "text"])
def test_each_form_of_y_gives_the_form_of_predict_proba(name, form):
    rows = combinations.TEXTS if name == "text" else combinations.FEATURES
    y = combinations.labels(form)
    proba, usual = left_out(BASES[name], rows, y), clone(BASES[name]).fit(rows, y)
    usual = usual.predict_proba(rows)
    assert (type(proba), proba.shape) == (type(usual), usual.shape)
    if form == "classes":
        assert_allclose(proba.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.filterwarnings("ignore:On held-out rows")
@pytest.mark.parametrize("wrapper", ["pipeline", "stack", "mean", "rule"])
@pytest.mark.parametrize("name", ["tree", "neighbors", "stack", "frozen", "array"])
def test_wrappers_subclasses_and_memory_change_nothing(name, wrapper, tmp_path):
    combination = combinations.Combination(name, (wrapper,), "frank_wolfe", "frame")
    results = []
    for disguised, memory in (True, None), (False, tmp_path), (False, tmp_path):
        rule, rows, y = combination.build(disguised=disguised)
        every_cv = [key for key in rule.get_params() if key.split("__")[-1] == "cv"]
        rule.set_params(memory=memory, **dict.fromkeys(every_cv, "loo"))
        rule.fit(rows, y, exclude=["ale"])
        rule = rule if disguised else pickle.loads(pickle.dumps(rule))
        results.append(rule.predict_proba(rows))
    assert_allclose(results[0], results[1], atol=1e-6)
    assert_array_equal(results[1], results[2])


class Counted(LabelTreeClassifier):
    n_fits = 0

    def fit(self, X, y, sample_weight=None):
        Counted.n_fits += 1
        return super().fit(X, y, sample_weight)


@pytest.fixture
def tree():
    Counted.n_fits = 0
    return Counted(random_state=0)


def test_everything_that_takes_it_fits_the_base_once(tree):
    stack = StackedMultilabelClassifier([("tree", make_pipeline(MaxAbsScaler(), tree))])
    rule = FrankWolfeMacroClassifier(tree, k=2, cv="loo", max_iter=2)
    rule.fit(X, Y)
    clone(rule).set_params(estimator=stack).fit(X, Y)
    CalibratedMultilabelClassifier(tree, cv="loo").fit(X, Y)
    stack.set_params(cv="loo").fit(X, Y)
    tradeoff_path(rule, X, Y)
    assert Counted.n_fits == 5
    GridSearchCV(rule, {"cv": ["loo"]}, scoring=get_scorer("precision@2"), cv=2).fit(
        X, Y
    )
    assert Counted.n_fits == 8


def test_a_member_s_transformers_are_fitted_once(tree):
    calls = []
    scaler = FunctionTransformer(lambda rows: calls.append(rows.shape[0]) or rows)
    StackedMultilabelClassifier([("a", make_pipeline(scaler, tree))], cv="loo").fit(
        X, Y
    )
    assert calls.count(len(Y)) == 1


def test_what_needs_folds_is_refused_before_the_base_is_fitted(tree):
    def refused(cause, model, **params):
        with pytest.raises(ValueError, match=f"{cause}.*Use folds"):
            model.set_params(cv="loo").fit(X, Y, **params)

    groups, other = np.arange(600) // 2, LogisticRegression()
    selecting = make_pipeline(SelectKBest(chi2), tree)
    for cls in FrankWolfeMacroClassifier, CalibratedMultilabelClassifier:
        refused("groups", cls(tree), groups=groups)
        refused("refit=False", cls(tree, refit=False))
        refused("LogisticRegression", cls(other))
        refused("all labels at once", cls(tree, base_mode="per_label"))
        refused("learns from y", cls(selecting))
    stack = StackedMultilabelClassifier
    refused("groups", stack([("tree", tree)]), groups=groups)
    refused("LogisticRegression", stack([("tree", tree), ("other", other)]))
    refused("learns from y", stack([("tree", selecting)]))
    refused("learns from y", stack([("tree", tree), ("later", selecting)]))
    with pytest.raises(ValueError, match=r"'predict_proba'.*Use folds"):
        cross_val_predict(tree, X, Y, cv="loo")
    with pytest.raises(ValueError, match=r"groups.*Use folds"):
        cross_val_predict(tree, X, Y, cv="loo", method="predict_proba", groups=groups)
    assert Counted.n_fits == 0


def test_a_base_that_holds_out_only_some_rows_is_refused():
    with pytest.raises(ValueError, match="does not hold out each row"):
        left_out(StackedMultilabelClassifier(cv=0.3), X, Y)


@pytest.mark.parametrize("name", ["neighbors", "stack"])
def test_identical_rows_get_a_bounded_number_of_candidates(name):
    for n in 400, 4000:
        rows, y = np.ones((n, 3)), sparse.eye(n, format="csr", dtype=int)
        model = clone(BASES[name]).fit(rows, y)
        assert model.predict_proba(rows[:1]).nnz <= 200
