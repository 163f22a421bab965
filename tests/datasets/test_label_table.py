import csv
import io
import lzma
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skxmlc import PrecomputedProbabilities, TopKClassifier
from skxmlc.datasets import load_label_table
from skxmlc.metrics import precision_at_k
from tests.datasets.table_mutations import mutations

GOLD = "row,label\n07,thé\n7,bread\n07,NA\nc,\nd,thé\n"
SCORES = "row,label,score\n7,thé,0.25\n07,thé,0.5\nc,ale,1e-3\n07,NA,0\n7,bread,1\n"
TRUE_PAIRS = {("07", "thé"): 1, ("7", "bread"): 1, ("07", "NA"): 1, ("d", "thé"): 1}
SCORED_PAIRS = {
    ("7", "thé"): 0.25,
    ("07", "thé"): 0.5,
    ("c", "ale"): 0.001,
    ("07", "NA"): 0,
    ("7", "bread"): 1,
}


def named(content, name):
    if content is None:
        return None
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = name
    return file


def load(gold=GOLD, scores=SCORES, **options):
    return load_label_table(
        named(gold, "gold.csv"), scores=named(scores, "scores.csv"), **options
    )


def pairs(dataset, key):
    matrix = dataset[key].tocoo()
    ids = zip(
        dataset.row_ids[matrix.row], dataset.target_names[matrix.col], strict=True
    )
    return dict(zip(ids, matrix.data, strict=True))


def assert_is_clean(dataset):
    assert list(dataset.row_ids) == ["07", "7", "c", "d"]
    assert list(dataset.target_names) == ["NA", "ale", "bread", "thé"]
    assert pairs(dataset, "target") == TRUE_PAIRS
    assert pairs(dataset, "data") == SCORED_PAIRS
    for matrix in [dataset.data, dataset.target]:
        assert matrix.format == "csr"
        assert matrix.shape == (4, 4)
        assert matrix.has_canonical_format


def each_row(change):
    def apply(text):
        rows = [change(line.split(",")) for line in text.splitlines()]
        return "".join(",".join(row) + "\n" for row in rows)

    return apply


