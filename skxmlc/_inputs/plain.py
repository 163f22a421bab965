"""Tensors and masked arrays as plain NumPy or SciPy data, without importing torch."""

import sys
from typing import Any, cast

import numpy as np
from scipy import sparse
from sklearn import get_config


def is_tensor(value: object) -> bool:
    """Tell a PyTorch tensor. There is none unless the user has imported torch."""
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_sparse_tensor(value: Any) -> bool:
    """Tell a tensor in any of PyTorch's sparse layouts."""
    return is_tensor(value) and "sparse" in str(value.layout)


def from_tensor(value: Any, name: str) -> Any:
    """Convert a tensor, or the tensors in a list of rows. Anything else stays.

    The result may share memory with the tensor.
    """
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    if tensor is None:
        return value
    if isinstance(value, tensor):
        return _convert(value, name)
    kinds = set(map(type, value)) if isinstance(value, list | tuple) else set()
    if any(issubclass(kind, tensor) for kind in kinds):
        return [from_tensor(item, name) for item in value]
    return value


def beside_tensor(values: Any, X: object) -> Any:
    """Give an array the kind and device of X, as ``array_api_dispatch`` demands."""
    is_dispatched = get_config()["array_api_dispatch"] and is_tensor(X)
    if not is_dispatched or sparse.issparse(values):
        return values
    return sys.modules["torch"].as_tensor(values, device=cast(Any, X).device)


def _convert(tensor: Any, name: str) -> Any:
    if tensor.is_meta:
        raise ValueError(
            f"{name} is a tensor on the meta device, which has a shape but no values. "
            "Compute it on a real device."
        )
    tensor = tensor.detach().cpu()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    # NumPy has no bfloat16 or float8, and SciPy no float16. float32 holds them exactly.
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    if is_sparse_tensor(tensor) and tensor.ndim == tensor.sparse_dim() == 2:
        return _as_scipy(tensor)
    array = tensor.to_dense().numpy(force=True)
    return array if array.ndim else array[()]


def _as_scipy(tensor: Any) -> Any:
    """Hand the arrays over as they are: torch's conversions trust the indices."""
    shape = tuple(tensor.shape)
    if str(tensor.layout) == "torch.sparse_csr":
        parts = tensor.values(), tensor.col_indices(), tensor.crow_indices()
        return sparse.csr_array(tuple(part.numpy() for part in parts), shape)
    tensor = tensor.to_sparse_coo()
    # Without the underscore, these refuse a tensor whose entries are not coalesced.
    values, indices = tensor._values().numpy(), tensor._indices().numpy()
    return sparse.coo_array((values, tuple(indices)), shape)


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
