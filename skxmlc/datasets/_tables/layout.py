"""Finding the header, the delimiter and the columns from a table's first lines."""

import math
import re
from dataclasses import replace
from itertools import product

from .._messages import TAG_COLUMNS_ADVICE, Place, Source, excerpt
from .columns import Names, locate, parameter_names
from .dialect import Dialect, has_content, is_comment

_PLAIN_NAME = re.compile(r"[^\W\d][\w-]*( [\w-]+)?")
_LIST_ADVICE = " If each label has a column of 0 and 1, list those in tags_column."


class Layout:
    """What `head`, the first lines with their numbers, shows about a table.

    `start` is the index of the header, which may stand below a title, or else of the
    first row. That line has `cells`, and the columns asked for are at `positions`.
    """

    def __init__(
        self, source: Source, head: list[tuple[int, str]], dialect: Dialect
    ) -> None:
        self._places = [Place(source, number) for number, _ in head]
        self._lines = [line for _, line in head]
        self._dialect = dialect
        self._columns, self._required = dialect.columns, dialect.required
        if not dialect.header:
            self._find_first_row()
        elif all(column.position is not None for column in self._required):
            self._find_by_width()
            self._check_is_header()
        else:
            self._find_by_names()
        self._check_positions()
        if dialect.header:
            self.positions = locate(self._place, Names(self.cells), self._columns)
        else:
            self.positions = self._positions_without_header()

    def _start_at(self, index: int, delimiter: str) -> None:
        self.start, self.delimiter, self._place = index, delimiter, self._places[index]
        self.cells = self._dialect.split(self._lines[index], delimiter)

    def _find_by_names(self) -> None:
        """Find the line that names the columns."""
        find = self._dialect.header_delimiter
        # A comment is the header, as numpy.savetxt writes it, only if no other line is.
        for commented, delimiters, (index, line) in product(
            (False, True), self._dialect.delimiters, enumerate(self._lines)
        ):
            if is_comment(line) == commented and (found := find(line, delimiters)):
                self._start_at(index, found)
                return self._check_title()
        raise self._missing_header()

    def _missing_header(self) -> ValueError:
        """Build the error that shows the likeliest header and what it lacks."""

        def likeness(candidate: tuple[Place, Names]) -> tuple[int, int]:
            found = [column for column in self._columns if column.find(candidate[1])]
            return len(found), min(len(candidate[1].cells), 2)

        candidates = (
            (place, Names(self._dialect.split(line, delimiter)))
            for place, line in zip(self._places, self._lines, strict=True)
            for delimiter in self._dialect.delimiters[0]
        )
        place, names = max(candidates, key=likeness)
        missing = [c for c in self._required if not c.find(names)] or self._columns
        wanted = [c.role if c.given is None else repr(c.given) for c in missing[:5]]
        cause = (
            f"found no header with a {' or '.join(wanted)} column; this line has "
            f"{[cell[:30] for cell in names.cells[:20]]}. Set "
            f"{parameter_names(missing)} to the name in the header. If there is no "
            "header, pass header=False and give each column's position, counted from 0."
        )
        if any(column.role == "tags" and column.given is None for column in missing):
            cause += f"{_LIST_ADVICE} {TAG_COLUMNS_ADVICE}"
        return place.error(cause)

    def _full_rows(self, lines: list[str]) -> list[list[str]]:
        """Split the lines, and keep those that have as many cells as the header."""
        rows = (self._dialect.split(line, self.delimiter) for line in lines)
        return [row for row in rows if len(row) == len(self.cells)]

    def _check_title(self) -> None:
        """Refuse to skip rows as a title, as when a file was sorted with its header."""
        above = [s for s in self._lines[: self.start][-2:] if not is_comment(s)]
        if sum(map(all, self._full_rows(above))) == 2:
            raise self._place.error(
                "the lines above this header look like rows. Move the header to the "
                "top, or put a blank line above it if they are a title."
            )

    def _check_is_header(self) -> None:
        """Warn if a line that no name has shown to be the header looks like a row."""
        first, names = self.cells, Names(self.cells)
        if all(replace(c, given=None).find(names) for c in self._required):
            return
        rows = self._full_rows(self._lines[self.start + 1 :])
        for i in (i for column in self._columns for i in column.find(names)):
            recurs = any(first[i] in re.split(r"[\s,;|]", row[i]) for row in rows)
            if recurs or not _PLAIN_NAME.fullmatch(first[i]):
                return self._place.warn(
                    f"this line is skipped as the header, but {excerpt(first[i])} does "
                    "not look like a column's name. Pass header=False if it is a row, "
                    "and otherwise give the columns by name."
                )

    def _find_first_row(self) -> None:
        """Find the start of a table that is said to have no header."""
        if named := [c for c in self._columns if isinstance(c.given, str)]:
            raise ValueError(
                f"{named[0].role}_column={named[0].given!r} needs a header, but "
                "header=False. Give the column's position instead, counted from 0."
            )
        self._find_by_width()
        usual = list({c.role: replace(c, given=None) for c in self._columns}.values())
        dialect = replace(self._dialect, columns=usual)
        if dialect.header_delimiter(self._lines[self.start]):
            raise self._place.error("this is a header, but header=False.")

    def _find_by_width(self) -> None:
        """Find the delimiter that gives the first line with content enough cells."""
        filled = [i for i, line in enumerate(self._lines) if has_content(line)] or [0]
        dialect, place = self._dialect, self._places[filled[0]]
        given = [c.position for c in self._required if c.position is not None]
        least = max([len(self._required), *(i + 1 if i >= 0 else -i for i in given)])
        most = math.inf if given else len(self._columns)

        def width(index: int, delimiter: str) -> int:
            return len(dialect.split(self._lines[index], delimiter))

        for group in [dialect.delimiter or "\t", *dialect.delimiters]:
            fitting = [d for d in group if least <= width(filled[0], d) <= most]
            steady = [d for d in fitting if len({width(i, d) for i in filled}) == 1]
            if len(fitting := steady or fitting) == 1:
                return self._start_at(filled[0], fitting[0])
            if fitting:
                raise place.error(
                    f"any of {fitting} could be the delimiter. Set delimiter to one."
                )
        if given:
            raise place.error(
                f"this line does not have {least} cells. Check the positions in "
                f"{parameter_names(self._required)}, which count from 0, or set "
                "delimiter."
            )
        raise self._needs_positions(place)

    def _needs_positions(self, place: Place) -> ValueError:
        roles = ", ".join(dict.fromkeys(column.role for column in self._required))
        return place.error(
            f"this table has no header, and does not have just these columns: {roles}. "
            f"Set {parameter_names(self._required)} to their positions, counted from 0."
        )

    def _check_positions(self) -> None:
        """Refuse to go without an optional column that may be at another position."""
        width = len(self.cells)
        for column in self._columns if width >= len(self._columns) else []:
            if column.position is not None and not -width <= column.position < width:
                name = f"{column.role}_column"
                raise self._place.error(
                    f"{name}={column.position} is outside this table's {width} "
                    "columns. If the true labels and the scores have it in different "
                    f"places, pass a pair, such as {name}=(3, 4), with None for a file "
                    "that lacks it."
                )

    def _positions_without_header(self) -> list[int]:
        """Give the columns that have no position those that are left over, in order."""
        columns, place, width = self._columns, self._place, len(self.cells)
        names = Names([f"column {i}" for i in range(width)])
        taken = locate(place, names, [c for c in columns if c.position is not None])
        left = sorted(set(range(width)).difference(taken))
        others = [i for i, column in enumerate(columns) if column.position is None]
        if any(columns[i].required for i in others):
            if len(left) > len(others):
                raise self._needs_positions(place)
            for i, position in zip(others, left, strict=False):
                taken.insert(i, position)
        elif others and left and re.fullmatch(r"-?\d", self.cells[left[-1]]):
            place.warn(
                f"every line counts as a true label, but column {left[-1]} may say "
                f"whether it is one. If so, pass score_column={left[-1]}, or beside a "
                f"file of scores the pair score_column=({left[-1]}, None)."
            )
        return taken
