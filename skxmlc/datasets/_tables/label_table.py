"""Reading true labels and another system's scores from long tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._inputs.checks import check_option
from ..._inputs.joined_tags import find_joined
from .._bunch import make_bunch
from .._messages import Place, Source, warn_of_joined
from .._source import as_list, as_sources, read_lines
from .columns import Column
from .dialect import Dialect
from .long_table import LongTable
from .table import Table

# A column's name or position, or one for the true labels and one for the scores.
_Choice = str | int | tuple[str | int | None, str | int | None] | None


def load_label_table(
    source: Source | Sequence[Source | None] | None = None,
    *,
    scores: Source | Sequence[Source | None] | None = None,
    row_column: _Choice = None,
    label_column: _Choice = None,
    score_column: _Choice = None,
    header: bool = True,
    delimiter: str | None = None,
    quoting: bool | None = None,
    extra_rows: str = "raise",
    encoding: str | None = None,
    return_X_y: bool = False,
) -> Any:
    r"""Load true labels and another system's scores from long tables, aligned.

    A long table has a line for each pair of a row and a label: ``row, label`` for
    the truth and ``row, label, score`` for scores. Lines may come in any order and
    other columns are ignored. Ids are strings, so ``007`` and ``7`` differ. A line
    with only a row id declares a row that has no label.

    Cells are delimited by commas, semicolons, tabs, bars or spaces. Scores may have
    decimal commas. A title above the header, blank lines and lines that start with
    ``#`` and a space are skipped.

    Parameters
    ----------
    source : path, open file, or list of them, default=None
        The true labels: plain text, or text compressed with gzip, bzip2, xz or zip. If
        it has a score column, that must hold 1 for true and 0 for false. Load
        training and test files in one list, so that their label columns agree.

    scores : path, open file, or list of them, default=None
        The scores: one file for each file in `source`. Where there are only labels
        or only scores, leave the other parameter out, or put None in its list.

    row_column, label_column, score_column : str, int or pair, default=None
        Each column's name in the header, or its position counted from 0. None looks
        for usual names, such as "row" or "doc_id", "label" or "label_id", and "score"
        or "probability". Where the two kinds of file differ, pass a pair: the column
        in `source`, and the column in `scores`. TREC's files need ``header=False,
        row_column=0, label_column=2, score_column=(3, 4)``.

    header : bool, default=True
        Whether the tables have a header. If they have none, give the columns'
        positions, unless they are just the row, the label and any score, in that order.

    {dialect}

    extra_rows : {"raise", "drop", "keep"}, default="raise"
        What to do with rows that have scores but are not in `source`: refuse them,
        leave them out, or add them at the end as rows with no true label.

    {reading}

        data : sparse CSR matrix of shape (n_samples, n_labels), or None
            The scores, zeros included: `y_score` for the metrics, and X for
            :class:`~skxmlc.PrecomputedProbabilities`. A row with no score is empty.
        target : sparse CSR matrix of shape (n_samples, n_labels), or None
            1 where a row has a label.
        target_names : ndarray of str of shape (n_labels,)
            The labels of all the files, true or scored, sorted.
        tags : list of list of str, or None
            The names of each row's true labels, in the order of the columns.
        row_ids : ndarray of str of shape (n_samples,)
            The rows, in the order in which they first appear.

    Raises
    ------
    ValueError
        If a file is malformed or ambiguous, gives a pair two different scores,
        cannot be decoded, is damaged, or has a line of more than 50,000,000
        characters. A table has no row count, so an uncompressed file that was cut
        short is noticed only if its last line is no longer well formed.

    Warns
    -----
    UserWarning
        If the labels and the scores seem to spell their label ids differently, or
        if a file could be read in two ways. The message says how to settle it.

    See Also
    --------
    load_tagged_text : Load texts with their labels.

    Examples
    --------
    >>> from io import StringIO
    >>> from skxmlc.datasets import load_label_table
    >>> gold = StringIO("row,label\n007,tea\n007,milk\n008,bread")
    >>> scores = StringIO("row;label;score\n008;tea;0,25\n007;tea;0,9")
    >>> dataset = load_label_table(gold, scores=scores)
    >>> dataset.row_ids
    array(['007', '008'], dtype=object)
    >>> dataset.target_names
    array(['bread', 'milk', 'tea'], dtype=object)
    >>> dataset.target.toarray()
    array([[0, 1, 1],
           [1, 0, 0]])
    >>> dataset.data.toarray()
    array([[0.  , 0.  , 0.9 ],
           [0.  , 0.  , 0.25]])
    """
    check_option(extra_rows, "extra_rows", ["raise", "drop", "keep"])
    pairs, is_list = _pair_up(source, scores)

    def read(file: Source | None, is_truth: bool) -> LongTable | None:
        if file is None:
            return None
        columns = [
            Column("row", _choose(row_column, is_truth)),
            Column("label", _choose(label_column, is_truth)),
            Column("score", _choose(score_column, is_truth), required=not is_truth),
        ]
        dialect = Dialect(columns, header, delimiter, quoting, free_text=False)
        return LongTable(Table(file, read_lines(file, encoding), dialect), is_truth)

    tables = [(read(truth, True), read(scored, False)) for truth, scored in pairs]
    labels = {name for pair in tables for t in pair if t for name in t.labels}
    columns = {name: column for column, name in enumerate(sorted(labels))}
    if found := find_joined(columns):
        table = next(t for pair in tables for t in pair if t and found[0] in t.labels)
        warn_of_joined(table.source, *found)
    results = []
    for truth, scored in tables:
        if truth and scored:
            _check_rows(truth, scored, extra_rows)
            _check_spelling(truth, scored)
        rows = dict(truth.rows) if truth else {}
        if scored and (not truth or extra_rows == "keep"):
            for name in scored.rows:
                rows.setdefault(name, len(rows))
        X = scored.to_csr(rows, columns) if scored else None
        Y = truth.to_csr(rows, columns) if truth else None
        names, ids = (np.array(list(keys), dtype=object) for keys in (columns, rows))
        results.append((X, Y) if return_X_y else make_bunch(X, Y, names, row_ids=ids))
    return results if is_list else results[0]


def _choose(column: _Choice, is_truth: bool) -> Any:
    """Return a column's name or position in the true labels, or in the scores."""
    pair = as_list(column)
    return pair[0 if is_truth else 1] if len(pair) == 2 else column


