"""Reading a path or an open file as lines, through the standard library's decoders."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, TypeGuard

from ._messages import Place, Source

Lines = Iterator[tuple[int, str]]

LONGEST_LINE = 50_000_000
_CHUNK_SIZE = 1 << 18
# By suffix: how the content starts, and what opens it.
COMPRESSIONS: dict[str, tuple[bytes, Callable]] = {
    ".gz": (rb"\x1f\x8b", gzip.open),
    ".bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.open),
    ".xz": (rb"\xfd7zXZ\x00", lzma.open),
}
# Folders, macOS's metadata, and the row lists of the Extreme Classification Repository.
_NOT_DATA = re.compile(r"/$|^__MACOSX/|\.DS_Store$|_(tr|tst)Split\.txt$")


def is_source(value: object) -> TypeGuard[Source]:
    """Tell whether a value is a path or an open file."""
    return isinstance(value, str | os.PathLike) or hasattr(value, "read")


def as_list(files: object) -> list:
    """Return the items of a list or tuple, and anything else as the only item."""
    return list(files) if isinstance(files, list | tuple) else [files]


def as_sources(source: object, name: str = "source") -> tuple[list[Source], bool]:
    """Return the files that a reader was given, and whether they came as a list."""
    sources = as_list(source)
    if not sources:
        raise ValueError("The list of files is empty. Pass at least one file.")
    for item in sources:
        if not is_source(item):
            raise TypeError(
                f"{name} must be a path, an open file or a list of them, got "
                f"{type(item).__name__}. Wrap content held in memory in io.StringIO "
                "or io.BytesIO."
            )
    return sources, isinstance(source, list | tuple)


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


@contextmanager
def open_source(source: Source, encoding: str | None) -> Iterator[IO]:
    """Open a source as text, or as bytes if nothing gives its encoding.

    A byte order mark overrides `encoding`. A file that the caller opened is read
    from its current position and left open.
    """
    with ExitStack() as stack, _explain_errors(source, encoding):
        file: Any = source
        if isinstance(source, str | os.PathLike):
            file = stack.enter_context(open(source, "rb"))
        if not isinstance(file.read(0), str):
            file = io.BufferedReader(_Borrowed(file))
            if file.peek().startswith(b"PK\x03\x04"):
                file = io.BufferedReader(_Borrowed(_unzip(source, file.read())))
            for signature, decompress in COMPRESSIONS.values():
                if re.match(signature, file.peek()):
                    file = io.BufferedReader(_Borrowed(decompress(file)))
            marked = json.detect_encoding(file.peek())
            if marked in ("utf-8-sig", "utf-16", "utf-32"):
                encoding = marked
            if encoding:
                file = io.TextIOWrapper(file, encoding, newline="\n")
        yield file


class _Borrowed(io.RawIOBase):
    """Any object with a `read` method, as a stream that `io` can wrap and close."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = 0
        while size < len(buffer) and (data := self._file.read(len(buffer) - size)):
            buffer[size : size + len(data)] = data
            size += len(data)
        return size


def _unzip(source: Source, content: bytes) -> IO[bytes]:
    """Open the one data file in a zip archive."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        names = [name for name in archive.namelist() if not _NOT_DATA.search(name)]
        if len(names) == 1:
            return archive.open(names[0])
    except (RuntimeError, ValueError) as error:
        cause = f"the zip archive cannot be opened ({error}). Unpack it first."
        raise Place(source).error(cause) from error
    raise Place(source).error(
        f"the zip archive holds {len(names)} files, not one: {names[:10]}. Unpack it, "
        "or pass zipfile.ZipFile(path).open(name)."
    )


@contextmanager
def _explain_errors(source: Source, encoding: str | None) -> Iterator[None]:
    """Turn the decoders' errors into a ValueError with the file and a remedy."""
    try:
        yield
    except LookupError as error:
        raise ValueError(
            f"Unknown encoding {encoding!r}. Use a name such as 'utf-8' or 'cp1252'."
        ) from error
    except UnicodeError as error:
        # The position that Python reports is within a chunk, not within the file.
        problem = re.sub(r" in position [\d-]+", "", str(error))
        raise Place(source).error(
            f"the text cannot be decoded ({problem}). Pass the path, with the encoding "
            "that the file was saved in, such as encoding='cp1252', and check that it "
            "is not an archive or cut short."
        ) from error
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        # gzip and bz2 report bad data as an OSError that has no error number.
        if getattr(error, "errno", None) or isinstance(error, io.UnsupportedOperation):
            raise
        cause = f"the compressed file is damaged or cut short ({error}). Get it again."
        raise Place(source).error(cause) from error
