"""Noticing a column or key that is not read, but may say that a label is false."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from .._messages import Place, Source, excerpt
from .._spelling import as_number

_REJECTION = re.compile(
    "reject(ed)?|ignored?|incorrect|wrong|absent|irrelevant|negat(ed|ive)", re.I
)
_VERDICTS = re.compile("(is.?)?(answer|accept(ed)?|correct|valid|value)", re.I)
_ID_NAME = re.compile(r"(.*[\W_])?(id|idx|index)|.*[a-z](?-i:I[dD])|(unnamed.*)?", re.I)
_MOST_WORDS = 5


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

    def __post_init__(self) -> None:
        self._words: dict[str, set[str]] = defaultdict(set)
        self._first_denial: dict[str, tuple[int | None, str]] = {}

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
