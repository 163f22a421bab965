"""Results that are plain dicts to a program, and tables to a reader."""

from collections.abc import Sequence
from html import escape
from itertools import islice
from typing import Any

from ..persistence import Saveable

# Of a table with more lines, only the start and the end are shown.
_MOST_LINES = 60
_LINES_AT_EACH_END = 10


class ResultTable(Saveable, dict[str, dict[Any, float]]):
    """``table[column][line]``, which is also what ``pandas.DataFrame`` takes."""

    def _cells(self) -> tuple[list[list[str]], int]:
        """Return the header and the lines as text, and how many cells name a line."""
        keys = next(iter(self.values()), {})
        is_long = len(keys) > _MOST_LINES
        shown = list(islice(keys, _LINES_AT_EACH_END if is_long else None))
        if is_long:
            shown += list(islice(reversed(keys), _LINES_AT_EACH_END))[::-1]
        # As in pandas, keys that are all tuples name a line by several cells.
        sizes = {len(key) if isinstance(key, tuple) else 0 for key in shown}
        n_parts = sizes.pop() if len(sizes) == 1 else 0
        header, columns = [""] * (n_parts or 1) + list(self), self.values()
        lines: list[Sequence[object]] = [
            [*map(str, key if n_parts else [key]), *(c.get(key, "") for c in columns)]
            for key in shown
        ]
        if is_long:
            gap = f"... {len(keys) - len(shown):,} more"
            lines.insert(_LINES_AT_EACH_END, [gap] + [""] * (len(header) - 1))
        return as_text([header, *lines]), n_parts or 1

    def __repr__(self) -> str:
        lines, n_names = self._cells()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]

        def join(line: list[str]) -> str:
            cells = list(zip(line, widths, strict=True))
            names = [cell.ljust(width) for cell, width in cells[:n_names]]
            numbers = [cell.rjust(width) for cell, width in cells[n_names:]]
            return "  ".join(names + numbers).rstrip()

        return "\n".join(map(join, lines))

    def _repr_html_(self) -> str:
        (header, *lines), n_names = self._cells()

        def row(line: list[str], n_headings: int) -> str:
            cells = [f"<th>{escape(cell)}</th>" for cell in line[:n_headings]]
            cells += [f"<td>{escape(cell)}</td>" for cell in line[n_headings:]]
            return f"<tr>{''.join(cells)}</tr>"

        # The classes keep a notebook from typesetting what stands between two $ signs.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<thead>{row(header, len(header))}</thead>"
            f"<tbody>{''.join(row(line, n_names) for line in lines)}</tbody></table>"
        )


def as_text(lines: Sequence[Sequence[object]]) -> list[list[str]]:
    """Format each cell. A name with a control character shows it as an escape."""

    def text(cell: object) -> str:
        shown = f"{cell:.4f}" if isinstance(cell, float) else str(cell)
        return shown if shown.isprintable() else repr(shown)

    return [[text(cell) for cell in line] for line in lines]
