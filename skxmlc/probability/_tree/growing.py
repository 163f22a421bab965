"""Fitting whole trees: clustering, then every node, then each level's link."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._core.exclusion import Exclusion
from ..._kernels.simd import WIDTH
from ..._utils.types import CSR
from .clustering import children_of, label_centroids, order_labels, tree_shape
from .corrections import Corrections
from .link import KNOTS, fit_link
from .model import Level, Tree
from .nodes import OFFSET, Job, Node, NodeFitter, Problem

_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.2, 5000
# Labels that are unjudged in a larger share of the rows get trees of their own. Under a
# node with others, they would make it look false in rows where it may be true.
_APART = 0.05


def _hold_out(problem: Problem, rng: np.random.Generator) -> Problem:
    """Choose the rows that the link is fitted on, which must be like new rows.

    Rows with equal features form a group and are held out together, since a model that
    had seen one of them would look too good on the others. A group that is often
    repeated stays in training, because new rows will repeat it too. It still counts for
    the link, with its weight reduced to the share of groups that are held out.
    """
    groups, recurs, n_groups = problem.groups, problem.recurs, len(problem.recurs)
    size = min(_HELD_OUT_SHARE * n_groups, _MAX_HELD_OUT)
    held_out = ((rng.permutation(n_groups) < int(size)) & ~recurs)[groups]
    link_weight = problem.weight * held_out
    known = np.flatnonzero(recurs[groups])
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


class Grown(NamedTuple):
    """A tree, its corrections, the most epochs taken, and if all nodes converged."""

    tree: Tree
    corrections: list[Corrections]
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class Grower:
    """Grows trees on a problem, whose rows are X and have the labels Y."""

    problem: Problem
    X: CSR
    Y: CSR
    unjudged: Exclusion | None
    fit_nodes: NodeFitter
    n_threads: int

    def grow(
        self, max_children: int, max_leaf_size: int | None, seeds: list[int]
    ) -> Iterator[Grown]:
        """Yield a tree per seed, for each set of the labels that some row has."""
        seen, weight = np.flatnonzero(np.bincount(self.Y.indices)), self.problem.weight
        max_leaf_size = max_leaf_size or (1024 if len(seen) <= 1024 else 128)
        is_apart = np.zeros(len(seen), bool)
        if self.unjudged and len(seen) > max_leaf_size:
            is_apart = (weight @ self.unjudged.listed > _APART * weight.sum())[seen]
        for labels in filter(len, [seen[~is_apart], seen[is_apart]]):
            shape = tree_shape(len(labels), max_children, max_leaf_size)
            orders = [np.arange(len(labels))] * len(seeds)
            if len(shape) > 2:
                own = label_centroids(self.X, self.Y[:, labels], weight, self.n_threads)
                orders = [order_labels(own, shape, s, self.n_threads) for s in seeds]
                del own
            for order, seed in zip(orders, seeds, strict=True):
                yield self._tree(labels[order], shape, np.random.default_rng(seed))

    def _tree(
        self, labels: np.ndarray, shape: list[np.ndarray], rng: np.random.Generator
    ) -> Grown:
        problem, by_label = _hold_out(self.problem, rng), self.Y.tocsc()[:, labels]
        starts = [children_of(*levels) for levels in pairwise(shape)]
        tasks = [(d, *ends) for d, at in enumerate(starts) for ends in pairwise(at)]
        seeds = rng.integers(2**62, size=len(tasks)).tolist()
        jobs, unknown, weight = [], [], problem.weight
        if self.unjudged:
            cells = self.unjudged.listed[:, labels]
            frequency = weight @ by_label / (weight.sum() - weight @ cells)
            unknown = [_unknown(cells, frequency, at) for at in shape[1:]]
        for (depth, first, last), seed in zip(tasks, seeds, strict=True):
            edges = by_label.indptr[shape[depth + 1][first : last + 1]]
            own = unknown[depth][:, first:last] if unknown else None
            own = own if own is not None and own.nnz else None
            jobs.append(Job(edges, depth == 0, seed, own))
        nodes = self.fit_nodes(jobs, replace(problem, row_ids=by_label.indices))

        notes = [each for node in nodes for each in node.notes]
        outcome = max(n.n_iter for n in notes), all(n.converged for n in notes)
        ordinary = np.bincount(problem.groups, weight)[~problem.recurs]
        group_weight = ordinary.mean() if len(ordinary) else 1.0
        levels, corrections = [], []
        for start in starts:
            level, nodes = nodes[: len(start) - 1], nodes[len(start) - 1 :]
            levels.append(_join(level, start, group_weight))
            if problem.units:
                estimates = [each.corrections for node in level for each in node.notes]
                firsts = [i for ends in pairwise(start) for i in range(*ends, WIDTH)]
                rows = problem.X, problem.units, problem.held_out
                corrections.append(Corrections.of(estimates, firsts, *rows))
        return Grown(Tree(levels, labels), corrections, *outcome)


def _join(nodes: list[Node], child_start: np.ndarray, group_weight: float) -> Level:
    """Put the nodes of one depth together, and fit their link."""

    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(node, field) for node in nodes], axis=-1)

    def starts(field: str) -> np.ndarray:
        return np.cumsum([0, *(len(getattr(n, field)) for n in nodes)], dtype=np.uint64)

    examples = [each.examples for node in nodes for each in node.notes]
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
