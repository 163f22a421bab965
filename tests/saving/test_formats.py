"""Files from other formats: older ones are migrated and newer ones refused."""

import pickle

import pandas as pd
import pytest

from skxmlc import PrecomputedProbabilities, TopKClassifier, persistence
from skxmlc.persistence import FORMAT, _migrations
from tests.saving.cases import answers, assert_same, build


class OwnRule(TopKClassifier):
    pass


@pytest.fixture
def two_formats_later(monkeypatch):
    """Give a function that loads a pickle as a later release with these steps would."""

    def load(saved, steps):
        monkeypatch.setattr(persistence, "FORMAT", FORMAT + 2)
        monkeypatch.setattr(_migrations, "STEPS", steps)
        return pickle.loads(saved)

    return load


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(persistence, "FORMAT", FORMAT + 1)
        pickles = [pickle.dumps(saved) for saved, _ in build().values()]
        state = TopKClassifier().__getstate__()
    message = f"format {FORMAT + 1}, by a newer release.*up to {FORMAT}. Upgrade"
    for saved in pickles:
        with pytest.raises(ValueError, match=message):
            pickle.loads(saved)
    with pytest.raises(ValueError, match=message):
        TopKClassifier().__setstate__(state)


@pytest.mark.parametrize("version", [0, "1", None])
def test_a_format_that_is_no_number_is_refused(version):
    with pytest.raises(ValueError, match="damaged: its format is"):
        persistence.restore("Mixture", version)


@pytest.mark.parametrize("cls", [TopKClassifier, OwnRule])
def test_steps_run_once_in_order_on_their_classes(cls, two_formats_later):
    steps = {
        (FORMAT + 1, "Rule"): lambda state: state["log"].append("third"),
        (FORMAT, "TopKClassifier"): lambda state: state["log"].append("second"),
        (FORMAT, "Wrapper"): lambda state: state.update(log=["first"]),
        (FORMAT, "NDCGOptimalClassifier"): dict.clear,
        (FORMAT - 1, "TopKClassifier"): dict.clear,
    }
    loaded = two_formats_later(pickle.dumps(cls(k=4)), steps)
    again = pickle.loads(pickle.dumps(loaded))
    assert (type(again), again.k) == (cls, 4)
    assert loaded.log == again.log == ["first", "second", "third"]


def test_a_record_is_migrated_before_it_is_built_and_checked(two_formats_later):
    model, X = build()["top_k"]
    saved = pickle.dumps(model).replace(b"intercepts", b"old_offset")
    with pytest.raises(ValueError, match=r"Level is damaged.*old_offset"):
        pickle.loads(saved)

    def rename(fields):
        fields["intercepts"] = fields.pop("old_offset")

    loaded = two_formats_later(saved, {(FORMAT, "Level"): rename})
    assert_same(answers(loaded, X), answers(model, X))


def test_a_class_may_be_renamed(monkeypatch):
    model, X = build()["calibrated"]
    saved = pickle.dumps(model).replace(b"Calibrator", b"FormerName")
    with pytest.raises(ValueError, match="has no class 'FormerName'"):
        pickle.loads(saved)
    monkeypatch.setitem(_migrations.RENAMED, "FormerName", "Calibrator")
    assert_same(answers(pickle.loads(saved), X), answers(model, X))


def test_a_new_parameter_does_not_replace_an_attribute_of_its_name():
    model = OwnRule.__new__(OwnRule)
    model.__setstate__({"k": 2, "memory": "own", "_skxmlc_format": 1})
    assert (model.memory, model.order, model.label_names) == ("own", "rule", None)


def test_every_migration_can_be_reached():
    keys = [*_migrations.STEPS, *_migrations.NEW_PARAMETERS]
    assert all(1 <= old < FORMAT for old, _ in keys)
    names = {name for _, name in keys} | {*_migrations.RENAMED.values()}
    assert names <= persistence._CLASSES.keys()


@pytest.mark.parametrize("names", [["a", "b"], [7, 9]])
def test_format_1_goes_on_reading_a_frame_by_position(names):
    X = pd.DataFrame([[0.9, 0.1], [0.2, 0.8]], columns=names[::-1])
    Y = pd.DataFrame([[1, 0], [0, 1]], columns=names)
    model = TopKClassifier(PrecomputedProbabilities()).fit(X.to_numpy(), Y)
    if isinstance(names[0], str):
        model.feature_names_in_ = X.columns.to_numpy(object)
    for version in 1, 2:
        if step := _migrations.STEPS.get((version, "Wrapper")):
            step(vars(model))
    assert model.predict(X).tolist() == [[1, 0], [0, 1]]
