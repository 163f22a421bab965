"""Writing the formats of the Extreme Classification Repository and of LIBSVM."""

import io
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from ..._inputs.checks import check_flag, check_floats, check_same_rows
from ..._inputs.label_matrix import check_label_matrix
from ..._utils.types import CSR, MatrixLike
from .._messages import Source
from .._source import COMPRESSIONS, LONGEST_LINE
from .syntax import LIMITS


def dump_xc(X: MatrixLike, y: MatrixLike, file: Source, *, header: bool = True) -> None:
    """Write features and labels as text that :func:`load_xc` reads back exactly.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The features, which must be finite.

    y : {array-like, sparse matrix} of shape (n_samples, n_labels)
        1 where a row has a label, else 0.

    file : path or open file
        A path that ends in ``.gz``, ``.bz2`` or ``.xz`` is compressed. A file at the
        path is replaced only once the new one is complete. An open file may be in
        text or binary mode, and is left open.

    header : bool, default=True
        True writes the Extreme Classification Repository's format: a line with the
        three sizes, and feature indices from 0. False writes LIBSVM's: no such line,
        and indices from 1. That does not record columns past the last one in use,
        and spells an empty row ``1:0``, since readers skip a blank line.

    Examples
    --------
    >>> import sys
    >>> from skxmlc.datasets import dump_xc
    >>> dump_xc([[0, 0.5, 1], [2, 0, 0]], [[1, 1], [0, 1]], sys.stdout)
    2 3 2
    0,1 1:0.5 2:1
    1 0:2
    """
    check_flag(header, "header")
    rows, Y = sparse.csr_array(check_floats(X, "X")), check_label_matrix(y)
    check_same_rows(Y, rows.shape[0])
    if not np.isfinite(rows.data).all():
        raise ValueError("X contains NaN or infinity, which the format cannot hold.")
    sizes = *rows.shape, Y.shape[1]
    for size, (name, limit) in zip(sizes, LIMITS.items(), strict=True):
        if size > limit:
            raise ValueError(f"{size:,} {name} are over the limit of {limit:,}.")

    lines = _lines(rows, Y, header)
    if isinstance(file, str | os.PathLike):
        _write_path(Path(file), lines)
    elif hasattr(file, "write"):
        is_text = isinstance(file, io.TextIOBase) or hasattr(file, "encoding")
        for line in lines:
            file.write(line if is_text else line.encode())
    else:
        raise TypeError(
            f"file must be a path or an open file, got {type(file).__name__}. "
            "The order of the arguments is dump_xc(X, y, file)."
        )


def _lines(X: CSR, Y: CSR, header: bool) -> Iterator[str]:
    """Yield the file's lines, with the fewest digits that give each value back."""
    if header:
        yield f"{X.shape[0]} {X.shape[1]} {Y.shape[1]}\n"
    first = 0 if header else 1
    for (a, b), (c, d) in zip(pairwise(X.indptr), pairwise(Y.indptr), strict=True):
        labels = ",".join(map(str, Y.indices[c:d].tolist()))
        pairs = zip(X.indices[a:b].tolist(), X.data[a:b].tolist(), strict=True)
        words = [f"{index + first}:{x!r}".removesuffix(".0") for index, x in pairs]
        line = " ".join([labels, *words]) or ("" if header else " 1:0")
        if len(line) > LONGEST_LINE:
            raise ValueError(
                f"A row with {len(words):,} features is over the limit of "
                f"{LONGEST_LINE:,} characters per line. Use scipy.sparse.save_npz."
            )
        yield line + "\n"


def _write_path(path: Path, lines: Iterable[str]) -> None:
    """Write beside the path and then rename, so that a failure destroys nothing."""
    _, opener = COMPRESSIONS.get(path.suffix.lower(), (b"", open))

    def write(destination: Path) -> None:
        with opener(destination, "wt", encoding="ascii", newline="\n") as stream:
            stream.writelines(lines)

    if path.exists() and not path.is_file():
        return write(path)  # A pipe or a device cannot be replaced.
    path = path.resolve()
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        write(partial)
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
