"""Fitting the models of each node's children, on threads or on a cluster's workers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._execution.dask_tasks import cluster_size, compute, persist, share, task
from ..._execution.threads import map_threads
from ..._kernels.beam import CORRECTION
from ..._kernels.rows import Rows
from ..._kernels.simd import WIDTH
from ..._utils.feedback import progress
from ..._utils.types import CSR
from .._shared.repeats import Units
from .blocks import BlockSolver, Subset
from .corrections import Corrector, Estimate
from .link import Examples, commonness

# This is added to every margin, so that regularisation pulls a model toward "no". That
# is the right answer for most children on most rows.
OFFSET = -1.0
_NONE = Estimate(np.empty(0, CORRECTION), 0.0, 0.0)

_BATCHES_PER_WORKER = 8


@dataclass(frozen=True)
class Problem:
    """What all nodes share: the rows, and the settings of the solver."""

    X: Rows
    n_features: int
    weight: np.ndarray
    square_norm: np.ndarray
    # Rows with equal features form a group. `recurs` marks the often repeated groups.
    groups: np.ndarray
    recurs: np.ndarray
    C: float
    tol: float
    max_iter: int
    prune: float
    # With these, each model is also corrected for leaving a unit of the rows out.
    units: Units | None = None
    overlap: float = 1.0
    # Each tree holds out its own rows, and sets these two.
    held_out: np.ndarray = field(default_factory=partial(np.empty, 0, bool))
    link_weight: np.ndarray = field(default_factory=partial(np.empty, 0))


class Node(NamedTuple):
    """A fitted node: its part of a `Level`, and held-out examples for the link."""

    features: np.ndarray
    weight_end: np.ndarray
    children: np.ndarray
    weights: np.ndarray
    blends: np.ndarray
    examples: list[Examples]
    corrections: list[Estimate]
    n_iter: int
    converged: bool


class FittedBlock(NamedTuple):
    """The pruned weights of a block, as coordinates, and how its fit went."""

    features: np.ndarray
    children: np.ndarray
    weights: np.ndarray
    blends: np.ndarray
    examples: Examples
    corrections: Estimate
    n_iter: int
    converged: bool


def fit_blocks(
    problem: Problem,
    members: list[np.ndarray],
    is_root: bool,
    seed: int,
    n_threads: int,
    part: slice = slice(None),
    unknown: CSR | None = None,
) -> list[FittedBlock]:
    """Fit a model for each child, given the rows that have a label under it.

    Children are fitted in blocks, of which `part` may select some. `unknown` has a
    column per child, and marks the rows that are no negatives of it.

    The models first converge without the held-out rows, whose margins are noted for
    the link, and then go on with all rows. That costs much less than a second fit.
    """
    # The root also sees rows with no label, or its probabilities would be too high.
    if is_root:
        rows = np.arange(len(problem.weight))
    else:
        rows = np.unique(np.concatenate(members))
    subset = Subset.of(problem.X, problem.n_features, rows)
    weight, square_norm = problem.weight[rows], problem.square_norm[rows]
    cost = np.clip(problem.C * weight, 1e-20, 1e20)
    # Large costs or long rows make every step small, which would look like convergence.
    tol = problem.tol / max(1.0, float(np.mean(cost * square_norm)))
    is_held_out, link_weight = problem.held_out[rows], problem.link_weight[rows]
    tested, kept = np.flatnonzero(link_weight), np.flatnonzero(~is_held_out)
    # Shares of the node's weight: among all its rows, and among those not held out.
    shares = np.array([weight, weight * ~is_held_out])
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    units, settings = problem.units, (problem.prune, problem.overlap)
    correct = units and Corrector(
        subset, units.number[rows], units.share[rows], shares[0]
    )
    unknown = None if unknown is None else unknown.tocsr()[rows].tocsc()

    def fit_block(first: int) -> FittedBlock:
        lanes = members[first : first + WIDTH]
        lane = np.repeat(np.arange(len(lanes)), [len(rows) for rows in lanes])
        truth = np.zeros((len(rows), len(lanes)), bool)
        truth[np.searchsorted(rows, np.concatenate(lanes)), lane] = True
        row, lane = np.divmod(np.flatnonzero(truth), len(lanes))
        share, kept_share = (np.bincount(lane, s[row], len(lanes)) for s in shares)

        (w,) = subset.zero_weights(WIDTH)
        solver = BlockSolver(
            subset.rows, truth, cost, square_norm, w, seed + first, OFFSET
        )
        skipped: Any = False
        if unknown is not None:
            skipped = unknown[:, first : first + WIDTH].toarray() & ~truth
            solver.signs[:, : len(lanes)][skipped] = 0
            # Shares stay those of all rows: the link goes by how many were positive.
            skipped = skipped[tested][:, kept_share > 0]
        if len(tested):
            solver.run(kept, 2 * tol, problem.max_iter)
        # Every final model has seen a positive row, so one that has not yet seen any
        # would mislead the link.
        judged = np.flatnonzero(kept_share)
        margins = subset.times(w, tested)[:, judged] + OFFSET
        examples = Examples.of(
            margins,
            kept_share[judged],
            truth[tested][:, judged],
            link_weight[tested],
            skipped,
        )
        is_tested = is_held_out[row] & (kept_share[lane] > 0)

        def tested_margins() -> float:
            products = subset.times(w, row[is_tested], problem.prune)
            return products[np.arange(len(products)), lane[is_tested]].sum(dtype=float)

        before = tested_margins() if correct else 0.0
        outcome, estimate = (
            solver.run(np.arange(len(rows)), tol, problem.max_iter),
            _NONE,
        )
        if correct:
            moved = is_tested, tested_margins() - before
            estimate = correct(solver, *settings, first, (row, lane), share, *moved)
        large = np.flatnonzero(np.abs(w) > problem.prune)
        features, children = subset.features[large // WIDTH], large % WIDTH + first
        return FittedBlock(
            features,
            children.astype(np.uint16),
            w.take(large),
            commonness(share),
            examples,
            estimate,
            *outcome,
        )

    return map_threads(fit_block, range(0, len(members), WIDTH)[part], n_threads)


def join_blocks(blocks: list[FittedBlock]) -> Node:
    """Put all the blocks of a node together, with their weights in feature order."""
    features, children, weights, blends = map(
        np.concatenate, list(zip(*blocks, strict=True))[:4]
    )
    # Sorting features with their positions is a stable sort, and several times faster.
    keys = np.sort((features.astype(np.int64) << 32) | np.arange(len(features)))
    features, order = keys >> 32, keys & 0xFFFFFFFF
    last = np.flatnonzero(np.diff(features, append=-1))
    return Node(
        np.append(0, features[last]).astype(np.uint32),
        np.append(0, last + 1).astype(np.uint32),
        children[order],
        weights[order],
        blends,
        [block.examples for block in blocks],
        [block.corrections for block in blocks],
        max(block.n_iter for block in blocks),
        all(block.converged for block in blocks),
    )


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
