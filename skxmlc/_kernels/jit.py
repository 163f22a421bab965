"""The one way in which loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any, NoReturn

import numba

try:
    from numba.core.cpu import CPUTargetOptions

    from .cache import KernelCache
except ImportError:
    # Both rest on Numba's internals, and kernels give the same results without them.
    _HAS_INTERNALS = False
else:
    _HAS_INTERNALS = True

# These only save time, and Numba does not document them.
_UNDOCUMENTED = {"no_cfunc_wrapper", "no_cpython_wrapper", "_nrt"}


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """Compile a function to run without the GIL, cached on disk where possible."""
    if function is None:
        return partial(kernel, **options)
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _refusing(function)
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    for name in _UNDOCUMENTED:
        if not (_HAS_INTERNALS and hasattr(CPUTargetOptions, name)):
            options.pop(name, None)
    compiled: Any = numba.njit(function, **options)
    if _HAS_INTERNALS:
        compiled._cache = KernelCache(function)
    else:
        with suppress(RuntimeError):  # There is no folder that can be written.
            compiled = numba.njit(function, cache=True, **options)
    return compiled


def _refusing(function: Callable) -> Callable:
    """Return a stand-in that fails when called, so that importing still works."""

    @wraps(function)
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError(
            "skxmlc cannot run with NUMBA_DISABLE_JIT=1, because its loops use vector "
            "instructions and fixed-width integers that plain Python does not have. "
            "Unset NUMBA_DISABLE_JIT and start Python again."
        )

    return refuse


# These are for other kernels to call. Without an entry point for Python, which must
# therefore never call them, they compile in about half the time.
helper = kernel(no_cpython_wrapper=True, _nrt=False)
inlined = helper(forceinline=True)
