"""Fitting the models of each node's children, on threads or on a cluster's workers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple, cast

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
_NONE = Estimate(np.empty(0, CORRECTION), *np.empty((3, 0)))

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
    # Each tree sets these: the rows that it holds out, and each label's rows in turn.
    held_out: np.ndarray = field(default_factory=partial(np.empty, 0, bool))
    link_weight: np.ndarray = field(default_factory=partial(np.empty, 0))
    row_ids: np.ndarray = field(default_factory=partial(np.empty, 0, int))


class Job(NamedTuple):
    """A node to fit. Child i has the rows ``row_ids[edges[i]:edges[i + 1]]``.

    `unknown` has a column per child, and marks the rows that are no negatives of it.
    """

    edges: np.ndarray
    is_root: bool
    seed: int
    unknown: CSR | None


class Notes(NamedTuple):
    """What the fit of a block leaves beside its weights."""

    examples: Examples
    corrections: Estimate
    n_iter: int
    converged: bool


class FittedBlock(NamedTuple):
    """The pruned weights of a block, as coordinates."""

    features: np.ndarray
    children: np.ndarray
    weights: np.ndarray
    blends: np.ndarray
    notes: Notes


class Node(NamedTuple):
    """A fitted node: its part of a `Level`, and the notes of its blocks."""

    features: np.ndarray
    weight_end: np.ndarray
    children: np.ndarray
    weights: np.ndarray
    blends: np.ndarray
    notes: tuple[Notes, ...]


def fit_blocks(
    job: Job, problem: Problem, n_threads: int = 1, part: slice = slice(None)
) -> list[FittedBlock]:
    """Fit a model for each child, in blocks, of which `part` may select some.

    The models first converge without the held-out rows, whose margins are noted for
    the link, and then go on with all rows. That costs much less than a second fit.
    """
    # The root also sees rows with no label, or its probabilities would be too high.
    if job.is_root:
        rows = np.arange(len(problem.weight))
    else:
        rows = np.unique(problem.row_ids[job.edges[0] : job.edges[-1]])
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
    correct = problem.units and Corrector(subset, problem.units, rows, shares[0])
    unknown = None if job.unknown is None else job.unknown.tocsr()[rows].tocsc()

    def fit_block(first: int) -> FittedBlock:
        edges = job.edges[first : first + WIDTH + 1]
        n_lanes, members = len(edges) - 1, problem.row_ids[edges[0] : edges[-1]]
        truth = np.zeros((len(rows), n_lanes), bool)
        truth[rows.searchsorted(members), np.arange(n_lanes).repeat(np.diff(edges))] = 1
        row, lane = np.divmod(np.flatnonzero(truth), n_lanes)
        share, kept_share = (np.bincount(lane, s[row], n_lanes) for s in shares)

        (w,), seed = subset.zero_weights(WIDTH), job.seed + first
        solver = BlockSolver(subset.rows, truth, cost, square_norm, w, seed, OFFSET)
        skipped: Any = False
        if unknown is not None:
            skipped = unknown[:, first : first + WIDTH].toarray() & ~truth
            solver.signs[:, :n_lanes][skipped] = 0
            # Shares stay those of all rows: the link goes by how many were positive.
            skipped = skipped[tested][:, kept_share > 0]
        if len(tested):
            solver.run(kept, 2 * tol, problem.max_iter)
        # Every final model has seen a positive row, so one that has not yet seen any
        # would mislead the link.
        judged = np.flatnonzero(kept_share)
        margins = subset.times(w, tested)[:, judged] + OFFSET
        outcomes = truth[tested][:, judged], link_weight[tested]
        examples = Examples.of(margins, kept_share[judged], *outcomes, skipped)
        is_tested = is_held_out[row] & (kept_share[lane] > 0)

        def tested_margins() -> np.ndarray:
            products = subset.times(w, row[is_tested], problem.prune)
            return products[np.arange(len(products)), lane[is_tested]]

        before, estimate = tested_margins() if correct else 0.0, _NONE
        outcome = solver.run(np.arange(len(rows)), tol, problem.max_iter)
        if correct:
            steps = correct.steps(solver, problem.prune, problem.overlap)
            due = -steps[correct.run_of[row], lane][is_tested]
            entries = correct.entries(steps, row, lane, share)
            real = tested_margins() - before
            estimate = Estimate(entries, rows[row[is_tested]], real, due)
        large = np.flatnonzero(np.abs(w) > problem.prune)
        where = subset.features[large // WIDTH], (large % WIDTH + first).astype("u2")
        notes = Notes(examples, estimate, *outcome)
        return FittedBlock(*where, w.take(large), commonness(share), notes)

    return map_threads(fit_block, range(0, len(job.edges) - 1, WIDTH)[part], n_threads)


def join_blocks(blocks: Iterable[FittedBlock]) -> Node:
    """Put all the blocks of a node together, with their weights in feature order."""
    *arrays, notes = zip(*blocks, strict=True)
    features, children, weights, blends = map(np.concatenate, arrays)
    # Sorting features with their positions is a stable sort, and several times faster.
    keys = np.sort((features.astype(np.int64) << 32) | np.arange(len(features)))
    features, order = keys >> 32, keys & 0xFFFFFFFF
    last = np.flatnonzero(np.diff(features, append=-1))
    known, ends = np.pad([features[last], last + 1], [(0, 0), (1, 0)]).astype(np.uint32)
    return Node(known, ends, children[order], weights[order], blends, notes)


NodeFitter = Callable[[list[Job], Problem], list[Node]]


def node_fitter(problem: Problem, n_threads: int, verbose: int) -> NodeFitter:
    """Use joblib's Dask cluster, which is sent the rows once, or else threads."""
    if cluster_size():
        return partial(_fit_on_cluster, persist([share(problem.X)])[0])
    return partial(_fit_on_threads, n_threads, verbose)


def _fit_on_threads(
    n_threads: int, verbose: int, jobs: list[Job], problem: Problem
) -> list[Node]:
    """Fit the root, the first job, on all threads, and then each other node on one."""

    def fit(job: Job) -> Node:
        node = join_blocks(fit_blocks(job, problem, n_threads if job.is_root else 1))
        report(int(np.ptp(job.edges)))
        return node

    total = sum(int(np.ptp(job.edges)) for job in jobs)
    with progress("Label tree", total, verbose) as report:
        return [fit(jobs[0]), *map_threads(fit, jobs[1:], n_threads)]


def _fit_root_part(job: Job, part: slice, problem: Problem, X: Rows) -> list:
    return fit_blocks(job, replace(problem, X=Rows.of_arrays(X)), part=part)


def _fit_nodes(jobs: list[Job], problem: Problem, X: Rows) -> list[Node]:
    problem = replace(problem, X=Rows.of_arrays(X))
    return [join_blocks(fit_blocks(job, problem)) for job in jobs]


def _fit_on_cluster(shared_X: object, jobs: list[Job], problem: Problem) -> list[Node]:
    """Fit parts of the root and batches of the other nodes, all at once."""
    (root, *others), n_workers = jobs, cluster_size()
    common = share(replace(problem, X=cast(Rows, None))), shared_X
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
    return [join_blocks(chain(*done[:n_parts])), *nodes]
