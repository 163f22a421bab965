"""The lines of Extreme Classification or LIBSVM files, as arrays."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels.libsvm import parse_lines
from .._messages import NO_ROWS, THRESHOLD_ADVICE, Place, Source, excerpt
from .._source import read_blocks

# Labels have the lowest limit because each gets an entry in ``target_names``.
LIMITS = {"rows": 1_000_000_000, "features": 2_147_483_646, "labels": 50_000_000}

_FIRST_CONTENT = re.compile(r"^[ \t]*([^#\s][^#\n]*)", re.MULTILINE)
_OTHER_SPACE = re.compile(r"[^\S\n]")
_EXAMPLE = "Expected lines like '3,7 0:0.5 12:1'."


class IdsPerLine(NamedTuple):
    """The ids on line ``i + 1`` are ``ids[indptr[i]:indptr[i + 1]]``."""

    ids: np.ndarray
    indptr: np.ndarray

    def line_of(self, entry: int | np.integer) -> int:
        """Return the number of the line that holds an entry."""
        return int(np.searchsorted(self.indptr, entry, side="right"))

    def of_rows(self, is_row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids, and where they start for each line that is a row."""
        return self.ids, self.indptr[np.append(is_row, True)]


class ParsedFile(NamedTuple):
    """Every line of a file, as arrays. In `kinds`, the header counts as a comment.

    `header` has the sizes that the file claims, if any, by their names in `LIMITS`.
    """

    source: Source
    header: dict[str, int]
    header_line: int
    kinds: np.ndarray
    labels: IdsPerLine
    features: IdsPerLine
    values: np.ndarray


def parse_file(
    source: Source, encoding: str | None, dtype: DTypeLike, only: str | None = None
) -> ParsedFile:
    """Parse a file, refusing a bad word or an absurd header as soon as it is read.

    A file of `only` features or labels has two counts, and then ``index:value`` pairs.
    """
    header, line = {}, 0
    pieces: list[list[np.ndarray]] = [[], [], [], []]
    for number, block in read_blocks(source, encoding):
        if not block.isascii():
            block = _OTHER_SPACE.sub(" ", block)
        if not line and (first := _FIRST_CONTENT.search(block)):
            line = number + block.count("\n", 0, first.start())
            if header := _parse_header(Place(source, line), first[1], only):
                block = f"{block[: first.start()]}#{block[first.start() :]}"
        arrays = _parse_block(source, block.encode(errors="replace"), number, dtype)
        for piece, array in zip(pieces, arrays, strict=True):
            piece.append(array)
    if not line:
        raise Place(source).error(NO_ROWS)

    # Each list is freed as soon as it is joined, which keeps the peak low.
    lines, labels, indices, values = (np.concatenate(pieces.pop(0)) for _ in range(4))
    indptr = np.zeros((2, len(lines) + 1), np.int64)
    np.cumsum(lines[:, 1:].T, axis=1, out=indptr[:, 1:])
    entries = IdsPerLine(labels, indptr[0]), IdsPerLine(indices, indptr[1])
    kinds = lines[:, 0].astype(np.int8)
    parsed = ParsedFile(source, header, line, kinds, *entries, values)
    if not (finite := np.isfinite(values)).all():
        cause = f"a value is too large for {values.dtype}."
        raise Place(source, parsed.features.line_of(finite.argmin())).error(cause)
    if only and not header:
        raise Place(source).error(
            f"expected the header 'n_samples n_{only}'. With labels=, both files "
            "need one, since a blank line may be a row."
        )
    if only and len(labels):
        cause = "with labels=, both files must have only pairs, such as '3:1 7:1'."
        raise Place(source, parsed.labels.line_of(0)).error(cause)
    return parsed


