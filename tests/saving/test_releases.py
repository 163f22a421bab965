"""What each release saved must open in this one."""

import pickle

import numpy as np
import pytest

import skxmlc
from skxmlc import persistence
from tests.saving.cases import answers, assert_same, build
from tests.saving.write_fixtures import FIXTURES

each_fixture = pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.pickle")), ids=lambda p: "/".join(p.parts[-2:])
)


def layout(value):
    """Return the (class, attribute) pairs of the package's objects within a value."""
    is_record = hasattr(value, "_asdict")
    if is_record or isinstance(value, persistence.Saveable):
        state = value._asdict() if is_record else vars(value)
        own = {(type(value), name) for name in ["__class__", *state]}
        return own | layout(list(state.values()))
    if isinstance(value, list | tuple):
        return set().union(*map(layout, value))
    return set()


@each_fixture
@pytest.mark.filterwarnings("error")
def test_a_saved_object_answers_as_it_did(path):
    with np.load(path.with_suffix(".npz")) as arrays:
        wanted = dict(arrays)
    assert_same(answers(pickle.loads(path.read_bytes()), wanted.pop("X")), wanted)


@each_fixture
def test_a_saved_object_has_the_attributes_of_a_new_one(path):
    """If this fails, the format has changed: see skxmlc/persistence/_migrations.py."""
    assert layout(pickle.loads(path.read_bytes())) == layout(build()[path.stem][0])


def test_this_release_has_a_fixture_of_every_case():
    paths = (FIXTURES / skxmlc.__version__).glob("*.pickle")
    assert {path.stem for path in paths} == set(build())


def test_the_cases_hold_every_class_that_can_be_saved():
    cases = build()
    held = {cls for cls, _ in layout([saved for saved, _ in cases.values()])}
    covered = {base.__name__.lstrip("_") for cls in held for base in cls.__mro__}
    # The first wraps a user's code. Classes of doctests are in no module.
    unsaved = {"Function", "RootOfHits"}
    assert set(persistence._CLASSES) - covered <= unsaved
