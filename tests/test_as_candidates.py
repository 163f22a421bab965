"""Sparse candidates from a matrix, or from label numbers and their values."""

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from skxmlc import PrecomputedProbabilities, TopKClassifier, as_candidates, top_k
from skxmlc._execution import blocks
from skxmlc._utils import rows


def stored(matrix):
    assert matrix.format == "csr"
    assert matrix.has_canonical_format
    ends = zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True)
    return [
        dict(zip(matrix.indices[i:j], matrix.data[i:j], strict=True)) for i, j in ends
    ]


@given(st.integers(0, 10**6), st.sampled_from([None, 1, 3, 6, 9]), st.booleans())
def test_every_form_keeps_the_best_remaining_labels(seed, n_candidates, excludes):
    rng = np.random.default_rng(seed)
    scores = rng.choice([-np.inf, -1, 0, 0.5, 2], (4, 6))
    excluded = (rng.random(scores.shape) < 0.3) & excludes
    wanted = []
    for row, barred in zip(scores, excluded, strict=True):
        left = [j for j in range(6) if row[j] > -np.inf and not barred[j]]
        best = sorted(left, key=lambda j: -row[j])[:n_candidates]
        wanted.append({j: row[j] for j in best})

    at = np.nonzero(scores > -np.inf)
    shuffled = rng.permuted(np.tile(np.arange(6), (4, 1)), axis=1)
    for form in [
        scores,
        np.ma.masked_invalid(scores),
        sparse.coo_array((scores[at], at), scores.shape),
        top_k(scores, 6),
        [shuffled.tolist(), np.take_along_axis(scores, shuffled, 1).tolist()],
    ]:
        exclude = excluded if excludes else None
        found = as_candidates(
            form, n_labels=6, n_candidates=n_candidates, exclude=exclude
        )
        assert (found.shape, stored(found)) == ((4, 6), wanted)


@pytest.mark.parametrize(
    "pair",
    [
        ([[3, 0]], [[0.5, 2]]),
        ([[0.5, 2]], [[3, 0]]),
        ([[3.0, 0.0]], [[0.5, 2]]),
        (np.array([[3, 0]], np.uint8), [[0.5, 2]]),
        ([[3, -1, 0, 0]], [[0.5, np.nan, 2, -np.inf]]),
    ],
)
def test_a_pair_is_as_wide_as_its_largest_label(pair):
    assert as_candidates(pair).toarray().tolist() == [[2, 0, 0, 0.5]]


def test_a_list_of_two_rows_is_a_matrix():
    assert stored(as_candidates([[1, 0], [3, 4]])) == [{0: 1, 1: 0}, {0: 3, 1: 4}]


def test_a_pair_costs_nothing_per_label():
    found = as_candidates(([[2**31 - 2, 5]], np.float32([[1, 2]])))
    assert (found.shape, found.dtype) == ((1, 2**31 - 1), np.float32)


def test_a_frame_s_labels_are_excluded_by_name():
    frame = pd.DataFrame({"rye": [0.9], "brie": [0.2]})
    assert stored(as_candidates(frame, exclude=["rye", "port"])) == [{1: 0.2}]


@pytest.mark.parametrize("n_candidates", [None, 2])
def test_the_result_shares_no_memory_with_the_input(n_candidates):
    scores = sparse.csr_array(np.eye(3))
    found = as_candidates(scores, n_candidates=n_candidates)
    found.data[:], found.indices[:], found.indptr[:] = 0, 0, 0
    assert_array_equal(scores.toarray(), np.eye(3))


@pytest.mark.parametrize("place", ["memory map", "dask"])
def test_blocks_give_what_the_whole_matrix_does(place, tmp_path, monkeypatch):
    scores = np.random.default_rng(0).normal(size=(50, 8))
    options = {"n_candidates": 3, "exclude": scores > 1}
    wanted = stored(as_candidates(scores, **options))
    monkeypatch.setattr(rows, "_CELLS_PER_BLOCK", 400)
    if place == "dask":
        large = pytest.importorskip("dask.array").from_array(scores, chunks=(20, 5))
    else:
        np.save(tmp_path / "scores.npy", scores)
        large = np.load(tmp_path / "scores.npy", mmap_mode="r")
    assert stored(as_candidates(large, **options)) == wanted


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (
            ([[0], [4]], [[1], [1]]),
            {"n_labels": 4},
            "Row 1 .* 4, which is out of range",
        ),
        (([[-2]], [[1]]), {}, "-2, which is out of range"),
        (([[2**32]], [[1]]), {}, "out of range"),
        (([[0, 1], [1, 1]], np.ones((2, 2))), {}, "Row 1 .* 1 repeated"),
        (([[0, 1]], [[1]]), {}, r"shapes \(1, 2\) and \(1, 1\)"),
        (([0, 1], [0.5, 0.2]), {}, r"shapes \(2,\) and \(2,\)"),
        (([[0, 1], [2]], [[1, 1], [1]]), {}, "rows of equal length"),
        (([["rye"]], [[0.5]]), {}, "must hold numbers"),
        (([[0.5]], [[0.5]]), {}, "label numbers as integers"),
        (([[2.0]], [[1]]), {}, "Cannot tell which"),
        (([[-1]], [[0]]), {}, "Give n_labels"),
        (([[0]], [[np.nan]]), {}, "contains NaN"),
        ([[0, np.nan]], {"n_candidates": 1}, "contains NaN"),
        ([[0, np.inf]], {}, "contains infinity"),
        ([0.5, 0.2], {}, "must be 2-D"),
        ([[0.5, 0.2]], {"n_labels": 3}, "matrix with 2 columns"),
        ([[0.5, 0.2]], {"n_labels": 0}, "n_labels must be"),
        ([[0.5, 0.2]], {"n_candidates": 0}, "n_candidates must be"),
        ([[0.5, 0.2]], {"exclude": [[0], [1]]}, "exclude has 2 rows"),
    ],
)
def test_bad_input_is_refused(scores, options, message):
    with pytest.raises(ValueError, match=message):
        as_candidates(scores, **options)


@pytest.mark.parametrize("place", ["memory", "memory map"])
def test_blocks_of_named_candidates_are_matched_by_name(place, tmp_path, monkeypatch):
    proba = np.random.default_rng(0).random((60, 4))
    frame = pd.DataFrame(proba, columns=["brie", "port", "rye", "sage"])
    tags = [[name] for name in frame.idxmax(axis=1)]
    rule = TopKClassifier(PrecomputedProbabilities(), n_jobs=2)
    rule.fit(as_candidates(frame), tags)
    reordered = as_candidates(frame.iloc[:, ::-1])
    monkeypatch.setattr(blocks, "_ENTRIES_PER_THREAD", 50)
    if place == "memory map":
        monkeypatch.setattr(rows, "_CELLS_PER_BLOCK", 400)
        joblib.dump(reordered, tmp_path / "candidates")
        reordered = joblib.load(tmp_path / "candidates", mmap_mode="r")
    assert rule.predict(reordered) == tags
