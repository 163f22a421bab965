"""Weights, rows without neighbours, threads, saving and bad input."""

import threading

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from skxmlc import MultilabelNeighborsClassifier as Neighbors
from skxmlc._kernels import neighbors as kernels
from skxmlc.probability._neighbors import classifier as _classifier
from skxmlc.probability._neighbors import votes as _votes
from tests.probability.common import dense
from tests.tree.common import assert_same, every_problem, words

pytestmark = pytest.mark.filterwarnings("error")

X, Y, _ = words()


@every_problem
def test_weights_equal_repeats_in_any_order(problem):
    X, Y, _ = problem()
    rng = np.random.default_rng(0)
    counts = rng.integers(4, size=600)
    rows = rng.permutation(np.repeat(np.arange(600), counts))
    weighted = Neighbors(rows_per_feature=9).fit(X, Y, counts)
    repeated = Neighbors(rows_per_feature=9).fit(X[rows], Y[rows])
    assert abs(weighted.predict_proba(X) - repeated.predict_proba(X)).max() < 1e-6


def test_rows_with_equal_features_are_one_neighbour():
    X, Y = [[1, 0]] * 4 + [[1, 1]], [[1, 0, 0]] * 3 + [[0, 1, 0], [0, 0, 1]]
    proba = Neighbors(n_neighbors=1).fit(X, Y).predict_proba([[2, 0]])
    assert_allclose(proba, [[0.75, 0.25, 0]])


@pytest.mark.parametrize("row", [[0, 0, 0], [0, 0, 1], [-1, -1, 0]], ids=str)
@pytest.mark.parametrize("fill", [0, 0.5])
def test_a_row_without_neighbours_gets_the_frequent_labels(monkeypatch, row, fill):
    monkeypatch.setattr(_votes, "_N_FREQUENT", 2)
    X, Y = [[1, fill, 0], [fill, 1, 0]], [[1, 0, 0], [0, 1, 1]]
    model = Neighbors().fit(X, Y, sample_weight=[1, 3])
    assert_allclose(model.predict_proba([row]), [[0, 0.75, 0.75]])


def test_rows_without_features_or_labels():
    empty = sparse.csr_array((4, 3))
    assert_allclose(Neighbors().fit(empty, np.eye(4)).predict_proba(np.eye(3)), 0.25)
    assert Neighbors().fit(np.eye(4), empty).predict_proba(np.eye(4)).nnz == 0


@every_problem
def test_a_row_s_result_depends_on_neither_threads_nor_its_batch(monkeypatch, problem):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 4)
    X, Y, _ = problem()
    model = Neighbors(rows_per_feature=20).fit(X, Y)
    proba, signals, _ = model._vote(X)
    threaded = Neighbors(rows_per_feature=20, n_jobs=3).fit(X, Y)._vote(X)
    assert_same(threaded[0], proba)
    assert_same(threaded[1], signals)
    alone = [dense(model.predict_proba(X[[row]]))[0] for row in range(30)]
    assert_same(np.array(alone), proba[:30])


@every_problem
def test_a_mapped_model_predicts_the_same_without_compiling(problem, tmp_path):
    def n_compiled():
        return sum(len(getattr(k, "signatures", [])) for k in vars(kernels).values())

    X, Y, _ = problem()
    model = Neighbors().fit(X, Y)
    joblib.dump(model, tmp_path / "model")
    expected, before = model.predict_proba(X), n_compiled()
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert isinstance(loaded._voters.weight, np.memmap)
    assert_same(loaded.predict_proba(X), expected)
    assert n_compiled() == before


def test_the_progress_bar_reaches_the_end(capsys):
    Neighbors().fit(X, Y)
    assert capsys.readouterr() == ("", "")
    Neighbors(verbose=1).fit(X, Y)
    assert capsys.readouterr().err.split("\r")[-1].startswith("Neighbours: 100%")


def test_an_interrupt_keeps_the_old_model_and_leaves_no_thread(monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    model = Neighbors(n_jobs=2).fit(X, Y)
    expected, before = model.predict_proba(X), set(threading.enumerate())
    with monkeypatch.context() as patch:
        patch.setattr(_classifier, "build_index", interrupt)
        patch.setattr(_votes, "count_votes", interrupt)
        with pytest.raises(KeyboardInterrupt):
            model.fit(X[:9], Y[:9])
        with pytest.raises(KeyboardInterrupt):
            model.predict(X)
    assert set(threading.enumerate()) <= before
    assert_same(model.predict_proba(X), expected)


@pytest.mark.parametrize("name", ["n_neighbors", "rows_per_feature", "n_jobs"])
@pytest.mark.parametrize("value", [0, 2.5, "all"])
def test_bad_parameters_are_named(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        Neighbors(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["rye loaf"], "Put a vectoriser"),
        (X[:, :-1], "299 features"),
        (X * np.nan, "NaN"),
    ],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(ValueError, match=message):
        Neighbors().fit(X, Y).predict(rows)
