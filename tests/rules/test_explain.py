"""Each drop of `explain_labels` is that of a prediction without the term."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skxmlc import (
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    TextEnsembleClassifier,
    TopKClassifier,
    explain_labels,
    ranked_labels,
)
from skxmlc.datasets import make_long_tail_classification
from tests.ensemble.common import dense, tagged_texts

TEXTS, TAGS = tagged_texts()
X, Y = make_long_tail_classification(100, 6, 5, random_state=0)
X = X * (X > -0.3)


def assert_explains(found, model, row, without, n_terms=5, k=None):
    """Compare with one prediction for each term. `without` maps terms to rows."""
    names = getattr(model, "label_names_", model.classes_).tolist()
    assert list(found) == [label for label, _ in ranked_labels(model, row, k=k)[0]]
    usual = dense(model.predict_proba(row))[0]
    drops = {t: usual - dense(model.predict_proba(x))[0] for t, x in without.items()}
    for label, listed in found.items():
        own = {term: drop[names.index(label)] for term, drop in drops.items()}
        largest = sorted((d for d in own.values() if d > 1e-9), reverse=True)
        listed = [(term, drop) for term, drop in listed if drop > 1e-9]
        assert [d for _, d in listed] == pytest.approx(largest[:n_terms], abs=1e-6)
        assert dict(listed) == pytest.approx({t: own[t] for t, _ in listed}, abs=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        FrankWolfeMacroClassifier(TextEnsembleClassifier(), k=2, random_state=0),
        TopKClassifier(make_pipeline(TfidfVectorizer(), LogisticRegression()), k=2),
        make_pipeline(TfidfVectorizer(), TopKClassifier(k=2, random_state=0)),
    ],
)
def test_every_use_of_a_word_is_removed(model):
    model.fit(TEXTS, TAGS)
    texts = ["AAA1, w3 (aaa1) bbb2! xaaa1", "", "ccc0", "?!"]
    found = explain_labels(model, pd.Series(texts, index=[3, 2, 1, 0]), k=3, n_terms=2)
    for text, reasons in zip(texts, found, strict=True):
        words = re.findall(r"\w+", text.lower())
        without = {w: [re.sub(rf"(?i)\b{w}\b", "", text)] for w in words}
        assert_explains(reasons, model, [text], without, n_terms=2, k=3)
    assert found[0]["bread"][0][0] == "aaa1"
    assert list(found[1].values()) == [[], [], []]


def test_the_terms_of_a_script_without_spaces_are_characters_and_pairs():
    texts, tags = ["昨天地震了", "昨天结婚了"] * 9, [["quake"], ["wedding"]] * 9
    model = TopKClassifier(TextEnsembleClassifier(), k=1, random_state=0)
    text = "又地震震震"
    (found,) = explain_labels(model.fit(texts, tags), [text], n_terms=9)
    without = {term: [text.replace(term, " ")] for term in [*text, "又地", "地震"]}
    assert_explains(found, model, [text], without | {"震震": ["又地 "]}, n_terms=9)
    assert found["quake"][0][0] in ("地震", "地", "震", "又地", "震震")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_step_gets_the_kind_of_series_that_was_given(library):
    series = pytest.importorskip(library).Series
    step = FunctionTransformer(lambda texts: texts.str.replace("old", "aaa1"))
    model = make_pipeline(step, TfidfVectorizer(), TopKClassifier(k=2))
    row = series(["old bbb2"])
    (found,) = explain_labels(model.fit(series(TEXTS), TAGS), row)
    without = {"old": series(["bbb2"]), "bbb2": series(["old"])}
    assert_explains(found, model, row, without)


def test_a_table_with_texts_is_refused_with_a_remedy_that_works():
    table = pd.DataFrame({"text": TEXTS})
    words = make_column_transformer((TfidfVectorizer(), "text"))
    model = make_pipeline(words, TopKClassifier(k=1)).fit(table, TAGS)
    with pytest.raises(ValueError, match="pass the rule alone and the features"):
        explain_labels(model, table[:1])
    (found,) = explain_labels(model[-1], model[:-1].transform(table[:1]))
    assert all(found.values())


def polars_frame(X):
    return pytest.importorskip("polars").DataFrame(X, list("abcdef"), orient="row")


def arrow_table(X):
    return pytest.importorskip("pyarrow").table(list(X.T), list("abcdef"))


@pytest.mark.parametrize(
    ("container", "names"),
    [
        (np.array, range(6)),
        (np.ndarray.tolist, range(6)),
        (sparse.csr_array, range(6)),
        (sparse.coo_matrix, range(6)),
        (lambda X: pd.DataFrame(X, columns=list("abcdef")), "abcdef"),
        (polars_frame, "abcdef"),
        (arrow_table, "abcdef"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_feature_is_set_to_zero(container, names):
    model = TopKClassifier(LogisticRegression(), k=2).fit(container(X), Y)
    rows = np.vstack([X[:2], np.zeros(6)])
    for row, found in zip(rows, explain_labels(model, container(rows)), strict=True):
        without = {
            n: container(row * (1 - np.eye(6)[[j]])) for j, n in enumerate(names)
        }
        assert_explains(found, model, container(row[np.newaxis]), without)


def test_a_long_row_is_explained_in_several_batches():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(40, 4500)) / 50
    model = TopKClassifier(LogisticRegression(), k=1).fit(wide, np.eye(2)[[0, 1] * 20])
    ((label, listed),) = explain_labels(model, wide[:1], n_terms=4500)[0].items()
    terms = wide[0] * model.base_.estimators_[label].coef_[0]
    expected = np.argsort(-terms)[: (terms > 0).sum()]
    assert [term for term, _ in listed] == expected.tolist()


def test_bad_input_is_refused():
    model = TopKClassifier(k=2).fit(X, Y)
    for other in TopKClassifier(), LabelTreeClassifier().fit(X, Y):
        with pytest.raises(TypeError, match="needs a fitted rule"):
            explain_labels(other, X)
    with pytest.raises(ValueError, match="n_terms"):
        explain_labels(model, X, n_terms=0)
    split = make_pipeline(TfidfVectorizer(analyzer=list), TopKClassifier(k=1))
    with pytest.raises(ValueError, match="not compatible with arrays of bytes/strings"):
        explain_labels(split.fit([["a"], ["b"]], [["x"], ["y"]]), [["a"]])
    with pytest.raises(TypeError, match="Wrap a single sample"):
        explain_labels(split, "one text")
