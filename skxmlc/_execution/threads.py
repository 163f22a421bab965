"""Running work on as many threads as `n_jobs` and joblib's active backend allow."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

import joblib
import numba
from joblib.parallel import SequentialBackend, get_active_backend

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")
Item = TypeVar("Item")

# Starting a thread costs about as much as visiting this many entries.
_MIN_ENTRIES_PER_RANGE = 100_000

_CANCELLED: ContextVar[threading.Event] = ContextVar("cancelled")


def _dask_client() -> "Client | None":
    """Return the client behind ``parallel_config(backend="dask")``, or None."""
    if "distributed" not in sys.modules:
        return None
    client = getattr(get_active_backend()[0], "client", None)
    return client if isinstance(client, sys.modules["distributed"].Client) else None


def is_on_worker() -> bool:
    """Tell whether this thread runs a task of a Dask cluster."""
    if "distributed" not in sys.modules:
        return False
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True


def is_confined() -> bool:
    """Tell whether work must stay on this thread.

    That is so inside a task of a Dask cluster, such as one fit of a search: the cluster
    has given its other threads to other tasks.
    """
    if isinstance(get_active_backend()[0], SequentialBackend):
        return True
    return _dask_client() is not None and is_on_worker()


def active_cluster() -> "Client | None":
    """Return the Dask client that work should be sent to, or None."""
    client = _dask_client()
    return None if client is None or is_on_worker() else client


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs` to a number of threads.

    joblib lowers NUMBA_NUM_THREADS in its workers to their share of the cores, so
    obeying it keeps a parallel search around a threaded estimator from
    oversubscribing them.
    """
    if is_confined():
        return 1
    if n_jobs is None:
        # Under Dask, joblib would count the cluster's cores, which are not these.
        n_jobs = 1 if active_cluster() else joblib.effective_n_jobs(None)
    elif n_jobs < 0:
        n_jobs = joblib.cpu_count() + 1 + n_jobs
    return max(1, min(n_jobs, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]


def stop_if_cancelled() -> None:
    """End a long item of `map_threads` early, if another has failed."""
    cancelled = _CANCELLED.get(None)
    if cancelled is not None and cancelled.is_set():
        raise CancelledError


def map_threads(
    function: Callable[[Item], T], items: Iterable[Item], n_threads: int
) -> list[T]:
    """Apply a function to each item, on this thread and others that end with the call.

    A pool that outlived the call would not survive a fork. After an error or Ctrl-C no
    further item is started, and running ones end at their next `stop_if_cancelled`.
    """
    if n_threads <= 1:
        return [function(item) for item in items]
    pending = deque([*enumerate(items), *[None] * n_threads])  # A None ends a thread.
    results, cancelled = {}, threading.Event()

    def work() -> None:
        _CANCELLED.set(cancelled)
        try:
            for position, item in iter(pending.popleft, None):
                stop_if_cancelled()
                results[position] = function(item)
        except CancelledError:
            pass  # The thread that failed reports why.
        except BaseException:
            cancelled.set()
            raise

    with ThreadPoolExecutor(n_threads - 1) as pool:
        try:
            others = [pool.submit(work) for _ in range(n_threads - 1)]
            copy_context().run(work)
            for other in others:
                other.result()
        finally:
            cancelled.set()
    return [results[position] for position in range(len(results))]


def map_row_ranges(
    function: Callable[[slice], T], n_rows: int, n_entries: int, n_jobs: int | None
) -> list[T]:
    """Apply a function to consecutive ranges of rows, on threads.

    There are several ranges a thread, so that a core which is slow to start, or busy,
    does not hold the others up.
    """
    n_ranges = min(n_entries // _MIN_ENTRIES_PER_RANGE, n_rows)
    # An item of `map_threads` has the other threads working beside it already.
    is_whole = n_ranges < 2 or _CANCELLED.get(None) is not None
    if is_whole or (n_threads := min(n_ranges, thread_count(n_jobs))) == 1:
        return [function(slice(0, n_rows))]
    n_ranges = min(n_ranges, 8 * n_threads)
    bounds = [n_rows * i // n_ranges for i in range(n_ranges + 1)]
    return map_threads(function, [slice(*ends) for ends in pairwise(bounds)], n_threads)
