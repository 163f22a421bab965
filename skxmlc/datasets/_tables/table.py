"""Reading chosen columns of a delimited table, as people and spreadsheets save it."""

import csv
from collections.abc import Iterator
from itertools import chain, dropwhile, islice

from .._messages import NO_ROWS, Place, Source
from .._source import Lines
from .columns import UnreadFields, name_key
from .dialect import Dialect, is_comment, split_line, split_quoted
from .layout import Layout

HEADER_WINDOW = 50


class Table:
    """Each row's cells in the dialect's columns, with the number of its first line.

    Optional columns come last, and one that the table lacks gives no cell. `names` has
    those of the columns if there is a header, and `other_columns` the rest of it.
    Blank lines, comments and the repeated header of joined tables are skipped.
    """

    def __init__(self, source: Source, lines: Lines, dialect: Dialect) -> None:
        lines = dropwhile(lambda item: not item[1].strip(), lines)
        if not (head := list(islice(lines, HEADER_WINDOW))):
            raise Place(source).error(NO_ROWS)
        layout = Layout(source, head, dialect)
        header = dict(enumerate(layout.cells if dialect.header else []))
        self.names = [header.pop(i) for i in layout.positions if i in header]
        self.other_columns = {name: i for i, name in header.items()}
        if dialect.header:
            head = head[layout.start + 1 :]
        self.source, self._lines = source, chain(head, lines)
        self._positions, self._width = layout.positions, len(layout.cells)
        self._delimiter, self._quoting = layout.delimiter, dialect.quoting
        self._free_text = dialect.free_text
        self._warned: set[str] = set()
        self._number = 0  # Of the first line of the row that is being read.

    def rows(self, unread: UnreadFields) -> Iterator[tuple[int, list[str]]]:
        """Yield the rows, and let `unread` judge their other cells."""
        keys, is_empty = list(map(name_key, self.names)), True
        watched = self.other_columns
        while item := next(self._lines, None):
            self._number, line = item
            if is_comment(line) and not self._is_row_after_all(line):
                continue
            if self._quoting is False or '"' not in line:
                cells = split_line(line, self._delimiter, quoting=False)
            else:
                cells = self._read_quoted(line)
            if not any(cells):
                continue
            if len(cells) != self._width:
                remedy = f"Put quotes around a cell that has {self._delimiter!r} in it."
                if len(cells) < self._width:
                    remedy = "Check that the file is not cut short."
                cause = f"expected {self._width} cells, found {len(cells)}. {remedy}"
                raise Place(self.source, self._number).error(cause)
            row = [cells[i] for i in self._positions]
            if keys and name_key(row[1]) == keys[1] and [*map(name_key, row)] == keys:
                continue
            if watched:
                watched = {n: i for n, i in watched.items() if n not in unread.harmless}
                for name, i in watched.items():
                    unread.see(self._number, name, cells[i])
            is_empty = False
            yield self._number, row
        if is_empty:
            cause = "there are no rows below the header. Is it cut short?"
            raise Place(self.source).error(cause)
        unread.warn()

    def _warn_once(self, cause: str) -> None:
        if cause not in self._warned:
            self._warned.add(cause)
            Place(self.source, self._number).warn(cause)

    def _is_row_after_all(self, line: str) -> bool:
        """Tell whether a line that starts like a comment has the cells of a row."""
        cells = split_line(line, self._delimiter, self._quoting)
        if is_row := self._free_text and len(cells) == self._width:
            self._warn_once(
                "this line starts like a comment but has the cells of a row, so it and "
                "any like it are read as rows. Delete it, or quote its cells."
            )
        return is_row

    def _is_whole_row(self, line: str) -> bool:
        """Tell whether a line would be a row if quotes meant nothing."""
        return len(split_line(line, self._delimiter, quoting=False)) == self._width

    def _read_quoted(self, line: str) -> list[str]:
        """Split a row that has a quote, which may or may not be CSV's quoting."""
        following: list[tuple[int, str]] = []

        def lines() -> Iterator[str]:
            yield line
            for item in self._lines:
                following.append(item)
                yield item[1]

        # Most programs write tab-separated text without any quoting.
        may_be_text = self._quoting is None and self._delimiter == "\t"
        try:
            cells = split_quoted(lines(), self._delimiter)
        except csv.Error as error:
            if may_be_text and not following and "end of data" not in str(error):
                return split_line(line, "\t", quoting=False)  # As in: "Dune" reviewed
            if may_be_text and self._is_whole_row(line):
                return self._stop_quoting(line, following)
            raise Place(self.source, self._number).error(
                f"a quoted cell is not closed properly ({error}). Double any quote "
                "inside a cell, and check that the file is not cut short. If quotes "
                "are ordinary text in this file, pass quoting=False."
            ) from error

        if self._quoting or not self._is_whole_row(line):
            return cells
        if may_be_text and any(cells) and len(cells) != self._width:
            return self._stop_quoting(line, following)
        if not (others := [text for _, text in following if text.strip()]):
            return cells
        are_rows = list(map(self._is_whole_row, others))
        # A line that starts with a tab may be indented code inside the cell.
        if may_be_text and all(are_rows) and all(text[0] != "\t" for text in others):
            return self._stop_quoting(line, following)
        # A comma in running text has a space after it.
        is_prose = f"{self._delimiter} " in "".join([line, *others])
        is_doubtful = any(are_rows) if may_be_text else all(are_rows) and not is_prose
        if is_doubtful:
            self._warn_once(
                "a quoted cell spans several lines and is read as one cell, but each "
                "of them could be a row. Pass quoting=False if they are rows, and "
                "quoting=True if they are not."
            )
        return cells

    def _stop_quoting(self, line: str, following: list[tuple[int, str]]) -> list[str]:
        """Read quotes as text from this line on, and put back the lines after it."""
        self._warn_once(
            "a cell opens a quote that it does not close, so from here on quotes are "
            "read as ordinary text, and each line as one row. Pass quoting=False to "
            "confirm this, or quoting=True if quoted cells may span tabs and lines."
        )
        self._quoting, self._lines = False, chain(following, self._lines)
        return split_line(line, "\t", quoting=False)
