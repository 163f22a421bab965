"""One small instance of everything that can be saved, and what each one answers.

None holds an object of scikit-learn's, whose pickles open only in their own release.
"""

from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

from skxmlc import (
    CalibratedMultilabelClassifier,
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    MultilabelNeighborsClassifier,
    NDCGOptimalClassifier,
    PrecomputedProbabilities,
    StackedMultilabelClassifier,
    TextEnsembleClassifier,
    TopKClassifier,
    as_candidates,
    objectives,
)
from skxmlc._inputs.named_arrays import with_column_names
from skxmlc.datasets import make_long_tail_classification
from skxmlc.metrics import (
    Report,
    RunningReport,
    get_scorer,
    inverse_propensity,
    label_report_at_k,
    report_at_k,
)
from skxmlc.model_selection import (
    MultilabelStratifiedKFold,
    MultilabelStratifiedShuffleSplit,
    TradeoffPath,
    tradeoff_path,
)
from skxmlc.optimize import FrankWolfeResult, frank_wolfe

N_LABELS, N_FEATURES = 8, 40
METHODS = ("predict", "predict_proba", "decision_function", "inclusion_proba")


@cache
def build():
    """Return each case's name with its object, and the rows to ask it about."""
    X, Y = make_long_tail_classification(200, 5, N_LABELS, random_state=0)
    rng = np.random.default_rng(0)
    words = np.maximum(X @ rng.normal(size=(5, N_FEATURES)) - 3, 0)
    words[:, 0] = 2000 + X[:, 0]  # A full column among sparse ones is centred.
    proba = 0.3 * Y + 0.7 * rng.random(Y.shape)
    classes = np.array(["ash", "elm", "oak"])[X[:, :3].argmax(axis=1)]
    tree = LabelTreeClassifier(max_leaf_size=3, max_children=2, random_state=0)
    given = PrecomputedProbabilities()
    shared = {"k": 2, "random_state": 0}
    weighted = objectives.LabelWeighted(objectives.FBeta(2), np.arange(N_LABELS) + 1)

    def frank_wolfe_rule(base, **params):
        return FrankWolfeMacroClassifier(base, max_iter=5, **shared, **params)

    to_fit = {
        "tree": (LabelTreeClassifier(**tree.get_params() | {"n_trees": 2}), X, Y),
        "tree_sparse": (tree, words, sparse.csr_array(Y)),
        "tree_classes": (LabelTreeClassifier(scale=False, random_state=0), X, classes),
        "precomputed": (PrecomputedProbabilities(), proba, Y),
        "calibrated": (CalibratedMultilabelClassifier(random_state=0), X, Y),
        "top_k": (TopKClassifier(label_weight="power", **shared), X, Y),
        "top_k_per_label": (
            TopKClassifier(min_proba=0.2, base_mode="per_label", **shared),
            X,
            Y[:, :3],
        ),
        "ndcg": (NDCGOptimalClassifier(**shared), X, Y),
        "ndcg_precomputed": (NDCGOptimalClassifier(given, **shared), proba, Y),
        "frank_wolfe": (frank_wolfe_rule(None), X, Y),
        "frank_wolfe_independent": (
            frank_wolfe_rule(
                given, metric=weighted, sampling="independent", budget="at_most"
            ),
            proba,
            Y,
        ),
    }
    cases = {name: (m.fit(X, y), X) for name, (m, X, y) in to_fit.items()}
    named = ["precision", "recall", "jaccard", "balanced_accuracy", "gmean", "hmean"]
    metrics = [*named, weighted, objectives.LinearGain([[0, -1], [0, 5]])]
    others = {
        "objectives": [objectives.get_objective(metric) for metric in metrics],
        "scorer": get_scorer("macro_fbeta@2", beta=2),
        "report": report_at_k(Y, proba, k=[1, 2]),
        "result": frank_wolfe(proba, Y, k=2, max_iter=5),
        "path": tradeoff_path(frank_wolfe_rule(given), proba, Y, macro_weights=[1]),
    }
    cases |= {name: (saved, proba) for name, saved in others.items()}
    cases |= _since_format_2(X, Y, proba)
    cases |= _since_format_3(X, Y, proba)
    cases["text_encoded"] = _encoded_text(X, Y)
    return {name: (saved, rows[:20]) for name, (saved, rows) in cases.items()}


