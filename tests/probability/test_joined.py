"""Dense columns beside sparse ones give a model that is as good as either part's."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

from skxmlc import MultilabelNeighborsClassifier
from skxmlc.probability._shared.joined import dense_columns
from tests.tree.common import assert_same, flat_tree, measurements, skill, words

pytestmark = pytest.mark.filterwarnings("error")

N = 1500
RNG = np.random.default_rng(0)
WORDS, WORDS_Y, _ = words(N, 40)
NUMBERS, NUMBERS_Y, _ = measurements(N)
SVD = TruncatedSVD(40, random_state=0).fit_transform(WORDS)
# A sparse part, a dense part, and labels that follow the first, the second or both.
CASES = {
    "svd": (WORDS, SVD, WORDS_Y),
    "dense_noise": (WORDS, RNG.normal(size=(N, 60)), WORDS_Y),
    "positive_noise": (WORDS, RNG.dirichlet(np.ones(20), N), WORDS_Y),
    "sparse_noise": (WORDS[RNG.permutation(N)], NUMBERS, NUMBERS_Y),
    "both": (WORDS, NUMBERS, np.hstack([WORDS_Y.toarray(), NUMBERS_Y])),
}
MODELS = {"tree": flat_tree, "neighbors": MultilabelNeighborsClassifier}
every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def joined(*parts):
    return sparse.csr_array(sparse.hstack([*map(sparse.csr_array, parts)], "csr"))


@cache
def best_part(model, case):
    *parts, Y = CASES[case]
    return max(skill(model(), part, Y) for part in parts)


@every_model
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("factor", [1e-6, 1, 1e6])
def test_the_two_parts_are_no_worse_than_either(model, case, factor):
    rest, block, Y = CASES[case]
    found = skill(model(), joined(rest, block * factor), Y)
    assert found > best_part(model, case) - 0.02


def test_the_tree_gains_from_parts_that_know_different_things():
    rest, block, Y = CASES["both"]
    found = skill(flat_tree(), joined(block, rest), Y)
    assert found > 1.2 * best_part(flat_tree, "both")


@every_model
def test_neither_format_nor_threads_nor_weights_for_repeats_matter(model, monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 4)
    X, Y = joined(WORDS, NUMBERS)[:400], CASES["both"][2][:400]
    counts = np.arange(400) % 3
    rows = np.repeat(np.arange(400), counts)
    expected = model().fit(X, Y, counts).predict_proba(X)
    repeated = model(n_jobs=3).fit(X.toarray()[rows], Y[rows])
    assert_same(repeated.predict_proba(X.toarray()), expected)


def zipf_counts(length):
    return RNG.poisson(length / np.arange(1, 3001), (200, 3000))


def tf_idf(counts):
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts)


ONE_KIND = {
    "words": WORDS,
    "numbers": NUMBERS,
    "long_texts": tf_idf(zipf_counts(100)),
    "hashed_texts": zipf_counts(50) - zipf_counts(50),
    "template": tf_idf(np.hstack([np.ones((200, 30)), zipf_counts(2)])),
    "words_and_a_year": joined(WORDS, RNG.integers(1990, 2025, (N, 1))),
    "numbers_and_a_few_flags": joined(NUMBERS, RNG.random((N, 5)) < 0.1),
}


@pytest.mark.parametrize("X", ONE_KIND.values(), ids=ONE_KIND)
def test_features_of_one_kind_have_no_dense_part(X):
    assert dense_columns(joined(X)) is None


@pytest.mark.parametrize(
    "X",
    [
        joined(NUMBERS, WORDS),
        joined(NUMBERS + 100, WORDS),
        joined(NUMBERS * (RNG.random((N, 1)) < 0.7), WORDS),
        joined(NUMBERS[:200] * 1e-4, ONE_KIND["long_texts"]),
        joined(NUMBERS / 100, ONE_KIND["words_and_a_year"]),
    ],
    ids=["plain", "positive", "missing", "long_texts", "year"],
)
def test_the_dense_part_is_found(X):
    assert dense_columns(X).tolist() == [*range(20)]
