"""Reading texts with their tags."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice, tee
from typing import Any

from ..._inputs.checks import check_option
from .._bunch import make_bunch
from .._messages import TAG_COLUMNS_ADVICE, Place, Source
from .._source import Lines, as_sources, read_lines
from .._spelling import fold
from .column_order import SAMPLE_SIZE, check_text_is_first
from .columns import Column, Names, UnreadFields, name_key
from .dialect import Dialect, has_content, split_line
from .indicators import true_names
from .json_lines import object_keys, read_json_lines
from .line_formats import PREFIX, read_annif, read_fasttext
from .list_syntax import marked_tags
from .table import HEADER_WINDOW, Table
from .tag_cells import TagCell
from .vocabulary import TaggedFile, align_labels

_JSON_START = re.compile(r'\s*(\{\s*("|$)|\[\s*(\{|$))')


def load_tagged_text(
    source: Source | Sequence[Source],
    *,
    format: str = "auto",
    text_column: str | int | None = None,
    tags_column: str | int | Iterable[str | int] | None = None,
    tag_separator: str | None = None,
    header: bool = True,
    delimiter: str | None = None,
    quoting: bool | None = None,
    encoding: str | None = None,
    return_X_y: bool = False,
) -> Any:
    r"""Load texts and their labels from fastText, Annif, CSV or JSON Lines files.

    A row may lack its text or its labels, and a label repeated in a row counts
    once. Blank lines are skipped, as is a line that starts with ``#`` and a space
    and is not a labelled row.

    Parameters
    ----------
    {source}

    format : {"auto", "fasttext", "annif", "csv", "jsonl"}, default="auto"
        - "fasttext": one row per line. Words that start with ``__label__`` are its
          labels, wherever they stand, and the others are its text.
        - "annif": one row per line, with the text, a tab, and labels that are either
          in brackets, like ``<a> <b>``, or bare URIs.
        - "csv": a table whose cells are delimited by commas, semicolons, tabs or
          bars. A title above its header is skipped.
        - "jsonl": one JSON object per line, like ``{"text": "Why?", "labels": ["a"]}``.
          This includes the files of Annif and of the Extreme Classification Repository.
        - "auto": the content of each file decides. If any of the next five parameters
          is set, the choice is between "csv" and "jsonl".

    text_column : str or int, default=None
        The column that has the texts: its name in the header, its position counted
        from 0, or its key in JSON. None looks for usual names, such as "text" or
        "title".

    tags_column : str, int or list of them, default=None
        The column that has the tags, given as for `text_column`. None looks for usual
        names, such as "tags" or "labels". A list means that each label has a column
        of its own, which holds 0 or 1.

    tag_separator : str, default=None
        What separates the tags in a cell; " " means white space. With None, cells
        like ``<a> <b>`` and ``['a', 'b']`` give their items, and URIs are split at
        white space. Other cells are split at the comma, semicolon, bar or line break,
        whichever the files use, or at white space if they use none of these.

    header : bool, default=True
        Whether a table has a header. If it has none, give the columns' positions,
        unless there are just two columns with the text in the first.

    {dialect}

    {reading}

        data : list of str of length n_samples
            The texts, in Unicode's composed form (NFC), with one space between
            words.
        target : sparse CSR matrix of shape (n_samples, n_labels)
            1 where a row has a label.
        target_names : ndarray of shape (n_labels,)
            The labels of all the files, without ``__label__`` or brackets. They are
            sorted, except that a list in `tags_column` keeps its order. They are
            strings, or else integers: ids that JSON gives as integers, whole numbers in
            a table that as strings would be out of order, like 2 and 10, or positions
            in 0/1 vectors such as ``[1, 0, 0]`` and in 0/1 columns with no header.
        tags : list of list of str, or list of set of int
            The labels of each row, in the order of the columns. Integers come in
            sets, because the estimators take them as tags only in that form.

    Raises
    ------
    ValueError
        If a file has no label at all, is malformed or ambiguous, cannot be decoded,
        is damaged, or has a line of more than 50,000,000 characters. These formats
        have no row count, so an uncompressed file that was cut short is noticed only
        if its last row is no longer well formed.

    Warns
    -----
    UserWarning
        If a file could be read in two ways. The message says how to settle it.

    See Also
    --------
    load_label_table : Load labels and scores that are listed one a line.

    Examples
    --------
    >>> from io import StringIO
    >>> from skxmlc.datasets import load_tagged_text
    >>> train, test = load_tagged_text([
    ...     StringIO("__label__tea __label__milk Which first?\n__label__tea How hot?"),
    ...     StringIO("__label__bread Why is my loaf flat?"),
    ... ])
    >>> train.data
    ['Which first?', 'How hot?']
    >>> train.target_names
    array(['bread', 'milk', 'tea'], dtype=object)
    >>> train.target.toarray()
    array([[0, 1, 1],
           [0, 0, 1]])
    >>> test.target.toarray()
    array([[1, 0, 0]])

    A table whose columns have names of their own:

    >>> table = StringIO("Frage;Themen\nWie heiß?;grüner Tee, Wasser")
    >>> dataset = load_tagged_text(table, text_column="Frage", tags_column="Themen")
    >>> dataset.target_names
    array(['Wasser', 'grüner Tee'], dtype=object)
    """
    sources, is_list = as_sources(source)
    check_option(format, "format", ["auto", "fasttext", "annif", "csv", "jsonl"])
    if not isinstance(tag_separator, str | None) or tag_separator == "":
        raise ValueError(
            f"tag_separator must be a non-empty string or None, got {tag_separator!r}."
        )
    tags, are_indicators = _tag_columns(tags_column)
    columns = [Column("text", text_column), *tags]
    dialect = Dialect(columns, header, delimiter, quoting)
    options = text_column, tags_column, tag_separator, delimiter
    has_columns = not header or any(option is not None for option in options)
    if has_columns and format in ("fasttext", "annif"):
        raise ValueError(
            "text_column, tags_column, tag_separator, header and delimiter describe a "
            f"table, so they do not apply to format={format!r}."
        )

    def read(item: Source) -> TaggedFile:
        found, lines = format, read_lines(item, encoding)
        if format == "auto":
            lines, ahead = tee(lines)
            found = _recognise(ahead, dialect, has_columns)
            del ahead  # It would keep every line in memory.
        if found == "fasttext":
            return read_fasttext(item, lines)
        if found == "annif":
            return read_annif(item, lines, dialect.quoting)
        if found == "jsonl":
            return read_json_lines(item, lines, columns, are_indicators)
        read_table = _read_indicators if are_indicators else _read_tag_cells
        return read_table(item, Table(item, lines, dialect), columns)

    files = list(map(read, sources))
    targets, names = align_labels(files, tag_separator)
    results = [
        (file.texts, Y) if return_X_y else make_bunch(file.texts, Y, names.copy())
        for file, Y in zip(files, targets, strict=True)
    ]
    return results if is_list else results[0]


def _tag_columns(tags_column: Any) -> tuple[list[Column], bool]:
    """Return the columns with the tags, and whether each label has one of its own."""
    is_name = isinstance(tags_column, str | bytes)
    are_indicators = isinstance(tags_column, Iterable) and not is_name
    tags = list(tags_column) if are_indicators else [tags_column]
    if are_indicators and (not tags or any(tag is None for tag in tags)):
        raise ValueError(
            "A list in tags_column must have the name or position of each label's "
            f"column; got {tags_column!r}."
        )
    return [Column("tags", tag) for tag in tags], are_indicators


def _recognise(lines: Lines, dialect: Dialect, has_columns: bool) -> str:
    """Return the format of the first line that shows one."""
    fallback, has_uris = "", False
    for number, line in lines:
        if not has_content(line):
            continue
        keys = Names(object_keys(line))
        if has_columns:
            return "jsonl" if keys.cells else "csv"
        if keys.cells and any(column.find(keys) for column in dialect.columns):
            return "jsonl"
        if line.lstrip().startswith(PREFIX):
            return "fasttext"
        tags = " ".join(split_line(line, "\t")[1:])
        if "<" in tags and marked_tags(tags):
            return "annif"
        if PREFIX in line:
            return "fasttext"
        if number <= HEADER_WINDOW and dialect.header_delimiter(line):
            return "csv"
        # The title of a table could show these signs too, so they count last.
        has_uris = has_uris or bool(marked_tags(tags))
        fallback = fallback or ("jsonl" if _JSON_START.match(line) else "csv")
    return "annif" if has_uris else fallback or "csv"


def _read_indicators(source: Source, table: Table, columns: list[Column]) -> TaggedFile:
    """Read a table that has a text, and a 0/1 column for each label."""
    # A name as the user spells it is the same for all files, unlike a header's.
    found = table.names[1:] or map(str, range(len(columns) - 1))
    labels = [
        fold(column.given if isinstance(column.given, str) else name)
        for column, name in zip(columns[1:], found, strict=True)
    ]
    if len(set(labels)) < len(labels) or not all(labels):
        cause = "each column in tags_column needs a name of its own in the header."
        raise Place(source).error(cause)
    file = TaggedFile(source, declared=labels, has_integer_ids=not table.names)
    for number, (text, *values) in table.rows(UnreadFields(source)):
        pairs = zip(labels, values, strict=True)
        file.append(text, true_names(Place(source, number), pairs))
    return file


def _read_tag_cells(source: Source, table: Table, columns: list[Column]) -> TaggedFile:
    """Read a table that has a text, and a column of tags."""
    file, rows = TaggedFile(source, is_table=True), table.rows(UnreadFields(source))
    if table.names and columns[1].given is None:
        stem = name_key(table.names[1]).removesuffix("s")
        for name in table.other_columns:
            if re.fullmatch(rf"{stem}s?\d+", name_key(name)):
                cause = f"the tags are read from {table.names[1]!r} and not {name!r}."
                Place(source).warn(f"{cause} {TAG_COLUMNS_ADVICE}")
    if not table.names and all(column.given is None for column in columns):
        sample = list(islice(rows, SAMPLE_SIZE))
        check_text_is_first(source, [cells for _, cells in sample])
        rows = chain(sample, rows)
    for number, (text, tags) in rows:
        file.append(text, TagCell(source, number, tags))
    return file
