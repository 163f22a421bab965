"""Content that could be misread, and the remedies that the messages print."""

import ast
import io
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skxmlc import PrecomputedProbabilities, TopKClassifier
from skxmlc.datasets import load_label_table, load_tagged_text
from skxmlc.metrics import precision_at_k
from tests.datasets.test_json_lines import jsonl
from tests.datasets.test_tag_cells import load

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
File = io.StringIO


def message_of(function, *args, **options):
    """Return the error that a call raises, or its first warning."""
    with pytest.raises((UserWarning, ValueError)) as caught:
        function(*args, **options)
    return str(caught.value)


def advised(message, name):
    """Return the last value that a message gives for a parameter."""
    return ast.literal_eval(re.findall(rf"{name}=(\(.*?\)|'.*?')", message)[-1])


@pytest.mark.parametrize("style", ["[{}]", "{}", "{{{}}}", "({},)", "[np.int64({})]"])
def test_integer_ids_are_in_numerical_order(style):
    dataset, scores = load([style.format(i) for i in range(11)]), np.eye(11)
    assert dataset.target_names.tolist() == list(range(11))
    assert precision_at_k(dataset.target, scores, k=1) == 1
    rule = TopKClassifier(PrecomputedProbabilities(), k=1)
    assert rule.fit(scores, dataset.target).score(scores, dataset.target) == 1
    assert rule.fit(scores, dataset.tags).predict(scores) == [[i] for i in range(11)]


def test_other_numbers_stay_names():
    assert load(["10,2", "2"]).tags == [{2, 10}, {2}]
    assert load(["['10', '2']"]).tags == [["10", "2"]]
    assert load(["010,2"]).tags == [["010", "2"]]
    assert load(["1999,2020"]).tags == [["1999", "2020"]]
    assert load(["10,2,tea"]).tags == [["10", "2", "tea"]]


@pytest.mark.parametrize("key", ["value", "present", "confidence"])
@pytest.mark.parametrize("no", [0.0, False, -1, "no", "Rejected", 0.1])
def test_field_that_may_negate_a_label(key, no):
    tea, jam = {"label": "tea", key: 1}, {"label": "jam", key: no}
    file = jsonl({"text": "a", "labels": [tea]}, {"text": "b", "labels": [tea, jam]})
    assert f"line 2: {key!r} is '{no}'" in message_of(load_tagged_text, file)
    assert load_tagged_text(jsonl({"text": "b", "labels": [tea]})).tags == [["tea"]]


@pytest.mark.parametrize(("key", "no"), [("answer", "reject"), ("is_correct", False)])
def test_field_that_may_negate_a_row(key, no):
    as_json = jsonl({"text": "a", "label": "jam", key: no})
    for file in as_json, File(f"text,label,{key}\na,jam,{no}"):
        assert f"{key!r} is '{no}' here" in message_of(load_tagged_text, file)


def test_harmless_fields_get_no_warning():
    labels = [{"label": "tea", "start": 0}, {"label": "jam", "start": 4}]
    record = {"id": 0, "text": "a", "public": False, "labels": labels}
    assert load_tagged_text(jsonl(record)).tags == [["jam", "tea"]]
    gold = File(",user,item,session_id,count,seen\n0,a,x,0,0,1\n1,a,y,1,7,1")
    assert load_label_table(gold).tags == [["x", "y"]]


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("user_id,item_id,target\n", {}),
        ("user_id,item_id,rating\n", {}),
        ("", {"header": False, "row_column": 0, "label_column": 1}),
    ],
)
def test_column_that_may_negate_a_line(header, options):
    def read(**more):
        scores = "user_id,item_id,score\n" * bool(header) + "a,y,0.5"
        gold = File(header + "a,x,1\na,y,0")
        return load_label_table(gold, scores=File(scores), **options, **more)

    dataset = read(score_column=advised(message_of(read), "score_column"))
    assert dataset.tags == [["x"]]
    assert_array_equal(dataset.data.toarray(), [[0, 0.5]])


@pytest.mark.parametrize(
    ("name", "ranks"), [("rank", (1, 5, 9)), ("Position", (0, 1, 3)), ("n", (1, 2, 3))]
)
def test_ranks_as_scores(name, ranks):
    scores = "row,label,{}\na,y,{}\na,x,{}\na,z,{}".format(name, *ranks)
    files = {"source": File("row,label\na,y"), "scores": File(scores)}
    with pytest.warns(UserWarning, match="look like ranks") as caught:
        X, Y = load_label_table(**files, score_column=name, return_X_y=True)
    exec(re.search(r"X\.data = .*\)", str(caught[0].message))[0], {"X": X})
    assert precision_at_k(Y, X, k=1) == 1


@pytest.mark.parametrize("values", [(0.3, 0.2, 0.1), (-1, -2, -3), (5, 5, 1)])
def test_other_scores_are_not_taken_for_ranks(values):
    scores = File("row,label,score\na,x,{}\na,y,{}\na,z,{}".format(*values))
    assert tuple(load_label_table(scores=scores).data.data) == values


