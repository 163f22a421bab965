"""A pretrained encoder as a source of signals for the text ensemble."""

import copy
import pickle
import threading
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skxmlc import (
    CalibratedMultilabelClassifier,
    FrankWolfeMacroClassifier,
    NDCGOptimalClassifier,
    StackedMultilabelClassifier,
    TextEnsembleClassifier,
    TopKClassifier,
)
from tests.ensemble.common import TOPICS, dense, tagged_texts
from tests.saving.cases import count_letters

TEXTS, TAGS = tagged_texts()


class Counting:
    """An encoder that remembers what it was asked."""

    def __init__(self):
        self.seen = Counter()

    def encode(self, texts):
        self.seen.update(texts)
        return count_letters(texts)


def fitted(encoder, y=TAGS, **params):
    model = TextEnsembleClassifier(encoder=encoder, random_state=0, **params)
    return model.fit(TEXTS, y)


def best(model, texts):
    return model.classes_[dense(model.predict_proba(texts)).argmax(axis=1)].tolist()


def test_the_encoder_tags_texts_that_share_no_word_with_the_training_rows():
    rng, y = np.random.default_rng(0), np.arange(300) % 6
    letters = np.array([*"αβγδεζ"])
    # Each row is one character, which no other row has, and the encoder knows.
    texts = [chr(0x4E00 + i) for i in range(300)]
    meaning = dict(zip(texts, np.eye(6)[y] + 0.1 * rng.random((300, 6)), strict=True))
    meaning |= dict(zip(letters, np.eye(6), strict=True))
    model = TextEnsembleClassifier(encoder=lambda texts: [meaning[t] for t in texts])
    model.set_params(random_state=0).fit(texts, y)
    assert_array_equal(model.predict(letters), range(6))


def test_a_label_without_rows_is_found_by_the_meaning_of_its_text():
    vectors = np.random.default_rng(0).normal(size=(100, 32))
    # Each text is one character, which stands for a label's number. No two are equal.
    model = TextEnsembleClassifier(
        encoder=lambda texts: vectors[[ord(text) % 100 for text in texts]],
        label_texts={j: chr(20_000 + j) for j in range(100)},
        random_state=0,
    )
    texts = [chr(30_000 + j) for j in range(100)]
    model.fit(texts[:90], np.eye(100)[:90])
    assert best(model, texts[90:]) == [*range(90, 100)]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda base: base,
        TopKClassifier,
        FrankWolfeMacroClassifier,
        lambda base: FrankWolfeMacroClassifier(make_pipeline("passthrough", base)),
        CalibratedMultilabelClassifier,
        NDCGOptimalClassifier,
        lambda base: FrankWolfeMacroClassifier(base, cv=0.3, refit=False),
        lambda base: StackedMultilabelClassifier([("text", base)], cv=2),
        lambda base: TopKClassifier(GridSearchCV(base, {"cv": [2, 0.5]}, cv=2)),
    ],
)
def test_each_distinct_text_is_encoded_once_as_it_was_given(wrap):
    encoder, texts = Counting(), [*TEXTS[:60] * 2, "bread", ""]
    base = TextEnsembleClassifier(encoder=encoder, preprocessor=str.upper, cv=2)
    model = wrap(base).fit(texts, [*TAGS[:60] * 2, ["bread"], ["wine"]])
    assert encoder.seen == Counter({*TEXTS[:60], *TOPICS})
    model.predict(["new", "new", " "])
    assert encoder.seen["new"] == 1
    model.predict(["new", TEXTS[0]])  # Nothing is kept once the fit has ended.
    assert encoder.seen["new"] == encoder.seen[TEXTS[0]] == 2


def test_an_object_and_a_function_of_any_scale_give_the_same_model():
    scaled = fitted(lambda texts: (count_letters(texts) * 2.0**90).tolist())
    expected = fitted(Counting()).predict_proba(TEXTS)
    assert_allclose(dense(scaled.predict_proba(TEXTS)), dense(expected), atol=1e-3)


def test_an_empty_text_gets_the_frequent_labels():
    with_encoder, without = fitted(count_letters), fitted(None)
    expected = dense(without.predict_proba([""]))
    assert_array_equal(dense(with_encoder.predict_proba([""])), expected)
    assert_array_equal(dense(with_encoder.predict_proba([" ", "a"]))[:1], expected)


def test_the_fitted_encoder_is_kept_until_the_next_fit():
    model = fitted(count_letters)
    expected = dense(model.predict_proba(TEXTS))
    model.set_params(encoder=None, preprocessor=str.strip)
    assert_array_equal(dense(model.predict_proba(TEXTS)), expected)


def test_memory_grows_with_the_rows_and_not_with_their_square():
    # Only the encoder can tell these texts apart.
    texts = [f"a {i:b}".translate({48: ".", 49: "!"}) for i in range(8000)]

    def peak(n_rows):
        rng = np.random.default_rng(0)
        model = TextEnsembleClassifier(
            encoder=lambda texts: rng.normal(size=(len(texts), 4)), cv=0.5
        )
        tracemalloc.start()
        model.fit(texts[:n_rows], np.arange(n_rows) % 3)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(100)
    # The similarities of the held-out half to the other would take this much alone.
    assert peak(8000)[0] < 4000 * 4000 * 4


@pytest.mark.parametrize("name", ["encoder", "preprocessor"])
def test_copies_share_what_cannot_be_pickled_and_saving_names_it(name):
    class Locked:
        def __init__(self):
            self.lock = threading.Lock()

        def __call__(self, given):
            return count_letters(given) if name == "encoder" else given

    part = Locked()
    rule = TopKClassifier(TextEnsembleClassifier(**{name: part})).fit(TEXTS, TAGS)
    for twin in clone(rule), copy.deepcopy(rule):
        assert twin.estimator is not rule.estimator
        assert getattr(twin.estimator, name) is part
    assert twin.predict(TEXTS) == rule.predict(TEXTS)
    with pytest.raises(pickle.PicklingError, match=f"The {name} cannot be pickled"):
        pickle.dumps(rule)


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (lambda texts: count_letters(texts) * np.nan, "(?s)encoder must give.*NaN"),
        (
            lambda texts: count_letters(texts) + np.inf,
            "(?s)encoder must give.*infinity",
        ),
        (lambda texts: count_letters(texts[1:]), "gave 155 vectors for 156 texts"),
        (lambda texts: [[1] * len(text) for text in texts], "vectors of one width"),
        (lambda texts: np.ones(len(texts)), "encoder must give"),
        (lambda texts: np.ones((len(texts), 0)), "encoder must give"),
        (lambda texts: np.ones((len(texts), 2, 2)), "encoder must give"),
        (lambda texts: None, "encoder must give"),
        ("all-MiniLM-L6-v2", r"such as SentenceTransformer\(name\)"),
        (Counting, "encoder must be a function"),
        (3, "encoder must be a function"),
    ],
)
def test_a_bad_encoder_is_refused(encoder, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fitted(encoder)


def test_a_width_that_changes_after_the_fit_is_refused():
    model = fitted(lambda texts: count_letters(texts)[:, : len(texts)])
    with pytest.raises(ValueError, match="has given both 2 and 26"):
        model.predict(["a", "b"])
