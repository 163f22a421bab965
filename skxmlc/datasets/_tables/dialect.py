"""How the lines of a table are split into cells."""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..._inputs.checks import check_flag
from .._source import LONGEST_LINE
from .columns import Column, Names

DELIMITERS = "\t;,|"

_COMMENT = re.compile(r"\s*#+( |$)")


def is_comment(line: str) -> bool:
    """Tell whether a line starts as a comment does, which a hashtag does not."""
    return _COMMENT.match(line) is not None


def has_content(line: str) -> bool:
    """Tell whether a line is neither blank nor a comment."""
    return bool(line.strip()) and not is_comment(line)


def split_line(line: str, delimiter: str, quoting: bool | None = None) -> list[str]:
    """Split a single line, whatever the state of its quotes."""
    if quoting is not False and '"' in line:
        with suppress(csv.Error):
            return split_quoted([line], delimiter)
    cells = line.split(None if delimiter == " " else delimiter)
    return [cell.strip() for cell in cells]


def split_quoted(lines: Iterable[str], delimiter: str) -> list[str]:
    """Split one row by the rules of CSV, taking as many lines as its cells span."""
    texts = (text.rstrip(" ") + "\n" for text in lines)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    # The limit, which a long document exceeds, can only be set for the whole process.
    limit = csv.field_size_limit(LONGEST_LINE)
    try:
        return [cell.strip() for cell in next(reader)]
    finally:
        csv.field_size_limit(limit)


@dataclass(frozen=True)
class Dialect:
    """What the user says about a table. None leaves a matter to its content."""

    columns: Sequence[Column]
    header: bool = True
    delimiter: str | None = None
    quoting: bool | None = None
    # Unless cells hold free text, spaces may delimit them.
    free_text: bool = True

    def __post_init__(self) -> None:
        if self.quoting is not None:
            object.__setattr__(self, "quoting", check_flag(self.quoting, "quoting"))
        mark = self.delimiter
        is_valid = isinstance(mark, str) and len(mark) == 1 and mark not in '"\r\n'
        if not (mark is None or is_valid):
            raise ValueError(
                f"delimiter must be one character, such as ',' or '\\t'; got {mark!r}."
            )

    @property
    def required(self) -> list[Column]:
        """The columns that the table must have."""
        return [column for column in self.columns if column.required]

    @property
    def delimiters(self) -> list[str]:
        """The groups of delimiters to try. An earlier group wins."""
        if self.delimiter:
            return [self.delimiter]
        return [DELIMITERS] if self.free_text else [DELIMITERS, " "]

    def split(self, line: str, delimiter: str) -> list[str]:
        """Split a single line into cells."""
        return split_line(line, delimiter, self.quoting)

    def header_delimiter(self, line: str, delimiters: str = DELIMITERS) -> str | None:
        """Return the delimiter with which a line has the required columns, if any."""
        for delimiter in delimiters:
            if len(cells := self.split(line, delimiter)) > 1:
                names = Names(cells)
                if all(column.find(names) for column in self.required):
                    return delimiter
        return None
