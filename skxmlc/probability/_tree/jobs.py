"""Fitting all the nodes of a tree, on threads or on a cluster's workers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._execution.dask_tasks import cluster_size, compute, persist, share, task
from ..._execution.threads import map_threads
from ..._kernels.rows import Rows
from ..._kernels.simd import WIDTH
from ..._utils.progress import progress
from ..._utils.types import CSR
from .nodes import FittedBlock, Node, Problem, fit_blocks, join_blocks

_BATCHES_PER_WORKER = 8


class Job(NamedTuple):
    """A node to fit. Child i has the rows ``row_ids[edges[i]:edges[i + 1]]``."""

    edges: np.ndarray
    is_root: bool
    seed: int
    unknown: CSR | None

    def fit(
        self,
        problem: Problem,
        row_ids: np.ndarray,
        n_threads: int = 1,
        part: slice = slice(None),
    ) -> list[FittedBlock]:
        """Fit the node's blocks of children, or a part of them."""
        members = [row_ids[a:b] for a, b in pairwise(self.edges.tolist())]
        return fit_blocks(
            problem, members, self.is_root, self.seed, n_threads, part, self.unknown
        )


# Fits the nodes of a tree, given the problem and the `row_ids` of the jobs.
NodeFitter = Callable[[list[Job], Problem, np.ndarray], list[Node]]


def node_fitter(problem: Problem, n_threads: int, verbose: int) -> NodeFitter:
    """Use joblib's Dask cluster, which is sent the rows once, or else threads."""
    if cluster_size():
        return partial(_fit_on_cluster, shared_X=persist([share(problem.X)])[0])
    return partial(_fit_on_threads, n_threads=n_threads, verbose=verbose)


def _fit_on_threads(
    jobs: list[Job], problem: Problem, row_ids: np.ndarray, n_threads: int, verbose: int
) -> list[Node]:
    """Fit the root, the first job, on all threads, and then each other node on one."""

    def size(job: Job) -> int:
        return int(job.edges[-1] - job.edges[0])

    def fit(job: Job) -> Node:
        node = join_blocks(job.fit(problem, row_ids, n_threads if job.is_root else 1))
        report(size(job))
        return node

    with progress("Label tree", sum(map(size, jobs)), verbose) as report:
        return [fit(jobs[0]), *map_threads(fit, jobs[1:], n_threads)]


def _with_rows(problem: Problem, X: Rows) -> Problem:
    return replace(problem, X=Rows.of_arrays(X))


def _fit_root_part(
    job: Job, part: slice, problem: Problem, row_ids: np.ndarray, X: Rows
) -> list[FittedBlock]:
    return job.fit(_with_rows(problem, X), row_ids, part=part)


def _fit_nodes(
    jobs: list[Job], problem: Problem, row_ids: np.ndarray, X: Rows
) -> list[Node]:
    problem = _with_rows(problem, X)
    return [join_blocks(job.fit(problem, row_ids)) for job in jobs]


def _fit_on_cluster(
    jobs: list[Job], problem: Problem, row_ids: np.ndarray, shared_X: Any
) -> list[Node]:
    """Fit parts of the root and batches of the other nodes, all at once."""
    (root, *others), n_workers = jobs, cluster_size()
    no_rows: Any = None
    common = share(replace(problem, X=no_rows)), share(row_ids), shared_X
    n_blocks = -(-(len(root.edges) - 1) // WIDTH)
    n_parts = min(n_blocks, n_workers)
    bounds = [n_blocks * i // n_parts for i in range(n_parts + 1)]
    tasks = [task(_fit_root_part, root, slice(*b), *common) for b in pairwise(bounds)]
    # The first nodes are the largest, so nodes are dealt to the batches in turn.
    n_batches = min(len(others), _BATCHES_PER_WORKER * n_workers)
    tasks += [task(_fit_nodes, others[i::n_batches], *common) for i in range(n_batches)]
    done = compute(tasks)
    batches = done[n_parts:]
    nodes = (batches[i % n_batches][i // n_batches] for i in range(len(others)))
    return [join_blocks([*chain(*done[:n_parts])]), *nodes]
