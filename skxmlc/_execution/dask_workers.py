"""Keeping tasks on the workers that hold their blocks.

Left alone, Dask hands a waiting task to an idle worker, and copies its block after it.
Over the many passes of a fit, that moves the data several times.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, NamedTuple

from .dask_tasks import compute, current_client, quietly, share, task, unpack
from .threads import is_on_worker

if TYPE_CHECKING:
    from dask.delayed import Delayed
    from distributed import Future

_SECONDS_BETWEEN_ROLL_CALLS = 1.0


class LazyBlock(NamedTuple):
    """How to build the task that gives a block, and the future that it starts from."""

    build: Callable[[], Delayed]
    source: Future | None = None


def futures_by_key(collection: object) -> dict[Hashable, Future]:
    """Return the parts of a Dask collection that a cluster holds."""
    # A task that waited for tasks bound to its own worker would wait for ever.
    if current_client() is None or is_on_worker():
        return {}
    from distributed import futures_of

    return {future.key: future for future in futures_of(collection)}


def _homes(blocks: list[LazyBlock]) -> list[list[str]]:
    """List the workers that hold each block's source; none if it is yet to be made."""
    sources = [block.source for block in blocks if block.source is not None]
    if not sources:
        return [[] for _ in blocks]
    import distributed

    with sources[0].client.as_current():
        distributed.wait(sources)
    holders = sources[0].client.who_has(sources)
    return [list(holders.get(getattr(b.source, "key", None), ())) for b in blocks]


def calls_near(
    blocks: list[LazyBlock], function: Callable, args: tuple, strict: bool
) -> tuple[list[Delayed], set[str]]:
    """Return a task for each block, and the workers that hold the blocks.

    A task prefers its block's worker. Unless `strict`, it can be redone on another.
    """
    import dask

    tasks, homes, shared = [], _homes(blocks), list(map(share, args))
    for block, home in zip(blocks, homes, strict=True):
        where = {"workers": home, "allow_other_workers": not strict} if home else {}
        with dask.annotate(**where):
            tasks.append(task(function, block.build(), *shared))
    return tasks, {worker for home in homes for worker in home}


def compute_in_place(
    blocks: list[LazyBlock],
    function: Callable,
    args: tuple,
    combine: Callable[[list[Delayed]], list[Delayed]] = list,
) -> list:
    """Call a function on each block, on its worker, and compute the `combine`d tasks.

    A task that is bound to a dead worker never runs. So if one dies, the pass starts
    again, once Dask has made its blocks anew.
    """
    while True:
        tasks, workers = calls_near(blocks, function, args, strict=True)
        if not workers:
            return compute(combine(tasks))
        payloads = _gather_while_alive(combine(tasks), workers)
        if payloads is not None:
            return unpack(payloads)


def _gather_while_alive(tasks: list[Delayed], workers: set[str]) -> list | None:
    client = current_client()
    with quietly():
        futures = client.compute(tasks)
    with ThreadPoolExecutor(1) as pool:
        gathering = pool.submit(client.gather, futures)
        try:
            while not wait([gathering], _SECONDS_BETWEEN_ROLL_CALLS).done:
                if not workers <= client.nthreads().keys():
                    return None
            return gathering.result()
        finally:
            if not gathering.done():
                client.cancel(futures)
