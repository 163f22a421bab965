"""Cutting text into numbered lines of limited length."""

import io
import re
from collections.abc import Iterator

from ._messages import Place, Source
from ._source import open_source

Lines = Iterator[tuple[int, str]]

LONGEST_LINE = 50_000_000
_CHUNK_SIZE = 1 << 18


def read_lines(source: Source, encoding: str | None) -> Lines:
    """Yield every line with its number, without line ending or byte order mark."""
    for number, block in read_blocks(source, encoding):
        yield from enumerate(block[:-1].split("\n"), number)


def read_blocks(source: Source, encoding: str | None) -> Lines:
    """Yield runs of whole lines, each line ending in LF, and the first one's number."""
    number, length = 1, 0
    unfinished: list[str] = []
    for chunk in _chunks(source, encoding):
        if "\0" in chunk:
            number += chunk.count("\n", 0, chunk.index("\0"))
            raise Place(source, number).error(
                "found a NUL character, so this is not plain text. Unpack it if it is "
                "an archive; if it is UTF-16 without a byte order mark, pass "
                "encoding='utf-16-le' or 'utf-16-be'."
            )
        lines, newline, rest = chunk.rpartition("\n")
        length += chunk.index("\n") if newline else len(chunk)
        if length > LONGEST_LINE:
            raise Place(source, number).error(
                f"the line is longer than the limit of {LONGEST_LINE:,} characters. "
                "Check that the file is text with a line break after each row."
            )
        if newline:
            yield number, _without_marks("".join([*unfinished, lines, newline]))
            number += lines.count("\n") + 1
            unfinished, length = [], len(rest)
        unfinished.append(rest)
    if length:
        yield number, _without_marks("".join([*unfinished, "\n"]))


def _chunks(source: Source, encoding: str | None) -> Iterator[str]:
    """Yield the text piece by piece, with LF in place of CRLF and CR."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    with open_source(source, encoding or "utf-8") as file:
        while chunk := file.read(_CHUNK_SIZE):
            yield newlines.decode(chunk)
    yield newlines.decode("", final=True)


def _without_marks(block: str) -> str:
    """Drop byte order marks, which concatenated files have past the first line."""
    return re.sub("(?m)^\ufeff+", "", block) if "\ufeff" in block else block
