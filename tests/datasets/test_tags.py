"""Every reader lists each row's labels by name."""

from io import StringIO

import pytest

from skxmlc.datasets import (
    _bunch,
    load_arff,
    load_label_table,
    load_tagged_text,
    load_xc,
)

ARFF = "@relation 'r: -C 2'\n@attribute tea {0,1}\n@attribute ale {0,1}\n@data\n"
CASES = [
    (
        load_tagged_text,
        "__label__tea __label__ale x\ny\n__label__tea z",
        [["ale", "tea"], [], ["tea"]],
    ),
    (
        load_label_table,
        "row,label,score\na,tea,1\na,ale,1\nb,tea,0\nc,tea,1",
        [["ale", "tea"], [], ["tea"]],
    ),
    (load_arff, ARFF + "{1 1,0 1}\n{0 0}\n{0 1}", [["tea", "ale"], [], ["tea"]]),
    (load_xc, "7,2,7 0:1\n0:1\n0 0:1", [{2, 7}, set(), {0}]),
]


@pytest.mark.parametrize(("reader", "text", "expected"), CASES)
def test_tags_are_plain_python_values(reader, text, expected):
    tags = reader(StringIO(text)).tags
    assert tags == expected
    assert {type(tag) for row in tags for tag in row} in ({str}, {int})


@pytest.mark.parametrize(("reader", "text"), [case[:2] for case in CASES])
def test_return_X_y_does_not_build_tags(monkeypatch, reader, text):
    monkeypatch.delattr(_bunch, "tag_lists")
    assert reader(StringIO(text), return_X_y=True)[1].shape[0] == 3


def test_scores_alone_have_no_tags():
    assert load_label_table(scores=StringIO("row,label,score\na,tea,0.5")).tags is None
