"""Saving, loading and copying within one release."""

import copy
import io
import pickle
import pickletools
import subprocess
import sys
import threading
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skxmlc import (
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    TopKClassifier,
    persistence,
)
from skxmlc.datasets import make_long_tail_classification
from skxmlc.metrics import f1_at_k, get_scorer
from skxmlc.optimize._mixture import RandomStream
from tests.saving.cases import answers, assert_same, build

X, Y = make_long_tail_classification(200, 5, 6, random_state=0)

NEW_PROCESS = """
import pickle, sys, joblib
from pathlib import Path
from skxmlc.optimize._mixture import RandomStream
from tests.saving.cases import answers

folder = Path(sys.argv[1])
loaded = {
    "pickle": pickle.loads((folder / "pickle").read_bytes()),
    "mapped": joblib.load(folder / "joblib", mmap_mode="r"),
    "joblib": joblib.load(folder / "joblib"),
    "compressed": joblib.load(folder / "compressed"),
}
loaded["mapped, then pickled"] = pickle.loads(pickle.dumps(loaded["mapped"]))
found = [{n: answers(*case) for n, case in cases.items()} for cases in loaded.values()]
(folder / "answers").write_bytes(pickle.dumps(found))
"""


def search_over_text():
    texts = [" ".join(f"w{i}{x > 0}" for i, x in enumerate(row)) for row in X]
    rule = TopKClassifier(LogisticRegression(), k=2)
    scoring = {
        "ours": get_scorer("ndcg@2"),
        "made": make_scorer(f1_at_k, k=2, response_method="decision_function"),
    }
    grid = {"topkclassifier__label_weight": [None, "log"]}
    pipeline = make_pipeline(TfidfVectorizer(), rule)
    search = GridSearchCV(pipeline, grid, scoring=scoring, refit="ours", cv=2)
    return search.fit(texts, Y), texts


@pytest.fixture(scope="module")
def cases():
    return copy.deepcopy(build()) | {"search": search_over_text()}


def names_in(saved):
    """Return the "module name" of every global that an object's pickle refers to."""
    codes = pickletools.genops(pickle.dumps(saved, protocol=3))
    return {argument for code, argument, _ in codes if code.name == "GLOBAL"}


def test_everything_answers_the_same_in_a_new_process(cases, tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps(cases))
    joblib.dump(cases, tmp_path / "joblib")
    joblib.dump(cases, tmp_path / "compressed", compress=3)
    command = [sys.executable, "-c", NEW_PROCESS, tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    ways = pickle.loads((tmp_path / "answers").read_bytes())
    assert len(ways) == 5
    for name, case in cases.items():
        wanted = answers(*case)
        for found in ways:
            np.testing.assert_equal(found[name], wanted, err_msg=name)


def test_a_pickle_names_only_public_paths_of_the_package(cases):
    ours = {name for name in names_in(cases) if "skxmlc" in name}
    assert ours == {"skxmlc.persistence restore", "skxmlc.metrics f1_at_k"}


def test_the_packages_own_models_need_only_arrays_besides():
    names = {name.split()[1] for name in names_in(build())}
    names.remove("count_letters")  # The user's own encoder.
    of_numpy = {"ndarray", "dtype", "_reconstruct", "scalar"}
    assert names <= {"restore", "Fraction", *of_numpy}


def test_independent_draws_go_on_where_they_stopped():
    stream = RandomStream(7)
    first = stream.random(3)
    rest = pickle.loads(pickle.dumps(stream)).random(4)
    assert_array_equal([*first, *rest], np.random.default_rng(7).random(7))


def test_large_arrays_stay_mapped_through_a_prediction(tmp_path):
    joblib.dump(build()["frank_wolfe"][0], tmp_path / "model")
    model = joblib.load(tmp_path / "model", mmap_mode="r")
    model.predict(X)
    levels = model.estimator_._trees[0].levels
    arrays = [model.mixture_.coef, model._calibrator.shift, *sum(levels, ())]
    for array in arrays:
        assert isinstance(array, np.memmap)
        assert Path(array.filename) == tmp_path / "model"
        assert not array.flags.writeable


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_keeps_names_and_parameters(protocol):
    frame, labels = pd.DataFrame(X, columns=[*"abcde"]), pd.DataFrame(Y).add_prefix("y")
    model = TopKClassifier(k=2).fit(frame, labels)
    loaded = pickle.loads(pickle.dumps(model, protocol))
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.label_names_, labels.columns)
    assert_array_equal(loaded.predict(frame), model.predict(frame))


def test_what_was_shared_stays_shared():
    file = io.BytesIO()
    joblib.dump(build(), file)
    file.seek(0)
    loaded = joblib.load(file)
    first, second = loaded["path"][0].estimators
    assert first.base_ is second.base_
    rule = loaded["ndcg_precomputed"][0]
    assert rule.weighted_base_ is rule.base_


def test_copies_are_shallow_deep_or_unfitted():
    model, rows = build()["frank_wolfe"]
    shallow, deep = copy.copy(model), copy.deepcopy(model)
    assert vars(shallow).keys() == vars(deep).keys() == vars(model).keys()
    assert all(vars(shallow)[name] is value for name, value in vars(model).items())
    assert not np.shares_memory(deep.mixture_.coef, model.mixture_.coef)
    assert_same(answers(deep, rows), answers(model, rows))
    assert vars(pickle.loads(pickle.dumps(clone(model)))) == model.get_params()


class OwnRule(FrankWolfeMacroClassifier):
    def fit(self, X, y):
        self.hook, self.lock = self.predict, threading.Lock()
        return super().fit(X, y)

    def __getstate__(self):
        return {name: v for name, v in vars(self).items() if name != "lock"}


def test_a_subclass_keeps_its_class_its_state_and_its_cycles():
    model = OwnRule(k=2, cv=2, random_state=0)
    model.fit(X, Y).note = "mine"
    loaded = pickle.loads(pickle.dumps(model))
    assert (type(loaded), loaded.note) == (OwnRule, "mine")
    assert loaded.hook.__self__ is loaded
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert model.__reduce__()[2]["_skxmlc_format"] == persistence.FORMAT


def test_a_metadata_request_survives():
    with sklearn.config_context(enable_metadata_routing=True):
        model = LabelTreeClassifier().set_fit_request(sample_weight="w")
        loaded = pickle.loads(pickle.dumps(model))
        requests = loaded.get_metadata_routing().fit.requests
        assert requests == {"sample_weight": "w", "unjudged": True}


def test_only_scikit_learns_own_objects_warn_of_its_version(monkeypatch, recwarn):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.0")
        ours = pickle.dumps(build()["top_k"][0])
        mixed = pickle.dumps(TopKClassifier(LogisticRegression()))
    recwarn.clear()
    pickle.loads(ours)
    assert not recwarn
    with pytest.warns(InconsistentVersionWarning, match="LogisticRegression"):
        pickle.loads(mixed)