SPELLINGS = {
    "clean": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "xz": lambda text: lzma.compress(text.encode()),
    "tabs": lambda text: text.replace(",", "\t"),
    "doubled spaces": lambda text: text.replace(",\n", ',""\n').replace(",", "  "),
    "space after commas": lambda text: text.replace(",", ", "),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_row(
        lambda row: [f'"{cell.replace(".", ",")}"' for cell in row]
    ),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n,,\n"),
    "comments": lambda text: "# row;label;score\n" + text.replace("\n", "\n# a, b\n"),
    "title": lambda text: "Row label score\nExported,today\n\n" + text,
    "other usual names": lambda text: text.replace("row,label", "Doc ID,labelId"),
    "reversed columns": each_row(lambda row: row[::-1]),
    "more columns": each_row(lambda row: ["id", *row, ""]),
    "concatenated twice": lambda text: text + text,
    "no final newline": str.rstrip,
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_does_not_change_the_result(spelling):
    assert_is_clean(load(gold=SPELLINGS[spelling](GOLD)))
    assert_is_clean(load(scores=SPELLINGS[spelling](SCORES)))


@pytest.mark.parametrize("spelling", ["clean", "tabs", "decimal commas"])
def test_tables_may_have_no_header(spelling):
    bodies = [SPELLINGS[spelling](t.partition("\n")[2]) for t in [GOLD, SCORES]]
    assert_is_clean(load(*bodies, header=False))


def test_columns_can_be_named():
    gold = GOLD.replace("row,label", "Satz,Schlagwort")
    scores = SCORES.replace("row,label,score", "Satz,Schlagwort,Güte")
    names = {"row_column": "Satz", "label_column": "Schlagwort", "score_column": "Güte"}
    assert_is_clean(load(gold, scores, **names))


QRELS = "q1 0 d1 1\nq1 0 d,2 0\nq2 0 d1 0\n"
RUN = "q1 Q0 d,2 1 2.5 mine\nq1\tQ0  d1 2 -1 mine\n"
TREC = {"header": False, "row_column": 0, "label_column": 2}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("score_column", [(3, 4), (-1, -2)])
def test_trec_files_are_read_by_position(score_column):
    dataset = load(QRELS, RUN, score_column=score_column, **TREC)
    assert dataset.tags == [["d1"], []]
    assert pairs(dataset, "data") == {("q1", "d,2"): 2.5, ("q1", "d1"): -1}


def test_relevance_of_trec_files_is_not_passed_over():
    with pytest.raises(ValueError, match=r"gold\.csv.*score_column=\(3, 4\)"):
        load(QRELS, RUN, score_column=4, **TREC)
    with pytest.warns(UserWarning, match="pass score_column=3"):
        load(QRELS, None, **TREC)
    with pytest.raises(ValueError, match="Set row_column and label_column to their"):
        load(QRELS.replace(",", ""), None, header=False)
    with pytest.raises(ValueError, match=r"line 4: .*choose a threshold"):
        load(QRELS + "q2 0 d3 2", None, score_column=3, **TREC)


@pytest.mark.filterwarnings("error")
def test_positions_work_with_a_header_and_any_delimiter():
    options = {"row_column": 0, "label_column": 1, "score_column": 2}
    assert_is_clean(load(**options))
    assert_is_clean(load(*(t.replace(",", "~") for t in (GOLD, SCORES)), delimiter="~"))


def test_unread_grades_get_advice_to_threshold():
    gold = "user,item,Rating\na,x,1\na,y,0"
    with pytest.warns(UserWarning, match="whatever its 'Rating'.*choose a threshold"):
        load(gold, None)
    assert load(gold, None, score_column="rating").tags == [["x"]]


def test_zero_among_true_labels_means_false():
    dataset = load("row,label,relevance\na,x,1\na,y,0\nb,x,0\n", None)
    assert dataset.target.nnz == 1
    assert_array_equal(dataset.target.toarray(), [[1, 0], [0, 0]])


def test_result_feeds_the_metrics_and_the_rules():
    X, y = load(return_X_y=True)
    assert precision_at_k(y, X, k=2) == 3 / 8  # The stored zero is one of the hits.
    rule = TopKClassifier(PrecomputedProbabilities(), k=1).fit(X, y)
    assert list(rule.predict(X).indices[:3]) == [3, 2, 1]


def test_either_table_may_be_missing():
    labels, scores = load(scores=None), load(gold=None)
    assert labels.data is None
    assert pairs(labels, "target") == TRUE_PAIRS
    assert scores.target is None
    assert pairs(scores, "data") == SCORED_PAIRS
    assert list(scores.row_ids) == ["7", "07", "c"]


def test_files_loaded_together_share_columns_but_not_rows():
    train, test, new = load_label_table(
        [io.StringIO(GOLD), io.StringIO("row,label\ne,yam"), None],
        scores=[io.StringIO(SCORES), None, io.StringIO("row,label,score\nf,egg,.5")],
    )
    assert list(train.target_names) == ["NA", "ale", "bread", "egg", "thé", "yam"]
    assert pairs(train, "data") == SCORED_PAIRS
    assert_array_equal(test.target.toarray(), [[0, 0, 0, 0, 0, 1]])
    assert_array_equal(new.data.toarray(), [[0, 0, 0, 0.5, 0, 0]])


def test_scored_row_without_truth_needs_a_decision():
    scores = SCORES + "e,ale,0.75\n"
    with pytest.raises(ValueError, match=r"scores\.csv, line 7: row 'e'.*extra_rows"):
        load(scores=scores)
    assert_is_clean(load(scores=scores, extra_rows="drop"))
    kept = load(scores=scores, extra_rows="keep")
    assert kept.data.shape == kept.target.shape == (5, 4)
    assert pairs(kept, "data") == SCORED_PAIRS | {("e", "ale"): 0.75}
    assert pairs(kept, "target") == TRUE_PAIRS
    with pytest.raises(ValueError, match=r"1 of 1 scored rows.*leading zeros"):
        load(scores="row,label,score\n007,ale,0.5", extra_rows="drop")


@pytest.mark.parametrize(
    ("label", "message"),
    [("42", "'42' and .* '042'"), ("42.0", "saved as numbers"), ("x", "same ids")],
)
def test_label_ids_spelled_differently_get_a_warning(label, message):
    with pytest.warns(UserWarning, match=message):
        dataset = load("row,label\na,042", f"row,label,score\na,{label},0.5")
    assert list(dataset.target_names) == ["042", label]


BAD_SCORES = {
    "cut in a label": (SCORES + "d,al", "line 7: expected 3 cells.*cut short"),
    "cut before a score": (SCORES + "d,ale,", "line 7: the score ''.*cut short"),
    "cut in an exponent": (SCORES + "d,ale,1e-", "line 7: the score '1e-'"),
    "cut in quotes": (SCORES + 'd,ale,"0.2', "line 7: .*not closed"),
    "nan": (SCORES + "d,ale,nan", "line 7: the score 'nan'"),
    "overflow": (SCORES + "d,ale,1e999", "line 7: .*finite"),
    "underscore": (SCORES + "d,ale,1_0", "line 7: the score '1_0'"),
    "bare decimal comma": (SCORES + "d,ale,0,5", "line 7: .*found 4"),
    "two marks": (SCORES + 'd,ale,"0,5"', "line 7: .*line 2 differ in their decimal"),
    "thousands": ("row;label;score\nd;a;12\nd;b;1,234", "line 3: .*or thousands"),
    "two scores": (SCORES + "7,thé,0.3", "line 7: .*0.3 here and 0.25 on line 2"),
    "no row id": (SCORES + ",ale,0.5", "line 7: the row cell is empty"),
    "no label id": (SCORES + "d,,0.5", "line 7: the label cell is empty"),
    "rounded id": (SCORES + "d,1.12283E+11,0.5", "line 7: .*rounded"),
    "no score column": (GOLD, "line 1: .*no header with a score column"),
    "two label columns": ("row,label,tag,score\n", "line 1: .*Set label_column"),
    "no header": ("d,ale,0.5", "line 1: .*header=False"),
    "header alone": ("row,label,score\n", "no rows below the header"),
    "empty": ("", "there are no rows"),
}


@pytest.mark.parametrize("fault", BAD_SCORES)
def test_bad_file_is_refused_with_place_and_cause(fault):
    content, message = BAD_SCORES[fault]
    with pytest.raises(ValueError, match=r"^scores\.csv\W.*" + message):
        load(scores=content)


def test_one_clear_decimal_comma_settles_the_others():
    dataset = load(None, "row;label;score\na;x;1,000\na;y;-0,125")
    assert_array_equal(dataset.data.toarray(), [[1, -0.125]])


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match=r"gold\.csv, line 2: .*as scores="):
        load(SCORES, None)
    with pytest.raises(ValueError, match=r"line 1: .*could be the delimiter"):
        load("a,b;c", None, header=False)
    with pytest.raises(ValueError, match=r"line 1: .*columns: row, label, score"):
        load(None, "a,b", header=False)
    with pytest.raises(ValueError, match="Unknown extra_rows 'ignore'"):
        load(extra_rows="ignore")
    with pytest.raises(ValueError, match="as source, as scores, or as both"):
        load_label_table()
    with pytest.raises(ValueError, match="as many files, got 1 and 2"):
        load_label_table("gold.csv", scores=["a.csv", "b.csv"])
    with pytest.raises(ValueError, match="list of files is empty"):
        load_label_table([])
    with pytest.raises(TypeError, match="got DataFrame"):
        load_label_table(pd.DataFrame({"row": [1]}))


