"""load_tagged_text on Annif's TSV and on tables."""

import csv
import gzip
import io
import json
import re
import unicodedata

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skxmlc.datasets import load_tagged_text
from tests.datasets.table_mutations import mutations

ROWS = [
    ('"Milk" first, in thé?', {"green tea", "crème"}),
    ("No label here", set()),
    ("", {"bread"}),
    ("#hot; how?", {"green tea"}),
]
ANNIF = (
    '"Milk" first, in thé?\t<green tea> <crème>\n'
    "No label here\t\n"
    "\t<bread>\n"
    "#hot; how?\t<green tea>\n"
)
CSV = (
    "text,tags\n"
    '"""Milk"" first, in thé?","green tea,crème"\n'
    "No label here,\n"
    ",bread\n"
    "#hot; how?,green tea\n"
)
BODY = CSV.partition("\n")[2]


def load(content, **options):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = "tags.csv"
    return load_tagged_text(file, **options)


def rows_of(dataset):
    tags = [set(dataset.target_names[row == 1]) for row in dataset.target.toarray()]
    return list(zip(dataset.data, tags, strict=True))


def table(rows=ROWS, join=",".join, header=("text", "tags"), **dialect):
    file = io.StringIO()
    cells = [(text, join(sorted(tags))) for text, tags in rows]
    csv.writer(file, **dialect).writerows([header, *cells])
    return file.getvalue()


def bracket(tags):
    return " ".join(f"<{tag}>" for tag in tags)


SPELLINGS = {
    "annif": ANNIF,
    "annif, tabs between labels": ANNIF.replace("> <", ">\t<"),
    "annif, commas between labels": ANNIF.replace("> <", ">, <"),
    "annif, trailing tabs": ANNIF.replace("\n", "\t\n"),
    "annif from a spreadsheet": table(join=bracket, header=(), delimiter="\t"),
    "annif, all quoted": table(
        join=bracket, header=(), delimiter="\t", quoting=csv.QUOTE_ALL
    ),
    "annif with a header": "text\tsubjects\n" + ANNIF,
    "csv": CSV,
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "bars": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "space after commas": CSV.replace(",", ", "),
    "title": 'Kitchen "tags\nExported,today\n\n' + CSV,
    "padded title": "Kitchen tags,\n,\n" + CSV + ",\n",
    "separator hint": "sep=;\n" + table(delimiter=";"),
    "header as a comment": "# " + CSV,
    "header in capitals": " TEXT , Tags \n" + BODY,
    "other usual names": "title,keywords\n" + BODY,
    "repeated header": CSV.replace("here,\n", "here,\ntext,tags\n"),
    "line break in a cell": CSV.replace(" first", "\n\nfirst"),
    "tags by semicolon": table(join="; ".join),
    "tags by bar": table(join="|".join),
    "tags by line": table(join="\n".join),
    "tags in brackets": table(join=bracket, header=("text", "subject_uris")),
    "tags as json": table(join=json.dumps),
    "tags as python": table(join=repr),
    "tags as numpy": table(join=lambda tags: repr(tags).replace(",", "")),
    "more columns": pd.DataFrame(
        {"tags": [list(t) for _, t in ROWS], "title": "x", "text": [t for t, _ in ROWS]}
    ).to_csv(),
}
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "doubled spaces": lambda text: text.replace(" ", "  "),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "comments": lambda text: "# text; tags\n" + text.replace("\n", '\n# A "note\n'),
    "no final newline": str.rstrip,
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_does_not_change_the_result(spelling):
    dataset = load(SPELLINGS[spelling])
    assert rows_of(dataset) == ROWS
    assert list(dataset.target_names) == ["bread", "crème", "green tea"]


