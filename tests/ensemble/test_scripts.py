"""What the text ensemble reads: any script, the whole text, and preprocessed words."""

import pickle
import sys
import unicodedata

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skxmlc import TextEnsembleClassifier, TopKClassifier
from skxmlc._utils.words import split_words
from tests.ensemble.common import dense, tagged_texts
from tests.saving.write_fixtures import FIXTURES

TEXTS, TAGS = tagged_texts()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("新iPhone发布。好", ["新", "iphone", "发布", "发", "布", "好"]),
        ("ﾊﾟﾝを・C++", ["パン", "パ", "ンを", "ン", "を", "c++"]),
        ("กินข้าว", ["กิน", "กิ", "นข้", "น", "ข้า", "ข้", "าว", "า", "ว"]),
        ("𠮷野 हिन्दी a_b", ["𠮷野", "𠮷", "野", "हिन्दी", "a", "b"]),
        ("한국어 문장", ["한국어", "문장"]),
    ],
)
def test_a_script_without_spaces_is_cut_into_characters_and_pairs(text, words):
    assert split_words(text) == words


@pytest.mark.parametrize(
    ("topics", "filler"),
    [
        (["地震", "结婚", "iPhone"], "的一是在不了有和人这"),
        (["じしん", "ラーメン", "結婚"], "はがのにをでとたます"),
        (["ข้าว", "ฟุตบอล", "Bangkok"], "กคงจชดนมยร"),
    ],
    ids=["Chinese", "Japanese", "Thai"],
)
def test_a_word_is_learnt_inside_clauses_that_never_recur(topics, filler):
    rng, y = np.random.default_rng(0), np.arange(150) % 3
    around = rng.choice(list(filler), (150, 2, 40))
    texts = [topics[j].join(map("".join, a)) for j, a in zip(y, around, strict=True)]
    texts = ["".join(rng.choice(list(filler), 25)) + text for text in texts]
    model = TextEnsembleClassifier(random_state=0).fit(texts[:120], y[:120])
    assert_array_equal(model.predict(texts[120:]), y[120:])


def test_a_million_combining_marks_are_put_in_order():
    """Left to ``unicodedata``, this would take a quarter of an hour."""
    n = 500_000
    assert split_words("q" + "\u0301\u0316" * n) == ["q" + "\u0316" * n + "\u0301" * n]


def test_every_character_that_combines_is_put_in_order_as_unicode_says():
    marks = [
        c
        for c in map(chr, range(sys.maxunicode + 1))
        if unicodedata.combining(unicodedata.normalize("NFKD", c)[0])
    ]
    assert {c for c in marks if c.isalnum()} == {"\uff9e", "\uff9f"}
    rng = np.random.default_rng(0)
    for _ in range(50):
        text = "".join(rng.choice([*marks, *"aeǖカ \u00b4℃\u09be" * 3], 200))
        assert split_words(text) == split_words(unicodedata.normalize("NFKC", text))


@pytest.mark.parametrize("n_words", [600, 6000])
def test_a_name_is_found_at_word_500_as_at_word_50(n_words):
    rng = np.random.default_rng(0)
    names = [*map("".join, rng.choice(list("abcdefghijklmnop"), (100, 9)))]

    def text(name, position, size):
        words = [f"w{i}" for i in rng.integers(300, size=size)]
        return " ".join([*words[:position], name, *words[position:]])

    # No training row names its label late, and none has the last label.
    y = rng.choice(names[:90], 150).tolist()
    model = TextEnsembleClassifier(label_names=names, random_state=0)
    model.fit([text(name, rng.integers(60), 150) for name in y], [[n] for n in y])
    asked = [text(names[-1], at, n_words) for at in (50, 500)] + [text("", 0, n_words)]
    early, late, absent = dense(model.predict_proba(asked))[:, -1]
    assert late > 0.5 > 10 * absent
    assert late == pytest.approx(early, abs=0.05)


def test_a_model_of_release_0_2_reads_as_it_did():
    model = pickle.loads((FIXTURES / "0.2.0" / "text.pickle").read_bytes())
    # It takes a clause for one word, and sees no pieces after the 80th word.
    texts = ["的word1的", "的 word1 的", "x " * 80 + "word11", "x " * 79 + "word11", ""]
    joined, apart, late, early, empty = model.predict_proba(texts)
    assert not np.allclose(joined, apart, atol=1e-3)
    assert not np.allclose(early, empty, atol=1e-3)
    assert_array_equal(late, empty)


def backwards(text):
    return text[::-1]


def test_the_preprocessor_reads_rows_and_label_texts():
    def proba(change, **params):
        names = {name: change(name) for row in TAGS for name in row}
        names["tea"] = change("green tea")
        model = TextEnsembleClassifier(label_texts=names, random_state=0, **params)
        model.fit([*map(change, TEXTS)], TAGS)
        return dense(model.predict_proba([change("Green tea"), change(TEXTS[0])]))

    assert_allclose(proba(backwards, preprocessor=backwards), proba(str))


@pytest.mark.parametrize(
    ("preprocessor", "message"),
    [
        (str.split, "must return a string, but gave a list for 'aaa"),
        (lambda text: None, "gave a NoneType"),
        ("lower", "must be a function"),
    ],
)
def test_a_bad_preprocessor_is_refused(preprocessor, message):
    with pytest.raises(TypeError, match=message):
        TopKClassifier(TextEnsembleClassifier(preprocessor=preprocessor)).fit(
            TEXTS, TAGS
        )
