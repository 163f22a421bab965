"""Fitting and predicting under ``joblib.parallel_config(backend="dask")``."""

import os
import warnings

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from skxmlc import (
    CalibratedMultilabelClassifier,
    LabelTreeClassifier,
    MultilabelNeighborsClassifier,
    TopKClassifier,
)
from skxmlc._execution import dask_tasks as _tasks
from skxmlc._execution.threads import thread_count
from skxmlc.datasets import make_long_tail_classification
from skxmlc.probability._tree import nodes as _nodes

from .common import (
    LOCAL,
    Spy,
    Tracked,
    TrackedSpy,
    assert_same,
    assert_same_mixture,
    macro_rule,
    pids,
    worker_pids,
)

distributed = pytest.importorskip("distributed")

X, ALL_Y = make_long_tail_classification(400, n_labels=60, random_state=0)
Y = ALL_Y[:, :12]
# With these folds, the G-mean takes a mixture of several rules.
FOLDS = {"cv": 3, "metric": "gmean"}
ONE_SPLIT = {"cv": 0.3, "refit": False}


def tasks_run(stream):
    return [record["key"].rpartition("-")[0] for record in stream.data]


def assert_same_model(model, expected):
    assert_same_mixture(model.mixture_, expected.mixture_)
    assert_same(model.predict(X), expected.predict(X))


def test_folds_run_on_the_workers_which_get_x_once(client, on_cluster, tmp_path):
    with on_cluster():
        model = macro_rule(Spy(tmp_path, pause=0.02), **FOLDS).fit(
            Tracked(X, tmp_path), Y
        )
    assert len(pids(tmp_path, "fit")) == 4 * 12
    assert set(pids(tmp_path, "fit")) == worker_pids(client)
    # The scheduler is in this process, and reads the graph.
    arrivals = [pid for pid in pids(tmp_path, "X arrived") if pid != os.getpid()]
    assert sorted(arrivals) == sorted(worker_pids(client))
    assert_same_model(model, macro_rule(Spy(tmp_path), **FOLDS).fit(X, Y))


def test_a_corrupt_matrix_is_refused_before_it_is_cut_for_the_workers(on_cluster):
    tree, bad = LabelTreeClassifier().fit(X, Y), sparse.csr_array(X)
    bad.indices[-1] = X.shape[1]
    with on_cluster(), pytest.raises(ValueError, match="corrupt sparse matrix"):
        tree.predict_candidates(bad)


