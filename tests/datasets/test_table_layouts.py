"""Columns by position, a column per label, and quotes that are ordinary text."""

import io

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skxmlc.datasets import load_tagged_text

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def rows(text, **options):
    dataset = load_tagged_text(io.StringIO(text), **options)
    return list(zip(dataset.data, dataset.tags, strict=True))


EXPECTED = [("a dark rye loaf, sliced", ["3", "7"]), ("hot", ["7"])]


@pytest.mark.parametrize(
    ("text", "text_column", "tags_column"),
    [
        ("a dark rye loaf, sliced\t3,7\teebbqej\nhot\t7\ted00q6i", 0, 1),
        ("1\t3 7\ta dark rye loaf, sliced\n2\t7\thot", 2, 1),
        ("\t3 7\ta dark rye loaf, sliced\n\t7\thot", -1, -2),
        ("3 7\ta dark rye loaf, sliced\n7\thot", None, 0),
        ("3 7;a dark rye loaf, sliced\n7;hot", 1, 0),
    ],
    ids=["GoEmotions", "LibMultiLabel", "from the end", "one given", "semicolons"],
)
def test_columns_by_position(text, text_column, tags_column):
    options = {"text_column": text_column, "tags_column": tags_column}
    assert rows(text, header=False, **options) == EXPECTED


def test_row_is_not_skipped_as_a_header_without_a_warning():
    options = {"text_column": 0, "tags_column": 1}
    assert rows("Frage;Themen\nWas?;Tee", **options) == [("Was?", ["Tee"])]
    for first in "Why?;ale", "hot;tea", "hot;3":
        with pytest.warns(UserWarning, match="line 1: .*header=False"):
            rows(f"{first}\nHow?;tea", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Set text_column and tags_column to their positions"),
        ({"tags_column": 1}, "Set text_column and tags_column to their positions"),
        ({"text_column": 0, "tags_column": 3}, "does not have 4 cells"),
        ({"text_column": 2, "tags_column": -1}, "cannot serve as two"),
        ({"delimiter": "::"}, "delimiter must be one character"),
    ],
)
def test_positions_that_do_not_fit_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rows("1\ttea\tHow hot?", header=False, **options)


@pytest.mark.parametrize(
    "text",
    [
        "bread grain\ta dark rye loaf",
        "3,7\tthe first of many loaves",
        "bread\tWhy is my loaf flat?\nbread\tWhich flour should I use?",
        "['bread'];a dark rye loaf",
    ],
)
def test_tags_before_the_text_are_not_taken_for_it(text):
    with pytest.raises(ValueError, match="text_column=1 and tags_column=0"):
        rows(text, header=False)


def test_order_of_columns_is_checked_only_without_positions():
    with pytest.warns(UserWarning, match="could be the tags"):
        assert rows("loaf\tbread grain", header=False) == [("loaf", ["bread", "grain"])]
    assert rows("loaf\tbread grain", header=False, text_column=0)[0][0] == "loaf"
    assert rows("a dark rye loaf\tbread grain", header=False)[0][1] == [
        "bread",
        "grain",
    ]
    assert rows("Why?\t['bread and grain']", header=False)[0][0] == "Why?"


WIDE = "id,text,tea,ale,yam\n1,Why?,1,0,0\n2,How?,TRUE,1.0,no\n"


@pytest.mark.parametrize(
    "columns", [["tea", "ale", "yam"], pd.Index(["tea", "ale", "yam"]), range(2, 5)]
)
def test_a_column_per_label(columns):
    dataset = load_tagged_text(io.StringIO(WIDE), tags_column=columns)
    assert list(dataset.target_names) == ["tea", "ale", "yam"]
    assert_array_equal(dataset.target.toarray(), [[1, 0, 0], [1, 1, 0]])


