"""Keeping compiled kernels on disk.

Numba's own cache notices a change only in the file that defines a kernel, loads damaged
files, and cannot be read where it cannot be written. This one has a file for each
compiled variant of a kernel, and no index for processes to compete over. The file
starts with a checksum of its name, its contents and the source of all kernels. A file
that is out of date or damaged fails that check, so the kernel is compiled again and the
file replaced.
"""

import hashlib
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import loads

import llvmlite
import numba
import numpy as np
from numba.core import config
from numba.core.caching import NullCache
from numba.core.codegen import CPUCodegen
from numba.core.compiler import CompileResult
from numba.core.cpu import CPUContext
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature
from numba.misc.appdirs import user_cache_dir


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


_HERE = Path(__file__).parent
_SOURCES = sorted(_HERE.rglob("[!.]*.py"))
# This is read on import, so an upgrade under a running process does not change it.
_VERSION = _digest(
    *(path.read_bytes() for path in _SOURCES),
    *(module.__version__.encode() for module in (numba, llvmlite, np)),
)


def _folders() -> list[Path]:
    """Return where to look for a kernel. It is saved in the first that is writable."""
    if not _SOURCES:
        # In a frozen or zipped program, nothing would tell us about an upgrade.
        return []
    # Several installations may share a folder that is outside the package.
    ours = f"skxmlc-{_VERSION[:16]}"
    if chosen := config.CACHE_DIR:  # type: ignore[attr-defined]
        return [Path(chosen, ours)]
    return [_HERE / "__pycache__", Path(user_cache_dir("numba", False), ours)]


def _checksum(name: str, contents: bytes) -> bytes:
    return _digest(_VERSION.encode(), name.encode(), contents).encode()


def _write_atomically(path: Path, contents: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        temporary.write_bytes(contents)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


class KernelCache(NullCache):
    """The cache of one kernel, with the methods that a Numba dispatcher calls.

    It never raises an error. If a disk is full, or a new Numba serialises its results
    in another way, the only cost is that the kernel is compiled in each process.
    """

    def __init__(self, function: Callable) -> None:
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def _file_name(self, signature: tuple, codegen: CPUCodegen) -> str:
        """Name the variant by its argument types and by what it was compiled for."""
        variant = (
            [str(argument) for argument in normalize_signature(signature)[0]],
            codegen.magic_tuple(),  # The platform, and the processor with its features.
            sys.version,
            config.BOUNDSCHECK,  # type: ignore[attr-defined]
        )
        return f"{self._name}-{_digest(repr(variant).encode())[:24]}.nbc"

    def load_overload(
        self, signature: tuple, context: CPUContext
    ) -> CompileResult | None:
        """Return the compiled variant from the first intact file, or else None."""
        for folder in _folders():
            with suppress(Exception):
                context.refresh()
                name = self._file_name(signature, context.codegen())
                checksum, _, contents = (folder / name).read_bytes().partition(b"\n")
                if checksum == _checksum(name, contents):
                    return CompileResult._rebuild(context, *loads(contents))
        return None

    def save_overload(self, signature: tuple, result: CompileResult) -> None:
        """Write a newly compiled variant to the first folder that accepts it."""
        for folder in _folders():
            with suppress(Exception):
                if result.library.has_dynamic_globals:  # type: ignore[attr-defined]
                    # The code holds addresses that are valid only in this process.
                    return
                name = self._file_name(signature, result.codegen)
                contents = dumps(result._reduce())
                checksum = _checksum(name, contents)
                _write_atomically(folder / name, checksum + b"\n" + contents)
                return
