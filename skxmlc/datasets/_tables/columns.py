"""Finding the columns that a reader needs, and noticing one that it should not skip."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral

from .._messages import TAG_COLUMNS_ADVICE, Place, Source, excerpt
from .._spelling import as_number, compose

# By role. Each string lists names of equal rank, and an earlier string wins.
_USUAL_NAMES = {
    "text": (
        "text texts",
        "title abstract body content description document question sentence",
    ),
    "tags": (
        "tags labels subject_uris",
        "tag label subjects keywords categories topics",
    ),
    "row": (
        "row row_id doc_id document_id record_id sample_id query_id user_id",
        "doc document record sample query user",
        "id",
    ),
    "label": (
        "label_id tag_id subject_id subject_uri",
        "label tag",
        "subject uri class category item item_id",
    ),
    "score": ("score", "probability proba prob confidence relevance"),
}
_IGNORED = re.compile(r"[\s_.#-]")

_REJECTION = re.compile(
    "reject(ed)?|ignored?|incorrect|wrong|absent|irrelevant|negat(ed|ive)", re.I
)
_VERDICTS = re.compile("(is.?)?(answer|accept(ed)?|correct|valid|value)", re.I)
_ID_NAME = re.compile(r"(.*[\W_])?(id|idx|index)|.*[a-z](?-i:I[dD])|(unnamed.*)?", re.I)
_MOST_WORDS = 5


def name_key(name: str) -> str:
    """Reduce a column's name so that 'Doc ID', 'doc_id' and '# docId' agree."""
    return _IGNORED.sub("", compose(name)).casefold()


class Names:
    """The names in a header, indexed by their reduced spelling."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells
        self.positions: dict[str, list[int]] = defaultdict(list)
        keys = {cell: name_key(cell) for cell in set(cells)}
        for position, cell in enumerate(cells):
            self.positions[keys[cell]].append(position)


@dataclass(frozen=True)
class Column:
    """A column to look for: by the user's name or position, or by its usual names."""

    role: str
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
            alike = names.positions[name_key(self.given)]
            return [i for i in alike if names.cells[i] == self.given] or alike
        for group in _USUAL_NAMES[self.role]:
            keys = set(map(name_key, group.split()))
            if found := [i for key in keys for i in names.positions[key]]:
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


@dataclass
class UnreadFields:
    """A watch on fields that have a few words, or only numbers from -1 to 1.

    Where a field belongs to one label, any number below 1 may negate it. Beside a whole
    row of tags, its name must say so too. `harmless` has the fields not to watch.
    A further `remedy` has {} in place of the field's name.
    """

    source: Source
    harmless: set[str] = field(default_factory=set)
    per_label: bool = False
    remedy: str = ""
    _words: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    _first_denial: dict[str, tuple[int | None, str]] = field(default_factory=dict)

    def see(self, line: int | None, name: str, value: str) -> None:
        """Take note of one value."""
        if (number := as_number(value.replace(",", "."))) is None:
            self._words[name].add(value)
            denies = bool(_REJECTION.fullmatch(value))
        else:
            is_verdict = bool(self.per_label or _VERDICTS.fullmatch(name))
            denies = is_verdict if number < 1 else bool(_REJECTION.fullmatch(name))
        if abs(number or 0) > 1 or len(self._words[name]) > _MOST_WORDS:
            self.harmless.add(name)
        elif denies:
            self._first_denial.setdefault(name, (line, value))

    def see_object(self, line: int | None, fields: dict) -> None:
        """Take note of the values in a JSON object."""
        for name in fields:
            if name not in self.harmless:
                self.see(line, name, str(fields[name]))

    def warn(self) -> None:
        """Warn of each doubtful field."""
        for name, (line, value) in self._first_denial.items():
            if name not in self.harmless and not _ID_NAME.fullmatch(name):
                Place(self.source, line).warn(
                    f"{name!r} is {excerpt(value)} here, but is not read, so every "
                    "label counts as true. Remove the labels that it marks as false, "
                    f"or remove it if it marks none.{self.remedy.format(repr(name))}"
                )