ids = st.text("07aé字,;|\"'.", min_size=1, max_size=3)
floats = st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.filterwarnings("ignore:.*scored label")
@given(
    st.lists(st.tuples(ids, ids), min_size=1),
    st.dictionaries(st.tuples(ids, ids), floats, min_size=1),
    st.sampled_from(",;\t| "),
    st.sampled_from(".,"),
)
@pytest.mark.filterwarnings("ignore:.*seems to be several")
def test_round_trip(truth, scores, delimiter, mark):
    def table(*rows):
        file = io.StringIO()
        csv.writer(file, delimiter=delimiter).writerows(rows)
        return file.getvalue()

    cells = [(*pair, f"{x:.17e}".replace(".", mark)) for pair, x in scores.items()]
    dataset = load(
        table(["row", "label"], *truth),
        table(["row", "label", "score"], *cells),
        extra_rows="keep",
    )
    assert pairs(dataset, "target") == dict.fromkeys(truth, 1)
    assert pairs(dataset, "data") == scores


@pytest.mark.parametrize("spelling", ["clean", "quoted decimal commas"])
def test_mutated_file_loads_every_line_or_is_refused_by_name(spelling):
    messages, loaded = [], 0
    for damaged in mutations(SPELLINGS[spelling](SCORES), count=1000):
        try:
            dataset = load(None, damaged)
        except ValueError as error:
            messages.append(str(error))
            continue
        loaded += 1
        assert dataset.data.has_canonical_format
        assert np.isfinite(dataset.data.data).all()
        # A line that the damage did not reach still gives its own score.
        lines = SPELLINGS[spelling](SCORES).encode().splitlines()[1:]
        for line, (pair, score) in zip(lines, SCORED_PAIRS.items(), strict=True):
            if line in damaged.splitlines():
                assert pairs(dataset, "data")[pair] == score
    assert loaded
    assert messages
    for message in messages:
        assert re.match(r"scores\.csv(, line \d+: |: .*(no row|be decoded))", message)


@pytest.mark.filterwarnings("error")
def test_dnb(data_dir):
    gold = data_dir / "dnb" / "test-set_gold-standard.csv.xz"
    scores = data_dir / "dnb" / "method-A.csv.xz"
    assert load_label_table(gold).target.shape == (8_415, 11_387)
    assert load_label_table(scores=scores).data.shape[0] == 8_197

    dataset = load_label_table(gold, scores=scores)
    assert dataset.data.shape == dataset.target.shape == (8_415, 17_215)
    assert np.diff(dataset.data.indptr).max() == 64
    truth, scored = (pd.read_csv(path, dtype=str).values for path in [gold, scores])
    assert pairs(dataset, "target") == {(row, label): 1 for row, label, _ in truth}
    assert pairs(dataset, "data") == {(r, label): float(x) for r, label, x in scored}
