"""The ways in which a cell marks its own tags: brackets, URIs and printed lists."""

import ast
import json
import re
import warnings
from contextlib import suppress

from .._spelling import fold

SEPARATORS = ",;|\n"

_BRACKETED = re.compile(r"<([^<>]*)>")
_WEB_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,30}://|urn:")
_ANY_URI = re.compile(rf"(?:{_WEB_URI.pattern})[^<>|]+|[A-Za-z][\w+.-]*:[^<>,;|]+")
_BEFORE_URI = re.compile(rf"[,;|](?={_WEB_URI.pattern})")

_STRING = r"""[ub]?(?:'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*")"""
_NUMBER = r"""[-+.0-9][-+.0-9eE]*"""
# A string, or a NumPy scalar such as np.str_('tea'), np.int64(1) or np.True_.
_ITEM = re.compile(
    rf"(?:({_STRING})|np\.\w+\(({_STRING}|{_NUMBER})\)|np\.(True|False)_)[\s,]*"
)
# A type's name around a list, as in array(['tea'], dtype=object) or deque(['tea']).
_CALL = re.compile(
    r"[A-Za-z_][\w.]*\(([\[{].*[\]}])(?:,\s*\w+=[^\[\]{}]*)?\)", re.DOTALL
)
# How only a printed list starts.
LIST_OPENING = re.compile(
    r"""[\[{]|c?\((?:[ub]?['"]|np\.)|(?:set|frozenset|array|tensor)\([\[{]"""
)


def marked_tags(text: str) -> list[str] | None:
    """Return the names in ``<a> <b>``, where URIs need no brackets, or else None."""
    names = list(map(fold, _BRACKETED.findall(text)))
    words = (word.strip(SEPARATORS) for word in _BRACKETED.sub(" ", text).split())
    bare = [uri for word in words if word for uri in _BEFORE_URI.split(word)]
    if all(names) and all(map(_ANY_URI.fullmatch, bare)):
        return names + bare
    return None


def web_uris(text: str) -> list[str] | None:
    """Return the URIs of a cell that has nothing else. They may contain commas."""
    names = marked_tags(text) if _WEB_URI.match(text) else None
    return names if names and all(map(_WEB_URI.match, names)) else None


def parse_list(text: str) -> list[str] | str | None:
    """Read a printed list, tuple, set or array.

    Return its items if they are quoted. If they are bare, as in ``[green tea]``, only
    the other cells can show where to split them, so return the text between the
    brackets. Return None if the cell is not a whole list.
    """
    if not text.endswith((")", "]", "}", "'", '"')):
        return None
    if call := _CALL.fullmatch(text):
        text = call[1]
    elif text in ("set()", "frozenset()", "character(0)"):
        return []
    elif text.startswith('c("'):  # R's vectors, of which character(0) is the empty one.
        text = text[1:]
    ends = text[:1] + text[-1:]
    if ends not in ("[]", "{}", "()"):
        return _quoted_items(text) if ends in ("''", '""') else None
    inside = text[1:-1]
    if (items := _quoted_items(inside)) is not None:
        return items
    if re.search(r"""['"\[\]{}]|(?<![^\s,])\.\.\.(?![^\s,])""", inside):
        return None
    # Round brackets may also be part of a tag, as in "(none)" or "(a), (b)".
    if ends == "()" and ("," not in inside or "(" in inside):
        return None
    return inside


def _quoted_items(text: str) -> list[str] | None:
    """Return the items of a text that has only items, commas and white space."""
    text, position, items = text.lstrip(", \t\n"), 0, []
    # Each match starts where the last one ended, so no part is scanned twice.
    while position < len(text):
        if not (match := _ITEM.match(text, position)):
            return None
        item, position = match[1] or match[2] or match[3], match.end()
        try:
            items.append(_unquote(item) if item[-1] in "'\"" else item)
        except (SyntaxError, ValueError):
            return None
    return [name for name in map(fold, items) if name]


def _unquote(item: str) -> str:
    """Undo the quoting of JSON, which pairs surrogates, or else that of Python."""
    if "\\" not in item:
        return item.lstrip("ub")[1:-1]
    with suppress(ValueError):
        return json.loads(item)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # An unknown escape, which keeps its backslash.
        value = ast.literal_eval(item)
    return value.decode() if isinstance(value, bytes) else value
