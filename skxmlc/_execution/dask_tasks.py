"""Calling functions on Dask's workers as if they ran here.

Dask is optional, so it is imported only once a caller has shown that it is in use.
"""

from __future__ import annotations

import os
import pickle
import socket
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import pairwise
from types import FrameType
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np
from joblib import parallel_config
from sklearn import config_context, get_config

from .._utils.rows import count_rows
from .threads import active_cluster

if TYPE_CHECKING:
    from dask.delayed import Delayed

# The arguments of ``warnings.warn_explicit``.
_Warning = tuple[str, type[Warning], str, int, str]

# What `warnings` keeps in each module, to show a warning only once.
_WARNED: dict = {}
_EXCLUSIVE = threading.Lock()
# Fewer rows than this are predicted sooner than they are sent to a worker. BLAS works
# on groups of rows, so cuts at its multiples also tend to leave the last bits alone.
_ROWS_PER_TASK = 64


class _Payload:
    """A value that Dask does not look into, and the warnings given in making it."""

    def __init__(self, value: object, warned: Iterable[_Warning] = ()) -> None:
        self.value, self.warned = value, list(dict.fromkeys(warned))

    def __sizeof__(self) -> int:
        # By this the scheduler brings a task to its data, and not the reverse.
        from dask.sizeof import sizeof

        return sizeof(self.value)

    def __reduce__(self) -> tuple:
        import cloudpickle

        buffers: list[pickle.PickleBuffer] = []
        head = cloudpickle.dumps((self.value, self.warned), 5, buffers.append)
        arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
        return _unpickle_payload, (head, arrays)


def _unpickle_payload(head: bytes, buffers: list[np.ndarray]) -> _Payload:
    """Unpickle a payload, giving each array memory of its own.

    Dask would leave arrays at any offset in the message. NumPy computes with unaligned
    ones slowly and rounds differently, and the kernels would copy them on each call.
    """
    return _Payload(*pickle.loads(head, buffers=[buffer.copy() for buffer in buffers]))


class _Recorder:
    """Records each thread's warnings, which ``catch_warnings`` alone would mix up."""

    def __init__(self) -> None:
        self._lock, self._patch = threading.Lock(), ExitStack()
        self._logs: dict[int, list[_Warning]] = {}

    @contextmanager
    def record(self, log: list[_Warning]) -> Iterator[None]:
        """Add this thread's warnings to `log` instead of showing them."""
        with self._lock:
            if not self._logs:
                self._patch.enter_context(warnings.catch_warnings())
                warnings.simplefilter("always")
                self._show_others = warnings.showwarning
                warnings.showwarning = self._show  # type: ignore[assignment]
            self._logs[threading.get_ident()] = log
        try:
            yield
        finally:
            with self._lock:
                del self._logs[threading.get_ident()]
                if not self._logs:
                    self._patch.close()

    def _show(
        self, message: str, category: type[Warning], path: str, line: int, *rest: Any
    ) -> None:
        log = self._logs.get(threading.get_ident())
        if log is None:
            self._show_others(message, category, path, line, *rest)
            return
        # Filters match the module's name, which is not passed here.
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_filename != path:
            frame = frame.f_back
        module = frame.f_globals.get("__name__", path) if frame else path
        log.append((str(message), category, path, line, module))


_RECORDER = _Recorder()


def _this_process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


class _Call:
    """A function that runs on one thread, under its caller's scikit-learn settings."""

    def __init__(self, function: Callable, exclusive: bool) -> None:
        self.function, self.exclusive = function, exclusive
        self.config, self.origin = get_config(), _this_process()

    def __call__(self, *inputs: object) -> _Payload:
        payloads = [i if isinstance(i, _Payload) else _Payload(i) for i in inputs]
        warned = [warning for payload in payloads for warning in payload.warned]
        is_remote = self.origin != _this_process()
        with (
            _EXCLUSIVE if self.exclusive else nullcontext(),
            _RECORDER.record(warned) if is_remote else nullcontext(),
            config_context(**self.config),
            parallel_config(backend="sequential"),
        ):
            value = self.function(*(payload.value for payload in payloads))
        return _Payload(value, warned)


def share(value: object) -> Delayed:
    """Return a stand-in for a value that several tasks take. A worker gets it once.

    The scheduler keeps the value, so unlike scattered data it outlives any worker.
    """
    from dask.delayed import delayed

    return delayed(_Payload(value), name=f"shared-{uuid4().hex}", traverse=False)


def task(
    function: Callable, *inputs: object, exclusive: bool = False, name: str = ""
) -> Delayed:
    """Return a lazy call. Inputs may be values, or `share`d ones, or other tasks.

    No two `exclusive` tasks run in one process at a time.
    """
    from dask.delayed import Delayed, delayed

    # The scheduler learns how long tasks take by the start of their names.
    name = (name or function.__name__).strip("_")
    call = delayed(_Call(function, exclusive), name=name, traverse=False)
    wrapped = [i if isinstance(i, Delayed) else _Payload(i) for i in inputs]
    return call(*wrapped, dask_key_name=f"{name}-{uuid4().hex}")


def quietly() -> AbstractContextManager:
    """Silence Dask's advice against data in a graph, which is there on purpose."""
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"})


def current_client() -> Any:
    """Return the client that tasks go to, or None for a local scheduler."""
    from dask.base import get_scheduler

    return getattr(get_scheduler(scheduler=active_cluster()), "__self__", None)


def unpack(payloads: Sequence[_Payload]) -> list:
    """Return the results of tasks. Their warnings are given here, once each."""
    for warning in dict.fromkeys(w for payload in payloads for w in payload.warned):
        warnings.warn_explicit(*warning, registry=_WARNED)
    return [payload.value for payload in payloads]


def compute(tasks: list[Delayed]) -> list:
    """Run tasks, and return their results."""
    import dask

    with quietly():
        payloads = dask.compute(*tasks, scheduler=active_cluster())
    return unpack(payloads)


def persist(tasks: list[Delayed]) -> list[Delayed]:
    """Start tasks, and return stand-ins for results that stay on the workers."""
    import dask

    with quietly():
        return list(dask.persist(*tasks, scheduler=active_cluster()))


def cluster_size() -> int:
    """Return how many tasks joblib's Dask backend runs at once; 0 without it."""
    client = active_cluster()
    # An adaptive cluster may have no worker until it is given a task.
    return 0 if client is None else max(1, sum(client.nthreads().values()))


def ranges_to_spread(X: object) -> list[slice]:
    """Cut rows into tasks for joblib's Dask backend; none if they should stay here."""
    if not (n_workers := cluster_size()):
        return []
    n_rows = count_rows(X)
    n_units = n_rows // _ROWS_PER_TASK
    n_tasks = min(n_units, 4 * n_workers) if n_units > 1 else 0
    starts = [n_units * i // n_tasks * _ROWS_PER_TASK for i in range(n_tasks)]
    return [slice(*ends) for ends in pairwise([*starts, n_rows])]


def spread(
    function: Callable, items: Iterable, *common: object, **options: Any
) -> list:
    """Return ``function(item, *common)`` for each item, computed by Dask."""
    shared = [share(value) for value in common]
    return compute([task(function, i, *shared, **options) for i in items])
