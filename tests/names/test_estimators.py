"""Estimators learn from tags, and answer with them."""

import pickle
import subprocess
import sys
import tracemalloc
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from skxmlc import LabelTreeClassifier, TopKClassifier, ranked_labels, top_k
from skxmlc._inputs import target
from skxmlc._inputs.target import Target
from skxmlc.metrics import f1_at_k
from skxmlc.objectives import LabelWeighted
from tests.names.common import (
    ESTIMATORS,
    FRAME,
    FRAME_FORMS,
    NAMES,
    RULES,
    SHUFFLED,
    TAG_FORMS,
    TAGS,
    X,
    Y,
    dense,
    each,
    tags_of,
)
from tests.probability.common import Unfittable
from tests.saving.cases import build


@each("make", ESTIMATORS)
def test_tags_give_the_model_of_their_sparse_matrix(make):
    model, numbered = make().fit(X, TAGS), make().fit(X, sparse.csr_array(Y))
    assert model.classes_.tolist() == model.label_names_.tolist() == NAMES
    assert sparse.issparse(model.predict_proba(X))
    assert_array_equal(dense(model.predict_proba(X)), dense(numbered.predict_proba(X)))

    scores = getattr(model, "decision_function", model.predict_proba)(X)
    order, chosen = top_k(scores, 10)[0], dense(numbered.predict(X))
    expected = [
        [NAMES[j] for j in row if j >= 0 and on[j]]
        for row, on in zip(order, chosen, strict=True)
    ]
    assert model.predict(X) == expected
    assert {type(tag) for row in model.predict(X) for tag in row} == {str}
    assert model.score(X, TAGS) == model.score(X, Y) == numbered.score(X, Y)


@each("form", TAG_FORMS)
def test_every_container_of_tags_gives_the_same_labels(form):
    model = RULES["top_k"]().fit(X, form(TAGS))
    assert model.predict(X) == RULES["top_k"]().fit(X, TAGS).predict(X)
    assert {type(name) for name in model.classes_} == {str}
    assert model.score(X, form(TAGS)) == model.score(X, Y)


@given(st.lists(st.lists(st.text("ab é", max_size=2), max_size=4), min_size=1))
def test_tags_are_encoded_as_scikit_learn_does(rows):
    binarizer = MultiLabelBinarizer()
    expected, found = binarizer.fit_transform(rows), Target.read(rows)
    assert_array_equal(found.Y.toarray(), expected)
    assert found.Y.has_canonical_format
    assert found.names.tolist() == binarizer.classes_.tolist()


@pytest.mark.parametrize(
    "y",
    [
        [["b"], ["a"]],
        pd.Series([["b"], ["a"]]),
        np.array([["b", "b"], ["a", "a"]]),
        np.array([["b", "b"], ["a", "a"]], object),
    ],
)
def test_rows_of_equal_length_are_still_tags(y):
    assert TopKClassifier(DecisionTreeClassifier()).fit(X[:2], y).predict(X[:2]) == [
        ["b"],
        ["a"],
    ]


@pytest.mark.parametrize("names", [[30, 10, 20], [(2, "b"), (1, "z"), (2, "a")]])
def test_sets_may_hold_anything_sortable(names):
    y = [{names[0]}, {names[1], names[2]}, set()]
    model = TopKClassifier(DecisionTreeClassifier(), min_proba=0.5, k=2).fit(X[:3], y)
    assert model.classes_.tolist() == sorted(names)
    assert list(map(set, model.predict(X[:3]))) == y
    assert f1_at_k(y, model.predict(X[:3]), k=2, average="macro") == 1
    assert f1_at_k(y, ranked_labels(model, X[:3]), k=2, average="macro") == 1


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, pa.array])
def test_lists_of_zeros_and_ones_stay_a_matrix(form):
    model = RULES["top_k"]().fit(X, form(Y.tolist()))
    assert_array_equal(model.predict(X), RULES["top_k"]().fit(X, Y).predict(X))


