"""Weighing the dense part of the features against the sparse part.

Embeddings may know more than the words beside them, or repeat them, or be noise. Only
the labels can tell, so a few of them are fitted under each balance and judged on
held-out rows.
"""

from functools import partial

import numpy as np

from ..._execution.threads import map_threads
from ..._kernels.rows import Rows
from ..._kernels.simd import WIDTH
from ..._utils.rows import spread_evenly
from ..._utils.types import CSR
from .._shared.joined import best_option
from .blocks import BlockSolver, Subset
from .features import JoinedScaling, design_matrix
from .link import Examples, apply_link, fit_link
from .nodes import OFFSET

# The lengths of a row's sparse and dense part. The first pair is the one to beat.
_LENGTHS = np.array([[1, 0.6], [1, 0.3], [1, 0], [1, 1], [0, 1]])
_MOST_LABELS, _MOST_ROWS, _MOST_ENTRIES = 4 * WIDTH, 20_000, 5_000_000
_HELD_OUT_SHARE, _FEWEST_HELD_OUT = 0.25, 20
_TOL, _MAX_ITER = 0.05, 20


def _typical_labels(Y: CSR) -> np.ndarray:
    """Pick labels of all frequencies, with chances that grow as the root of that."""
    chance = np.sqrt(np.bincount(Y.indices))
    order = np.argsort(chance, kind="stable")
    marks = (np.arange(_MOST_LABELS) + 0.5) / _MOST_LABELS * chance.sum()
    return np.unique(order[np.searchsorted(chance[order].cumsum(), marks)])


def _held_out_loss(
    scaling: JoinedScaling,
    X: CSR,
    truth: np.ndarray,
    cost: np.ndarray,
    is_held_out: np.ndarray,
    prune: float,
) -> np.ndarray:
    """Return each held-out row's squared error, under models of the other rows."""
    X = design_matrix(X, scaling)
    subset = Subset.of(Rows.of(X), X.shape[1], np.arange(X.shape[0]))
    square_norm = np.add.reduceat(X.data**2, X.indptr[:-1])
    kept, tested = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
    margins = []
    for block, w in enumerate(subset.zero_weights(truth.shape[1])):
        lanes = truth[:, block * WIDTH : (block + 1) * WIDTH]
        solver = BlockSolver(subset.rows, lanes, cost, square_norm, w, block, OFFSET)
        solver.run(kept, _TOL, _MAX_ITER)
        margins.append(subset.times(w, tested, prune)[:, : lanes.shape[1]] + OFFSET)
    # The link comes first, or options would be judged by how sure they are.
    margin, share = np.hstack(margins), truth[kept].mean(axis=0)
    examples = Examples.of(margin, share, truth[tested], np.ones(len(tested)))
    proba = apply_link(margin, share, *fit_link([examples], 1))
    return ((proba - truth[tested]) ** 2).sum(axis=1)


def balanced(
    scaling: JoinedScaling,
    X: CSR,
    Y: CSR,
    cost: np.ndarray,
    groups: np.ndarray,
    prune: float,
    n_threads: int,
) -> JoinedScaling:
    """Give the two parts the lengths that predict best. `cost` is C times weight."""
    options = [scaling._replace(lengths=lengths) for lengths in _LENGTHS]
    step = 1 + max(X.shape[0] // _MOST_ROWS, X.nnz // _MOST_ENTRIES)
    X, Y, cost = X[::step], Y[::step], np.clip(cost[::step], 1e-20, 1e20)
    # Rows with equal features are held out together.
    is_held_out = spread_evenly(groups[::step]) < _HELD_OUT_SHARE
    if min(is_held_out.sum(), (~is_held_out).sum()) < _FEWEST_HELD_OUT or not Y.nnz:
        return options[0]
    judge = partial(
        _held_out_loss,
        X=X,
        truth=Y[:, _typical_labels(Y)].toarray() > 0,
        cost=cost,
        is_held_out=is_held_out,
        prune=prune,
    )
    losses = np.array(map_threads(judge, options, n_threads))
    return options[best_option(losses, cost[is_held_out])]