def test_labels_run_on_the_workers_which_get_x_once(client, on_cluster, tmp_path):
    with on_cluster():
        model = TopKClassifier(Spy(tmp_path, pause=0.1)).fit(Tracked(X, tmp_path), Y)
    assert set(pids(tmp_path, "fit")) == worker_pids(client)
    arrivals = [pid for pid in pids(tmp_path, "X arrived") if pid != os.getpid()]
    assert sorted(arrivals) == sorted(worker_pids(client))
    expected = TopKClassifier(Spy(tmp_path)).fit(X, Y)
    assert_same(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize(
    ("base", "task"),
    [
        (LogisticRegression(), "fit_batch"),
        (None, "fit_root_part"),
        (KNeighborsClassifier(25), "fit_split"),
    ],
)
def test_with_more_workers_than_folds_the_base_is_spread_if_it_can_be(
    client, on_cluster, base, task
):
    model = CalibratedMultilabelClassifier(base, **ONE_SPLIT, random_state=0)
    with on_cluster(), distributed.get_task_stream(client) as stream:
        model.fit(X, Y)
    assert {name for name in tasks_run(stream) if name.startswith("fit")} == {task}
    assert_allclose(model.predict_proba(X), model.fit(X, Y).predict_proba(X))


def test_prediction_runs_on_the_workers_which_get_the_model_once(
    client, on_cluster, tmp_path
):
    model = TopKClassifier(TrackedSpy(tmp_path, pause=0.1), k=2).fit(X, Y[:, :2])
    with on_cluster():
        proba = model.predict_proba(X)
    assert set(pids(tmp_path, "predict")) == worker_pids(client)
    # Two labels' models, and the unfitted one.
    for pid in worker_pids(client):
        assert pids(tmp_path, "model arrived").count(pid) == 3
    assert_allclose(proba, model.predict_proba(X))


def test_a_few_rows_are_predicted_here(on_cluster, tmp_path):
    model = TopKClassifier(Spy(tmp_path)).fit(X, Y)
    with on_cluster():
        model.predict(X[:10])
    assert set(pids(tmp_path, "predict")) == {os.getpid()}


@pytest.mark.parametrize("sampling", ["hash", "independent"])
def test_default_model_is_that_of_one_process(on_cluster, sampling):
    model = macro_rule(metric="f1", smoothing=0, sampling=sampling)
    expected = clone(model.set_params(estimator=None))
    with on_cluster():
        predictions = [model.fit(X, ALL_Y).predict(X), model.predict(X)]
    assert_same_mixture(model.mixture_, expected.fit(X, ALL_Y).mixture_)
    for predicted in predictions:
        assert_same(predicted, expected.predict(X))


def test_tree_is_that_of_one_process(client, on_cluster):
    tree = LabelTreeClassifier(max_children=20, max_leaf_size=2, n_trees=2)
    tree.set_params(random_state=0)
    with on_cluster(), distributed.get_task_stream(client) as stream:
        proba = tree.fit(X, ALL_Y).predict_proba(X)
    assert {"fit_root_part", "fit_nodes", "candidates"} <= set(tasks_run(stream))
    assert_same(proba, tree.fit(X, ALL_Y).predict_proba(X))


def test_neighbors_are_those_of_one_process(client, on_cluster):
    model = MultilabelNeighborsClassifier()
    with on_cluster(), distributed.get_task_stream(client) as stream:
        proba = model.fit(X, ALL_Y).predict_proba(X)
    assert "candidates" in tasks_run(stream)
    assert_same(proba, model.fit(X, ALL_Y).predict_proba(X))


def test_flat_tree_is_cut_into_parts_and_all_trees_share_x(
    client, on_cluster, monkeypatch
):
    sent = []
    monkeypatch.setattr(_nodes, "share", lambda x: sent.append(x) or _tasks.share(x))
    tree = LabelTreeClassifier(n_trees=2, random_state=0)
    with on_cluster(), distributed.get_task_stream(client) as stream:
        tree.fit(X, ALL_Y)
    assert tasks_run(stream).count("fit_root_part") == 2 * 2
    assert sum(isinstance(value, _nodes.Rows) for value in sent) == 1
    assert_same(tree.predict_proba(X), tree.fit(X, ALL_Y).predict_proba(X))


def test_resampling_with_a_generator_is_that_of_one_process(on_cluster):
    def fit():
        seed = np.random.RandomState(0)
        model = CalibratedMultilabelClassifier(
            KNeighborsClassifier(), random_state=seed
        )
        return model.fit(X, Y, sample_weight=np.linspace(0.5, 2, len(X)))

    with on_cluster():
        model = fit()
    assert_same(model.predict_proba(X), fit().predict_proba(X))


def test_workers_have_the_callers_settings_and_one_thread(on_cluster, tmp_path):
    with on_cluster(), config_context(working_memory=123):
        model = TopKClassifier(Spy(tmp_path), n_jobs=-1).fit(X, Y)
        assert thread_count(None) == 1
    for spy in model.base_.estimators_:
        assert (spy.config_["working_memory"], spy.n_threads_) == (123, 1)


def test_warnings_come_back_once_and_obey_the_callers_filters(on_cluster, tmp_path):
    model = TopKClassifier(Spy(tmp_path, warning="from afar"))
    with on_cluster(), pytest.warns(DeprecationWarning, match="from afar") as caught:
        model.fit(X, Y)
    assert [str(warning.message) for warning in caught].count("from afar") == 1
    with on_cluster(), warnings.catch_warnings():
        warnings.filterwarnings("error", message="from afar")
        with pytest.raises(DeprecationWarning, match="from afar"):
            model.fit(X, Y)
        warnings.filterwarnings("ignore", module=Spy.__module__)
        model.fit(X, Y)


def test_labels_given_up_in_a_fold_are_reported(on_cluster):
    y = Y.copy()
    y[:, 5] = np.arange(len(y)) < 3
    base = CalibratedClassifierCV(GaussianNB(), cv=3)
    with on_cluster(), pytest.warns(UserWarning, match="1 rare label.*: 5"):
        model = macro_rule(base).fit(X, y[:, :6])
    assert len(model.base_.failed) == 0


def test_an_error_on_a_worker_is_raised_here(on_cluster):
    with on_cluster(), pytest.raises(ValueError, match="'C' parameter"):
        macro_rule(LogisticRegression(C=-1)).fit(X, Y)


def test_each_fit_of_a_search_stays_on_its_worker(client, on_cluster):
    search = GridSearchCV(macro_rule(GaussianNB(), n_jobs=2), {"k": [2]}, cv=2)
    search.set_params(refit=False)
    with on_cluster(), distributed.get_task_stream(client) as stream:
        scores = search.fit(X, Y).cv_results_["mean_test_score"]
    assert all("fit_and_score" in name for name in tasks_run(stream))
    search.set_params(estimator__n_jobs=1)
    assert_array_equal(scores, search.fit(X, Y).cv_results_["mean_test_score"])


def test_liblinear_is_repeatable_on_a_worker_with_several_threads():
    model = CalibratedMultilabelClassifier(LinearSVC(dual=True, C=0.1), random_state=0)
    here = {"processes": False, "protocol": "tcp", **LOCAL}
    with (
        distributed.Client(n_workers=1, threads_per_worker=4, **here),
        parallel_config(backend="dask"),
    ):
        model.fit(X, Y)
    assert_same(model.predict_proba(X), model.fit(X, Y).predict_proba(X))


@pytest.mark.parametrize("how", [FOLDS, ONE_SPLIT], ids=["folds", "labels"])
def test_a_worker_killed_in_mid_fit_changes_nothing(client, on_cluster, tmp_path, how):
    with on_cluster():
        model = macro_rule(Spy(tmp_path, sorted(worker_pids(client))), **how).fit(X, Y)
    assert (tmp_path / "killed").exists()
    assert_same_model(model, macro_rule(Spy(tmp_path), **how).fit(X, Y))