def test_encoding_holds_nothing_of_size_rows_times_labels():
    size = 20_000
    rows = [[f"tag{i}", f"tag{i // 2}"] for i in range(size)]
    tracemalloc.start()
    try:
        found = Target.read(rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.Y.shape == (size, size)
    assert peak < 500 * size


@each("make", ESTIMATORS)
def test_y_is_validated_once_per_fit(make, monkeypatch):
    calls, check = [], target.check_label_matrix
    monkeypatch.setattr(
        target, "check_label_matrix", lambda *args: calls.append(1) or check(*args)
    )
    make().fit(X, Y)
    assert len(calls) == 1


@each("make", ESTIMATORS)
@each("form", FRAME_FORMS)
def test_frames_of_any_library_work_as_x_and_y(make, form):
    features = pd.DataFrame(X).add_prefix("x")
    try:
        LogisticRegression().fit(form(features), Y[:, 0]).feature_names_in_  # noqa: B018
    except AttributeError:
        pytest.skip("This scikit-learn does not know this kind of frame.")
    model, plain = make().fit(form(features), form(FRAME)), make().fit(X, Y)
    assert model.label_names_.tolist() == NAMES
    assert_array_equal(model.classes_, np.arange(10))
    assert_array_equal(model.predict(form(features)), plain.predict(X))
    assert model.score(form(features), form(FRAME[SHUFFLED])) == plain.score(X, Y)


@each("make", ESTIMATORS)
def test_label_names_name_a_matrix(make):
    model = make(label_names=NAMES).fit(X, sparse.csr_array(Y))
    assert model.label_names_.tolist() == NAMES
    assert model.score(X, TAGS) == model.score(X, FRAME[SHUFFLED]) == model.score(X, Y)
    assert list(map(sorted, make().fit(X, TAGS).predict(X))) == tags_of(
        model.predict(X)
    )


@each("make", ESTIMATORS)
@pytest.mark.parametrize("y", [TAGS, FRAME], ids=["tags", "frame"])
def test_label_names_fix_the_vocabulary_and_its_order(make, y):
    names = ["new", *SHUFFLED]
    model = make(label_names=names).fit(X, y)
    matrix = FRAME.assign(new=0)[names].to_numpy()
    assert model.label_names_.tolist() == names
    assert_allclose(
        dense(model.predict_proba(X)), make().fit(X, matrix).predict_proba(X)
    )


@pytest.mark.parametrize(
    "base", [None, LogisticRegression(class_weight={"a": 1, "b": 1, "c": 1})]
)
def test_label_names_order_classes(base):
    y = np.array(list("abc"))[X[:, :3].argmax(axis=1)]
    model = TopKClassifier(base, label_names=list("cxab"), random_state=0).fit(X, y)
    plain = TopKClassifier(base, random_state=0).fit(X, y)
    assert model.classes_.tolist() == list("cxab")
    assert_allclose(
        model.predict_proba(X)[:, [2, 3, 0]], plain.predict_proba(X), atol=0.05
    )
    assert model.score(X, y) > 0.9


class Named(ClassifierMixin, BaseEstimator):
    def __init__(self, label_names=None):
        self.label_names = label_names

    def fit(self, X, y):
        self.counts_ = dict(zip(self.label_names, y.sum(axis=0), strict=True))
        return self

    def predict_proba(self, X):
        return np.full((len(X), len(self.counts_)), 0.5)


def test_a_wrapper_hands_its_names_to_the_base():
    assert TopKClassifier().fit(X, TAGS).estimator_.label_names_.tolist() == NAMES
    base = make_pipeline(StandardScaler(), Named())
    model = TopKClassifier(base, base_mode="native", label_names=["new", *SHUFFLED])
    assert model.fit(X, TAGS).estimator_.counts_ == FRAME.sum().to_dict()
    assert base[-1].label_names is None
    own = TopKClassifier(Named(SHUFFLED), base_mode="native").fit(X, TAGS)
    assert own.classes_.tolist() == SHUFFLED


@pytest.mark.parametrize("mode", ["native", "per_label"])
def test_the_names_of_the_base_count_for_the_wrapper(mode):
    model = TopKClassifier(LabelTreeClassifier(label_names=SHUFFLED), base_mode=mode)
    assert model.fit(X, TAGS).classes_.tolist() == SHUFFLED


def test_a_frame_may_still_repeat_a_name():
    frame = pd.DataFrame(Y, columns=["a"] * 2 + NAMES[2:])
    model = RULES["top_k"]().fit(X, frame)
    assert model.score(X, frame) == model.score(X, Y)
    with pytest.raises(ValueError, match="repeats 'a'"):
        model.score(X, frame.iloc[:, ::-1])


@pytest.mark.parametrize("base", [LogisticRegression(), RandomForestClassifier(3)])
@each("rule", RULES)
def test_any_base_learns_from_tags(rule, base):
    found = rule(base).fit(X, TAGS).predict(X)
    assert list(map(sorted, found)) == tags_of(rule(base).fit(X, Y).predict(X))


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_label_weights_may_go_by_name(form):
    weights = dict(zip(SHUFFLED, np.arange(1, 11), strict=True))
    expected = RULES["top_k"](label_weight=[weights[n] for n in NAMES]).fit(X, TAGS)
    assert RULES["top_k"](label_weight=form(weights)).fit(X, TAGS).predict(
        X
    ) == expected.predict(X)
    del weights["egg"]
    with pytest.raises(ValueError, match="no value for the label 'egg'"):
        RULES["top_k"](label_weight=form(weights)).fit(X, TAGS)


def test_an_unknown_tag_is_a_miss_and_a_label_of_the_macro_average():
    tags, X = [["a"], ["b"]], [[0], [1]]
    test = [["a", "z"], ["b"]]
    base = DecisionTreeClassifier()
    assert RULES["top_k"](base, k=1).fit(X, tags).score(X, [["z"], ["b"]]) == 0.5
    recall = RULES["ndcg"](base, k=1, metric="recall").fit(X, tags)
    assert recall.score(X, test) == 0.75
    macro = RULES["frank_wolfe"](base, k=1).fit(X * 20, tags * 20)
    assert macro.score(X, test) == pytest.approx(2 / 3)
    macro.set_params(metric=LabelWeighted("f1", [1, 3])).fit(X * 20, tags * 20)
    assert macro.score(X, test) == 1
    assert LabelTreeClassifier().fit(X * 20, tags * 20).score(X, test) == 0.5


@each("make", ESTIMATORS)
def test_tags_that_share_no_name_get_a_warning(make):
    model, upper = make().fit(X, TAGS), [["ALE"]] * len(X)
    with pytest.warns(UserWarning, match="'ALE', share no name"):
        assert model.score(X, upper) == 0
    with pytest.raises(ValueError, match="no names for its labels"):
        make().fit(X, Y).score(X, TAGS)


@pytest.mark.parametrize("join", ["|".join, ",".join, "; ".join, " ".join, str])
def test_joined_tags_get_a_warning(join):
    with pytest.warns(UserWarning, match="pass tag lists"):
        LabelTreeClassifier().fit(X, [join(row) for row in TAGS])


@pytest.mark.parametrize(
    "classes",
    [
        ["New York", "New Delhi", "York"],
        ["Paris, Texas", "Austin, Texas"],
        ["very good", "good", "bad", "very bad"],
    ],
)
def test_ordinary_classes_get_none(classes):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        LabelTreeClassifier().fit(X[:60], (classes * 30)[:60])


BAD = {
    "none": ([["a"], None, ["b"]], r"row 1 is missing \(None\). Use \[\]"),
    "none_first": ([None, ["a"], ["b"]], "row 0 is missing"),
    "nan": (pd.Series([["a"], ["b"], np.nan]), "row 2 is missing"),
    "na": (pd.Series([{"a"}, pd.NA, {"b"}]), "row 1 is missing"),
    "null": (pl.Series([["a"], None, ["b"]]), "row 1 is missing"),
    "arrow_null": (pa.array([["a"], None, ["b"]]), "row 1 is missing"),
    "bare": (
        [["a"], "bread", ["b"]],
        "row 1 is the bare string 'bread'. Put it in a list",
    ),
    "bare_first": (["bread", ["a"], ["b"]], "row 0 is the bare string"),
    "number": ([["a"], 3, ["b"]], "row 1 is a int"),
    "dict": ([["a"], {"b": 1}, ["b"]], "row 1 is a dict"),
    "none_tag": (
        [["a"], ["b"], ["a", None]],
        "Row 2 of y has the tag None.*Leave it out",
    ),
    "nan_tag": ([[np.nan, "a"], ["a", "b"], ["a", "b"]], "Row 0 of y has the tag nan"),
    "mixed": ([["a"], ["b", 7], []], "Row 1 of y has the tag 7.*one type"),
    "mixed_equal": ([[7], ["a"], ["b"]], "Row 1 of y has the tag 'a'.*one type"),
    "mixed_sets": ([{1}, {2}, {"a"}], "Row 2 of y has the tag 'a'"),
    "nested": ([["a"], [["b"]], []], r"Row 1 of y has the tag \['b'\]"),
    "ids": ([[0, 2], [], [1]], "Row 0.*must come in sets"),
    "equal_ids": ([[0, 2], [1, 3], [1, 2]], "as a set"),
    "single_ids": (pd.Series([[3], [5], [3]]), "must come in sets"),
    "text_matrix": ([["0", "1", "0"]] * 3, "'0' and '1' as text"),
    "no_tags": ([[], [], []], "No row of y has a tag"),
}


@pytest.mark.parametrize(("y", "message"), BAD.values(), ids=BAD)
def test_bad_tags_are_refused_before_any_fit(y, message):
    with pytest.raises(ValueError, match=message):
        TopKClassifier(Unfittable()).fit(X[:3], y)


@each("make", ESTIMATORS)
@pytest.mark.parametrize(
    ("y", "names", "message"),
    [
        (TAGS, [*NAMES, "egg"], "label_names repeats 'egg'"),
        (Y, NAMES[:9], "9 names, but y has 10 columns"),
        (TAGS, NAMES[1:], rf"Row {Y[:, 0].argmax()} of y has the label 'ale'.*Add it"),
        (FRAME, SHUFFLED[1:], f"'{SHUFFLED[0]}', which is not in label_names"),
        (TAGS, [*NAMES, None], "missing value None"),
        (Y, "abcdefghij", "is a str"),
        (Y, set(NAMES), "is a set"),
        (Y, [NAMES], "flat list"),
    ],
)
def test_bad_label_names(make, y, names, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make(label_names=names).fit(X, y)


def test_a_model_loaded_in_a_new_process_answers_with_tags(tmp_path):
    model, rows = build()["tags"]
    joblib.dump((model, rows), tmp_path / "model")
    program = "import joblib, sys; m, X = joblib.load(sys.argv[1]); print(m.predict(X))"
    output = subprocess.check_output(
        [sys.executable, "-c", program, tmp_path / "model"]
    )
    assert output.decode().strip() == str(model.predict(rows))


def test_names_that_do_not_fit_the_labels_are_damage():
    model = RULES["top_k"]().fit(X, TAGS)
    model.label_names_ = model.label_names_[1:]
    with pytest.raises(ValueError, match="damaged: label_names_"):
        pickle.loads(pickle.dumps(model))
