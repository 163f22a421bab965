"""One spelling for names, and for true and false, however a file writes them."""

import re
import unicodedata

TRUTH_VALUES = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}
NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_MANY_MARKS = re.compile(r"(?<![^\w\s])[^\w\s]{1000,}")


def compose(text: str) -> str:
    """Return the text in Unicode's composed form, NFC."""
    if len(text) < 1000 or unicodedata.is_normalized("NFC", text):
        return unicodedata.normalize("NFC", text)
    # Python sorts a run of accents in quadratic time. No language has long runs, so
    # they may be composed in parts.
    runs = _MANY_MARKS.finditer(text)
    cuts = [cut for run in runs for cut in range(run.start() + 500, run.end(), 500)]
    parts = (text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True))
    return "".join(unicodedata.normalize("NFC", part) for part in parts)


def fold(text: str) -> str:
    """Compose accents, and leave one space between words and none around them."""
    return compose(" ".join(text.split()))


def as_number(word: str) -> float | None:
    """Return the value of a decimal number or of a word such as "true", or None."""
    return float(word) if NUMBER.fullmatch(word) else TRUTH_VALUES.get(word.lower())
