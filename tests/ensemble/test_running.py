"""Threads, batches, saving, progress and interruption."""

import pickle
import threading

import joblib
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from skxmlc import StackedMultilabelClassifier, TextEnsembleClassifier
from skxmlc.datasets import make_long_tail_classification
from skxmlc.probability._ensemble import ensemble as base
from skxmlc.probability._ensemble import network
from tests.ensemble.common import dense, tagged_texts

PROBLEMS = {
    "stack": (
        StackedMultilabelClassifier(random_state=0),
        *make_long_tail_classification(600, n_labels=20, random_state=0),
    ),
    "text": (TextEnsembleClassifier(random_state=0), *tagged_texts(600)),
}


@pytest.fixture(params=PROBLEMS)
def fitted(request, monkeypatch):
    """Give a model with a hidden layer and several blocks, its data and its answer."""
    monkeypatch.setattr(network, "_LEAST_POSITIVES", 10)
    monkeypatch.setattr(base, "_ROWS_PER_BLOCK", 150)
    model, X, y = PROBLEMS[request.param]
    model = clone(model).fit(X, y)
    return model, X, y, dense(model.predict_proba(X))


def test_the_model_does_not_depend_on_n_jobs(fitted, monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 4)
    monkeypatch.setattr("skxmlc._execution.threads._MIN_ENTRIES_PER_RANGE", 1000)
    model, X, y, expected = fitted
    model.set_params(n_jobs=3).fit(X, y)
    assert_array_equal(dense(model.predict_proba(X)), expected)


def test_a_row_alone_gets_exactly_what_it_gets_in_a_batch(fitted):
    model, X, _, expected = fitted
    for i in range(20):
        assert_array_equal(dense(model.predict_proba(X[i : i + 1]))[0], expected[i])


def test_a_saved_model_predicts_the_same(fitted, tmp_path):
    model, X, _, expected = fitted
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    for loaded in pickle.loads(pickle.dumps(model)), mapped:
        assert_array_equal(dense(loaded.predict_proba(X)), expected)


def test_the_progress_bar_reaches_the_end(fitted, capsys):
    model, X, y, _ = fitted
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=1).fit(X, y)
    assert capsys.readouterr().err.split("\r")[-1].startswith("Ensemble: 100%")


def test_an_interrupt_ends_all_threads_and_keeps_the_old_model(fitted, monkeypatch):
    model, X, y, expected = fitted
    before, check = set(threading.enumerate()), network.stop_if_cancelled

    def interrupt():
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        check()

    monkeypatch.setattr(network, "stop_if_cancelled", interrupt)
    monkeypatch.setattr(network, "_EPOCHS", 10**9)
    monkeypatch.setattr(network, "_MOST_STEPS", 10**9)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_jobs=2, random_state=1).fit(X, y)
    assert set(threading.enumerate()) <= before
    assert_array_equal(dense(model.predict_proba(X)), expected)
