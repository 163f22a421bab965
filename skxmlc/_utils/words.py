"""Cutting a text into words, in any script."""

import re
import unicodedata
from functools import cache
from itertools import groupby

# Thai and Lao, Burmese, Khmer, the Japanese syllables, and Chinese characters.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\uff66-\uff9f"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
# Of all the characters that combine with the one before, only these two are letters.
_MANY_MARKS = re.compile(r"[\W\uff9e\uff9f]{30,}")


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Match words with their vowel signs and accents: by spaces, and in any script."""
    characters = map(chr, range(2**16))
    marks = "".join(c for c in characters if unicodedata.category(c)[0] == "M")
    unspaced = rf"(?=\w)[{_UNSPACED}][{marks}]*"
    spaced = rf"(?:[^\W{_UNSPACED}]|[{marks}])+[+#]*"
    # A pair is only looked at, so the next match starts at the same character.
    in_any_script = f"(?=({unspaced}{unspaced}))|({unspaced}|{spaced})"
    return re.compile(rf"[\w{marks}]+[+#]*"), re.compile(in_any_script)


def _sort_marks(run: re.Match[str]) -> str:
    """Put marks in the order that `normalize` would take quadratic time to reach."""
    apart = "".join(unicodedata.normalize("NFKD", c) for c in run[0])
    groups = groupby(apart, lambda c: unicodedata.combining(c) > 0)
    return "".join(c for _, g in groups for c in sorted(g, key=unicodedata.combining))


def word_spans(text: str) -> list[tuple[int, int]]:
    """Return where each word starts and ends.

    In a script without spaces, every character and every two in a row count as a word.
    """
    found = _patterns()[1].finditer(text.replace("_", " "))
    return [match.span(1 if match[1] else 2) for match in found]


def split_words(text: str, by_spaces_only: bool = False) -> list[str]:
    """Return the words of a text, in lower case and in one spelling of Unicode."""
    if not unicodedata.is_normalized("NFKC", text):
        text = unicodedata.normalize("NFKC", _MANY_MARKS.sub(_sort_marks, text))
    text = text.casefold().replace("_", " ")
    if by_spaces_only or text.isascii() or not re.search(f"[{_UNSPACED}]", text):
        return _patterns()[0].findall(text)
    return [text[start:stop] for start, stop in word_spans(text)]
