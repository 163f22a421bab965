"""Checks on parameters and matrices. Nothing reaches a kernel without them."""

import math
import numbers
from collections.abc import Collection
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import sparse

from .._execution.out_of_core import in_memory, is_dask_array
from .._execution.threads import map_row_ranges
from .._utils.rows import count_rows
from .._utils.sparse import assemble, stored_values, with_values
from .._utils.sparse_structure import check_structure, inspect_parts
from .plain import as_plain, from_tensor

MAX_LABELS = np.iinfo(np.int32).max
_HEAVIEST = 1e280
# How far rounding may take a probability beyond [0, 1]. fastText gives 1.00001.
_OVERSHOOT = 1e-4
_ONE_AS_UNSIGNED = {4: np.float32(1).view("u4"), 8: np.float64(1).view("u8")}


def check_number(
    value: Any,
    name: str,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    integer: bool = False,
    strict: bool = False,
) -> Any:
    """Return a finite number in [low, high], or in (low, high) if `strict`."""
    if type(value) is int and integer and low < value < high:
        return value  # The usual case needs no message.
    kind = "an integer" if integer else "a finite number"
    if high < math.inf:
        kind += f" in ({low}, {high})" if strict else f" in [{low}, {high}]"
    elif low > -math.inf:
        kind += f" {'>' if strict else '>='} {low}"
    message = f"{name} must be {kind}; got {name}={value!r}."
    expected = numbers.Integral if integer else numbers.Real
    if isinstance(value, bool) or not isinstance(value, expected):
        raise TypeError(message)
    number = int(value) if integer else float(value)  # type: ignore[call-overload]
    inside = low < number < high if strict else low <= number <= high
    if not (inside and math.isfinite(number)):
        raise ValueError(message)
    return number


def check_option(value: object, name: str, options: Collection[str]) -> str:
    """Return `value` if it is one of the named options."""
    if not (isinstance(value, str) and value in options):
        listed = ", ".join(map(repr, options))
        raise ValueError(f"Unknown {name} {value!r}. Use one of {listed}.")
    return value


def check_flag(value: object, name: str) -> bool:
    """Return `value` if it is a boolean."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {name}={value!r}.")
    return bool(value)


def check_k(k: Any, n_labels: int) -> int:
    """Return the budget as an int between 1 and the number of labels."""
    k = check_number(k, "k", 1, integer=True)
    if k > n_labels:
        raise ValueError(
            f"k={k} is more than the number of labels ({n_labels}). "
            f"Use k <= {n_labels}."
        )
    return k


def check_n_jobs(n_jobs: object) -> None:
    """Refuse an `n_jobs` that is neither None nor a non-zero integer."""
    if n_jobs is not None and check_number(n_jobs, "n_jobs", integer=True) == 0:
        raise ValueError("n_jobs=0 has no meaning. Use 1, or -1 for all cores.")


def as_numbers(values: object, name: str) -> np.ndarray:
    """Convert to an array of booleans, integers or floats."""
    values = as_plain(values, name)
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must hold numbers, in rows of equal length and with none "
            f"missing: {error}"
        ) from error
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real.")
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold numbers; got dtype {array.dtype}.")
    return array


def check_vector(values: object, name: str, length: int, per: str) -> np.ndarray:
    """Return a float copy of `length` finite, non-negative numbers."""
    array = as_numbers(values, name).astype(np.float64)
    if array.shape != (length,):
        raise ValueError(
            f"{name} has shape {array.shape}, but must hold one number for each "
            f"{per}: shape ({length},)."
        )
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity. Use finite numbers.")
    if (array < 0).any():
        raise ValueError(f"{name} contains negative values. Use numbers >= 0.")
    return array


def check_sample_weight(sample_weight: object, n_rows: int) -> np.ndarray:
    """Return one weight per row, all ones for None."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    weight = check_vector(sample_weight, "sample_weight", n_rows, "row")
    if not weight.any():
        raise ValueError(
            "sample_weight is all zero. At least one weight must be non-zero."
        )
    # Counts add these up over rows, and then over labels.
    if weight.max() > _HEAVIEST:
        raise ValueError(
            f"sample_weight reaches {weight.max():.2g}, so sums of it could overflow. "
            "Rescale the weights to a mean of 1."
        )
    return weight


def as_matrix(matrix: Any, name: str) -> Any:
    """Return a non-empty 2-D array of numbers, or a sparse matrix as it came."""
    return as_lazy_matrix(in_memory(matrix), name)


def as_lazy_matrix(matrix: Any, name: str) -> Any:
    """Do as `as_matrix`, but leave a Dask array where it is."""
    if sparse.issparse(matrix := from_tensor(matrix, name)):
        if matrix.dtype.kind != "f":
            as_numbers(np.empty(0, matrix.dtype), name)
    elif not is_dask_array(matrix):
        matrix = as_numbers(matrix, name)
    if len(shape := matrix.shape) != 2:
        raise ValueError(
            f"{name} must be 2-D, with a row for each sample; got shape "
            f"{shape}. Reshape your data with reshape(1, -1) if it is one row."
        )
    if 0 in (count_rows(matrix), shape[1]):
        raise ValueError(
            f"{name} has shape {shape}, but needs at least one row and column."
        )
    if shape[1] > MAX_LABELS:
        raise ValueError(f"{name} has more than the {MAX_LABELS} columns supported.")
    return matrix


