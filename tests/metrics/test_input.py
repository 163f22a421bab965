import inspect
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse

from skxmlc import metrics

NAMES = [name for name in metrics.__all__ if name.endswith("_at_k")]
Y = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]])
SCORES = np.array([[3.0, 2.0, 1.0], [1.0, 2.0, 3.0], [1.0, 2.0, 4.0]])


def ready(name, n_labels=3):
    """Return a metric with its own required arguments filled in."""
    metric = getattr(metrics, name)
    if name == "compare_at_k":
        how = {"n_resamples": 5, "random_state": 0}
        return lambda y_true, y_score, **given: metric(
            y_true, {"it": y_score}, **how, **given
        )
    if name.startswith("ps_"):
        return partial(metric, inverse_propensity=np.arange(1, n_labels + 1))
    return partial(metric, beta=2) if name == "fbeta_at_k" else metric


@pytest.mark.parametrize("name", NAMES)
def test_every_container_gives_the_same_value(name):
    metric = ready(name)
    expected = metric(Y, SCORES, k=2)
    for convert in [
        np.ndarray.tolist,
        pd.DataFrame,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        sparse.lil_array,
        sparse.dok_array,
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.float16),
        lambda x: np.broadcast_to(x, x.shape),  # read-only
    ]:
        assert_equal(metric(convert(Y), SCORES, k=np.int64(2)), expected)
        assert_equal(metric(Y.astype(bool), convert(SCORES), k=2), expected)


@pytest.mark.parametrize("dtype", [int, float, object])
def test_one_dimensional_y_true_names_columns(dtype):
    assert_array_equal(
        metrics.confusion_at_k(np.array([0, 1, 1], dtype), SCORES, k=2),
        metrics.confusion_at_k(np.eye(3)[[0, 1, 1]], SCORES, k=2),
    )


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64])
def test_the_zeros_of_a_prediction_are_never_chosen(dtype):
    y, prediction = [[1, 0, 1]], np.array([[0, 0, 1]], dtype)
    all_stored = sparse.csr_array((prediction[0], [0, 1, 2], [0, 3]))
    for y_score in prediction, all_stored:
        assert metrics.recall_at_k(y, y_score, k=2) == 0.5
        assert metrics.precision_at_k(y, y_score, k=2) == 0.5
        assert metrics.precision_at_k(y, y_score, k=2, average="micro") == 1
    assert all_stored.nnz == 3
    assert metrics.hit_rate_at_k(y, np.zeros((1, 3), dtype), k=3) == 0


@pytest.mark.parametrize("y_score", [[[0.0, 0.0, 1.0]], [[0, 0, 2]], [[0, -1, 1]]])
def test_the_zeros_of_other_scores_are_ranked(y_score):
    assert metrics.recall_at_k([[1, 0, 1]], y_score, k=2) == 1


def test_untidy_sparse_labels_are_read_and_left_unchanged():
    parts = [1, 1, 1, 0, 1], [2, 0, 2, 1, 1], [0, 3, 4, 5]
    y = sparse.csr_array(tuple(np.array(part, np.int64) for part in parts), (3, 3))
    assert_array_equal(
        metrics.confusion_at_k(y, SCORES, k=2), metrics.confusion_at_k(Y, SCORES, k=2)
    )
    assert (list(y.data), list(y.indices), list(y.indptr)) == parts


def test_threads_give_the_same_counts():
    rng = np.random.default_rng(0)
    y, scores = rng.random((2001, 200)) < 0.1, rng.random((2001, 200))
    count = partial(metrics.confusion_at_k, k=150, sample_weight=rng.random(2001))
    assert_array_equal(count(y, scores, n_jobs=2), count(y, scores))


