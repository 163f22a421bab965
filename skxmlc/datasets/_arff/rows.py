"""Turning the rows of an ARFF file into numbers."""

import math
from array import array
from collections.abc import Callable, Iterable

import numpy as np
from scipy import sparse

from ..._utils.types import CSR
from .._messages import THRESHOLD_ADVICE, Place, excerpt
from .._source import Lines
from .._spelling import TRUTH_VALUES
from .syntax import Attribute, Header, split_at_commas, split_values, unquote

# What converts an attribute's words, and the number that a sparse row leaves out.
Converter = tuple[Callable[[str], float], float]


def to_number(word: str) -> float:
    """Convert a numeric value. A missing one is NaN."""
    try:
        number = float(word)
    except ValueError:
        if word == "?":
            return math.nan
        if (bare := unquote(word)) != word:
            return to_number(bare)
        number = math.inf
    if math.isinf(number) or "_" in word:
        raise ValueError("is not a finite number")
    return number


def to_label(word: str) -> float:
    """Convert a label's value, which may not be missing."""
    if (number := TRUTH_VALUES.get(unquote(word).lower())) is None:
        number = number_or_nan(word)
    if number not in (0, 1):
        advice = "" if math.isnan(number) else f". {THRESHOLD_ADVICE[:-1]}"
        raise ValueError(f"is not 0 or 1, which a label must be{advice}")
    return number


def number_or_nan(word: str) -> float:
    """Convert a word that need not be a number."""
    try:
        return to_number(word)
    except ValueError:
        return math.nan


class NominalCodes(dict[str, float]):
    """The number for each word of a nominal attribute, worked out on first sight.

    Words are kept apart from the declared values because quotes matter: a bare ``?``
    is a missing value even where ``'?'`` is declared.
    """

    def __init__(self, codes: dict[str, float], is_label: bool) -> None:
        self._by_value = codes
        self._by_number = {number_or_nan(value): code for value, code in codes.items()}
        self._is_label = is_label

    def __missing__(self, word: str) -> float:
        if word == "?":
            return to_label(word) if self._is_label else math.nan
        code = self._by_value.get(unquote(word))
        if code is None and not math.isnan(number := number_or_nan(word)):
            code = self._by_number.get(number)
        if code is None:
            raise ValueError("is not among its declared values")
        return self.setdefault(word, code)


def read_rows(
    header: Header, lines: Lines, converter: Callable[[Attribute], Converter]
) -> tuple[CSR, bool]:
    """Return a CSR matrix with a column per attribute, and whether a row was sparse."""
    attributes = list(header.attributes.values())
    converters, defaults = zip(*map(converter, attributes), strict=True)
    omitted = {index: default for index, default in enumerate(defaults) if default}

    def convert(cells: Iterable[tuple[int, str]]) -> list[float]:
        numbers = []
        try:
            for index, word in cells:
                numbers.append(converters[index](word))
        except ValueError as error:
            name = excerpt(attributes[index].name)
            raise ValueError(f"the value {excerpt(word)} of {name} {error}.") from None
        return numbers

    all_indices = array("i", range(len(attributes)))
    values, indices, indptr = array("d"), array("i"), array("q", [0])
    any_sparse = False
    for number, line in lines:
        try:
            if line.startswith("{"):
                any_sparse = True
                words = _sparse_words(line, len(attributes))
                row = omitted | dict(zip(words, convert(words.items()), strict=True))
                indices.extend(row)
                values.extend(row.values())
            else:
                values.extend(convert(enumerate(_dense_words(line, len(attributes)))))
                indices.extend(all_indices)
        except ValueError as error:
            raise Place(header.place.source, number).error(str(error)) from None
        indptr.append(len(values))
    if len(indptr) == 1:
        cause = "there are no rows after @data. Is the file cut short?"
        raise attributes[-1].place.error(cause)
    parts = np.array(values), np.array(indices), np.array(indptr)
    return sparse.csr_array(parts, shape=(len(indptr) - 1, len(attributes))), any_sparse


def _dense_words(line: str, n_attributes: int) -> list[str]:
    """Split a row such as ``0.5,red,1``."""
    words = split_values(line)
    if len(words) == n_attributes:
        return words
    if ";" in line:
        hint = "ARFF has commas between values, not semicolons, and decimal points."
    elif line.endswith("}"):
        hint = "Row weights are not supported, and a sparse row starts with '{'."
    elif len(words) < n_attributes:
        hint = "Is the file cut short?"
    else:
        hint = "Write numbers with a decimal point, and quote a value that has a comma."
    raise ValueError(
        f"the row has {len(words):,} values, but the header has {n_attributes:,} "
        f"attributes. {hint}"
    )


def _sparse_words(line: str, n_attributes: int) -> dict[int, str]:
    """Split a row such as ``{0 0.5, 2 1}``."""
    if not line.endswith("}"):
        raise ValueError("the sparse row does not end in '}'. Is the file cut short?")
    words = {}
    for entry in split_at_commas(line[1:-1]):
        pair = entry.split(maxsplit=1)
        if len(pair) != 2 or not pair[0].isdecimal() or entry.endswith("}"):
            raise ValueError(
                f"{excerpt(entry)} is not 'index value'. Expected rows like "
                "'{0 0.5, 2 1}', with decimal points and no row weight."
            )
        index = int(pair[0]) if len(pair[0]) < 20 else n_attributes
        if index >= n_attributes:
            raise ValueError(
                f"index {excerpt(pair[0])} is past the header's {n_attributes:,} "
                "attributes, which are numbered from 0."
            )
        if index in words:
            raise ValueError(f"index {index} is given twice.")
        words[index] = pair[1]
    return words
