"""ARFF's syntax: the header, and the words of a row."""

import re
from typing import NamedTuple

from .._messages import Place, Source, excerpt
from .._source import Lines
from .._spelling import compose

_QUOTED = r"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*\""""
# A quote opens only at the start of a word: Mulan has bare names such as m\'usica.
_QUOTED_WORD = rf"(?<![^\s,{{])(?:{_QUOTED})"
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED_WORD})|(?<!\\)%.*")
_QUOTED_OR_COMMA = re.compile(rf"{_QUOTED_WORD}|(,)")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_ATTRIBUTE = re.compile(rf"""@attribute\s+({_QUOTED}|[^\s{{'"][^\s{{]*)\s*(.*)""", re.I)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class Attribute(NamedTuple):
    """A column. Its kind is "numeric", "nominal", "string" or "date"."""

    name: str
    kind: str
    values: list[str]
    place: Place

    def error(self, cause: str) -> ValueError:
        """Build the error for this attribute's declaration."""
        return self.place.error(f"{excerpt(self.name)} {cause}")


class Header(NamedTuple):
    """What a file declares above its rows. `place` is that of its relation."""

    place: Place
    relation: str
    attributes: dict[str, Attribute]


def content_lines(lines: Lines) -> Lines:
    """Drop comments, outer white space and blank lines."""
    for number, line in lines:
        if "%" in line:
            line = _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", line)
        if line := line.strip():
            yield number, line


def unquote(word: str) -> str:
    """Return a name or value without its quotes, and with composed accents."""
    if re.fullmatch(_QUOTED, word):
        word = re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), word[1:-1])
    return compose(word)


def split_at_commas(text: str) -> list[str]:
    """Split at the commas that are outside quotes. A last comma adds nothing."""
    if "'" in text or '"' in text:
        # NUL is free to mark the places, since a file that has one is refused.
        text = _QUOTED_OR_COMMA.sub(lambda match: "\0" if match[1] else match[0], text)
        words = text.split("\0")
    else:
        words = text.split(",")
    words = [word.strip() for word in words]
    return words if words[-1] else words[:-1]


def split_values(text: str) -> list[str]:
    """Split at commas or, if there are none, at white space."""
    words = split_at_commas(text)
    return _WORD.findall(words[0]) if len(words) == 1 else words


def read_header(source: Source, lines: Lines) -> Header:
    """Consume the content lines up to and including ``@data``."""
    relation, place, number = "", Place(source), None
    attributes: dict[str, Attribute] = {}
    for number, line in lines:
        keyword = line.split(maxsplit=1)[0].lower()
        if keyword == "@relation" and place.line is None:
            relation, place.line = unquote(line[len(keyword) :].strip()), number
        elif keyword == "@attribute":
            attribute = _parse_attribute(Place(source, number), line)
            if first := attributes.get(attribute.name):
                cause = f"is already declared on line {first.place.line}."
                raise attribute.error(cause)
            attributes[attribute.name] = attribute
        elif line.lower() == "@data" and attributes:
            return Header(place, relation, attributes)
        else:
            raise Place(source, number).error(
                f"did not expect {excerpt(line)}. An ARFF header is @relation, then "
                "@attribute lines, then @data, and a comment starts with '%'."
            )
    cause = "the file ends before @data. It is cut short, empty or already read."
    raise Place(source, number).error(cause)


def _parse_attribute(place: Place, line: str) -> Attribute:
    """Parse ``@attribute name type``."""
    if match := _ATTRIBUTE.fullmatch(line):
        name, kind = unquote(match[1]), match[2]
        if kind.startswith("{") and kind.endswith("}"):
            values = [unquote(word) for word in split_values(kind[1:-1])]
            if values:
                return Attribute(name, "nominal", values, place)
        # Some files give a range after the type, which Weka ignores too.
        elif re.fullmatch(r"(numeric|real|integer)\s*([\[(].*)?", kind, re.I):
            return Attribute(name, "numeric", [], place)
        elif other := re.fullmatch(r"(string)|(date)(\s.*)?", kind, re.I):
            return Attribute(name, (other[1] or other[2]).lower(), [], place)
    raise place.error(
        f"{excerpt(line)} is not '@attribute name type', with the type numeric, real, "
        "integer, string, date or {a,b,...}. Quote a name that has spaces, and check "
        "that the file is not cut short."
    )
