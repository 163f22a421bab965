"""Remembering fits on disk, for the parameter `memory`."""

import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from types import CodeType, FunctionType
from typing import Any, TypeVar

import joblib
import sklearn
from scipy import sparse

from .feedback import warn_caller
from .types import Seed
from .version import __version__

Result = TypeVar("Result")


def open_memory(memory: Any) -> joblib.Memory | None:
    """Validate a `memory` parameter. None stands for one that keeps nothing."""
    if memory is None:
        return None
    if not isinstance(memory, str | Path | joblib.Memory):
        raise ValueError(
            f"memory must be None, a folder's path or a joblib.Memory; got {memory!r}."
        )
    try:
        if isinstance(memory, str | Path):
            memory = joblib.Memory(str(Path(memory).expanduser()), verbose=0)
        if memory.location is None:
            return None
        Path(memory.store_backend.location).mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=memory.store_backend.location).close()
    except OSError as error:
        warn_caller(
            f"The folder of memory cannot be written to ({error}), so no fit is kept "
            "or reused. Choose another folder."
        )
        return None
    return memory


def repeatable(random_state: Seed, memory: joblib.Memory | None) -> Seed:
    """Fix an open seed, since new folds in each fit would never be found in memory."""
    return 0 if random_state is None and memory is not None else random_state


def contents(value: Any) -> object:
    """Describe a value by what it holds, where its pickle holds more or less.

    A sparse matrix also notes what has been checked about it, and a function is pickled
    by its name alone.
    """
    if sparse.issparse(value) and value.format in ("csr", "csc"):
        return type(value), value.shape, value.data, value.indices, value.indptr
    if isinstance(value, FunctionType):
        return contents(value.__code__), value.__defaults__, value.__kwdefaults__
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [*map(contents, value.co_consts)]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def remember(
    memory: joblib.Memory, key: object, compute: Callable[[], Result]
) -> Result:
    """Return what `compute` gave for this key before, or else call it."""
    setting = __version__, sklearn.__version__, sklearn.get_config()
    try:
        digest = joblib.hash((setting, key), coerce_mmap=True)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise TypeError(
            "memory needs a base and data that can be pickled. Define functions at the "
            "top of a module instead of as lambdas, or pass memory=None."
        ) from error
    with _alone(memory, "setup"):
        cached = memory.cache(_checksummed, ignore=["compute"])
        try:
            cached.check_call_in_cache(digest, compute)
        except ValueError:  # joblib's note of the function's source is damaged.
            cached.clear(warn=False)
    with _alone(memory, digest):
        checksum, saved = cached(digest, compute)
        if zlib.crc32(saved) != checksum:
            cached.call(digest, compute)
            checksum, saved = cached(digest, compute)
    return pickle.loads(saved)


def _checksummed(digest: str, compute: Callable[[], object]) -> tuple[int, bytes]:
    """Add a checksum, since joblib would not notice damage inside an array."""
    saved = pickle.dumps(compute(), pickle.HIGHEST_PROTOCOL)
    return zlib.crc32(saved), saved


@contextmanager
def _alone(memory: joblib.Memory, name: str) -> Iterator[None]:
    """Wait until no other worker of a search is busy with the same entry."""
    import sqlite3  # Its lock works on every system, and ends with its process.

    folder = Path(memory.store_backend.location) / "skxmlc-locks"
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / name, timeout=0.5)) as lock:
        is_taken = True
        while is_taken:
            try:
                lock.execute("BEGIN EXCLUSIVE")
                is_taken = False
            except sqlite3.DatabaseError as error:
                is_taken = "locked" in str(error)
        yield
