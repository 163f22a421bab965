"""Finding the columns that a reader needs among those that a table has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from .._messages import TAG_COLUMNS_ADVICE, Place
from .._spelling import compose

_IGNORED = re.compile(r"[\s_.#-]")


def name_key(name: str) -> str:
    """Reduce a column's name so that 'Doc ID', 'doc_id' and '# docId' agree."""
    return _IGNORED.sub("", compose(name)).casefold()


class Names:
    """The names in a header, indexed by their exact and their reduced spelling."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells
        self.exact: dict[str, list[int]] = {}
        for position, cell in enumerate(cells):
            self.exact.setdefault(cell, []).append(position)
        self.reduced: dict[str, list[int]] = {}
        for cell, positions in self.exact.items():
            self.reduced.setdefault(name_key(cell), []).extend(positions)


@dataclass(frozen=True)
class Column:
    """A column to look for: by the user's name or position, or by its usual names.

    Each string in `usual` lists names of equal rank. An earlier string wins.
    """

    role: str
    usual: tuple[str, ...]
    given: str | int | None = None
    required: bool = True

    def __post_init__(self) -> None:
        given: object = self.given
        if isinstance(given, bool) or not isinstance(given, str | Integral | None):
            raise TypeError(
                f"{self.role}_column must be a name in the header or a position, "
                f"counted from 0; got {self.given!r}."
            )

    @property
    def position(self) -> int | None:
        """The position that the user gave, if the column was not given by name."""
        return None if isinstance(self.given, str | None) else int(self.given)

    def find(self, names: Names) -> list[int]:
        """Return the positions of the cells that fit best."""
        width = len(names.cells)
        if self.position is not None:
            return [self.position % width] if -width <= self.position < width else []
        if isinstance(self.given, str):
            exact = names.exact.get(self.given)
            return exact or names.reduced.get(name_key(self.given), [])
        for group in self.usual:
            keys = set(map(name_key, group.split()))
            if found := [i for key in keys for i in names.reduced.get(key, [])]:
                return sorted(found)
        return []


def locate(place: Place, names: Names, columns: Sequence[Column]) -> list[int]:
    """Return the position of each column that the header has, in their order."""
    positions: dict[int, None] = {}
    for column in columns:
        found = column.find(names)
        if len(found) > 1:
            advice = f" {TAG_COLUMNS_ADVICE}" if column.role == "tags" else ""
            raise place.error(
                f"any of {[names.cells[i] for i in found[:20]]} could be the "
                f"{column.role} column. Set {column.role}_column to say which.{advice}"
            )
        if found and found[0] in positions:
            raise place.error(
                f"{names.cells[found[0]]!r} cannot serve as two columns. Check "
                f"{parameter_names(columns)}."
            )
        positions.update(dict.fromkeys(found))
    return list(positions)


def parameter_names(columns: Sequence[Column]) -> str:
    """Name the parameters that choose these columns, for a message."""
    return " and ".join(dict.fromkeys(f"{column.role}_column" for column in columns))