@pytest.mark.parametrize("name", NAMES)
def test_sparse_input_is_never_made_dense(name):
    size = 20_000
    y = sparse.csr_array(sparse.identity(size, dtype=np.int8))
    ready(name)(sparse.csr_array(Y), sparse.csr_array(Y), k=2)  # Compiles.
    tracemalloc.start()
    try:
        ready(name, size)(y, y, k=2)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < size * size / 20


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"y_true": 2 * Y}, ValueError, "only 0 and 1"),
        ({"y_true": sparse.csr_array(-Y)}, ValueError, "only 0 and 1"),
        ({"y_true": Y * np.nan}, ValueError, "contains NaN"),
        ({"y_true": [[0, 2], [], [1]]}, ValueError, "MultiLabelBinarizer"),
        ({"y_true": [{"a"}, {"b"}, {"c"}]}, ValueError, "MultiLabelBinarizer"),
        ({"y_true": Y[:2]}, ValueError, "same rows"),
        ({"y_true": Y[:, :2]}, ValueError, "same labels"),
        ({"y_true": [0, 1, 3]}, ValueError, "from 0 to 2, but contains 3"),
        ({"y_true": [0, 1, -1]}, ValueError, "contains -1"),
        ({"y_true": [0, 1, 0.5]}, ValueError, "contains 0.5"),
        ({"y_true": [0, 1, np.nan]}, ValueError, "contains nan"),
        ({"y_true": ["a", "b", "c"]}, ValueError, "searchsorted"),
        ({"y_score": SCORES * np.nan}, ValueError, "y_score contains NaN"),
        ({"y_score": SCORES * np.inf}, ValueError, "y_score contains infinity"),
        ({"y_score": SCORES[0]}, ValueError, "y_score must be 2-D"),
        ({"k": 0}, ValueError, "k must be an integer >= 1"),
        ({"k": 4}, ValueError, "Use k <= 3"),
        ({"k": 1.5}, TypeError, "k must be an integer"),
        ({"sample_weight": [1, 1]}, ValueError, "for each row"),
        ({"sample_weight": [1, 1, -1]}, ValueError, "negative"),
        ({"sample_weight": [0, 0, 0]}, ValueError, "all zero"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
    ],
)
def test_every_metric_refuses_bad_input(arguments, error, message):
    for name in NAMES:
        with pytest.raises(error, match=message):
            ready(name)(**{"y_true": Y, "y_score": SCORES, "k": 2} | arguments)


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("f1", {"average": "binary"}, ValueError, "Unknown average"),
        ("f1", {"zero_division": "warn"}, TypeError, "zero_division"),
        ("f1", {"zero_division": 2}, ValueError, "zero_division"),
        ("f1", {"labels": [3]}, ValueError, "from 0 to 2"),
        ("f1", {"labels": []}, ValueError, "at least one"),
        ("f1", {"labels": [1, 1]}, ValueError, "duplicates"),
        ("f1", {"labels": [True, False, True]}, ValueError, "flatnonzero"),
        ("fbeta", {"beta": -1}, ValueError, "beta"),
        ("ps_dcg", {"inverse_propensity": [1, 2]}, ValueError, "for each label"),
        ("ps_dcg", {"inverse_propensity": [1, 2, np.inf]}, ValueError, "infinity"),
        ("ps_dcg", {"normalize": "no"}, TypeError, "normalize"),
        ("report", {"k": []}, ValueError, "k is empty"),
        ("report", {"k": [2, 0]}, ValueError, "k must be"),
        ("report", {"y_train": Y[:, :2]}, ValueError, "y_train has 2 labels"),
    ],
)
def test_bad_options_are_refused(name, options, error, message):
    with pytest.raises(error, match=message):
        ready(f"{name}_at_k")(Y, SCORES, **{"k": 2} | options)


@pytest.mark.parametrize(("name", "value"), [("A", -1), ("B", 0)])
def test_inverse_propensity_refuses_bad_constants(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        metrics.inverse_propensity(Y, **{name: value})


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_is_documented(name):
    metric = getattr(metrics, name)
    lines = inspect.getdoc(metric).splitlines()
    entries = ", ".join(line.split(" : ")[0] for line in lines if " : " in line)
    assert set(inspect.signature(metric).parameters) <= set(entries.split(", "))


def test_a_metric_names_itself_when_it_is_called_wrongly():
    with pytest.raises(TypeError, match=r"ndcg_at_k\(\) missing .* 'k'"):
        metrics.ndcg_at_k([[1, 0]], [[0.9, 0.1]])


@pytest.mark.parametrize("name", ["recall_at_k", "confusion_at_k", "report_at_k"])
def test_a_warning_points_at_the_caller(name):
    with pytest.warns(UserWarning, match="look like rankings") as caught:
        getattr(metrics, name)([[1, 0, 0]], [[2, 0, 1]], k=1)
    assert caught[0].filename == __file__