def test_columns_per_label_are_matched_by_name_or_else_numbered():
    files = map(io.StringIO, [WIDE, "ALE,Tea,text\n1,0,Who?"])
    assert load_tagged_text([*files], tags_column=["tea", "ale"])[1].tags == [["ale"]]
    body = WIDE.partition("\n")[2]
    found = rows(body, header=False, text_column=1, tags_column=[2, 3, 4])
    assert found == [("Why?", {0}), ("How?", {0, 1})]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (WIDE + "3,Who?,0.7,0,0", ["tea"], "line 4: .*'tea'.*choose a threshold"),
        (WIDE + "3,Who?,,0,0", ["tea"], "line 4: .*Write 0"),
        (WIDE, ["tea", "rum"], "no header with a 'rum' column"),
        (WIDE, ["tea", "tea"], "cannot serve as two"),
        (WIDE, [], "name or position of each"),
        (WIDE, None, "list those in tags_column"),
    ],
)
def test_bad_columns_per_label_are_refused(text, columns, message):
    with pytest.raises(ValueError, match=message):
        rows(text, tags_column=columns)


@pytest.mark.parametrize("line", ["{0}\t{1}\n", "{1}\t{0}\n", "7\t{0}\t{1}\n"])
@pytest.mark.parametrize(
    "texts",
    [
        ['"so good', "meh", 'it is 6"'],
        ['"so good', "meh"],
        ['"so good', 'a "fine" one', '"again'],
        ["meh", '"so good'],
    ],
)
def test_open_quote_in_tab_separated_text_swallows_no_row(line, texts):
    text = line.format("text", "tags") + "".join(line.format(t, "a") for t in texts)
    expected = [(t, ["a"]) for t in texts]
    with pytest.warns(UserWarning, match="quoting=False"):
        assert rows(text) == expected
    assert rows(text, quoting=False) == expected


def test_quoted_cell_may_still_span_lines():
    assert rows('tags\ttext\na\t"one\ntwo"') == [("one two", ["a"])]
    assert rows('text,tags\n"Well, one\ntwo",a') == [("Well, one two", ["a"])]
    for text in 'tags\ttext\na\t"one\n\ttwo"', 'text;tags\n"one;x\ntwo";a':
        with pytest.warns(UserWarning, match="each of them could be a row"):
            assert len(rows(text)) == 1
        assert len(rows(text, quoting=True)) == 1


def test_annif_with_bare_uris():
    text = "No label\t\nWhere?\thttp://x/Paris,_Texas gnd:4-6\nWhy?\thttp://x/a"
    with pytest.warns(UserWarning, match="line 1: .*may be a title"):
        found = rows(text)
    assert found == [
        ("No label", []),
        ("Where?", ["gnd:4-6", "http://x/Paris,_Texas"]),
        ("Why?", ["http://x/a"]),
    ]
    assert rows("Source\thttp://x/\n\ntext\ttags\nWhy?\ta") == [("Why?", ["a"])]


@pytest.mark.parametrize("format", ["auto", "annif"])
@pytest.mark.parametrize(
    "title", ["Tags\t\n", "Tags\t\t\n\t\t\n", '"Tags"\t""\nMay\t\n']
)
def test_annif_title_is_not_read_as_a_row_in_silence(title, format):
    body = "Why?\t<a>\nHow?\t\n"
    expected = [("Why?", ["a"]), ("How?", [])]
    with pytest.warns(UserWarning, match="line 2: 'Tags' .*may be a title") as caught:
        found = rows(f"# Exported\n{title}{body}", format=format)
    assert len(caught) == 1
    assert (found[0], found[-2:]) == (("Tags", []), expected)
    assert rows(body, format=format) == expected
    assert rows(f"# Tags\t\n{body}", format=format) == expected


@pytest.mark.parametrize("title", ["Tags", "Tags\tMay 2020"])
def test_annif_title_that_is_no_row_is_refused(title):
    with pytest.raises(ValueError, match=r"line 1: .*[Rr]emove any title"):
        rows(f"{title}\nWhy?\t<a>")
