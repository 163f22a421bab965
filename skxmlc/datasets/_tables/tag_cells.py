"""Splitting the cells that hold a row's tags, in one way for all rows and files."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from ..._inputs.joined_tags import find_joined
from .._messages import THRESHOLD_ADVICE, Place, excerpt
from .._spelling import as_number, fold
from .list_syntax import LIST_OPENING, SEPARATORS, marked_tags, parse_list, web_uris

# A no-break space holds a tag together.
_WORD = re.compile(r"[\S\xa0\u2007\u202f]+")
_PREFIXED = re.compile(r"[A-Za-z][\w.-]*:")
_GRADED = re.compile(r".+:\s*[01](\.\d+)?")
_OBJECT = re.compile(r"""[\[\s]*\{\s*("[^"]*"|'[^']*')\s*:""")
_CLOSING = re.compile(r"[)\]}>]")
_BRACKETS = ("(", ")"), ("[", "]"), ("{", "}"), ("<", ">")
_MISSING = {"nan", "NaN", "None", "null", "NULL", "NA", "N/A", "#N/A", "<NA>", "\\N"}


@dataclass(slots=True)
class TagCell(Place):
    """A row's tags as they are written, and their names once those are known."""

    text: str = ""
    names: list[str] | None = None
    # Lists and JSON strings rarely separate tags by spaces, as plain cells often do.
    is_plain: bool = True

    def message(self, cause: str) -> str:
        """Quote the cell before what is wrong with it."""
        return Place.message(self, f"{excerpt(self.text)} {cause}")


def split_cells(cells: Sequence[TagCell], separator: str | None) -> None:
    """Set the `names` of each cell that has tags, in order and with any repeats."""
    filled = [cell for cell in cells if cell.names is None and cell.text]
    if objects := [c for c in filled if "{" in c.text and _OBJECT.match(c.text)]:
        raise objects[0].error(
            "is not a whole list of tags, but has keys and values. Put just the tags "
            "in the cell, like ['a', 'b']."
        )
    if separator is None:
        return _split_by_guess(filled)
    # A given separator makes brackets ordinary characters, unless all cells are lists
    # that it would tear apart.
    if separator.strip() in ("", ","):
        texts = [cell.text for cell in filled if cell.text not in _MISSING]
        are_lists = all(parse_list(text) is not None for text in texts)
        if are_lists and any(re.search(r"""[\s,'"]""", text) for text in texts):
            filled = _read_lists(filled)
    for cell in filled:
        cell.names = _split_at(cell.text, separator)
    _check_brackets(filled)


def _split_at(text: str, separator: str) -> list[str]:
    """Split at a separator, for which a space means any white space that may break."""
    parts = _WORD.findall(text) if separator == " " else text.split(separator)
    return [name for name in map(fold, parts) if name]


def _read_lists(cells: list[TagCell]) -> list[TagCell]:
    """Read the cells that mark their own tags, and return those left to split."""
    left, missing, has_lists, has_plain = [], [], False, False
    for cell in cells:
        if cell.text.strip("[]") in _MISSING:
            missing.append(cell)
            continue
        is_bracketed = cell.text.startswith("<")
        found = marked_tags(cell.text) if is_bracketed else parse_list(cell.text)
        if found is None and (is_bracketed or LIST_OPENING.match(cell.text)):
            raise cell.error(
                "is not a whole list of tags like <a> <b> or ['a', 'b']. Check that "
                "the file is not cut short, or set tag_separator if the bracket is "
                "part of a tag."
            )
        has_plain |= found is None
        has_lists |= found is not None and not is_bracketed
        if isinstance(found, str) and _has_only_numbers(found):
            found = found.replace(",", " ").split()
        if isinstance(found, list):
            cell.names = found
            continue
        if found is not None:
            cell.text, cell.is_plain = found, False
        left.append(cell)

    if has_lists and not has_plain:
        return left  # Among lists, a bare "nan" is not a tag.
    for cell in missing:
        cell.names = [cell.text.strip("[]<>")]
    if missing:
        missing[0].warn(
            "is read as a tag, but may stand for a missing value. Leave the cell empty "
            "for a row without tags, or set tag_separator to confirm that it is a tag."
        )
    return left


def _split_by_guess(cells: list[TagCell]) -> None:
    """Split each cell by its own marks, or else at the separator that the cells use."""
    left = _read_lists(cells)
    for cell in left:
        cell.names = web_uris(cell.text)
    plain = [cell for cell in left if not cell.names and cell.is_plain]
    listed = [cell for cell in left if not cell.names and not cell.is_plain]

    separator = _guess_separator(plain)
    plain += _uris_to_split(left, separator)
    marks = (mark for mark in ",;|" if any(mark in cell.text for cell in listed))
    for group, mark in (listed, next(marks, separator)), (plain, separator):
        if mark == " ":
            known = {name for cell in cells for name in cell.names or ()}
            _split_at_spaces(group, known)
        else:
            for cell in group:
                cell.names = _split_at(cell.text, mark)
    _check_grades(plain + listed)
    _check_brackets(plain + listed)
    _check_joined(plain + listed)


def _check_grades(cells: list[TagCell]) -> None:
    """Warn if splitting gave only tags like ``tea:0.9``."""
    names = (name for cell in cells for name in cell.names or ())
    if any(cell.names for cell in cells) and all(map(_GRADED.fullmatch, names)):
        cells[0].warn(
            f"is read with its numbers as part of the tags. {THRESHOLD_ADVICE} Then "
            "list only the tags with a 1. If they are part of the tags, set "
            "tag_separator to confirm it."
        )


def _check_brackets(cells: list[TagCell]) -> None:
    """Warn if splitting gave a tag like ``Paris (Texas`` or ``['tea'``."""
    for cell in (cell for cell in cells if _CLOSING.search(cell.text)):
        for name, (left, right) in product(cell.names or (), _BRACKETS):
            if name.count(left) > name.count(right) and right in cell.text:
                return cell.warn(
                    f"is split inside its brackets, into {excerpt(name)} and more. If "
                    "another mark separates the tags, pass it as tag_separator. If "
                    "not, write every cell like ['a', 'b'], and pass no tag_separator."
                )


def _check_joined(cells: list[TagCell]) -> None:
    """Warn if the cells are made of other cells, by a mark that did not split them."""
    by_text = {cell.text: cell for cell in cells}
    if found := find_joined(by_text):
        cell, mark = by_text[found[0]], found[1]
        if any(mark in name for name in cell.names or ()):
            cell.warn(
                f"is not split at {mark!r}, but its parts seem to be tags. Pass "
                f"tag_separator={mark!r} if they are, and the true separator if not."
            )


def _uris_to_split(cells: list[TagCell], separator: str) -> list[TagCell]:
    """Return the cells like ``http://x/a,tea``, in which other tags follow a URI.

    That is considered only in a file that has other tags than URIs.
    """
    mixed_files = {id(c.source) for c in cells if c.is_plain and not c.names}
    mixed = (cell for cell in cells if id(cell.source) in mixed_files)
    doubtful = [c for c in mixed if c.names and re.search("[,;]", "".join(c.names))]
    if doubtful:
        action = "is read as URIs" if separator == " " else f"is split at {separator!r}"
        doubtful[0].warn(
            f"{action}, but a comma or semicolon could either separate tags or be part "
            "of a URI. Say what separates the tags with tag_separator."
        )
    return [] if separator == " " else [c for c in doubtful if separator in c.text]


def _has_only_numbers(text: str) -> bool:
    words = set(text.replace(",", " ").split())
    return all(as_number(word) is not None for word in words)


def _are_short_uris(cells: list[TagCell]) -> bool:
    """Tell whether spaces separate names like ``dbr:Paris,_Texas`` and ``dbr:Rome``."""
    if not all(_PREFIXED.match(word) for cell in cells for word in cell.text.split()):
        return False
    text = "\0".join(cell.text for cell in cells)
    ends_a_name = re.search(rf"[,;](\s|{_PREFIXED.pattern})|\|", text)
    return not ends_a_name and (" " in text or ",_" in text)


def _guess_separator(cells: list[TagCell]) -> str:
    """Return the one separator that the cells use; a space if they use no other."""
    users = {mark: [c for c in cells if mark in c.text] for mark in SEPARATORS}
    marks = sorted(filter(users.get, users), key=lambda mark: -len(users[mark]))
    if not marks or _are_short_uris(cells):
        return " "
    # A stray comma among tags that spaces separate must not decide for all.
    if sum(" " in cell.text for cell in cells) > 10 * len(users[marks[0]]):
        marks.insert(0, " ")
    if len(marks) > 1:
        raise users[marks[1]][0].error(
            f"has {marks[1]!r}, but {marks[0]!r} could also be what separates tags. "
            "Say which with tag_separator."
        )
    return marks[0]


def _split_at_spaces(cells: list[TagCell], known: set[str]) -> None:
    """Split cells that are not a known tag, and warn if each may be a single tag."""
    alone, several = set(known), []
    for cell in cells:
        whole = fold(cell.text)
        cell.names = [whole] if whole in known else _split_at(cell.text, " ")
        if len(cell.names) == 1:
            alone.update(cell.names)
        elif not _has_only_numbers(cell.text):
            several.append(cell)
    if not several:
        return
    # The words of a tag like "green tea" recur together, and never stand alone.
    repeats = max(Counter(cell.text for cell in several).values()) > 1
    words = (name for cell in several for name in cell.names or ())
    if not several[0].is_plain or (repeats and alone.isdisjoint(words)):
        several[0].warn(
            "is split at its spaces, but could be a single tag. Pass tag_separator=',' "
            "if it is, and tag_separator=' ' if it is not."
        )
