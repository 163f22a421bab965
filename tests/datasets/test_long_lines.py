"""Long lines are read in linear time, and endless ones are refused.

A quadratic parser would take many minutes on these sizes, so no test needs a clock.
"""

import io

import pytest

from skxmlc.datasets import (
    _source,
    dump_xc,
    load_arff,
    load_label_table,
    load_tagged_text,
    load_xc,
)
from skxmlc.datasets._xc import writer


@pytest.mark.parametrize(
    "reader", [load_arff, load_label_table, load_tagged_text, load_xc]
)
def test_endless_line_is_refused(reader):
    class Endless:
        def read(self, size):
            return b"a" * size

    with pytest.raises(ValueError, match=r"line 1: .*limit of 50,000,000 characters"):
        reader(Endless())


@pytest.mark.parametrize("end", ["", "\n"])
def test_limit_is_exact_across_chunks(monkeypatch, end):
    monkeypatch.setattr(_source, "LONGEST_LINE", 20)
    monkeypatch.setattr(_source, "_CHUNK_SIZE", 7)
    start = "__label__a\n__label__b "
    assert load_tagged_text(io.StringIO(start + "x" * 9 + end)).data == ["", "x" * 9]
    with pytest.raises(ValueError, match=r"line 2: .*limit of 20"):
        load_tagged_text(io.StringIO(start + "x" * 10 + end))


def test_dump_refuses_a_line_that_could_not_be_read(monkeypatch):
    monkeypatch.setattr(writer, "LONGEST_LINE", 20)
    with pytest.raises(ValueError, match="20 characters per line"):
        dump_xc([[1] * 9], [[1]], io.StringIO())


def load_cell(cell):
    return load_tagged_text(io.StringIO(f"text\ttags\nWhy?\t{cell}"))


@pytest.mark.parametrize("piece", ["\\'", '\\"', "'a' x"])
def test_long_malformed_list_is_refused(piece):
    with pytest.raises(ValueError, match="not a whole list"):
        load_cell(f"[{piece * 300_000}]")


def test_long_list_of_bare_tags():
    tags = ",".join(f"t{i}" for i in range(150_000))
    assert load_cell(f"[{tags}]").target.shape == (1, 150_000)


def test_long_run_of_accents():
    tag = "a" + "\u0301" * 200_000 + "\u0323" * 200_000
    assert load_cell(tag).target.shape == (1, 1)


def test_table_with_many_label_columns():
    names = [f"t{i}" for i in range(20_000)]
    text = f"text,{','.join(names)}\nWhy?" + ",1" * len(names)
    assert load_tagged_text(io.StringIO(text), tags_column=names).tags == [names]
