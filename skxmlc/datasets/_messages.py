"""Errors and warnings that say where in a file their cause is."""

import os
from dataclasses import dataclass
from typing import IO

from .._utils.feedback import warn_caller

Source = str | os.PathLike[str] | IO

NO_ROWS = "there are no rows. Is it empty, or already read?"
TAG_COLUMNS_ADVICE = (
    "If several columns hold a tag each, read the table with pandas, with dtype=str, "
    "and take as y [row.dropna().tolist() for _, row in table[columns].iterrows()]."
)
THRESHOLD_ADVICE = (
    "If the values are grades or probabilities, choose a threshold, and write 1 for "
    "those that reach it and 0 for the others."
)


def path_of(source: Source) -> str | None:
    """Return a path as a string, or the path of an open file if it has one."""
    kinds = str | os.PathLike
    path = source if isinstance(source, kinds) else getattr(source, "name", None)
    return os.fspath(path) if isinstance(path, kinds) else None


@dataclass(slots=True)
class Place:
    """A file, and perhaps a line in it."""

    source: Source
    line: int | None = None

    def message(self, cause: str) -> str:
        """Put the file's name and the line before what is wrong there."""
        name = path_of(self.source) or f"<{type(self.source).__name__}>"
        place = name if self.line is None else f"{name}, line {self.line}"
        return f"{place}: {cause}"

    def error(self, cause: str) -> ValueError:
        """Build the error for bad content."""
        return ValueError(self.message(cause))

    def warn(self, cause: str) -> None:
        """Warn of doubtful content, in the name of the code that called the reader."""
        warn_caller(self.message(cause))


def warn_of_joined(source: Source, name: str, mark: str) -> None:
    """Warn of a label that is made of other labels."""
    Place(source).warn(
        f"{excerpt(name)} is read as one label, but seems to be several, joined by "
        f"{mark!r}. If it is, write each of them as a label of its own."
    )


def excerpt(text: str) -> str:
    """Quote a piece of a file in a message, shortened if it is long."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
