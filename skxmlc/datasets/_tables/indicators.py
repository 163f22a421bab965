"""Labels that are written as 0 and 1: in a column each, or as a vector in one cell."""

import re
from collections.abc import Iterable, Sequence

from .._messages import TAG_COLUMNS_ADVICE, THRESHOLD_ADVICE, Place, excerpt
from .._spelling import as_number
from .tag_cells import TagCell


def true_names(place: Place, values: Iterable[tuple[str, str]]) -> list[str]:
    """Return the labels whose value is 1 or true. The others must be 0 or false."""
    names = []
    for name, value in values:
        number = 0 if value == "0" else as_number(value)
        if number == 1:
            names.append(name)
        elif number != 0:
            advice = f"Write 0 where a row lacks a label. {TAG_COLUMNS_ADVICE}"
            raise place.error(
                f"the label {name!r} has the value {excerpt(value)}, not 0 or 1. "
                + (advice if number is None else THRESHOLD_ADVICE)
            )
    return names


def vector_length(cells: Sequence[TagCell]) -> int | None:
    """Return the number of labels if the cells are vectors such as ``[1, 0, 0]``.

    Vectors with other values count too, so that they get an error and do not give
    tags like "0.9".
    """
    rows = [(cell, cell.names) for cell in cells if cell.names]
    if not rows:
        return None
    numbers = {name: as_number(name) for name in {n for _, row in rows for n in row}}
    lengths = {len(row) for _, row in rows}
    if lengths == {1}:
        # Cells like 0110 may be vectors with nothing between their values.
        are_bits = all(re.fullmatch("[01]{3,}", name) for name in numbers)
        if are_bits and len(set(map(len, numbers))) == 1 and min(numbers)[0] == "0":
            rows[0][0].warn(
                "is read as one tag, but may be a 0 or 1 for each label. If it is, put "
                "spaces or commas between the digits."
            )
        return None
    if all(row == ["0", "1"] for _, row in rows):
        rows[0][0].warn(
            "is read as the two labels 0 and 1, as is every other cell, but it could "
            "be a 0/1 vector. Load it together with rows that have other labels."
        )
        return None
    are_shares = all(x is not None and 0 <= x <= 1 for x in numbers.values())
    if are_shares and len(lengths) == 1:
        return lengths.pop()

    # Unlike a list of ids, a vector repeats its 0, its 1 or its mark for "absent".
    flags = {name for name, x in numbers.items() if x in (-1, 0, 1)}
    long_rows = (row for _, row in rows if len(row) > 2)
    vectors = [row for row in long_rows if any(row.count(flag) > 1 for flag in flags)]
    if not (vectors and (are_shares or 2 * len(vectors) >= len(rows))):
        return None
    for cell, row in rows:
        if len(row) != len(vectors[0]):
            raise cell.error(
                f"has {len(row)} values, but other rows are 0/1 vectors of "
                f"{len(vectors[0])}. Give every row a value for each label, and check "
                "that no row is cut short."
            )
    return len(vectors[0])
