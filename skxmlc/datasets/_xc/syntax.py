"""The lines of Extreme Classification or LIBSVM files, as arrays."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels.libsvm import BLANK, COMMENT, ROW, parse_lines
from .._messages import NO_ROWS, THRESHOLD_ADVICE, Place, Source, excerpt
from .._source import read_blocks

# Labels have the lowest limit because each gets an entry in ``target_names``.
LIMITS = {"rows": 1_000_000_000, "features": 2_147_483_646, "labels": 50_000_000}
EXAMPLE = "Expected lines like '3,7 0:0.5 12:1'."

_FIRST_CONTENT = re.compile(r"^[ \t]*([^#\s][^#\n]*)", re.MULTILINE)
_OTHER_SPACE = re.compile(r"[^\S\n]")


class Entries(NamedTuple):
    """A file's features or labels. Line ``i + 1`` has ``ids[indptr[i]:indptr[i + 1]]``.

    `header` has the sizes that the file claims, if any, by their names in `LIMITS`,
    and `start` is its first line with content. Only features have `values`.
    """

    name: str
    ids: np.ndarray
    indptr: np.ndarray
    is_row: np.ndarray
    header: dict[str, int]
    start: Place
    values: np.ndarray = np.empty(0)

    def place(self, entry: int | np.integer) -> Place:
        """Return the line that holds an entry."""
        return Place(self.start.source, int(self.indptr.searchsorted(entry, "right")))

    def row_starts(self) -> np.ndarray:
        """Return where the entries start for each line that is a row."""
        return self.indptr[np.append(self.is_row, True)]


def parse_file(
    source: Source, encoding: str | None, dtype: DTypeLike, only: str | None = None
) -> tuple[Entries, Entries]:
    """Parse a file into its features and its labels.

    A bad word or an absurd header is refused as soon as it is read. A file of `only`
    features or labels has two counts, and then ``index:value`` pairs.
    """
    header, start = {}, Place(source)
    pieces: list[list[np.ndarray]] = [[], [], [], []]
    for number, block in read_blocks(source, encoding):
        if not block.isascii():
            block = _OTHER_SPACE.sub(" ", block)
        if not start.line and (first := _FIRST_CONTENT.search(block)):
            start.line = number + block.count("\n", 0, first.start())
            if header := _parse_header(start, first[1], only):
                block = f"{block[: first.start()]}#{block[first.start() :]}"
        arrays = _parse_block(source, block.encode(errors="replace"), number, dtype)
        for piece, array in zip(pieces, arrays, strict=True):
            piece.append(array)
    if not start.line:
        raise start.error(NO_ROWS)

    # Each list is freed as soon as it is joined, which keeps the peak low.
    lines, labels, indices, values = (np.concatenate(pieces.pop(0)) for _ in range(4))
    indptr = np.zeros((2, len(lines) + 1), np.int64)
    np.cumsum(lines[:, 1:].T, axis=1, out=indptr[:, 1:])
    common = _is_row(lines[:, 0], header.get("rows"), start), header, start
    x = Entries("features", indices, indptr[1], *common, values)
    y = Entries("labels", labels, indptr[0], *common)
    if not (finite := np.isfinite(values)).all():
        cause = f"a value is too large for {values.dtype}."
        raise x.place(finite.argmin()).error(cause)
    if only and len(labels):
        cause = "with labels=, both files must have only pairs, such as '3:1 7:1'."
        raise y.place(0).error(cause)
    return x, y


def _parse_header(place: Place, text: str, only: str | None) -> dict[str, int]:
    """Read the first line with content as a header, if it consists of counts."""
    words, names = text.split(maxsplit=4), ["rows", only] if only else list(LIMITS)
    are_counts = all(re.fullmatch("[-+]?[0-9]+", word) for word in words)
    if only and not (are_counts and len(words) == 2):
        raise place.error(
            f"expected the header 'n_samples n_{only}', not {excerpt(text)}. With "
            "labels=, both files need one, since a blank line may be a row. A file "
            "with three counts holds its own labels."
        )
    if len(words) < 2 or not are_counts:
        return {}
    if len(words) != len(names):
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
            f"0, separated by commas. {EXAMPLE} Start a comment with '#'."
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
    return f"the feature {excerpt(word)} {fault} {EXAMPLE}"


def _is_row(kinds: np.ndarray, n_rows: int | None, start: Place) -> np.ndarray:
    """Tell which lines are rows, and check their number against the header."""
    filled = kinds == ROW
    n_filled = int(filled.sum())
    if n_rows is None or n_rows == n_filled:
        return filled
    if n_filled > n_rows:
        cause = f"the header has {n_rows:,} rows, but the file has {n_filled:,}."
        raise Place(start.source, np.flatnonzero(filled)[n_rows] + 1).error(cause)

    is_row = kinds != COMMENT  # The header counts as a comment.
    is_row[: start.line] = False
    candidates = np.flatnonzero(is_row)
    if len(candidates) < n_rows:
        raise Place(start.source, len(is_row)).error(
            f"the header has {n_rows:,} rows, but the file ends after "
            f"{n_filled:,}. It is cut short, or the header is wrong."
        )
    surplus = candidates[n_rows:]
    if filled[surplus].any():
        blank = candidates[kinds[candidates] == BLANK]
        raise Place(start.source, blank[0] + 1).error(
            f"the header has {n_rows:,} rows, but the file has {n_filled:,}, and "
            f"{len(candidates) - n_filled:,} blank lines of which only some can be "
            "empty rows. Remove the others, and check that the file is not cut short."
        )
    is_row[surplus] = False
    return is_row


def pair_up(x: Entries, y: Entries) -> tuple[Entries, Entries]:
    """Take the entries of ``trn_X_Y.txt`` as labels for a file of features."""
    if x.header["rows"] != y.header["rows"]:
        raise y.start.error(
            f"the header has {y.header['rows']:,} rows, but that of the features has "
            f"{x.header['rows']:,}. Check that the two files belong together."
        )

    is_true = y.values == 1
    if (is_graded := ~is_true & (y.values != 0)).any():
        entry = is_graded.argmax()
        raise y.place(entry).error(
            f"label {y.ids[entry]} has the value {y.values[entry]:g}, not 0 or 1. "
            f"{THRESHOLD_ADVICE} If this file has the features, pass it as source and "
            "the other as labels."
        )
    indptr = np.append(0, np.cumsum(is_true))[y.indptr]
    return x, Entries("labels", y.ids[is_true], indptr, y.is_row, y.header, y.start)