def _parse_header(place: Place, text: str, only: str | None) -> dict[str, int]:
    """Read the first line with content as a header, if it consists of counts."""
    words, names = text.split(maxsplit=4), ["rows", only] if only else list(LIMITS)
    if len(words) < 2 or not all(re.fullmatch("[-+]?[0-9]+", word) for word in words):
        return {}
    if len(words) != len(names):
        if only:
            raise place.error(
                f"with labels=, the header must be 'n_samples n_{only}', not "
                f"{excerpt(text)}. A file with three counts holds its own labels."
            )
        raise place.error(
            f"{excerpt(text)} is neither a header, which is 'n_samples n_features "
            "n_labels', nor a row, whose labels are separated by commas. If the "
            "features and the labels are in two files, call "
            "load_xc('trn_X_Xf.txt', labels='trn_X_Y.txt')."
        )
    for word, name in zip(words, names, strict=True):
        if not 0 <= float(word) <= LIMITS[name]:
            raise place.error(
                f"the header claims {excerpt(word)} {name}, outside the limits of 0 "
                f"to {LIMITS[name]:,}."
            )
    return {name: int(float(word)) for name, word in zip(names, words, strict=True)}


def _parse_block(
    source: Source, text: bytes, number: int, dtype: DTypeLike
) -> tuple[np.ndarray, ...]:
    """Return the line table, labels, feature indices and values of whole lines."""
    # With what follows it, a label takes 2 bytes or more, and a feature 4.
    lines = np.empty((len(text), 3), np.int32)
    labels = np.empty(len(text) // 2, np.int32)
    indices = np.empty(len(text) // 4, np.int32)
    values, spans = np.empty(len(indices)), np.empty((len(indices), 3), np.int64)
    fault, n_lines, n_labels, n_features, n_spans = parse_lines(
        np.frombuffer(text, np.uint8), lines, labels, indices, values, spans
    )
    if fault >= 0:
        start, end = text.rfind(b"\n", 0, fault) + 1, text.index(b"\n", fault)
        cause = _explain(text[start:fault].decode(), text[fault:end].decode())
        raise Place(source, number + n_lines).error(cause)
    for entry, start, end in spans[:n_spans].tolist():
        values[entry] = float(text[start:end])
    with np.errstate(over="ignore"):
        values = values[:n_features].astype(dtype)
    parts = lines[:n_lines], labels[:n_labels], indices[:n_features]
    return *(part.copy() for part in parts), values


def _explain(before: str, rest: str) -> str:
    """Say what is wrong with the word at the start of `rest`."""
    before = before.lstrip()
    if before.rstrip().endswith(",") or not (before or re.match("[0-9]+:", rest)):
        labels = re.split(r"(?<![,\s])\s+(?![,\s])", before + rest, maxsplit=1)[0]
        return (
            f"{excerpt(labels)} is not a list of labels, which are whole numbers from "
            f"0, separated by commas. {_EXAMPLE} Start a comment with '#'."
        )
    word = re.split(r"[ \t]", rest, maxsplit=1)[0]
    index, colon, value = word.partition(":")
    if not colon:
        fault = "has no ':'. Is the file cut short, or a comma missing between labels?"
    elif not (index.isascii() and index.isdigit()):
        fault = "has an index that is not a whole number from 0."
    elif not value:
        fault = "has no value. Is the file cut short?"
    elif re.fullmatch(r"[-+]?[0-9.]*,[0-9]+([eE][-+]?[0-9]+)?", value):
        fault = "has a comma in its value. Write numbers with a decimal point only."
    else:
        fault = "has a value that is not a finite number."
    return f"the feature {excerpt(word)} {fault} {_EXAMPLE}"


def parse_pair(
    features: Source, labels: Source, encoding: str | None, dtype: DTypeLike
) -> tuple[ParsedFile, ParsedFile]:
    """Parse a file of features and that of the same rows' labels, ``trn_X_Y.txt``."""
    X = parse_file(features, encoding, dtype, "features")
    Y = parse_file(labels, encoding, np.float64, "labels")
    if X.header["rows"] != Y.header["rows"]:
        raise Place(labels, Y.header_line).error(
            f"the header has {Y.header['rows']:,} rows, but that of the features has "
            f"{X.header['rows']:,}. Check that the two files belong together."
        )

    is_true = Y.values == 1
    if (is_graded := ~is_true & (Y.values != 0)).any():
        entry = is_graded.argmax()
        raise Place(labels, Y.features.line_of(entry)).error(
            f"label {Y.features.ids[entry]} has the value {Y.values[entry]:g}, not 0 "
            f"or 1. {THRESHOLD_ADVICE} If this file has the features, pass it as "
            "source and the other as labels."
        )
    indptr = np.append(0, np.cumsum(is_true))[Y.features.indptr]
    return X, Y._replace(labels=IdsPerLine(Y.features.ids[is_true], indptr))
