import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from skxmlc import top_k
from skxmlc._core.top_k import select

# The kernel works on vectors of 16 scores and masks of 64.
EDGES = [1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 300]


def sort_fully(scores, k):
    indices = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    values = np.take_along_axis(scores, indices, axis=1)
    return np.where(values == -np.inf, -1, indices), values


def store_finite(scores):
    rows, columns = np.nonzero(scores > -np.inf)
    return sparse.csr_array((scores[rows, columns], (rows, columns)), scores.shape)


def assert_same(actual, expected):
    assert_array_equal(actual[0], expected[0])
    assert_array_equal(actual[1], expected[1])


def awkward_rows(n_labels):
    rng = np.random.default_rng(n_labels)
    normal = rng.normal(size=(6, n_labels))
    ramp = np.arange(n_labels, dtype=float)
    in_one_lane = np.where(ramp % 16 == 3, 10 + normal[0], normal[1])
    holes = rng.random((6, n_labels)) < np.linspace(0, 1, 6)[:, np.newaxis]
    gaps = np.where(holes, -np.inf, normal.round(1))
    return np.vstack([normal, normal.round(), gaps, ramp, -ramp, 0 * ramp, in_one_lane])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_labels", EDGES)
def test_equals_a_full_sort_around_the_vector_widths(n_labels, dtype):
    scores = awkward_rows(n_labels).astype(dtype)
    for k in [k for k in [3, 5, *EDGES] if k <= n_labels]:
        for matrix in scores, store_finite(scores):
            result = top_k(matrix, k)
            assert_same(result, sort_fully(scores, k))
            assert result[1].dtype == dtype


@pytest.mark.parametrize("k", [17, 18, 31, 100, 247, 248, 249, 496, 512, 513, 600])
def test_equals_a_full_sort_for_a_large_k(k):
    """The floor comes from the first 32 k scores, and up to 512 are ranked by count."""
    for n_labels in k, k + 16, k + 17, 2 * k + 17, 32 * k - 1, 32 * k + 1, 40 * k:
        scores = awkward_rows(n_labels)
        rising = np.sort(scores[::3])
        scores = np.vstack([scores, rising, rising[:, ::-1]])
        expected = sort_fully(scores, k)
        for matrix in scores, store_finite(scores):
            assert_same(top_k(matrix, k), expected)


@given(
    arrays(
        np.float64,
        array_shapes(min_dims=2, max_dims=2, max_side=40),
        elements=st.floats(allow_nan=False, max_value=np.finfo(float).max),
    ),
    st.data(),
)
def test_equals_a_full_sort_on_any_floats(scores, data):
    k = data.draw(st.integers(1, scores.shape[1]))
    assert_same(top_k(scores, k), sort_fully(scores, k))
    assert_same(top_k(store_finite(scores), k), sort_fully(scores, k))


@pytest.mark.parametrize("container", [np.asarray, store_finite])
def test_each_row_ranks_the_gains_of_its_own_rule(container):
    rng = np.random.default_rng(0)
    scores = rng.integers(0, 9, (30, 70)) / 8
    coef, rule = rng.integers(-4, 5, (3, 70, 2)) / 4, rng.integers(0, 3, 30)
    gains = coef[rule, :, 0] * scores + coef[rule, :, 1]
    result = select(container(scores), 5, coef=coef, row_rules=rule)
    assert_same(result, sort_fully(gains, 5))


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_stored_zero_is_a_score_and_an_unstored_one_is_not(form):
    scores = sparse.csr_matrix(([-1.0, 0.0], [1, 3], [0, 2, 2]), shape=(2, 4))
    assert_array_equal(top_k(scores.asformat(form), 3)[0], [[3, 1, -1], [-1, -1, -1]])


def test_a_matrix_that_stores_nothing_gives_padding():
    assert_same(top_k(sparse.csr_array((1, 3)), 2), ([[-1, -1]], [[-np.inf, -np.inf]]))


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("writeable", [True, False])
def test_unsorted_duplicates_are_summed_in_a_copy(index, writeable):
    parts = [2.0, 3.0, 2.0, 3.0], [4, 2, 4, 0], [0, 4]
    scores = sparse.csr_array(parts, shape=(1, 5))
    scores.indices, scores.indptr = (np.array(part, index) for part in parts[1:])
    for array in scores.data, scores.indices, scores.indptr:
        array.flags.writeable = writeable
    assert_same(top_k(scores, 3), ([[4, 0, 2]], [[4, 3, 3]]))
    assert (list(scores.data), list(scores.indices), list(scores.indptr)) == parts


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda x: x.astype(np.uint8),
        lambda x: x.astype(np.float16),
        lambda x: x.astype(">f8"),
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: np.broadcast_to(x, x.shape),  # read-only
    ],
)
def test_layout_and_type_make_no_difference(convert):
    scores = np.random.default_rng(0).integers(0, 9, (4, 20)).astype(float)
    assert_same(top_k(convert(scores), np.int8(3)), sort_fully(scores, 3))


@pytest.mark.parametrize("container", [np.asarray, store_finite])
def test_threads_change_neither_the_result_nor_the_scores(container):
    scores = np.random.default_rng(0).random((1001, 300)).round(2)
    matrix = container(scores.copy())
    for n_jobs in 2, -1:
        assert_same(top_k(matrix, 5, n_jobs=n_jobs), sort_fully(scores, 5))
    assert (matrix != scores).sum() == 0


@pytest.mark.parametrize(
    ("part", "values"),
    [
        ("indices", [0, 3]),
        ("indices", [0, -1]),
        ("indptr", [0, 1, 9]),
        ("indptr", [0, 2, 1]),
        ("indptr", [1, 1, 2]),
        ("indptr", [0, 2]),
    ],
)
def test_a_corrupt_matrix_is_refused(part, values):
    scores = sparse.csr_array(np.eye(2, 3))
    setattr(scores, part, np.array(values, np.int32))
    with pytest.raises(ValueError, match="corrupt"):
        top_k(scores, 1)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"scores": [[1, np.nan]]}, ValueError, "NaN"),
        ({"scores": sparse.csr_array([[1, np.inf]])}, ValueError, "infinity"),
        ({"scores": [1, 2]}, ValueError, "2-D"),
        ({"scores": np.empty((0, 2))}, ValueError, "at least one row"),
        ({"scores": [[1], [1, 2]]}, ValueError, "equal length"),
        ({"scores": [["a", "b"]]}, ValueError, "numbers"),
        ({"scores": [[1j, 2]]}, ValueError, "Complex"),
        ({"k": 0}, ValueError, "k must be an integer >= 1"),
        ({"k": 3}, ValueError, "Use k <= 2"),
        ({"k": 1.0}, TypeError, "k must be an integer"),
        ({"k": True}, TypeError, "k must be an integer"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
    ],
)
def test_bad_input_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        top_k(**{"scores": [[1.0, 2.0]], "k": 1} | arguments)


def test_rules_over_more_labels_than_a_cache_holds():
    rng = np.random.default_rng(0)
    proba, coef = rng.random((6, 70_000)), rng.random((2, 70_000, 2))
    is_stored, rule = rng.random(proba.shape) < 0.002, np.arange(6) % 2
    gains = coef[rule, :, 0] * proba + coef[rule, :, 1]
    for matrix, allowed in [
        (proba, gains),
        (sparse.csr_array(proba * is_stored), np.where(is_stored, gains, -np.inf)),
    ]:
        labels, _ = select(matrix, 5, coef=coef, row_rules=rule)
        assert_array_equal(labels, sort_fully(allowed, 5)[0])
