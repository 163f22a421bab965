"""Results that are plain dicts to a program, and tables to a reader."""

from html import escape
from typing import Any

from ..persistence import Saveable

# Of a table with more lines, only the start and the end are shown.
_MOST_LINES = 60
_AT_EACH_END = 10


class ResultTable(Saveable, dict[str, dict[Any, float]]):
    """``table[column][line]``, which is also what ``pandas.DataFrame`` takes."""

    def _cells(self) -> tuple[list[list[object]], int]:
        """Return the header and the lines, and how many cells name a line."""
        keys = list(next(iter(self.values()), {}))
        is_long = len(keys) > _MOST_LINES
        shown = keys[:_AT_EACH_END] + keys[-_AT_EACH_END:] if is_long else keys
        # As in pandas, keys that are all tuples name a line by several cells.
        sizes = {len(key) if isinstance(key, tuple) else 0 for key in shown}
        n_parts = sizes.pop() if len(sizes) == 1 else 0
        header, columns = [""] * (n_parts or 1) + list(self), self.values()
        lines: list[list[object]] = [
            [*map(str, key if n_parts else [key]), *(c.get(key, "") for c in columns)]
            for key in shown
        ]
        if is_long:
            gap = f"... {len(keys) - len(shown):,} more"
            lines.insert(_AT_EACH_END, [gap, *[""] * (len(header) - 1)])
        return [[*header], *lines], n_parts or 1

    def __repr__(self) -> str:
        cells, n_names = self._cells()
        lines = [[_as_text(cell) for cell in line] for line in cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        layout = [f"<{w}" if j < n_names else f">{w}" for j, w in enumerate(widths)]
        return "\n".join("  ".join(map(format, row, layout)).rstrip() for row in lines)

    def _repr_html_(self) -> str:
        (header, *lines), n_names = self._cells()

        def row(line: list[object], n_headings: int) -> str:
            texts = [escape(_as_text(cell)) for cell in line]
            cells = [f"<th>{text}</th>" for text in texts[:n_headings]]
            cells += [f"<td>{text}</td>" for text in texts[n_headings:]]
            return f"<tr>{''.join(cells)}</tr>"

        # The classes keep a notebook from typesetting what stands between two $ signs.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<thead>{row(header, len(header))}</thead>"
            f"<tbody>{''.join(row(line, n_names) for line in lines)}</tbody></table>"
        )


def _as_text(cell: object) -> str:
    """Format a cell. A name with a control character shows it as an escape."""
    shown = f"{cell:.4f}" if isinstance(cell, float) else str(cell)
    return shown if shown.isprintable() else repr(shown)
