"""Threads, seeds, saving, progress and interruption."""

import pickle
import threading

import joblib
import pytest

from skxmlc._kernels.beam import score_children
from skxmlc._utils import feedback
from skxmlc.probability._tree import blocks
from tests.tree.common import assert_same, deep_tree, every_problem, every_shape, words

X, Y, _ = words()


@every_shape
@every_problem
def test_the_model_does_not_depend_on_n_jobs(monkeypatch, tree, problem):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 4)
    X, Y, _ = problem()
    expected = tree(n_trees=2).fit(X, Y).predict_proba(X)
    for n_jobs in [2, 4, -1]:
        model = tree(n_trees=2, n_jobs=n_jobs).fit(X, Y)
        assert_same(model.predict_proba(X), expected)


def test_another_seed_gives_another_model():
    one, two = (deep_tree(random_state=s).fit(X, Y).predict_proba(X) for s in (1, 2))
    assert abs(one - two).max() > 0.01


@every_problem
def test_a_saved_model_predicts_the_same_without_compiling(problem, tmp_path):
    X, Y, _ = problem()
    model = deep_tree(n_trees=2).fit(X, Y)
    saved = pickle.dumps(model)
    joblib.dump(model, tmp_path / "tree")
    expected, compiled = model.predict_proba(X), len(score_children.signatures)
    for loaded in pickle.loads(saved), joblib.load(tmp_path / "tree", mmap_mode="r"):
        assert_same(loaded.predict_proba(X), expected)
    assert len(score_children.signatures) == compiled


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_progress_bar_reaches_the_end(capsys, n_jobs):
    deep_tree(verbose=1, n_jobs=n_jobs).fit(X, Y)
    assert capsys.readouterr().err.split("\r")[-1].startswith("Label tree: 100%")


def test_a_quiet_fit_prints_nothing_and_leaves_no_thread(capsys, monkeypatch):
    monkeypatch.setattr(feedback, "tqdm", lambda **_: pytest.fail("A bar was made."))
    before = set(threading.enumerate())
    deep_tree(n_jobs=2).fit(X, Y).predict(X)
    assert capsys.readouterr() == ("", "")
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_ends_endless_solvers_and_keeps_the_old_model(monkeypatch, n_jobs):
    model = deep_tree().fit(X, Y)
    expected, before = model.predict_proba(X), set(threading.enumerate())

    def never_converge(*args):
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        return 0, False

    monkeypatch.setattr(blocks, "descend_squared_hinge", never_converge)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_jobs=n_jobs, max_leaf_size=100).fit(X, Y)
    assert set(threading.enumerate()) <= before
    assert_same(model.predict_proba(X), expected)
