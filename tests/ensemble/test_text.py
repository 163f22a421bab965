"""The ensemble for raw text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import MultiLabelBinarizer

from skxmlc import (
    FrankWolfeMacroClassifier,
    NDCGOptimalClassifier,
    TextEnsembleClassifier,
    TopKClassifier,
    ranked_labels,
)
from skxmlc._utils.words import split_words
from skxmlc.probability._ensemble.vectorizer import (
    fit_vocabularies,
    vectorize,
)
from tests.ensemble.common import TOPICS, dense, tagged_texts

TEXTS, TAGS = tagged_texts()
NEW = {"bread": "loaves", "t1": ["green tea", "Grüntee"], "t2": "espresso"}
QUESTIONS = ["Brewing green tea", "grüntee", "Espresso?", "bbb1 bbb2"]
ANSWERS = ["t1", "t1", "t2", "wine"]


def best(model, texts):
    return model.classes_[dense(model.predict_proba(texts)).argmax(axis=1)].tolist()


@pytest.mark.parametrize(
    "y", [TAGS, [row[-1] for row in TAGS]], ids=["tags", "classes"]
)
@pytest.mark.parametrize(
    "rule", [None, TopKClassifier, NDCGOptimalClassifier, FrankWolfeMacroClassifier]
)
def test_a_label_with_a_text_and_no_row_is_predicted(rule, y):
    model = TextEnsembleClassifier(label_texts=NEW, random_state=0)
    model = (model if rule is None else rule(model, random_state=0)).fit(TEXTS, y)
    assert model.classes_.tolist() == sorted([*TOPICS, "t1", "t2"])
    assert best(model, QUESTIONS) == ANSWERS
    if rule is TopKClassifier:
        assert np.ravel(model.predict(QUESTIONS)).tolist() == ANSWERS


def test_a_name_is_its_label_s_text():
    names = [*TOPICS, "green-tea"]
    rule = TopKClassifier(TextEnsembleClassifier(), label_names=names, random_state=0)
    assert rule.fit(TEXTS, TAGS).predict(["Green tea"]) == [["green-tea"]]


def test_the_columns_of_a_plain_matrix_go_by_number():
    Y = MultiLabelBinarizer(classes=[*TOPICS, "tea"]).fit_transform(TAGS)
    model = TextEnsembleClassifier(label_texts={6: "tea", 99: "unused"}, random_state=0)
    assert best(model.fit(TEXTS, Y), ["tea"]) == [6]


def test_label_texts_are_in_neither_held_out_rows_nor_priors():
    rule = FrankWolfeMacroClassifier(
        TextEnsembleClassifier(label_texts=NEW),
        metric=lambda tp, fp, fn, tn: tp + fn,  # A label's share of the held-out rows.
        calibrate=False,
        smoothing=0,
    ).fit(TEXTS, TAGS)
    Y = MultiLabelBinarizer(classes=rule.classes_).fit_transform(TAGS)
    assert_allclose(rule.objective_history_[0], Y.mean())
    assert_allclose(rule.priors_, (Y.sum(axis=0) + 0.5) / (len(Y) + 1))


def test_a_text_without_words_gets_the_frequent_labels():
    texts = ["", *TEXTS[1:]]
    rule = TopKClassifier(TextEnsembleClassifier(), k=3).fit(texts, TAGS)
    frequent = rule.classes_[np.argsort(-rule.priors_, kind="stable")[:3]].tolist()
    found = ranked_labels(rule, ["", "bbb1 bbb2", " ?! "])
    assert [label for label, _ in found[0]] == frequent
    assert found[2] == found[0] != found[1]
    assert rule.predict([""]) == [frequent]


@pytest.mark.parametrize("container", [tuple, np.array, pd.Series])
def test_texts_may_come_in_any_column(container):
    expected = TextEnsembleClassifier(random_state=0).fit(TEXTS, TAGS).predict(TEXTS)
    model = TextEnsembleClassifier(random_state=0).fit(container(TEXTS), TAGS)
    assert model.predict(container(TEXTS)) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Food_safety, C++ & c#!", ["food", "safety", "c++", "c#"]),
        ("Straße U\u0308ber", ["strasse", "über"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("Привет, МИР", ["привет", "мир"]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert split_words(text) == words


def test_new_texts_are_vectorised_as_the_training_texts_were():
    texts = [*TEXTS, "", "a", "x" * 500, " ".join(TEXTS)]
    vocabularies, matrices = fit_vocabularies(texts, [])
    for found, expected in zip(vectorize(texts, vocabularies), matrices, strict=True):
        assert_allclose(found.toarray(), expected.toarray(), rtol=1e-5)
    columns = vocabularies[0].columns
    for row, text in zip(matrices[0].toarray(), texts, strict=True):
        assert set(row.nonzero()[0]) == {columns[word] for word in text.split()}


@pytest.mark.parametrize(
    ("X", "label_texts", "message"),
    [
        (TEXTS, {"Bread": "loaves"}, "such as 'Bread', match no label"),
        (TEXTS, ["bread"], "must map"),
        (TEXTS, {"bread": np.nan}, r"label_texts\['bread'\] must be a string"),
        ([None, *TEXTS[1:]], None, "row 0 is a NoneType"),
        (np.ones((150, 2)), None, "one string per row"),
        (pd.DataFrame({"text": TEXTS}), None, "Pass the column"),
        ("one text", None, "Wrap a single sample"),
        ([" "] * 150, None, "No text of X has a word"),
        (TEXTS[1:], None, "Inconsistent numbers"),
    ],
)
@pytest.mark.parametrize("wrap", [lambda model: model, FrankWolfeMacroClassifier])
def test_bad_input_is_refused(wrap, X, label_texts, message):
    with pytest.raises((TypeError, ValueError), match=message):
        wrap(TextEnsembleClassifier(label_texts=label_texts)).fit(X, TAGS)