def _since_format_2(X, Y, proba):
    tags = [[f"tag{j}" for j in np.flatnonzero(row)] for row in Y]
    rule = FrankWolfeMacroClassifier(k=2, max_iter=5, random_state=0).fit(X, tags)
    cases = {"tags": (rule, X), "propensity": (inverse_propensity(tags), X)}
    scores = X @ np.random.default_rng(0).normal(size=(5, N_LABELS)) + Y
    scored = TopKClassifier(PrecomputedProbabilities(kind="score"), k=2)
    cases["scores"] = scored.fit(scores, Y), scores
    for name, rows in [("neighbors", X), ("neighbors_sparse", np.maximum(X - 0.5, 0))]:
        cases[name] = (
            MultilabelNeighborsClassifier(rows_per_feature=20).fit(rows, Y),
            rows,
        )
    rng = np.random.default_rng(0)
    joined = np.hstack([X, X[:, ::-1] ** 3, rng.random((200, N_FEATURES)) < 0.1])
    for name, model in [
        ("tree_joined", LabelTreeClassifier(random_state=0)),
        ("neighbors_joined", MultilabelNeighborsClassifier()),
    ]:
        cases[name] = model.fit(joined, Y), joined
    for name, final in [("stack", None), ("stack_mean", "mean")]:
        stack = StackedMultilabelClassifier(final_estimator=final, random_state=0)
        cases[name] = stack.fit(X, Y), X
    texts = [" ".join(f"word{j}" for j in np.flatnonzero(row > 0)) for row in X]
    cases["text"] = TextEnsembleClassifier(random_state=0).fit(texts, Y), texts
    running = RunningReport(k=[1, 2])
    running.update(Y, proba)
    pooled = [objectives.Micro("f1"), objectives.PowerMean("recall", 0.5)]
    others = {
        "combined_objectives": pooled,
        "running_report": running,
        "label_report": label_report_at_k(Y, proba, k=2),
        "folds": MultilabelStratifiedKFold(2, shuffle=True, random_state=0),
        "shuffle_split": MultilabelStratifiedShuffleSplit(2, random_state=0),
    }
    return cases | {name: (saved, proba) for name, saved in others.items()}


def count_letters(texts):
    """Encode texts. Saved cases refer to this function, so it must not change."""
    return np.array([[text.count(chr(97 + i)) for i in range(26)] for text in texts])


def _encoded_text(X, Y):
    texts = [" ".join("abcde"[j] * 3 for j in np.flatnonzero(row > 0)) for row in X]
    model = TextEnsembleClassifier(
        label_texts={0: "aaa"}, encoder=count_letters, random_state=0
    )
    return model.fit(texts, Y), texts


def _since_format_3(X, Y, proba):
    frame = pd.DataFrame(proba[:20], columns=list("hgfedcba"))
    named = as_candidates(frame, n_candidates=2)
    as_array = with_column_names(sparse.csr_array(named), named.columns)
    constraints = [
        objectives.Exposure(at_most=0.6),
        objectives.AtLeast(objectives.Micro("precision"), 0.8, relative=True),
    ]
    rule = FrankWolfeMacroClassifier(
        PrecomputedProbabilities(),
        k=2,
        metric=objectives.Coverage(20),
        max_iter=20,
        random_state=0,
        constraints=constraints,
        order="proba",
    )
    return {
        "named_matrix": (named, proba),
        "named_array": (as_array, proba),
        "constrained": (rule.fit(proba, Y), proba),
    }


def answers(saved, X):
    """Use an object as its owner would, and return the arrays that come out."""
    if isinstance(saved, list):
        rates = X[:4] / X[:4].sum(axis=0)
        return {"values": np.array([objective(*rates) for objective in saved])}
    if isinstance(saved, Report):
        return saved.groups | {n: np.array([*v.items()]) for n, v in saved.items()}
    if isinstance(saved, dict):
        return {name: np.array([*column.values()]) for name, column in saved.items()}
    if sparse.issparse(saved):
        return {"values": saved.toarray(), "names": saved.columns.astype(str)}
    if isinstance(saved, np.ndarray):
        return {"values": np.asarray(saved)}
    if isinstance(saved, RunningReport):
        resumed = deepcopy(saved)
        resumed.update(X[::-1] > 0.5, X)
        return answers(resumed.compute(), X)
    if hasattr(saved, "split"):
        return {"held_out": np.array([rows for _, rows in saved.split(X, X > 0.5)])}
    if isinstance(saved, FrankWolfeResult):
        a, b, weights = saved.mixture.a, saved.mixture.b, saved.mixture.weights
        return {"a": a, "b": b, "weights": weights, "history": saved.objective_history}
    if isinstance(saved, TradeoffPath):
        return answers(saved.best_estimator(), X) | {"macro": saved.macro}
    if callable(saved):
        return {"score": np.array(saved(PrecomputedProbabilities(), X, X[::-1] > 0.5))}
    found = {name: getattr(saved, name)(X) for name in METHODS if hasattr(saved, name)}
    return {
        n: v.toarray() if sparse.issparse(v) else np.array(v) for n, v in found.items()
    }


def assert_same(found, wanted):
    assert found.keys() == wanted.keys()
    for name, values in wanted.items():
        assert found[name].dtype == values.dtype, name
        if values.dtype.kind == "f":
            # The last bits of float32 sums depend on the processor.
            np.testing.assert_allclose(found[name], values, 1e-4, 1e-6, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], values, err_msg=name)
