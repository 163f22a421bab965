"""Graded DCG and NDCG against scikit-learn, and the Gini index by its definition."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import dcg_score, ndcg_score

from skxmlc import PrecomputedProbabilities, TopKClassifier
from skxmlc.metrics import compare_at_k, dcg_at_k, get_scorer, gini_at_k, ndcg_at_k

rng = np.random.default_rng(0)
SCORES, WEIGHT = rng.random((40, 7)), rng.random(40)
GRADES = (
    rng.integers(4, size=(40, 7)) * (rng.random((40, 7)) < 0.4) * [1, 0.5, *[1] * 5]
)
GRADES[0] = 0
GAINS = {"linear": GRADES, "exponential": 2**GRADES - 1}


@pytest.mark.parametrize("k", [1, 3, 7])
@pytest.mark.parametrize("gain", GAINS)
@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist, sparse.csc_array])
def test_grades_give_what_scikit_learn_gives(k, gain, convert):
    how = {"k": k, "sample_weight": WEIGHT}
    for ours, theirs in (dcg_at_k, dcg_score), (ndcg_at_k, ndcg_score):
        found = ours(convert(GRADES), SCORES, gain=gain, **how)
        assert found == pytest.approx(theirs(GAINS[gain], SCORES, **how))


def test_grades_are_matched_by_name_also_in_a_scorer():
    grades, scores = (pd.DataFrame(a, columns=[*"abcdefg"]) for a in (GRADES, SCORES))
    wanted, turned = ndcg_score(GRADES, SCORES, k=3), grades.iloc[:, ::-1]
    assert ndcg_at_k(turned, scores, k=3, gain="linear") == pytest.approx(wanted)
    rule = TopKClassifier(PrecomputedProbabilities()).fit(scores, grades > 0)
    scorer = get_scorer("ndcg@3", gain="linear")
    assert scorer(rule, scores, turned) == pytest.approx(wanted)
    without_a = ndcg_score(GRADES[:, 1:], SCORES[:, 1:], k=3)
    assert scorer(rule, scores, turned, exclude=["a"]) == pytest.approx(without_a)


@pytest.mark.parametrize("gain", GAINS)
def test_tags_have_the_grade_one(gain):
    assert dcg_at_k([["a"], ["b"]], [["a", "b"]] * 2, k=2, gain=gain) == pytest.approx(
        (1 + 1 / np.log2(3)) / 2
    )


@pytest.mark.parametrize(
    ("grade", "gain", "message"),
    [
        (2, None, "only 0 and 1"),
        (-1, "linear", "grades from 0.*contains -1"),
        (np.nan, "linear", "contains nan"),
        (2000, "exponential", "grades from 0 to 990"),
        (1, "square", "Unknown gain"),
    ],
)
def test_bad_grades_are_refused(grade, gain, message):
    with pytest.raises(ValueError, match=message):
        ndcg_at_k([[grade, 0]], [[0.1, 0.2]], k=1, gain=gain)


def test_gini_is_half_the_relative_mean_difference_of_the_picks():
    Y, scores = GRADES > 0, SCORES * np.arange(1, 8)
    picks = WEIGHT @ (scores >= np.sort(scores)[:, [-2]])
    wanted = abs(picks - picks[:, np.newaxis]).mean() / picks.mean() / 2
    assert gini_at_k(Y, scores, k=2, sample_weight=WEIGHT) == pytest.approx(wanted)
    assert gini_at_k(Y, scores, k=7) == pytest.approx(0)
    scorer = get_scorer("neg_gini@2")
    assert scorer(PrecomputedProbabilities(), scores / 7, Y, WEIGHT) == pytest.approx(
        -wanted
    )
    table = compare_at_k(Y, {"a": scores}, k=2, metrics="gini", n_resamples=5)
    assert table["value"]["a", "gini"] == gini_at_k(Y, scores, k=2)