@pytest.mark.parametrize("separator", [None, ",", " ", "|"])
@pytest.mark.parametrize("value", [{"choices": ["tea", "jam"]}, [{"label": "tea"}]])
@pytest.mark.parametrize("style", [json.dumps, repr])
def test_objects_in_a_cell_are_refused(separator, value, style):
    with pytest.raises(ValueError, match=r"line 3: .*keys and values") as caught:
        load(["tea", style(value)], tag_separator=separator)
    assert "tag_separator" not in str(caught.value)


@pytest.mark.parametrize(
    ("cell", "separator"),
    [("['a', 'b']", ","), ("[['a', 'b']]", ","), ("[a; b]", ";"), ("<a b>", " ")],
)
def test_separator_does_not_tear_brackets_in_silence(cell, separator):
    message = message_of(load, [cell, "c"], tag_separator=separator)
    assert "split inside its brackets" in message


@pytest.mark.parametrize("mark", ["#", "/", "::", "+", "_", " & "])
@pytest.mark.parametrize("bread", ["bread", "rye bread"])
def test_joined_cells(mark, bread):
    cells = [f"{bread}{mark}grain", bread, "grain"]
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        load(cells)
    separator = advised(str(caught[-1].message), "tag_separator")
    expected = [sorted([bread, "grain"]), [bread], ["grain"]]
    assert load(cells, tag_separator=separator).tags == expected
    assert len(load(cells, tag_separator=",").target_names) == 3


def test_joined_labels():
    lines = "__label__bread#grain a\n__label__bread b\n__label__grain c"
    assert "'bread#grain' is read as one" in message_of(load_tagged_text, File(lines))
    gold, scores = 'row,label\na,"4,9"', "row,label,score\na,4,0.5\na,9,0.1"
    message = message_of(load_label_table, File(gold), scores=File(scores))
    assert "'4,9' is read as one label" in message
    assert load_label_table(File("row,label\na,4\na,9")).tags == [["4", "9"]]


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("tag1,tag2", {}),
        ("tag1,tag2", {"tags_column": ["tag1", "tag2"]}),
        ("tag,tag", {}),
        ("Tag,Tag 2", {}),
    ],
)
def test_a_tag_in_each_of_several_columns(header, options):
    content = f"text,{header}\na,tea,007\nb,jam,"
    message = message_of(load_tagged_text, File(content), **options)
    table = pd.read_csv(File(content), dtype=str)
    remedy = re.search(r"as y (\[.*\])", message)[1]
    y = eval(remedy, {"table": table, "columns": table.columns[1:]})
    assert y == [["tea", "007"], ["jam"]]


@pytest.mark.parametrize(
    ("cells", "separator", "first"),
    [
        (["NULL", "tea"], ",", ["NULL"]),
        (["a:1 b:0"], " ", ["a:1", "b:0"]),
        (["[draft, tea", "tea"], ",", ["[draft", "tea"]),
        (["a,b;c", "c"], ";", ["a,b", "c"]),
        (["Paris (Texas, US)"], "|", ["Paris (Texas, US)"]),
        (["http://x/a,b", "ale tea"], " ", ["http://x/a,b"]),
        (["http://x/a,b", "ale,tea"], ",", ["b", "http://x/a"]),
    ],
)
def test_advice_to_set_the_separator(cells, separator, first):
    assert "tag_separator" in message_of(load, cells)
    assert load(cells, tag_separator=separator).tags[0] == first


def test_advice_to_swap_the_columns():
    content = "tea,How hot should the water be?\ntea,Which of them goes in first?"
    message = message_of(load_tagged_text, File(content), header=False)
    assert "text_column=1 and tags_column=0" in message
    swapped = {"header": False, "text_column": 1, "tags_column": 0}
    assert load_tagged_text(File(content), **swapped).tags == [["tea"], ["tea"]]


def test_advice_to_open_one_file_of_an_archive(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "both.zip", "w") as archive:
        archive.writestr("train.txt", "__label__tea How hot?")
        archive.writestr("test.txt", "__label__jam How sweet?")
    assert "zipfile.ZipFile(path).open(name)" in message_of(load_tagged_text, path)
    with zipfile.ZipFile(path) as archive, archive.open("test.txt") as file:
        assert load_tagged_text(file).tags == [["jam"]]


def test_a_verdict_column_called_label_draws_a_warning(tmp_path):
    path = tmp_path / "truth.csv"
    path.write_text("user_id,item_id,label\nu1,a,1\nu1,b,0\nu2,b,1\n")
    with pytest.warns(UserWarning, match="pass it as score_column"):
        load_label_table(path)
    advised = load_label_table(path, score_column="label", label_column="item_id")
    assert advised.tags == [["a"], ["b"]]


def test_a_label_that_is_marked_as_negated_draws_a_warning(tmp_path):
    path = tmp_path / "tags.jsonl"
    path.write_text('{"text": "no jam", "tags": [{"label": "jam", "negated": true}]}')
    with pytest.warns(UserWarning, match="'negated' is"):
        load_tagged_text(path)
