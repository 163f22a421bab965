"""The entries of one long table: a row, a label and perhaps a score per line."""

import math
import re
from array import array

import numpy as np

from ..._utils.sparse import csr_from_parts
from ..._utils.types import CSR
from .._messages import THRESHOLD_ADVICE, Place, Source
from .._spelling import NUMBER, fold
from .columns import UnreadFields, name_key
from .table import Table

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_GRADES = {"grade", "rating", "rel", "qrel", "judgment", "judgement"}
_AS_SCORE_COLUMN = " If it holds 1 and 0, pass score_column=({}, None)."
_RANK_NAME = re.compile(".*rank(ing)?|pos(ition)?|place")
_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+\d\d")


class LongTable:
    """The pairs of one table, held compactly until rows and columns are known."""

    def __init__(self, table: Table, is_truth: bool) -> None:
        source = table.source
        self.source, self._is_truth = source, is_truth
        self.rows: dict[str, int] = {}
        self.labels: dict[str, int] = {}
        self.row_lines = array("q")
        self._rows, self._labels, self._lines = array("q"), array("q"), array("q")
        self._values = array("d")
        numbers = _ScoreParser(source)
        for line, (row, label, *score) in table.rows(_unread_fields(table, is_truth)):
            row_id = self._id(self.rows, row, "row", line)
            if row_id == len(self.row_lines):
                self.row_lines.append(line)
            if not label and not any(score):
                continue
            self._rows.append(row_id)
            self._labels.append(self._id(self.labels, label, "label", line))
            self._lines.append(line)
            self._values.append(numbers.parse(score[0], line) if score else 1.0)
            if is_truth and self._values[-1] not in (0, 1):
                raise Place(source, line).error(
                    f"the score {score[0]} is not 0 or 1, so these are not true "
                    f"labels. {THRESHOLD_ADVICE} If they are a system's output, pass "
                    "the file as scores=, as in load_label_table(gold, scores=run)."
                )
        numbers.finish()
        if not self.labels:
            raise Place(source).error("no row has a label. Is it cut short?")
        if is_truth and table.other_columns and self.labels.keys() == {"0", "1"}:
            Place(source).warn(
                f"the labels are only 0 and 1. If {table.names[1]!r} says whether a "
                "line is true, pass it as score_column, and set label_column."
            )
        if not is_truth and self._holds_ranks("".join(table.names[2:])):
            Place(source).warn(
                "the scores look like ranks, but a higher score counts as better. If a "
                "lower one is, turn the matrix X round: X.data = 1 / (1 + X.data)."
            )

    def _holds_ranks(self, name: str) -> bool:
        """Tell whether scores are whole and named so, or count up in every row."""
        values, sizes = np.asarray(self._values), np.bincount(self._rows)
        if values.min() < 0 or (values % 1).any():
            return False
        sums = np.bincount(self._rows, values - values.min())
        count_up = sizes.max() > 2 and (2 * sums == sizes * (sizes - 1)).all()
        return count_up or bool(_RANK_NAME.fullmatch(name_key(name)))

    def _id(self, ids: dict[str, int], name: str, role: str, line: int) -> int:
        """Return the number of a row or label, checking its name when it is new."""
        if name in ids:
            return ids[name]
        if not name:
            raise Place(self.source, line).error(f"the {role} cell is empty.")
        if _ROUNDED_ID.fullmatch(name):
            raise Place(self.source, line).error(
                f"the {role} id {name!r} was rounded as a number, so different ids may "
                "have merged. Export the column as text."
            )
        return ids.setdefault(fold(name), len(ids))

    def to_csr(self, rows: dict[str, int], columns: dict[str, int]) -> CSR:
        """Return the matrix of the given rows and columns, with each pair once."""
        row = np.array([rows.get(name, -1) for name in self.rows])[self._rows]
        column = np.array([columns[name] for name in self.labels])[self._labels]
        order = np.lexsort((column, row))
        order = order[row[order] >= 0]
        row, column, values = row[order], column[order], np.asarray(self._values)[order]

        keep = np.ones(len(order), dtype=bool)
        keep[1:] = (row[1:] != row[:-1]) | (column[1:] != column[:-1])
        for i in np.flatnonzero(~keep[1:] & (values[1:] != values[:-1]))[:1]:
            raise Place(self.source, self._lines[order[i + 1]]).error(
                f"row {list(rows)[row[i]]!r} and label {list(columns)[column[i]]!r} "
                f"have the score {values[i + 1]} here and {values[i]} on line "
                f"{self._lines[order[i]]}. Keep one of them."
            )
        if self._is_truth:
            keep &= values == 1
            values = values.astype(np.int64)
        indptr = np.searchsorted(row[keep], np.arange(len(rows) + 1))
        return csr_from_parts(values[keep], column[keep], indptr, len(columns))


def _unread_fields(table: Table, is_truth: bool) -> UnreadFields:
    """Watch the columns that may say how true the labels are, and warn of grades."""
    # With no score column, nothing that is read says whether a line is true.
    is_unscored = len(table.names) == 2
    grades = {n for n in table.other_columns if is_unscored and name_key(n) in _GRADES}
    if grades:
        Place(table.source).warn(
            f"every line counts as a true label, whatever its {min(grades)!r}. "
            f"{THRESHOLD_ADVICE} Remove the column if every line is true."
            + _AS_SCORE_COLUMN.format(repr(min(grades)))
        )
    harmless = grades if is_truth else set(table.other_columns)
    return UnreadFields(table.source, harmless, is_unscored, _AS_SCORE_COLUMN)


class _ScoreParser:
    """A parser of one file's scores, which must agree on their decimal mark."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._first: dict[str, tuple[str, int]] = {}
        self._commas_may_group = True

    def parse(self, text: str, line: int) -> float:
        """Return the value of a cell."""
        number = NUMBER.fullmatch(text.replace(",", "."))
        if not (number and math.isfinite(value := float(number[0]))):
            raise Place(self._source, line).error(
                f"the score {text[:80]!r} is not a plain finite number like 0.25. "
                "Leave out a label that has no score, and check that the file is not "
                "cut short."
            )
        if "." in text:
            self._first.setdefault(".", (text, line))
        elif "," in text:
            self._first.setdefault(",", (text, line))
            self._commas_may_group &= bool(_THOUSANDS.fullmatch(text))
        if len(self._first) > 1:
            other, other_line = next(iter(self._first.values()))
            raise Place(self._source, line).error(
                f"the score {text} and {other} on line {other_line} differ in their "
                "decimal mark. Use one mark, and none between thousands."
            )
        return value

    def finish(self) -> None:
        """Refuse commas if no score showed that they are decimal marks."""
        if "," in self._first and self._commas_may_group:
            text, line = self._first[","]
            raise Place(self._source, line).error(
                f"the comma in {text} could mark decimals or thousands. Write the "
                "scores with a decimal point, and no mark between thousands."
            )
