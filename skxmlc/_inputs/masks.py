"""NumPy's masked arrays, whose mask a plain conversion would drop in silence."""

from typing import Any

import numpy as np

from .tensors import from_tensor


def _has_mask(values: Any) -> bool:
    if isinstance(values, list | tuple):
        kinds = set(map(type, values))
        can_have = any(issubclass(kind, np.ma.MaskedArray) for kind in kinds)
        return can_have and any(map(np.ma.is_masked, values))
    return np.ma.isMaskedArray(values) and np.ma.is_masked(values)


def as_plain(values: object, name: str) -> Any:
    """Convert tensors, and refuse an array or a list of rows with masked cells."""
    if _has_mask(values):
        raise ValueError(
            f"{name} has masked cells, but needs a value in each. Say what they stand "
            f"for with {name}.filled(value), or drop their rows. Probabilities may "
            "also be a sparse matrix that stores only the known ones."
        )
    return from_tensor(values, name)


def without_mask(scores: Any) -> Any:
    """Give masked scores a value that is never chosen. Anything else stays."""
    if not _has_mask(scores):
        return scores
    scores = np.ma.stack(scores) if isinstance(scores, list | tuple) else scores
    return scores.astype(np.result_type(scores.dtype, np.float32)).filled(-np.inf)
