"""The Repository's layout with the labels in a file of their own, ``trn_X_Y.txt``."""

import numpy as np
from numpy.typing import DTypeLike

from .._messages import THRESHOLD_ADVICE, Place, Source
from .syntax import IdsPerLine, ParsedFile, parse_file


def parse_pair(
    features: Source, labels: Source, encoding: str | None, dtype: DTypeLike
) -> tuple[ParsedFile, ParsedFile]:
    """Parse a file of features and the file that has the same rows' labels."""
    X = _parse_matrix(features, encoding, dtype, "features")
    Y = _parse_matrix(labels, encoding, np.float64, "labels")
    if X.header and Y.header and X.header.rows != Y.header.rows:
        raise Place(labels, Y.header.line).error(
            f"the header has {Y.header.rows:,} rows, but that of the features has "
            f"{X.header.rows:,}. Check that the two files belong together."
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


def _parse_matrix(
    source: Source, encoding: str | None, dtype: DTypeLike, content: str
) -> ParsedFile:
    """Parse a file with two counts in its header, and only ``index:value`` pairs."""
    file = parse_file(source, encoding, dtype, counts=("rows", content))
    if file.header is None:
        raise Place(source).error(
            f"expected the header 'n_samples n_{content}'. With labels=, both files "
            "need one, since a blank line may be a row."
        )
    if len(file.labels.ids):
        cause = "with labels=, both files must have only pairs, such as '3:1 7:1'."
        raise Place(source, file.labels.line_of(0)).error(cause)
    return file
