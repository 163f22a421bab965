"""What joblib's active backend says about where work may run."""

import sys
from typing import TYPE_CHECKING

from joblib.parallel import SequentialBackend, get_active_backend

if TYPE_CHECKING:
    from distributed import Client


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
