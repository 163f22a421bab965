"""Several tags in one string, and the remedies that the messages print."""

import ast
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.dummy import DummyClassifier

from skxmlc import TopKClassifier

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def fit(y):
    return TopKClassifier(DummyClassifier(), k=1).fit(np.zeros((len(y), 1)), y)


def follow_advice(y):
    with pytest.raises((UserWarning, ValueError)) as caught:
        fit(y)
    remedy = re.search(r": (\[.* for row in [\w.()]+\])", str(caught.value))[1]
    return eval(remedy, {"y": y, "np": np, "ast": ast})


@pytest.mark.parametrize("container", [list, pd.Series, pa.array])
@pytest.mark.parametrize(
    ("y", "tags"),
    [
        (["tea jam", "tea", "jam"], ["jam", "tea"]),
        (["tea#jam", "tea", "jam"], ["jam", "tea"]),
        (["green tea, jam", "green tea", "jam", ""], ["green tea", "jam"]),
        (["tea|jam", "ale"], ["jam", "tea"]),
        (["[1, 2]", "[10]", "[]"], [1, 2]),
        (["['a, b', 'c']", "('c',)"], ["a, b", "c"]),
    ],
)
def test_remedy_gives_the_tags(container, y, tags):
    rows = follow_advice(container(y))
    assert sorted(rows[0]) == tags
    assert set(fit(rows).label_names_) == {tag for row in rows for tag in row} - {""}


def test_joined_tags_are_noticed_though_most_are_rare():
    rng = np.random.default_rng(0)
    y = [f"tag{rng.integers(20)}#rare{i}#tag{rng.integers(20)}" for i in range(60)]
    y = [f"{row}#other{i}" for i, row in enumerate(y)]
    assert follow_advice(y) == [row.split("#") for row in y]


@pytest.mark.parametrize("cell", ["['a' 'b']", "[a, b]", '{"choices": ["a", "b"]}'])
def test_no_code_is_advised_that_would_misread_a_list(cell):
    with pytest.warns(UserWarning, match="pass tag lists, or let load_tagged_text"):
        fit([cell, "[]"])


@pytest.mark.parametrize(
    "classes",
    [
        ["Washington, DC", "Boston"],
        ["Washington, DC", "Washington"],
        ["0-10", "10-20", "20-30", "30-40"],
        ["(0, 10]", "(10, 20]"],
        ["1", "2", "1.1", "1.2", "2.1", "2.2"],
        ["-1", "0", "1"],
        ["sport", "sport/golf", "sport/judo"],
        [f"{a}-{b}" for a in "BIES" for b in ["PER", "ORG", "LOC", "MISC", "DATE"]],
        ["ice", "cream", "ice-cream", "food-safety", "slow-cooker"],
    ],
)
def test_ordinary_classes_get_no_warning(classes):
    assert len(fit(classes * 2).classes_) == len(classes)


@pytest.mark.parametrize(
    "container", [list, pd.Series, pl.Series, pa.array, lambda y: pa.chunked_array([y])]
)
def test_remedy_for_lists_of_ids(container):
    model = fit(follow_advice(container([[10, 2], [10], [1]])))
    assert model.label_names_.tolist() == [1, 2, 10]
    assert model.predict([[0]]) == [[10]]
