"""Splitting lines such as ``3,7 0:0.5 12:1`` into labels and features.

Nothing here checks bounds, so the text must end in a line break.
"""

import math
from fractions import Fraction

import numpy as np

from .jit import helper, kernel

_ZERO, _NINE, _PLUS, _MINUS, _POINT, _LOWER_E, _UPPER_E = b"09+-.eE"

SATURATED = 2**31 - 1

# Within this range of powers of ten, 19 digits neither overflow nor become subnormal.
_MAX_POWER = 280
_ROOM_FOR_A_DIGIT = np.uint64(10**18)
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])

_SPACE, _TAB, _NEWLINE, _HASH, _COMMA, _COLON = b" \t\n#,:"

ROW, BLANK, COMMENT = range(3)


def _binary_power(power: int) -> tuple[int, int]:
    """Write ``10**power`` as ``m * 2**e``, with m rounded down to exactly 64 bits."""
    exponent = math.floor(power * math.log2(10)) - 63
    return int(Fraction(10) ** power / Fraction(2) ** exponent), exponent


_POWERS = [_binary_power(power) for power in range(-_MAX_POWER, _MAX_POWER + 1)]
_MANTISSAS = np.array([mantissa for mantissa, _ in _POWERS], np.uint64)
_EXPONENTS = np.array([exponent for _, exponent in _POWERS], np.int64)


@kernel
def read_integer(text: np.ndarray, i: int) -> tuple[int, int]:
    """Return the digits from `i` on, capped at `SATURATED`, and where they end."""
    number = 0
    while _ZERO <= text[i] <= _NINE:
        number = min(10 * number + (text[i] - _ZERO), SATURATED)
        i += 1
    return number, i


@kernel
def read_float(text: np.ndarray, start: int) -> tuple[float, int]:
    """Return the number at `start` and where it ends, which is `start` if none.

    The value is correctly rounded, or NaN in the rare case that this takes more
    than 64 bits of precision: the caller then asks Python's ``float``.
    """
    i = start + (text[start] == _MINUS or text[start] == _PLUS)
    digits, power, n_digits, in_fraction = np.uint64(0), 0, 0, False
    while True:
        if _ZERO <= text[i] <= _NINE:
            n_digits += 1
            power -= in_fraction
            if digits < _ROOM_FOR_A_DIGIT:
                digits = np.uint64(10) * digits + np.uint64(text[i] - _ZERO)
            else:
                power += 1
        elif text[i] == _POINT and not in_fraction:
            in_fraction = True
        else:
            break
        i += 1
    if n_digits == 0:
        return 0.0, start
    if text[i] == _LOWER_E or text[i] == _UPPER_E:
        first = i + 1 + (text[i + 1] == _MINUS or text[i + 1] == _PLUS)
        exponent, end = read_integer(text, first)
        if end > first:
            power += -exponent if text[i + 1] == _MINUS else exponent
            i = end
    value = _scale(digits, power)
    return -value if text[start] == _MINUS else value, i


@helper
def _scale(digits: np.uint64, power: int) -> float:
    """Return ``digits * 10**power`` correctly rounded, or NaN if in doubt."""
    if digits == 0:
        return 0.0
    if digits <= np.uint64(2**53) and abs(power) < len(_EXACT_POWERS):
        # Both numbers are exact floats, so there is only one rounding.
        if power < 0:
            return float(digits) / _EXACT_POWERS[-power]
        return float(digits) * _EXACT_POWERS[power]
    if abs(power) > _MAX_POWER:
        return np.nan

    exponent = _EXPONENTS[power + _MAX_POWER] + 64
    while digits < np.uint64(2**63):
        digits <<= np.uint64(1)
        exponent -= 1
    product = _high_word(digits, _MANTISSAS[power + _MAX_POWER])
    # The product is too small by less than 18: by 1 for the table's rounding, 1 for
    # its low word, and 16 for digits past the 19th. Halving makes room to add that.
    low = product >> np.uint64(1)
    # Rounding is monotonic: if both ends of the range round alike, so does all of it.
    if float(low) != float(low + np.uint64(10)):
        return np.nan
    return math.ldexp(float(low), exponent + 1)


@helper
def _high_word(a: np.uint64, b: np.uint64) -> np.uint64:
    """Return the upper 64 bits of a 128-bit product."""
    half, mask = np.uint64(32), np.uint64(2**32 - 1)
    a_high, a_low, b_high, b_low = a >> half, a & mask, b >> half, b & mask
    middle = a_high * b_low + (a_low * b_low >> half)
    carry = (a_low * b_high + (middle & mask)) >> half
    return a_high * b_high + (middle >> half) + carry


@helper
def _skip_spaces(text: np.ndarray, i: int) -> int:
    while text[i] == _SPACE or text[i] == _TAB:
        i += 1
    return i


@helper
def _ends_line(byte: int) -> bool:
    return (byte == _NEWLINE) | (byte == _HASH)


@helper
def _ends_word(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB) | _ends_line(byte)


@kernel
def parse_lines(
    text: np.ndarray,
    lines: np.ndarray,
    labels: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    spans: np.ndarray,
) -> tuple[int, int, int, int, int]:
    """Parse text that ends in a newline into arrays that are long enough.

    Each row of `lines` gets a line's kind, its number of labels and its number of
    features. A value that is too hard to round here is left NaN for Python to convert,
    and a row of `spans` gets its position in `values` and where its text starts and
    ends.

    Return the position of the first bad word, or -1 if there is none, followed by the
    numbers of lines, labels, features and spans that were written.
    """
    i = n_lines = n_labels = n_features = n_spans = 0
    while i < len(text):
        labels_before, features_before = n_labels, n_features
        i = _skip_spaces(text, i)
        kind = BLANK if text[i] == _NEWLINE else COMMENT if text[i] == _HASH else ROW

        more_labels = kind == ROW and text[read_integer(text, i)[1]] != _COLON
        word = i
        while more_labels:
            label, end = read_integer(text, i)
            if end == i or not (text[end] == _COMMA or _ends_word(text[end])):
                return word, n_lines, 0, 0, 0
            labels[n_labels] = label
            n_labels += 1
            word, i = i, _skip_spaces(text, end)
            more_labels = text[i] == _COMMA
            if more_labels:
                i = _skip_spaces(text, i + 1)

        while not _ends_line(text[i]):
            index, colon = read_integer(text, i)
            if colon == i or text[colon] != _COLON:
                return i, n_lines, 0, 0, 0
            value, end = read_float(text, colon + 1)
            if end == colon + 1 or not _ends_word(text[end]):
                return i, n_lines, 0, 0, 0
            if np.isnan(value):
                spans[n_spans, 0] = n_features
                spans[n_spans, 1] = colon + 1
                spans[n_spans, 2] = end
                n_spans += 1
            indices[n_features] = index
            values[n_features] = value
            n_features += 1
            i = _skip_spaces(text, end)

        while text[i] != _NEWLINE:
            i += 1
        i += 1
        lines[n_lines, 0] = kind
        lines[n_lines, 1] = n_labels - labels_before
        lines[n_lines, 2] = n_features - features_before
        n_lines += 1
    return -1, n_lines, n_labels, n_features, n_spans
