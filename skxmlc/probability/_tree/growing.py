"""Fitting a whole tree: clustering, then every node, then each level's link."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from ..._kernels.simd import WIDTH
from ..._utils.types import CSR
from .clustering import children_of, order_labels
from .corrections import Corrections
from .jobs import Job, fit_on_cluster, fit_on_threads
from .link import KNOTS, fit_link
from .model import Level, Tree
from .nodes import OFFSET, Node, Problem

_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.2, 5000


def _hold_out(
    problem: Problem,
    groups: np.ndarray,
    often_repeated: np.ndarray,
    rng: np.random.Generator,
) -> Problem:
    """Choose the rows that the link is fitted on, which must be like new rows.

    Rows with equal features form a group and are held out together, since a model that
    had seen one of them would look too good on the others. A group that is often
    repeated stays in training, because new rows will repeat it too. It still counts for
    the link, with its weight reduced to the share of groups that are held out.
    """
    n_groups = len(often_repeated)
    size = min(_HELD_OUT_SHARE * n_groups, _MAX_HELD_OUT)
    held_out = ((rng.permutation(n_groups) < int(size)) & ~often_repeated)[groups]
    link_weight = problem.weight * held_out
    known = np.flatnonzero(often_repeated[groups])
    step = 1 + len(known) // _MAX_HELD_OUT
    link_weight[known[::step]] = problem.weight[known[::step]] * step * size / n_groups
    return replace(problem, held_out=held_out, link_weight=link_weight)


def _unknown(unjudged: CSR, frequency: np.ndarray, starts: np.ndarray) -> CSR:
    """Mark, as CSC, the rows of which it is unknown whether a node is false.

    Those are the rows whose unjudged labels make up half or more of the node's. Any
    less would leave a large node without negatives where many cells are unjudged.
    """
    node = np.arange(len(starts) - 1).repeat(np.diff(starts))
    shares = frequency / np.bincount(node, frequency)[node]
    under = sparse.csr_array((shares, node, np.arange(len(node) + 1)))
    return sparse.csc_array(unjudged @ under >= 0.5)


def grow_tree(
    problem: Problem,
    Y: CSR,
    unjudged: CSR | None,
    groups: np.ndarray,
    often_repeated: np.ndarray,
    centroids: CSR,
    shape: list[np.ndarray],
    seed: int,
    n_threads: int,
    verbose: int,
    shared_X: Any = None,
) -> tuple[Tree, list[Corrections], int, bool]:
    """Return a tree, its corrections, the most epochs taken, and if all converged.

    With `shared_X`, a cluster's copy of the problem's rows, the nodes are fitted there.
    """
    rng = np.random.default_rng(seed)
    problem = _hold_out(problem, groups, often_repeated, rng)
    order = np.arange(Y.shape[1])
    if len(shape) > 2:
        order = order_labels(centroids, shape, seed, n_threads)
    by_label = Y.tocsc()[:, order]

    starts = [children_of(*levels) for levels in pairwise(shape)]
    tasks = [
        (d, node) for d, start in enumerate(starts) for node in range(len(start) - 1)
    ]
    seeds = rng.integers(2**62, size=len(tasks)).tolist()
    jobs, unknown = [], []
    if unjudged is not None:
        judged = problem.weight.sum() - problem.weight @ unjudged
        frequency = (problem.weight @ Y / judged)[order]
        unknown = [_unknown(unjudged[:, order], frequency, at) for at in shape[1:]]
    for (depth, node), node_seed in zip(tasks, seeds, strict=True):
        first, last = starts[depth][node : node + 2]
        edges = by_label.indptr[shape[depth + 1][first : last + 1]]
        own = unknown[depth][:, first:last] if unknown else None
        own = own if own is not None and own.nnz else None
        jobs.append(Job(edges, depth == 0, node_seed, own))
    if shared_X is None:
        nodes = fit_on_threads(jobs, problem, by_label.indices, n_threads, verbose)
    else:
        nodes = fit_on_cluster(jobs, problem, by_label.indices, shared_X)

    n_iter, converged = max(n.n_iter for n in nodes), all(n.converged for n in nodes)
    ordinary = np.bincount(groups, problem.weight)[~often_repeated]
    levels, group_weight = [], ordinary.mean() if len(ordinary) else 1.0
    corrections = []
    for start in starts:
        level, nodes = nodes[: len(start) - 1], nodes[len(start) - 1 :]
        levels.append(_join(level, start, group_weight))
        estimates = [node.corrections for node in level]
        corrections.append(Corrections.of(estimates, problem.held_out.mean()))
    return Tree(levels, order), corrections, n_iter, converged


def _join(nodes: list[Node], child_start: np.ndarray, group_weight: float) -> Level:
    """Put the nodes of one depth together, and fit their link."""

    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(node, field) for node in nodes], axis=-1)

    def starts(field: str) -> np.ndarray:
        return np.cumsum([0, *(len(getattr(n, field)) for n in nodes)], dtype=np.uint64)

    examples = [block for node in nodes for block in node.examples]
    slopes, intercepts = fit_link(examples, group_weight)
    # The kernel does not add OFFSET to margins, so it is folded into the link instead.
    intercepts += OFFSET * slopes.sum(axis=1)
    return Level(
        child_start,
        starts("features"),
        joined("features"),
        starts("weights"),
        joined("weight_end"),
        joined("children"),
        joined("weights"),
        np.pad(joined("blends"), (0, WIDTH)).astype(np.float32),
        KNOTS - np.float32(OFFSET),
        slopes.astype(np.float32),
        intercepts.astype(np.float32),
    )