def _pair_up(source: object, scores: object) -> tuple[list[tuple], bool]:
    """Return each file of labels with its scores, and whether they came as lists."""
    is_list = any(isinstance(side, list | tuple) for side in (source, scores))
    truths, scored = as_list(source), as_list(scores)
    if source is None:
        truths *= len(scored)
    elif scores is None:
        scored *= len(truths)
    if len(truths) != len(scored):
        raise ValueError(
            f"source and scores must list as many files, got {len(truths)} and "
            f"{len(scored)}. Repeat a path to use it twice, or put None for no file."
        )
    pairs = list(zip(truths, scored, strict=True))
    if any(truth is None and score is None for truth, score in pairs):
        raise ValueError("Pass a file as source, as scores, or as both.")
    as_sources([file for file in truths + scored if file is not None])
    return pairs, is_list


def _check_rows(truth: LongTable, scored: LongTable, extra_rows: str) -> None:
    """Refuse scored rows that the truth lacks, unless `extra_rows` deals with them."""
    extra = [name for name in scored.rows if name not in truth.rows]
    is_disjoint = len(extra) == len(scored.rows)
    if (extra_rows == "drop" and is_disjoint) or (extra_rows == "raise" and extra):
        cause = (
            f"row {extra[0]!r} is not among the true labels' rows, such as "
            f"{next(iter(truth.rows))!r} ({len(extra)} of {len(scored.rows)} scored "
            "rows are not). Check that both files are whole and spell ids alike, "
            "leading zeros included."
        )
        if not is_disjoint:
            cause += " If so, pass extra_rows='drop' or 'keep'."
        raise Place(scored.source, scored.row_lines[scored.rows[extra[0]]]).error(cause)


def _check_spelling(truth: LongTable, scored: LongTable) -> None:
    """Warn if the two files seem to spell label ids differently."""

    def as_number(name: str) -> str:
        return name.removesuffix(".0").lstrip("0")

    unscored = {as_number(n): n for n in truth.labels if n not in scored.labels}
    never_true = [name for name in scored.labels if name not in truth.labels]
    for name in never_true:
        if twin := unscored.get(as_number(name)):
            return Place(scored.source).warn(
                f"the scored label {name!r} and the true label {twin!r} count as "
                "different, because ids are strings. Were ids saved as numbers?"
            )
    if len(never_true) == len(scored.labels):
        Place(scored.source).warn(
            f"no scored label, such as {never_true[0]!r}, is among the true labels, "
            f"such as {next(iter(truth.labels))!r}. Do the files use the same ids?"
        )