@pytest.mark.parametrize("content", [ANNIF, CSV], ids=["annif", "csv"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_way_of_saving_does_not_change_the_result(saving, content):
    assert rows_of(load(SAVINGS[saving](content))) == ROWS


def test_options_describe_an_unusual_table():
    content = table(join=" / ".join, header=("Frage", "Schlagwörter"))
    options = {"text_column": "frage", "tags_column": "Schlagwörter"}
    assert rows_of(load(content, tag_separator="/", **options)) == ROWS
    assert rows_of(load(BODY, header=False)) == ROWS


def test_given_separator_keeps_brackets_and_commas_in_tags():
    dataset = load('text,tags\nx,"[a] b|1,2-diol"', tag_separator="|")
    assert rows_of(dataset) == [("x", {"[a] b", "1,2-diol"})]


def test_all_files_decide_what_sets_tags_apart():
    single = "text,tags\nHow hot?,green tea\n"
    assert rows_of(load(single)) == [("How hot?", {"green", "tea"})]
    files = [single, CSV, ANNIF, "__label__ale Why?"]
    first, second, third, _ = load_tagged_text(list(map(io.StringIO, files)))
    assert_array_equal(first.target.toarray(), [[0, 0, 0, 1]])
    assert rows_of(second) == rows_of(third) == ROWS


def test_format_overrides_the_guess():
    content = "__label__a is a prefix\t<b>\n"
    assert list(load(content).target_names) == ["a"]
    assert rows_of(load(content, format="annif")) == [("__label__a is a prefix", {"b"})]


def test_long_cell_is_read_and_the_csv_limit_is_restored():
    # Importing Dask raises the limit for the whole process.
    before, text = csv.field_size_limit(1000), "a," * 1000
    try:
        assert load(table([(text, {"b"})])).data == [text]
        assert csv.field_size_limit() == 1000
    finally:
        csv.field_size_limit(before)


def test_row_that_starts_like_a_comment_is_kept():
    assert load(ANNIF + "# of eggs\t<bread>").data[-1] == "# of eggs"
    assert load(CSV + '"# of eggs",bread').data[-1] == "# of eggs"
    with pytest.warns(UserWarning, match="line 6: .*starts like a comment"):
        assert load(CSV + "# of eggs,bread").data[-1] == "# of eggs"


BAD_FILES = {
    "annif cut in a label": (ANNIF[:-3], "line 4: '<green te' .*cut short"),
    "annif cut in a text": (ANNIF + "Why", "line 5: .*no tab.*cut short"),
    "annif with an id column": ("7\tWhy?\t<a>\n" + ANNIF, "line 1: .*not labels"),
    "annif with a bare label": (ANNIF + "Why?\t<a> b", "line 5: .*not labels"),
    "annif with an empty label": (ANNIF + "Why?\t<>", "line 5: .*not labels"),
    "cut in a text": (CSV + "Why", "line 6: expected 2 cells, found 1.*cut short"),
    "cut in quotes": (CSV + '"Why\nnot', "line 6: .*not closed.*cut short"),
    "cut in a list": (CSV + "Why,['a'", "line 6: .*not a whole list"),
    "cut in brackets": (CSV + "Why,<a> <b", "line 6: .*not a whole list"),
    "abridged list": (CSV + "Why,['a' ... 'z']", "line 6: .*not a whole list"),
    "bare comma": (CSV + "Why, then?,a", "line 6: .*found 3. Put quotes"),
    "bare quote": (CSV + '"Why" not,a', "line 6: .*Double any quote"),
    "after a long cell": (CSV + '"a\nb",c\nd', "line 8: expected 2 cells"),
    "two separators": (CSV + "Why,a;b", "line 6: 'a;b' has ';'.*tag_separator"),
    "stray comma": ("text,tags\n" + "x,a b\n" * 20 + 'x,"1,2 c"', "line 22: .*' '"),
    "unknown names": ("Title\nFrage;tags\nx;y", r"line 2: .*\['Frage'.*text_column"),
    "no header": (BODY, "line 1: .*header=False"),
    "two text columns": ("title,body,tags\na,b,c", "line 1: .*Set text_column"),
    "header among rows": ("a,b\nc,d\n" + CSV, "line 3: .*look like rows"),
    "header alone": ("text,tags\n", "no rows below the header"),
    "no tags": ("text,tags\nWhy?,\n", "no row has a label"),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_bad_file_is_refused_with_place_and_cause(fault):
    content, message = BAD_FILES[fault]
    with pytest.raises(ValueError, match=r"^tags\.csv\W.*" + message):
        load(content)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"format": "tsv"}, ValueError, "Unknown format 'tsv'. Use one of"),
        ({"format": "annif", "header": False}, ValueError, "do not apply"),
        ({"format": "fasttext"}, ValueError, "no row has a label"),
        ({"tag_separator": ""}, ValueError, "non-empty string"),
        ({"text_column": 0.5}, TypeError, "name in the header"),
        ({"text_column": "body"}, ValueError, "no header with a 'body' column"),
        ({"text_column": "tags"}, ValueError, "cannot serve as two"),
        ({"text_column": "text", "header": False}, ValueError, "needs a header"),
        ({"header": False}, ValueError, "line 1: this is a header"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        load(CSV, **options)


def phrases(alphabet, min_size):
    words = st.text(alphabet, min_size=1, max_size=4)
    return st.lists(words, min_size=min_size, max_size=3).map(" ".join)


def tagged_rows(tag_alphabet):
    tags = st.sets(phrases(tag_alphabet, 1), min_size=1, max_size=3)
    return st.lists(st.tuples(phrases("aé字,;|\"'<>[\\", 0), tags), min_size=1)


@given(tagged_rows("aé字,;|\"'#"))
def test_annif_round_trip(rows):
    assert rows_of(load(table(rows, bracket, header=(), delimiter="\t"))) == rows
    # Without quoting, all but a text that is itself a quoted cell comes back.
    rows = [(text + "." * text.endswith('"'), tags) for text, tags in rows]
    content = "".join(f"{text}\t{bracket(tags)}\n" for text, tags in rows)
    assert rows_of(load(content)) == rows


@given(
    tagged_rows("aé字🍵,;\"'<[]\\"),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([("|".join, "|"), (json.dumps, None), (repr, None)]),
)
@pytest.mark.filterwarnings("ignore:.*inside its brackets")
def test_table_round_trip(rows, delimiter, quoting, style):
    join, separator = style
    content = table(rows, join, delimiter=delimiter, quoting=quoting)
    assert rows_of(load(content, tag_separator=separator)) == rows


@pytest.mark.parametrize(
    "content", [ANNIF, table(quoting=csv.QUOTE_ALL)], ids=["annif", "quoted csv"]
)
def test_file_cut_anywhere_never_gives_a_wrong_text_or_tag(content):
    loaded = 0
    for size in range(len(content)):
        try:
            rows = rows_of(load(content[:size]))
        except ValueError:
            continue
        loaded += 1
        assert rows[:-1] == ROWS[: len(rows) - 1]
        text, tags = ROWS[len(rows) - 1]
        assert rows[-1][0] == text
        assert rows[-1][1] <= tags
    assert loaded


@pytest.mark.filterwarnings("ignore:.*(starts like a comment|escape sequence)")
@pytest.mark.parametrize(
    "content",
    [ANNIF, CSV, table(join=repr), "__label__a __label__b Why?\n__label__c How?\n"],
    ids=["annif", "csv", "lists", "fasttext"],
)
def test_mutated_file_loads_soundly_or_is_refused_by_name(content):
    messages, loaded = [], 0
    for damaged in mutations(content):
        try:
            dataset = load(damaged)
        except ValueError as error:
            messages.append(str(error))
            continue
        loaded += 1
        assert dataset.target.shape == (len(dataset.data), len(dataset.target_names))
        assert dataset.target.has_canonical_format
        assert all(name and name == name.strip() for name in dataset.target_names)
    assert loaded
    assert messages
    for message in messages:
        assert re.match(r"tags\.csv(, line \d+: |: .*(no row|be decoded))", message)


def test_tibkat(data_dir):
    files = [data_dir / "tibkat" / f"{part}.tsv.xz" for part in ["train", "dev"]]
    train, dev = load_tagged_text(files)
    assert train.target.shape == (len(train.data), 35_613) == (81_937, 35_613)
    assert dev.target.shape == (len(dev.data), 35_613) == (13_666, 35_613)
    assert len(set(dev.target.indices) - set(train.target.indices)) == 2_295
    assert list(dev.target_names[dev.target[[0]].indices]) == ["gnd:4068598-6"]