def canonical_csr(matrix: Any, name: str, n_jobs: int | None = None) -> Any:
    """Return CSR with sorted, distinct indices, keeping stored zeros.

    The result may share memory with `matrix`, which is never changed.
    """
    if matrix.format != "csr":
        check_structure(matrix, name)
        matrix = matrix.tocsr()
    inspect = partial(inspect_parts, matrix, *(shape := matrix.shape))
    found = map_row_ranges(inspect, shape[0], len(matrix.data), n_jobs)
    is_sound, is_canonical = min(found)
    if not is_sound:
        check_structure(matrix, name)  # Finds the same fault, and raises.
    nnz = matrix.indptr.item(-1)
    parts = matrix.data[:nnz], matrix.indices[:nnz], matrix.indptr
    if is_canonical and matrix.indices.dtype == np.int32:
        return assemble(*parts, shape[1])
    matrix = sparse.csr_array(parts, shape=shape, copy=not is_canonical)
    if not is_canonical:
        matrix.sum_duplicates()
    return matrix


def _largest(values: np.ndarray, n_jobs: int | None) -> Any:
    """Return the maximum, on threads. NaN wins, and nothing at all gives 0."""
    flat, size = values.reshape(-1), values.size
    found = map_row_ranges(lambda i: flat[i].max(initial=0), size, size, n_jobs)
    return reduce(np.maximum, found)


def check_floats(matrix: Any, name: str, n_jobs: int | None = None) -> Any:
    """Return a C-ordered array or canonical CSR of float32 or float64."""
    matrix = as_matrix(matrix, name)
    dtype = np.float32 if matrix.dtype.char in "ef" else np.float64
    if isinstance(matrix, np.ndarray):
        return np.ascontiguousarray(matrix, dtype)
    matrix = canonical_csr(matrix, name, n_jobs)
    return matrix if matrix.dtype == dtype else matrix.astype(dtype)


def check_rankable(values: np.ndarray, name: str, n_jobs: int | None = None) -> None:
    """Refuse scores that cannot be ranked. -inf is allowed, and means never."""
    largest = _largest(values, n_jobs)
    if not largest < np.inf:
        raise ValueError(
            f"{name} contains {'NaN' if np.isnan(largest) else 'infinity'}. Use "
            "finite scores, or -inf for a label that must not be chosen."
        )


def check_probabilities(proba: Any, name: str, n_jobs: int | None = None) -> Any:
    """Return probabilities ready for the kernels."""
    proba = check_floats(proba, name, n_jobs)
    values = stored_values(proba)
    # As unsigned integers, the floats from 0 to 1 come before all others: one pass.
    one = _ONE_AS_UNSIGNED[values.itemsize]
    if _largest(values.view(one.dtype), n_jobs) <= one:
        return proba
    low, high = values.min(), values.max()
    if not np.isfinite([low, high]).all():
        raise ValueError(
            f"{name} contains {'NaN' if np.isnan(high) else 'infinity'}. "
            "Probabilities must be finite numbers in [0, 1]."
        )
    if low < values.dtype.type(-_OVERSHOOT) or high > values.dtype.type(1 + _OVERSHOOT):
        raise ValueError(
            f"{name} must hold probabilities in [0, 1], but ranges from {low} to "
            f"{high}. Pass logits through scipy.special.expit, or give a rule the base "
            "PrecomputedProbabilities(kind='logit'), or kind='score' for other scores."
        )
    return with_values(proba, values.clip(0, 1))


def check_column_numbers(values: object, name: str, n_labels: int) -> np.ndarray:
    """Return at least one whole number from 0 to ``n_labels - 1``."""
    columns = np.asarray(from_tensor(values, name))
    if columns.ndim != 1 or columns.size == 0:
        raise ValueError(
            f"{name} must list at least one column number; got shape {columns.shape}."
        )
    wrong = columns
    if columns.dtype.kind == "O":
        columns = np.array(columns.tolist())
    if columns.dtype.kind in "biuf":
        whole = np.round(columns * 1.0) == columns
        wrong = columns[~(whole & (columns >= 0) & (columns < n_labels))]
    if len(wrong):
        raise ValueError(
            f"A 1-D {name} must hold column numbers from 0 to {n_labels - 1}, but "
            f"contains {wrong.tolist()[0]!r}. Convert class names with "
            f"numpy.searchsorted(model.classes_, {name})."
        )
    return columns.astype(np.intp)


def check_same_rows(Y: Any, n_rows: int) -> None:
    """Refuse true labels that are not those of the `n_rows` rows of X."""
    if Y.shape[0] != n_rows:
        raise ValueError(
            f"X has {n_rows} rows, but y has {Y.shape[0]}. Pass the same rows."
        )
